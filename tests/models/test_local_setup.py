"""Getting a local model ready, with a tiny model and a loopback hub."""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE
from threading import Event, Thread
from types import SimpleNamespace

import psutil
import pytest

from stepwell_models.local import cache
from stepwell_models.local.model import LocalModel
from stepwell_protocol.chat import ChatMessage, Prompt
from stepwell_protocol.errors import BadConfig, ModelUnavailable
from tests.models import tiny
from tests.models.hub import Hub

PROMPT = Prompt(messages=[ChatMessage(role="user", content="x" * 300)])
CONVERTING = "Converting the model"


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    return tiny.write_folder(tmp_path / "tiny")


@pytest.fixture
def hub(folder: Path) -> Iterator[Hub]:
    with Hub(folder) as hub:
        Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def env(tmp_path: Path, hub: Hub) -> dict[str, str]:
    return {
        "STEPWELL_MODEL_CACHE": str(tmp_path / "cache"),
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_CACHE": str(tmp_path / "hf" / "hub"),
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HUB_OFFLINE": "0",
        "HF_TOKEN": "",
        "no_proxy": "127.0.0.1",
    }


def edit(file: Path, **changes: object) -> None:
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def folders(env: dict[str, str]) -> list[Path]:
    return [path for path in Path(env["STEPWELL_MODEL_CACHE"]).iterdir() if path.is_dir()]


async def test_a_hub_model_is_downloaded_with_progress_and_then_needs_no_hub(hub: Hub, env: dict[str, str]) -> None:
    steps = []
    await LocalModel("org/tiny", env, lambda *step: steps.append(step)).load()
    size = (hub.folder / "model.safetensors").stat().st_size
    assert ("Downloading org/tiny", size, size) in steps
    assert any(what == CONVERTING and done == total > 0 for what, done, total in steps)

    hub.asked.clear()
    shutil.rmtree(env["HF_HOME"])
    reply = await LocalModel("org/tiny", env).reply(PROMPT, lambda _: None)
    assert reply.cut_off
    assert reply.prompt_tokens + reply.completion_tokens == tiny.CONTEXT
    assert hub.asked == []


@pytest.mark.parametrize("status", [401, 403, 404])
async def test_a_refusal_by_the_hub_is_reported(hub: Hub, env: dict[str, str], status: int) -> None:
    hub.refusal = status
    with pytest.raises(ModelUnavailable, match=rf"the hub refused \({status}\).*local:FOLDER"):
        await LocalModel("org/tiny", env).load()


async def test_an_unreachable_hub_is_reported(hub: Hub, env: dict[str, str]) -> None:
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelUnavailable, match="the hub cannot be reached"):
        await LocalModel("org/tiny", env).load()


async def test_the_weights_of_another_architecture_are_not_downloaded(hub: Hub, env: dict[str, str]) -> None:
    edit(hub.folder / "config.json", model_type="gpt2")
    with pytest.raises(BadConfig, match="architecture 'gpt2'"):
        await LocalModel("org/tiny", env).load()
    assert not any("safetensors" in path for path in hub.asked)


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (shutil.rmtree, "does not exist"),
        (lambda folder: (folder / "model.safetensors").unlink(), "lacks model.safetensors"),
        (lambda folder: (folder / "config.json").write_text("{"), "cannot be read"),
        (lambda folder: edit(folder / "config.json", rope_scaling={"factor": 8}), "sets rope_scaling"),
        (lambda folder: edit(folder / "tokenizer.json", pre_tokenizer=None), "kind of tokenizer"),
        (lambda folder: edit(folder / "tokenizer_config.json", chat_template=None), "no chat template"),
        (lambda folder: os.truncate(folder / "model.safetensors", 100_000), "is cut short"),
        (lambda folder: edit(folder / "config.json", num_hidden_layers=3), "lacks the tensor model.layers.2"),
    ],
)
async def test_a_bad_folder_is_refused(folder: Path, env: dict[str, str], spoil, told: str) -> None:
    spoil(folder)
    with pytest.raises(BadConfig, match=told):
        await LocalModel(str(folder), env).load()


async def test_a_gguf_file_runs_and_its_folder_is_left_alone(tmp_path: Path, env: dict[str, str]) -> None:
    (home := tmp_path / "gguf").mkdir()
    file = tiny.write_gguf(home / "tiny.gguf")
    assert (await LocalModel(str(file), env).reply(PROMPT, lambda _: None)).text
    assert list(home.iterdir()) == [file]


