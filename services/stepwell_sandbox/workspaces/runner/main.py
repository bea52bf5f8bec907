"""Takes jobs on its input, one at a time. A message is a line of JSON, and then the blobs whose `sizes` that gives."""

import json
import os
import sys
from typing import Any

from stepwell_sandbox.workspaces.runner import programs, watch
from stepwell_sandbox.workspaces.runner.folders import Folders
from stepwell_sandbox.workspaces.runner.jails import JAILS


class _Line:
    """On bare descriptors, which a job's process can close without leaving an object that closes them again."""

    def __init__(self) -> None:
        self.reading, self._writing, self._held = os.dup(0), os.dup(1), bytearray()

    def receive(self) -> tuple[dict[str, Any], list[bytes]]:
        while (end := self._held.find(b"\n")) < 0:
            self._fill()
        message = json.loads(self._take(end + 1))
        return message, [self._take(size) for size in message["sizes"]]

    def send(self, message: dict[str, Any], blobs: list[bytes]) -> None:
        for data in (json.dumps(message | {"sizes": [*map(len, blobs)]}).encode() + b"\n", *blobs):
            left = memoryview(data)
            while left:
                left = left[os.write(self._writing, left) :]

    def _take(self, size: int) -> bytes:
        while len(self._held) < size:
            self._fill()
        taken = bytes(self._held[:size])
        del self._held[:size]
        return taken

    def _fill(self) -> None:
        if not (more := os.read(self.reading, 1 << 20)):
            raise EOFError
        self._held += more


def main() -> None:
    line = _Line()
    settings, _ = line.receive()
    folders = Folders(settings)
    try:
        _serve(line, settings, folders)
    except watch.Confined as child:
        job = child.job
    except (EOFError, BrokenPipeError):
        return folders.close()
    except OSError as error:
        folders.close()
        return line.send({"error": str(error)}, [])
    # Out here, so that the interpreter ends as after any script, and flushes the files that were left open.
    sys.exit(programs.run(job, settings))


def _serve(line: _Line, settings: dict[str, Any], folders: Folders) -> None:
    jail = JAILS[settings["jail"]](settings)
    folders.make()
    jail.prepare(folders)
    line.send({}, [])
    while True:
        job, blobs = line.receive()
        given = dict(zip(job["write"], blobs, strict=True))
        folders.place_skills(given)
        with jail.as_owner():
            folders.place(job["remove"], given)
            del given, blobs
            ending = watch.run(job, jail, folders, line.reading)
            changes, contents = ({}, []) if ending["limit"] else folders.collect(job["files"])
        line.send(ending | changes, contents)
