"""What holds on every system: each test is a run over REST, on Linux in mousepad and on Windows in notepad."""

import codecs
import io
import json
import subprocess
from base64 import b64decode
from pathlib import Path

import pytest
from PIL import Image

from tests.desktop.machines import TEXT
from tests.desktop.reading import readable
from tests.desktops import needs
from tests.servers import eventually

HOSTS = Path(__file__).parent.parent / "host"
LONG = " ".join(f"w{number}é" for number in range(200))


@pytest.fixture(
    scope="module", params=[pytest.param(it, marks=pytest.mark.xdist_group(it)) for it in ("linux", "windows")]
)
def system(request):
    return request.param


def test_accents_cjk_and_emoji_are_typed_and_saved_under_a_new_name(pc, system):
    saved = pc.files / "saved é.txt"
    name, encoding = (
        ("File name", "pc_set_value('Encoding', 'Unicode (UTF-8)')") if system == "windows" else ("Name", "")
    )
    statuses = pc.does(f"""
steps = [pc_launch({pc.desktop.editor!r}), pc_type({TEXT + chr(10) + "Zweite Zeile"!r}), pc_hotkey('Ctrl+S')]
steps += [pc_wait_for('Save As'), pc_set_value({name!r}, {pc.desktop.path(saved)!r})]
{encoding}
steps += [pc_click('button "Save"'), pc_wait_for('Save As', gone=True)]
[each['status'] for each in steps]""")
    assert statuses == ["verified"] * 7
    mark, end = (codecs.BOM_UTF8, "\r\n") if system == "windows" else (b"", "\n")
    assert eventually(saved.read_bytes) == mark + f"{TEXT}{end}Zweite Zeile".encode()


def test_clicks_drags_and_held_keys_select_and_the_clipboard_goes_both_ways(pc):
    opening = pc.opening(pc.file(text="alphabet beta gamma\n"))
    word, dragged, held, pasted = pc.does(f"""{opening}
def copied():
    pc_hotkey('ctrl+c')
    return pc_clipboard()
pc_click('textbox', x=20, y=9, count=2)
word = copied()
pc_hotkey('ctrl+end')
pc_drag('textbox', x=400, y=9, dx=-399, dy=0)
dragged = copied()
pc_hotkey('ctrl+home')
pc_key_down('shift')
pc_hotkey('right', times=5)
pc_key_up('shift')
held = copied()
pc_set_clipboard('Ünï 語')
[word, dragged, held, pc_hotkey('ctrl+v')]""")
    assert (word.strip(), dragged, held) == ("alphabet", "alphabet beta gamma", "alpha")
    assert pasted["status"] == "verified" and '"Ünï 語bet beta gamma' in pasted["changes"]


def test_a_right_click_the_wheel_and_the_pointer_are_checked_by_what_they_change(pc):
    opening = pc.opening(pc.file(text="".join(f"Line {number} {'x' * (number % 40)}\n" for number in range(300))))
    top, down, moved, menu = pc.does(f"""{opening}
[pc_scroll('up'), pc_scroll('down'), pc_move('textbox'), pc_click('textbox', button='right')]""")
    assert [each["status"] for each in (top, down, moved, menu)] == ["unverified", "verified", "verified", "verified"]
    assert "Nothing on the screen has changed" in top["why"]


def test_windows_are_arranged_and_focused(pc):
    steps, look = pc.does(f"""{pc.opening(pc.file())}
steps = [pc_window('resize', width=500, height=400), pc_window('move', x=100, y=120)]
look = pc_look(detail=True)
steps += [pc_window(each) for each in ('maximize', 'restore', 'minimize')]
steps += [pc_focus('note.txt'), pc_window('close')]
[[each['status'] for each in steps], look]""")
    assert steps == ["verified"] * 7 and "at 100,120 size 500x400" in look
    assert pc.does("pc_look()").startswith("# No window is open. Launch an app: ")