async def test_a_bad_gguf_file_is_refused(tmp_path: Path, env: dict[str, str]) -> None:
    file = tiny.write_gguf(tmp_path / "tiny.gguf", "mamba")
    with pytest.raises(BadConfig, match="architecture 'mamba'"):
        await LocalModel(str(file), env).load()
    file.write_text("<html>Not found</html>")
    with pytest.raises(BadConfig, match="cannot be converted"):
        await LocalModel(str(file), env).load()


def test_a_full_disk_is_reported(folder: Path, env: dict[str, str], monkeypatch: pytest.MonkeyPatch) -> None:
    from stepwell_models.local.convert import fill

    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(ModelUnavailable, match=r"too full.*STEPWELL_MODEL_CACHE"):
        fill(cache.entry(folder, env), folder, lambda *_: None)
    assert folders(env) == []


async def test_a_cache_that_cannot_be_written_is_reported(folder: Path, env: dict[str, str]) -> None:
    Path(env["STEPWELL_MODEL_CACHE"]).touch()
    with pytest.raises(ModelUnavailable, match=r"cannot be stored.*STEPWELL_MODEL_CACHE"):
        await LocalModel(str(folder), env).load()


async def test_a_damaged_entry_is_named(folder: Path, env: dict[str, str]) -> None:
    (entry := cache.entry(folder, env)).mkdir(parents=True)
    with pytest.raises(ModelUnavailable, match=f"delete .*{entry.name}"):
        await LocalModel(str(folder), env).load()


def test_changed_files_get_a_new_entry(folder: Path, env: dict[str, str]) -> None:
    before = cache.entry(folder, env)
    edit(folder / "config.json", rope_theta=1)
    assert cache.entry(folder, env) != before


async def test_loads_side_by_side_convert_once(folder: Path, env: dict[str, str]) -> None:
    steps = []
    await asyncio.gather(*(LocalModel(str(folder), env, lambda *step: steps.append(step)).load() for _ in range(2)))
    assert steps.count((CONVERTING, 0, 0)) == 1
    assert folders(env) == [cache.entry(folder, env)]


async def test_a_cancelled_conversion_is_killed_and_can_be_done_again(folder: Path, env: dict[str, str]) -> None:
    converters = []

    def interrupt(what: str, done: int, total: int) -> None:
        if done and not converters:
            converters.extend(child for child in psutil.Process().children() if str(folder) in child.cmdline())
            converters[0].suspend()
            task.cancel()

    task = asyncio.create_task(LocalModel(str(folder), env, interrupt).load())
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not converters[0].is_running()
    assert (await LocalModel(str(folder), env).reply(PROMPT, lambda _: None)).text
    assert folders(env) == [cache.entry(folder, env)]


async def test_the_network_agrees_with_numpy_whatever_it_has_forgotten(folder: Path, env: dict[str, str]) -> None:
    from stepwell_models.local.network import Network

    await LocalModel(str(folder), env).load()
    network, tokens, go_on = Network(cache.entry(folder, env) / cache.NETWORK), list(range(40, 100)), Event()
    scores = network.read(tokens, go_on)[-1]
    # The weights have 8 bits, and on a CPU with VNNI so do the values that they multiply.
    assert scores == pytest.approx(tiny.scores(tokens), abs=0.3)
    expected = pytest.approx(scores, abs=0.1)
    for forgotten in (3, 300):
        network.keep(30)
        network.read([7] * forgotten, go_on)
        network.keep(30)
        network.compact()
        assert network.read(tokens[30:], go_on)[-1] == expected


SCRIPT = """
import asyncio, os, signal, sys
from stepwell_models.local.model import LocalModel
from stepwell_protocol.chat import ChatMessage, Prompt

def interrupt(_):
    signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
model, prompt = LocalModel("org/tiny", os.environ), Prompt(messages=[ChatMessage(role="user", content="Hi")])
asyncio.run(model.reply(prompt, len))
assert sys.modules["openvino_telemetry"] is None
try:
    asyncio.run(model.reply(prompt, interrupt))
except KeyboardInterrupt:
    sys.exit(130)
"""


async def test_a_process_is_silent_and_leaves_cleanly_on_ctrl_c(tmp_path: Path, env: dict[str, str]) -> None:
    (home := tmp_path / "home").mkdir()
    env = {**os.environ, **env, "HOME": str(home)}
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", SCRIPT, stdout=PIPE, stderr=PIPE, env=env)
    assert await process.communicate() == (b"", b"")
    assert process.returncode == 130
    # OpenVINO's telemetry keeps its client id there.
    assert list(home.iterdir()) == []
