"""This machine's own desktop, with no server."""

import os
import subprocess
import sys

import pytest

from stepwell import Agent, StepwellError
from tests.desktop.machines import TEXT
from tests.outside import cell
from tests.servers import STEPWELL, eventually


@pytest.fixture
def here(desktop, monkeypatch, tmp_path):
    """Writes the config. What a test launches ends with the desktop."""
    for name in [each for each in os.environ if each.startswith(("DISPLAY", "DBUS_", "XDG_", "WAYLAND_"))]:
        monkeypatch.delenv(name)
    for name, value in desktop.env.items():
        monkeypatch.setenv(name, value) if name not in os.environ else None
    monkeypatch.setenv("STEPWELL_HOST_HOME", str(tmp_path / "host"))

    def configured(text):
        (file := tmp_path / "stepwell.yaml").write_text(f"tools:\n  pc: {text}\n")
        return file

    return configured


async def test_the_sdk_works_in_the_apps_that_its_config_names_and_gives_them_no_key(here, model, tmp_path):
    (note := tmp_path / "note.txt").touch()
    agent = Agent.from_file(here("{desktop: {apps: Mousepad, shell: true}, risk: {pc_shell: write}}"))
    steps = f"pc_launch('mousepad', {str(note)!r})\npc_type({TEXT!r})\npc_hotkey('ctrl+s')\npc_window('close')"
    model.says(cell(f"{steps}\nprint(pc_shell('env')['output'].count('OPENAI_API_KEY'))\npc_launch('zenity')"), "Done")
    try:
        assert (await agent.invoke("Write")).status == "done"
    finally:
        await agent.aclose()
    assert note.read_bytes() == TEXT.encode()
    assert model.last_told.startswith("Output:\n0\n") and "does not allow launching zenity" in model.last_told
    assert (
        "pc_hotkey(keys" in model.prompts[0][0]["content"] and "Its apps: mousepad." in model.prompts[0][0]["content"]
    )


@pytest.mark.parametrize(("point", "typed"), [("intent.committed", ""), ("call.sent", "once")])
def test_after_a_crash_the_host_says_whether_it_has_typed(here, model, tmp_path, point, typed):
    (note := tmp_path / f"{point}.txt").touch()
    here("{desktop: {apps: [mousepad]}}")
    caught = "try:\n    pc_type('once')\nexcept ConnectionError as error:\n    print(error)"
    model.says(cell(f"pc_launch('mousepad', {str(note)!r})\n{caught}\npc_hotkey('ctrl+s')\npc_window('close')"), "Done")
    crashing = [sys.executable, str(os.path.join(os.path.dirname(__file__), "..", "crashing.py")), point, "2"]
    assert subprocess.run([*crashing, "run", "Write"], capture_output=True).returncode == -9, model.last_told
    [run_id] = subprocess.run([*STEPWELL, "runs", "list"], capture_output=True, text=True).stdout.split("run_")[1:]
    subprocess.run([*STEPWELL, "resume", f"run_{run_id.split()[0]}"], capture_output=True, check=True)
    assert eventually(lambda: note.read_text() == typed)
    assert ("host_dropped: " in model.last_told) == (not typed)


async def test_with_no_apps_or_no_display_the_error_has_the_fix(here, model, monkeypatch):
    with pytest.raises(StepwellError, match=r"tools\.pc\.desktop needs `apps`"):
        await (agent := Agent.from_file(here("{desktop: true}"))).invoke("Go")
    await agent.aclose()
    monkeypatch.delenv("DISPLAY")
    model.says(cell("pc_look()"), "I cannot")
    await (agent := Agent.from_file(here("{desktop: {apps: mousepad}}"))).invoke("Go")
    await agent.aclose()
    assert "unsupported: DISPLAY" in model.last_told


def test_the_demo_writes_and_saves_its_note(here, model):
    model.says(cell("pc_look()\npc_type('Garnet Retail')\npc_hotkey('ctrl+s')\nfinal_answer(1)"))
    done = subprocess.run([*STEPWELL, "demo", "desktop"], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0 and "Right: the file has Garnet Retail" in done.stdout + done.stderr, done
    assert "so the demo approves this for itself" in done.stdout
