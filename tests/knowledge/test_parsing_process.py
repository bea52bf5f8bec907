"""The child process: its limits, its life, and what it can reach."""

import asyncio
import os
import subprocess
import sys
from importlib.util import find_spec

import psutil
import pytest

from stepwell_chassis import launcher
from stepwell_knowledge.parsing.parser import Parser
from stepwell_protocol.errors import Unavailable, Unreadable
from tests.knowledge.documents import outline, pdf

needs_extra = pytest.mark.skipif(not find_spec("docling"), reason="needs the knowledge extra")
ENDLESS = b"- *a* [b](c)\n" * 1_000_000
"""Markdown that takes minutes and gigabytes."""


@pytest.fixture
async def start():
    made = []
    yield lambda **limits: made.append(Parser(**limits)) or made[-1]
    for each in made:
        await each.aclose()


@pytest.fixture
def children():
    before = psutil.Process().children()
    return lambda: [each for each in psutil.Process().children() if each not in before]


async def works(parser):
    return outline(await parser.parse("a.txt", b"Fine")) == ["Fine"]


async def begun(parser):
    """A long PDF that the child is in the middle of."""
    reading = asyncio.Event()
    task = asyncio.create_task(parser.parse("long.pdf", pdf(["word " * 500] * 500), progress=lambda *_: reading.set()))
    task.add_done_callback(lambda _: reading.set())
    await reading.wait()
    return task


async def test_one_child_serves_many_callers_and_gets_no_secret(start, children, monkeypatch):
    monkeypatch.setenv("STEPWELL_DATABASE_URL", "hunter2")
    parser = start()
    found = await asyncio.gather(*(parser.parse("a.md", b"File %d" % at, "hunter2") for at in range(200)))
    assert [outline(each) for each in found] == [[f"File {at}"] for at in range(200)]
    [child] = children()
    assert "hunter2" not in f"{child.environ()} {child.cmdline()}"
    # One that has left between files is replaced.
    child.kill()
    assert await works(parser)
    await parser.aclose()
    assert children() == []


async def test_a_file_over_the_time_limit_is_stopped(start, children):
    with pytest.raises(Unreadable, match=r"^big.md took over 0.5 s.*STEPWELL_PARSE_SECONDS"):
        await start(seconds=0.5).parse("big.md", ENDLESS)
    assert children() == []


async def test_a_file_over_the_memory_limit_fails_alone(start):
    parser = start(megabytes=120)
    with pytest.raises(Unreadable, match=r"^big.md needs over 120 MB.*STEPWELL_PARSE_MEGABYTES"):
        await parser.parse("big.md", ENDLESS)
    assert await works(parser)


@needs_extra
async def test_a_crash_fails_one_file(start, children):
    task = await begun(parser := start())
    waiting = asyncio.create_task(works(parser))
    children()[0].kill()
    with pytest.raises(Unreadable, match=r"^long.pdf crashed its reader"):
        await task
    assert await waiting


@needs_extra
async def test_cancelling_ends_the_child(start, children):
    task = await begun(parser := start())
    [child] = children()
    task.cancel()
    assert await works(parser)
    assert not child.is_running()


@needs_extra
async def test_closing_does_not_blame_the_file(start):
    task = await begun(parser := start())
    await parser.aclose()
    with pytest.raises(Unavailable):
        await task


async def test_the_child_ends_with_a_parent_that_is_killed_and_that_stays_light():
    program = """
import asyncio, sys
from stepwell_knowledge.parsing.parser import Parser
async def main():
    await (parser := Parser()).parse("a.txt", b"Fine")
    print(sorted({"docling", "numpy", "pypdfium2", "PIL"} & set(sys.modules)), flush=True)
    await parser.parse("big.md", b"- *a* [b](c)\\n" * 1_000_000)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as parent:
        loaded = parent.stdout.readline()
        [child] = psutil.Process(parent.pid).children()
        parent.kill()
    assert loaded == "[]\n"
    # Nothing may be there to reap it.
    while psutil.wait_procs([child], 0.05)[1] and child.status() != psutil.STATUS_ZOMBIE:
        pass


@pytest.mark.skipif(bool(launcher.lacking()), reason=str(launcher.lacking()))
def test_the_child_s_limits_leave_it_no_file_socket_or_process(tmp_path):
    (tmp_path / ".env").write_text("KEY=hunter2")
    program = """
import os, socket, sys
from stepwell_knowledge.parsing import child
child.limits.impose(1 << 30, "")
for attempt in (lambda: open(sys.argv[1]), lambda: open(sys.argv[1] + "2", "w"), socket.socket, os.fork):
    try:
        attempt()
    except PermissionError:
        print("refused")
"""
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    done = subprocess.run([sys.executable, "-c", program, tmp_path / ".env"], capture_output=True, text=True, env=env)
    assert (done.stdout, done.stderr) == ("refused\n" * 4, "")


@needs_extra
async def test_layout_models_that_are_missing_are_named(start, tmp_path):
    parser = start(layout_models=tmp_path)
    with pytest.raises(Unreadable, match=r"^a.pdf .* lacks docling-project--docling-layout-heron. Run: docling-tools"):
        await parser.parse("a.pdf", pdf(["Hello"]))
    assert await works(parser)
