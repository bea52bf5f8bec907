"""A job's processes, as the runner sees them."""

import errno
import fcntl
import os
import signal
import stat
import struct
import sys
from contextlib import suppress

from stepwell_chassis import launcher
from stepwell_sandbox.workspaces.runner.jails import FORKS, SIGNALS

_RECEIVE, _SEND, _CONTINUE, _HERE = 0xC0502100, 0xC0182101, 1, -100


def members(first: int) -> dict[int, tuple[int, int]]:
    """Each one's threads and resident bytes. They are all that descend from the runner, or are in `first`'s group."""
    if sys.platform == "linux" and os.path.exists(f"/proc/self/task/{os.getpid()}/children"):
        found, pending = dict[int, tuple[int, int]](), _children(os.getpid())
        for pid in pending:
            if pid not in found and (fields := _stat(pid)):
                found[pid] = int(fields[17]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
                pending += _children(pid)
        return found
    table, ours = _table(), {os.getpid()}
    while more := {pid for pid, (parent, group, *_) in table.items() if parent in ours or group == first} - ours:
        ours |= more
    return {pid: table[pid][2:] for pid in ours - {os.getpid()}}


def memory(family: dict[int, tuple[int, int]], limit: int) -> int:
    """Pages that they share count once, where that decides it."""
    if (resident := sum(size for _, size in family.values())) <= limit:
        return resident
    return sum(_field(pid, "smaps_rollup", "Pss:") * 1024 or size for pid, (_, size) in family.items())


def unnamed_files(family: dict[int, tuple[int, int]]) -> int:
    """The size of those that are deleted and still open."""
    sizes = {}
    for pid in family:
        with suppress(OSError):
            for name in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    if stat.S_ISREG((status := os.stat(f"/proc/{pid}/fd/{name}")).st_mode) and not status.st_nlink:
                        sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def bytes_written(family: dict[int, tuple[int, int]]) -> int:
    return sum(_field(pid, "io", "write_bytes:") for pid in family)


def end(first: int) -> None:
    """Kill and reap them all."""
    while True:
        with suppress(OSError):
            os.killpg(first, signal.SIGKILL)
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        for pid in members(first):
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        os.sched_yield()


class Listener:
    """Decides the system calls that the Landlock jail passes to the runner."""

    def __init__(self, descriptor: int, first: int, most: int, writable: list[str]) -> None:
        self.descriptor, self._first, self._most, self._writable = descriptor, first, most, writable
        self._tasks = 1
        """At least as many as there are."""

    def answer(self) -> bool:
        """False if the job wants more processes than it may have."""
        try:
            fcntl.ioctl(self.descriptor, _RECEIVE, asked := bytearray(80))
        except OSError:
            return True
        ticket, pid, _, number, _, _, *args = struct.unpack("QIIiIQ6Q", asked)
        first, error, flags = struct.unpack("i", struct.pack("I", args[0] & 0xFFFFFFFF))[0], 0, _CONTINUE
        if number in launcher.numbers(FORKS):
            if self._tasks >= self._most:
                self._tasks = sum(threads for threads, _ in members(self._first).values())
            if (tasks := self._tasks + 1) > self._most:
                return False
            self._tasks = tasks
        elif number in launcher.numbers(SIGNALS):
            if first == -1 or not (first == 0 or self._is_ours(first)):
                error, flags = -errno.ESRCH, 0
        else:
            with suppress(OSError, ValueError, OverflowError):
                self._change_mode(pid, number, first, args)
            flags = 0
        with suppress(OSError):
            fcntl.ioctl(self.descriptor, _SEND, struct.pack("QqiI", ticket, 0, error, flags))
        return True

    def _is_ours(self, target: int) -> bool:
        """A thread, a process, or if it is negative a group."""
        if target < 0:
            return any((fields := _stat(pid)) and int(fields[2]) == -target for pid in members(self._first))
        while target > 1 and (fields := _stat(target)):
            if (target := int(fields[1])) == os.getpid():
                return True
        return False

    def _change_mode(self, pid: int, number: int, descriptor: int, args: list[int]) -> None:
        """Done for the job, on the very file that was found to be its own. Elsewhere it does nothing."""
        start = f"/proc/{pid}/cwd" if descriptor == _HERE else f"/proc/{pid}/fd/{descriptor}"
        if number in launcher.numbers("fchmod"):
            path, mode = start, args[1]
        else:
            plain = number in launcher.numbers("chmod")
            address, mode = args[:2] if plain else args[1:3]
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as held:
                name = os.fsdecode(os.pread(held.fileno(), 4096, address).partition(b"\0")[0])
            path = os.path.join(f"/proc/{pid}/cwd" if plain else start, name)
        opened = os.open(path, os.O_PATH)
        try:
            own = f"/proc/self/fd/{opened}"
            if os.readlink(own).startswith(tuple(f"{each}/" for each in self._writable)):
                os.chmod(own, mode & 0o777 | 0o700 * os.path.isdir(own))
        finally:
            os.close(opened)


def _text(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _stat(pid: int) -> list[str]:
    """From its state on."""
    return _text(f"/proc/{pid}/stat").rpartition(")")[2].split()


def _field(pid: int, file: str, name: str) -> int:
    return next((int(line.split()[1]) for line in _text(f"/proc/{pid}/{file}").split("\n") if line.startswith(name)), 0)


def _children(pid: int) -> list[int]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    return [int(each) for thread in threads for each in _text(f"/proc/{pid}/task/{thread}/children").split()]


def _table() -> dict[int, tuple[int, int, int, int]]:
    """Every process's parent, group, threads and resident bytes."""
    if sys.platform == "linux":
        rows = {int(name): _stat(int(name)) for name in os.listdir("/proc") if name.isdigit()}
        page = os.sysconf("SC_PAGE_SIZE")
        return {pid: (int(it[1]), int(it[2]), int(it[17]), int(it[21]) * page) for pid, it in rows.items() if it}
    with os.popen("exec /bin/ps -axo pid=,ppid=,pgid=,rss=") as listing:
        lines = [[*map(int, line.split())] for line in listing]
    # `ps` itself is the runner's child, and in its group.
    return {pid: (parent, group, 1, size * 1024) for pid, parent, group, size in lines if group != os.getpgrp()}
