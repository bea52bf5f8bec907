"""Hands files to a child process, since a document may be hostile, and a reader may hang, swell or crash."""

import asyncio
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from stepwell_knowledge.parsing.blocks import Parsed
from stepwell_knowledge.parsing.messages import OUT_OF_MEMORY, Reply, Request
from stepwell_protocol.base import storable
from stepwell_protocol.errors import MissingExtra, Unavailable, Unreadable

_TEXT = ".html .htm .xhtml .md .markdown .csv .tsv .txt"
_BINARY = ".pdf .docx .docm .xlsx .xlsm .pptx .pptm .png .jpg .jpeg .tif .tiff .bmp .webp"
SUFFIXES = frozenset(f"{_TEXT} {_BINARY}".split())
"""Of the files that a walk through a folder takes."""

# What Python needs to find itself and its packages.
_INHERITED = "PYTHONPATH PYTHONHOME PYTHONUSERBASE LD_LIBRARY_PATH HOME USERPROFILE APPDATA SYSTEMROOT"
_OWN = {"PATH": "", "PYTHONUTF8": "1", "HF_HUB_OFFLINE": "1", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
_CLOSED = "was not read, since the service stopped. Ingest it again."


@dataclass
class _Job:
    name: str
    content: bytes
    password: str | None
    progress: Callable[[int, int], object]
    child: "subprocess.Popen[bytes] | None" = None
    stopped: str | None = None
    """Why."""

    def stop(self, why: str) -> None:
        self.stopped = why
        if child := self.child:
            child.kill()


class Parser:
    """Reads one file at a time, in the order asked, for callers on any event loop."""

    def __init__(self, *, seconds: float = 600, megabytes: int = 2048, layout_models: Path | None = None) -> None:
        self._seconds, self._megabytes = seconds, megabytes
        self._models = str(layout_models.resolve()) if layout_models else ""
        # Only this thread touches the child. It has to last, since Linux kills the child when the thread ends.
        self._queue = ThreadPoolExecutor(1, "parser")
        self._jobs: dict[int, _Job] = {}
        self._child: subprocess.Popen[bytes] | None = None
        self._held = ExitStack()

    async def parse(
        self,
        name: str,
        content: bytes,
        password: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Parsed:
        """`progress` gets the pages done and the pages in all. Raises `Unreadable` or `MissingExtra`."""
        loop = asyncio.get_running_loop()
        job = _Job(name, content, password, lambda *pages: progress and loop.call_soon_threadsafe(progress, *pages))
        self._jobs[id(job)] = job
        try:
            return await loop.run_in_executor(self._queue, self._run, job)
        except asyncio.CancelledError:
            job.stop(_CLOSED)
            raise
        finally:
            del self._jobs[id(job)]

    async def aclose(self) -> None:
        """Ends the child. A file that is not yet read raises `Unavailable`, and a later one starts a new child."""
        for job in list(self._jobs.values()):
            job.stop(_CLOSED)
        await asyncio.get_running_loop().run_in_executor(self._queue, self._end)

    def _run(self, job: _Job) -> Parsed:
        late = f"took over {self._seconds:g} s to read. Split it, or raise STEPWELL_PARSE_SECONDS."
        timer = threading.Timer(self._seconds, job.stop, [late])
        timer.daemon = True
        timer.start()
        try:
            # A child that was kept may have left since, being idle or swollen. That is no fault of this file.
            reply = (self._ask(job) if self._child else None) or self._ask(job)
        finally:
            timer.cancel()
            job.child = None
        if reply and reply.parsed:
            return reply.parsed
        if reply and reply.missing:
            raise MissingExtra("knowledge", f"Reading {job.name} (with {reply.missing})")
        if job.stopped == _CLOSED:
            raise Unavailable(f"{job.name} {_CLOSED}")
        cause = job.stopped or (reply and reply.refusal)
        raise Unreadable(f"{job.name} {cause or 'was not read, since the reader did not start. Reinstall Stepwell.'}")

    def _ask(self, job: _Job) -> Reply | None:
        """None if the child never took the file."""
        if job.stopped is not None:
            return None
        child = job.child = self._child = self._child or self._start()
        assert child.stdin and child.stdout
        suffix, password = PurePath(storable(job.name)).suffix.lower(), job.password and storable(job.password)
        taken = False
        with suppress(OSError, ValueError):
            child.stdin.write(
                Request(suffix=suffix, size=len(job.content), password=password).model_dump_json().encode()
            )
            child.stdin.writelines([b"\n", job.content])
            child.stdin.flush()
            while job.stopped is None:
                reply, taken = Reply.model_validate_json(child.stdout.readline(self._megabytes << 20)), True
                if reply.progress:
                    with suppress(RuntimeError):  # The caller's loop has closed.
                        job.progress(*reply.progress)
                elif reply != Reply():
                    return reply
        with suppress(subprocess.TimeoutExpired):
            child.wait(0 if job.stopped is not None else 2)
        self._end()
        if child.returncode == OUT_OF_MEMORY:
            advice = "Split it, or raise STEPWELL_PARSE_MEGABYTES."
            return Reply(refusal=f"needs over {self._megabytes} MB of memory to read. {advice}")
        crash = f"crashed its reader (exit status {child.returncode}). Save a new copy of it, and try that."
        return Reply(refusal=crash) if taken else None

    def _start(self) -> "subprocess.Popen[bytes]":
        env = {name: os.environ[name] for name in _INHERITED.split() if name in os.environ} | _OWN
        if self._models:
            # Torch cannot be imported without a folder to write. No other reader needs one.
            folder = self._held.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            env |= {"TMPDIR": folder, "XDG_CACHE_HOME": folder}
        command = [sys.executable, "-P", "-m", f"{__package__}.child", str(self._megabytes), self._models]
        pipe = subprocess.PIPE
        child = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env, start_new_session=True
        )
        self._held.enter_context(child)
        self._held.callback(child.wait)
        self._held.callback(child.kill)
        return child

    def _end(self) -> None:
        self._child = None
        with suppress(OSError):  # Closing its input writes what it never read.
            self._held.close()