def test_a_screenshot_marks_the_elements_and_shows_no_other_app(pc):
    title = pc.thief()
    x, y, width, height = pc.asked(f"next(each.box for each in d.windows() if each.title == {title!r})")
    aside = "pc_window('resize', width=450, height=200)\npc_window('move', x=0, y=590)"
    shot, look = pc.does(f"{pc.opening(pc.file())}\n{aside}\n[pc_screenshot(), pc_look()]")
    pictures = [Image.open(io.BytesIO(each)).convert("L") for each in (b64decode(shot["base64"]), pc.capture())]
    sent, real = (each.crop((x, y, x + width, y + height)).getextrema() for each in pictures)
    assert pictures[0].size == (1280, 800) and sent[1] - sent[0] < 8 and real[1] - real[0] > 100
    assert " textbox" in shot["marks"] and title not in look


def test_the_shell_is_for_a_profile_that_has_one(pc, system):
    pc.publish(shell=True, app={"risk": {"pc_shell": "write"}})
    assert pc.refuses("pc_shell('echo hello')").startswith(
        "PermissionError: not_allowed: This host does not allow a shell"
    )
    pc.allow(profile="remote_cli")
    ran = pc.does(f"pc_shell({'echo Zoë& exit 3' if system == 'windows' else 'echo Zoë; exit 3'!r})")
    assert ran == {"exit_code": 3, "output": "Zoë\n", "errors": ""}
    assert "not_allowed: This host does not allow its screen" in pc.refuses("pc_look()")


def test_a_cut_link_repeats_no_keystroke(pc):
    note = pc.file(text=codecs.BOM_UTF8.decode())
    run = pc.begin(f"{pc.opening(note)}\npc_type({LONG!r})\npc_hotkey('ctrl+s')\nfinal_answer('Saved')")
    typed = pc.watch_typing()
    pc.cable.cut()
    assert len(typed) < len(LONG)
    assert pc.tenant.settled(run)["answer"] == "Saved"
    assert note.read_text("utf-8-sig") == LONG


def test_a_killed_host_repeats_no_keystroke_and_a_person_is_asked(pc):
    run = pc.begin(f"{pc.opening(pc.file())}\npc_type({LONG!r})\nfinal_answer('Went on')")
    pc.watch_typing()
    pc.kill()
    pc.start()
    [asked] = pc.tenant.until(run, "waiting")["approvals"]
    assert asked["kind"] == "in_doubt" and "host_dropped: The host was ended in the middle" in asked["reason"]
    typed = pc.text()
    pc.tenant.decide(asked, "happened")
    assert pc.tenant.until(run, "done")["answer"] == "Went on"
    # The program may not have read the last key before its meaning was taken back.
    assert pc.text() == typed and 0 < len(typed) < len(LONG) and LONG.startswith(typed[:-1])


@needs("xdotool")
@pytest.mark.parametrize("ending", ["kill", "cut", "stop"])
def test_a_held_key_is_let_go(pc, ending):
    pc.does(f"{pc.opening(pc.file())}\npc_key_down('shift')")
    assert pc.holds_shift()
    {"kill": pc.kill, "cut": lambda: pc.cable.cut(for_good=True), "stop": lambda: pc.cli("stop")}[ending]()
    eventually(lambda: not pc.holds_shift(), 10)


def test_typing_ends_when_another_window_takes_the_keyboard(pc, desktop):
    caught = "except Exception as error:\n    final_answer(str(error))"
    run = pc.begin(f"{pc.opening(pc.file())}\ntry:\n    pc_type({LONG * 4!r})\n{caught}")
    pc.watch_typing()
    thief = pc.thief()
    said = pc.tenant.settled(run)["answer"]
    assert said.startswith("focus_lost: Only the first ")
    stolen = pc.text(thief)
    # Only X11 can hold the focus still between the check and the key.
    assert len(stolen) <= (is_windows := desktop.system == "windows")
    assert (LONG * 4).startswith(pc.text()) and abs(len(pc.text()) - int(said.split()[4])) <= 16 * is_windows


