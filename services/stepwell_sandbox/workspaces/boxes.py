"""The service's end of a box: what it holds, and the messages to its runner."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

from stepwell_protocol.base import Json
from stepwell_protocol.files import (
    MEGABYTE,
    MOST_FILES,
    SKILLS,
    BadPath,
    BoxLost,
    Job,
    Manifest,
    Outcome,
    Setup,
    WorkspaceUnavailable,
    composed,
    sha256,
    writable,
)

GRACE_SECONDS = 30
"""Beyond a job's own limit, for moving its files."""
START_SECONDS = 120
LONGEST_LINE = 256 * MEGABYTE

_RUNNER = "stepwell_sandbox.workspaces.runner"
_MODULES = ("folders", "jails", "family", "watch", "programs", "main")
BOOT = """\
import os, sys, types, json
data, size = b"", int(os.read(0, 8))
while len(data) < size:
    data += os.read(0, size - len(data)) or sys.exit()
for name, source in json.loads(data):
    sys.modules[name] = module = types.ModuleType(name)
    exec(compile(source, "<runner>", "exec"), vars(module))
module.main()
"""
"""A Python program that reads the runner's source from its input, and runs it."""

Reply: TypeAlias = tuple[Json, list[bytes]]


class Box(ABC):
    def __init__(self, setup: Setup, settings: Mapping[str, Json]) -> None:
        """`settings` are the backend's own for the runner."""
        config = setup.config
        self.setup, self.files = setup, Manifest()
        usual = {"limits": config.limits.model_dump(), "imports": config.imports, "most_files": MOST_FILES}
        usual["path"] = ("/usr/local/bin", "/usr/bin", "/bin")
        self.settings: dict[str, Json] = (
            usual | {"python_packages": [], "node_packages": [], "readable": [], "tidy": False} | {**settings}
        )
        self.is_spoilt = False
        """It holds what `files` does not say, and is of no more use."""

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def aclose(self) -> None:
        """With all that is in it."""

    @abstractmethod
    async def _exchange(self, request: Sequence[bytes]) -> Reply: ...

    async def run(self, job: Job) -> Outcome:
        """`job` has each content that `files` lacks."""
        self.is_spoilt = True
        removed = [path for path in self.files if path not in job.files]
        due = {path: b"" if path.endswith("/") else job.contents[it] for path, it in self.due(job.files).items()}
        order = job.model_dump(include={"language", "code", "variables", "files"})
        # Removing a file takes its emptied folders with it.
        due |= {path: b"" for path in job.files if path.endswith("/")}
        try:
            async with asyncio.timeout(self.setup.config.limits.seconds + GRACE_SECONDS):
                said, blobs = await self._exchange(
                    message(order | {"remove": removed, "write": [*due]}, [*due.values()])
                )
        except TimeoutError:
            raise BoxLost(f"The {self.setup.config.backend} workspace has stopped answering.") from None
        written = dict(zip(said.pop("written", ()), blobs, strict=True))
        # Of two spellings of one name, the composed one is kept.
        kept = {composed(path): path for path in sorted(written, key=lambda path: path == composed(path))}
        kept = {name: path for name, path in kept.items() if _is_storable(name)}
        unfit = [path for path in written if kept.get(composed(path)) != path]
        said["dropped"] = [ascii(path)[1:-1] for path in [*said.get("dropped", ()), *unfit]]
        outcome = Outcome(**said, written={name: written[path] for name, path in kept.items()})
        self.files = {path: it for path, it in job.files.items() if path not in outcome.removed}
        self.files |= {path: sha256(data) for path, data in outcome.written.items()}
        self.is_spoilt = bool(outcome.limit) or kept.keys() != written.keys()
        return outcome

    def due(self, files: Manifest) -> Manifest:
        return {path: digest for path, digest in files.items() if self.files.get(path) != digest}

    def can_hold(self, files: Manifest) -> bool:
        """A skill's file is never taken back."""
        return all(path in files for path in self.files if path.startswith(f"{SKILLS}/"))

    def _greeting(self) -> bytes:
        return b"".join([b"%8d" % len(_source()), _source(), *message(self.settings)])

    async def _receive(self, reader: asyncio.StreamReader) -> Reply:
        said = json.loads(await reader.readuntil(b"\n"))
        if "error" in said:
            raise WorkspaceUnavailable(f"The {self.setup.config.backend} workspace cannot run code: {said['error']}.")
        if sum(sizes := said.pop("sizes")) > (self.setup.config.limits.disk_megabytes + 1) * MEGABYTE:
            raise BoxLost("The workspace has sent more than it may hold.")
        return said, [await reader.readexactly(size) for size in sizes]


class Piped(Box):
    """Its runner is a process of this one's, or is reached through one, and ends when its input closes."""

    _process: asyncio.subprocess.Process | None = None

    async def _start(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        pipe = asyncio.subprocess.PIPE
        try:
            # In a session of its own, so that Ctrl-C does not reach it.
            self._process = await asyncio.create_subprocess_exec(
                *command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=env,
                limit=LONGEST_LINE,
                start_new_session=True,
                cwd="/",
            )
            async with asyncio.timeout(START_SECONDS):
                await self._exchange([self._greeting()])
        except OSError as error:
            cause = error.strerror or f"no answer within {START_SECONDS} s"
            raise WorkspaceUnavailable(f"{command[0]} could not be started: {cause}.") from None

    async def aclose(self) -> None:
        if (process := self._process) and process.stdin:
            process.stdin.close()
            try:
                await asyncio.wait_for(process.communicate(), GRACE_SECONDS)
            except TimeoutError:
                process.kill()
                await process.wait()

    async def _exchange(self, request: Sequence[bytes]) -> Reply:
        process = self._process
        assert process and process.stdin and process.stdout and process.stderr
        with suppress(ConnectionError):
            for data in request:
                process.stdin.write(data)
                await process.stdin.drain()
        try:
            return await self._receive(process.stdout)
        except (EOFError, ValueError):
            said = b""
            with suppress(TimeoutError):
                said = await asyncio.wait_for(process.stderr.read(), 2)
            cause = " ".join(said.decode(errors="replace").split())[-500:].rstrip(".") or "it gave no reason"
            raise BoxLost(f"The {self.setup.config.backend} workspace has ended: {cause}.") from None


def message(said: Mapping[str, Json], blobs: Sequence[bytes] = ()) -> list[bytes]:
    return [json.dumps({**said, "sizes": [*map(len, blobs)]}).encode() + b"\n", *blobs]


def _is_storable(path: str) -> bool:
    try:
        return writable(bare := path.removesuffix("/")) == bare
    except BadPath:
        return False


@cache
def _source() -> bytes:
    packages = [("stepwell_chassis", ""), (_RUNNER, "")]
    specs = [find_spec(name) for name in ("stepwell_chassis.launcher", *(f"{_RUNNER}.{each}" for each in _MODULES))]
    return json.dumps(packages + [(it.name, Path(it.origin).read_text()) for it in specs if it and it.origin]).encode()
