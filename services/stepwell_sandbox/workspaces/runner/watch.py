"""Starts a job's process, and ends it at its first limit."""

import os
import resource
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Any, NoReturn

from stepwell_sandbox.workspaces.runner import family
from stepwell_sandbox.workspaces.runner.folders import Folders
from stepwell_sandbox.workspaces.runner.jails import Jail

LOOK_SECONDS = 0.02
FLOOD = 16 << 20
"""Bytes of output, beyond those that are kept, at which a job is ended."""
REWRITES = 20
"""A job may write its disk limit so many times over. That bounds what it can hide from a look at its folders."""
OPEN_FILES = 256


class Confined(BaseException):
    """Raised in the job's process, to leave the runner's frames."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job


class _Output:
    """Its start and its end."""

    def __init__(self, characters: int) -> None:
        self.reading, self.writing = os.pipe()
        self._characters, self._start, self._end, self.size = characters, bytearray(), bytearray(), 0

    def read(self) -> bool:
        data, room = os.read(self.reading, 1 << 16), 2 * self._characters - len(self._start)
        self.size += len(data)
        self._start += data[:room]
        self._end += data[room:]
        del self._end[: -2 * self._characters]
        return bool(data)

    def text(self) -> str:
        os.set_blocking(self.reading, False)
        with suppress(BlockingIOError):
            while self.read():
                pass
        os.close(self.reading)
        whole, half = (self._start + self._end).decode(errors="replace").replace("\0", ""), self._characters // 2
        if len(whole) <= self._characters and self.size == len(self._start) + len(self._end):
            return whole
        return f"{whole[:half]}\n... ({self.size} bytes in all) ...\n{whole[len(whole) - half :]}"


def run(job: dict[str, Any], jail: Jail, folders: Folders, line: int) -> dict[str, Any]:
    """Raises `EOFError` if the `line` to the service closes meanwhile."""
    limits = jail.limits
    outputs, (ours, theirs) = [_Output(limits["output_chars"]) for _ in range(2)], socket.socketpair()
    if not (first := os.fork()):
        ours.close()
        _become(job, jail, folders, outputs, theirs)
    theirs.close()
    for each in outputs:
        os.close(each.writing)
    given: list[int] = []
    try:
        with ours:
            said, given, _, _ = socket.recv_fds(ours, 1000, 1)
        if said != b"ready":
            raise OSError(f"code cannot be confined: {said.decode(errors='replace') or 'its process ended'}")
        writable = [folders.work, folders.scratch]
        listener = family.Listener(given[0], first, limits["processes"], writable) if given else None
        status, limit = _watch(first, outputs, listener, limits, folders, line)
    finally:
        jail.kill_all()
        family.end(first)
        for descriptor in given:
            os.close(descriptor)
    stdout, stderr = (each.text() for each in outputs)
    # At the kernel's own limits a write fails, and the code may not say why.
    if not limit and (status == -signal.SIGXFSZ or folders.is_over(limits["disk_megabytes"])):
        limit = "disk_megabytes"
    return {"exit_code": status, "stdout": stdout, "stderr": stderr, "limit": limit}


def _become(job: dict[str, Any], jail: Jail, folders: Folders, outputs: list[_Output], told: socket.socket) -> NoReturn:
    limits = jail.limits
    try:
        os.setsid()
        os.nice(10)
        os.chdir(folders.work)
        for number, descriptor in enumerate([os.open(os.devnull, os.O_RDONLY), *(each.writing for each in outputs)]):
            os.dup2(descriptor, number)
        most = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_NOFILE: OPEN_FILES,
            resource.RLIMIT_FSIZE: (limits["disk_megabytes"] << 20) + 1,
            # Only for a process that has outlived its runner.
            resource.RLIMIT_CPU: int(limits["seconds"] * (os.cpu_count() or 1)) + 5,
        }
        # Thread stacks count here as if they were full, so this is only a backstop between two looks.
        most |= {resource.RLIMIT_DATA: (2 * limits["megabytes"] + 512) << 20} if sys.platform == "linux" else {}
        for which, wanted in most.items():
            hard = resource.getrlimit(which)[1]
            resource.setrlimit(which, (value := wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), value))
        listened = jail.enter()
        socket.send_fds(told, [b"ready"], [] if listened is None else [listened])
    except BaseException as error:  # noqa: BLE001 - the code must not run, whatever went wrong
        with suppress(OSError):
            told.send(str(error).encode())
        os._exit(1)
    told.close()
    os.closerange(3, 1 << 16)
    raise Confined(job)


def _watch(
    first: int,
    outputs: list[_Output],
    listener: family.Listener | None,
    limits: dict[str, Any],
    folders: Folders,
    line: int,
) -> tuple[int, str | None]:
    """Its exit code, or the limit that it has reached."""
    readers, poll = {each.reading: each for each in outputs}, select.poll()
    for descriptor in [*readers, *([listener.descriptor] if listener else [])]:
        poll.register(descriptor, select.POLLIN)
    poll.register(line, 0)
    deadline, look = time.monotonic() + limits["seconds"], time.monotonic() + LOOK_SECONDS
    while True:
        # Its outputs close as it ends, a moment before it can be reaped.
        for descriptor, event in poll.poll(1000 * LOOK_SECONDS if readers else 0.2):
            if descriptor == line:
                raise EOFError
            if descriptor in readers:
                if not readers[descriptor].read():
                    poll.unregister(readers.pop(descriptor).reading)
            elif listener and event & select.POLLIN:
                if not listener.answer():
                    return -signal.SIGKILL, "processes"
            else:
                poll.unregister(descriptor)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == first:
                return os.waitstatus_to_exitcode(ended[1]), None
        if sum(each.size for each in outputs) > FLOOD + 8 * limits["output_chars"]:
            return -signal.SIGKILL, "output_chars"
        if (now := time.monotonic()) > deadline:
            return -signal.SIGKILL, "seconds"
        if now > look:
            if limit := _reached(first, limits, folders):
                return -signal.SIGKILL, limit
            look = (after := time.monotonic()) + min(max(LOOK_SECONDS, 4 * (after - now)), 10 * LOOK_SECONDS)


def _reached(first: int, limits: dict[str, Any], folders: Folders) -> str | None:
    members, disk = family.members(first), limits["disk_megabytes"]
    if sum(threads for threads, _ in members.values()) > limits["processes"]:
        return "processes"
    if family.memory(members, most := limits["megabytes"] << 20) > most:
        return "megabytes"
    if family.bytes_written(members) > REWRITES * disk << 20 or folders.is_over(disk, family.unnamed_files(members)):
        return "disk_megabytes"
    return None