@needs("xdotool")
def test_the_stop_hotkey_breaks_off_typing_until_the_owner_resumes(pc, desktop):
    caught = "except PermissionError as error:\n    final_answer(str(error))"
    run = pc.begin(f"{pc.opening(pc.file())}\ntry:\n    pc_type({LONG * 4!r})\n{caught}")
    pc.watch_typing()
    desktop.start("xdotool", "key", "ctrl+alt+shift+x").wait()
    assert pc.tenant.settled(run)["answer"].startswith("host_stopped: Only the first ")
    pc.until("stopped")
    assert "host_stopped: The owner has stopped this host" in pc.refuses("pc_look()")
    assert pc.cli("resume").returncode == 0 and pc.until("ready")


def test_a_locked_screen_is_its_own_error(pc, desktop, system):
    script = HOSTS / ("windows/lock.py" if system == "windows" else "screensaver.py")
    lock = desktop.start(*desktop.python(desktop.path(script)), stdout=subprocess.PIPE)
    assert lock.stdout.readline().strip() == b"locked"
    try:
        assert pc.refuses("pc_look()").startswith("OSError: screen_locked: ")
        assert pc.until("locked")["detail"]
    finally:
        desktop.end(lock)


def test_a_vanished_element_and_a_vanished_window_are_their_own_errors(pc):
    look = f"pc_launch({pc.desktop.editor!r})\npc_hotkey('ctrl+o')\npc_wait_for('Cancel')"
    cancel = "ref = [it for it in pc_look().splitlines() if 'button \"Cancel\"' in it][0].split()[0]\npc_click(ref)"
    assert pc.refuses("pc_click(ref)", f"{look}\n{cancel}").startswith("LookupError: element_vanished: e")


def test_an_elevated_window_takes_no_input(pc, desktop, system):
    if system == "linux":
        assert pc.asked("any(each.elevated for each in d.windows())") is False
        return
    pc.allow(apps=["python"])
    window = desktop.start(*desktop.python(desktop.path(HOSTS / "windows" / "elevated.py"), "Setup"))
    try:
        said = pc.refuses("pc_type('x')", "pc_wait_for('Setup', seconds=25)")
        assert said.startswith("PermissionError: window_elevated: python runs as an administrator")
    finally:
        desktop.end(window)


@needs("tesseract")
def test_a_secret_in_a_field_is_in_no_frame_no_look_and_no_clipboard(pc):
    secrets = ("Tr0ub4dor-horse", "sk-proj-Xk29dLq7Rw5mZt81VbNc4Ye6HsPa", "4111 1111 1111 1111")
    text = "Quarterly report\n\npassword: {}\n\nuse {}\n\ncard {}\n\nKind regards\n".format(*secrets)
    pc.publish(record=True)
    run = pc.run(f"""{pc.opening(pc.file(text=text))}
pc_click('textbox')
pc_hotkey('ctrl+a')
pc_hotkey('ctrl+c')
pc_hotkey('ctrl+home')
final_answer([pc_look(), pc_clipboard(), pc_screenshot(marks=False)['base64']])""")
    look, copied, shot = run["answer"]
    assert all("Quarterly report" in each and each.count("[secret]") == 3 for each in (look, copied))
    frames = [b64decode(shot), *pc.frames(run)]
    assert len(frames) > 4 and not any(each in json.dumps(pc.events(run)) for each in secrets)
    assert readable(secrets, [pc.capture()]) and not readable(secrets, frames)
    assert readable(["Kind regards"], frames[:1])


def test_the_self_test_drives_a_window(pc, system):
    done = pc.cli("selftest", "--json")
    report = json.loads(done.stdout)
    lacking = {each["name"]: each["fix"] for each in report["capabilities"] if not each["ok"]}
    assert (done.returncode, report["ok"], report["platform"]) == (0, True, system)
    assert {*lacking} <= {"ocr"} and all(lacking.values())
    assert {"windows", "tree", "input", "pointer", "clipboard", "capture", "arrange", "stop_hotkey", "shell"} < {
        each["name"] for each in report["capabilities"]
    }
