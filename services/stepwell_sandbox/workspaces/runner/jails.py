"""The ways in which a job's process is confined."""

import ctypes
import errno
import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from stepwell_chassis import launcher
from stepwell_chassis.launcher import ALLOW, ERRNO, NOTIFY, answering, by_argument
from stepwell_sandbox.workspaces.runner.folders import Folders

FORKS = "fork vfork clone"
SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"

_DEATH_SIGNAL, _DUMPABLE, _SUBREAPER = 1, 4, 36
_NAMESPACES, _SET_OWNER, _SET_OWNER_EX = 0x7E020000, 8, 15
_HARMLESS_IOCTLS = 0x541B, 0x5421, 0x5450, 0x5451
"""FIONREAD, FIONBIO, FIONCLEX and FIOCLEX."""
# What outlasts a process, is shared with the user's others, takes memory or disk unseen, or exposes more kernel.
_ABSENT = """
    shmget shmat shmctl semget semop semctl semtimedop msgget msgsnd msgrcv msgctl mq_open mq_unlink memfd_create
    memfd_secret inotify_init inotify_init1 fanotify_init clone3 unshare setns pidfd_open pidfd_send_signal bpf
    perf_event_open userfaultfd syslog ptrace file_setattr
"""
_SEATBELT = """(version 1) (deny default)
(allow process-fork process-exec file-read-metadata sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow signal process-info* (target same-sandbox))
(allow file-read* file-map-executable (literal "/") {readable} {writable})
(allow file-write* {writable})
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"""


class Jail:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings, self.limits = settings, settings["limits"]

    def prepare(self, folders: Folders) -> None:
        """Once, in the runner."""
        self._readable = [*self.settings["readable"], folders.skills, folders.programs, folders.modules]
        self._writable = [folders.work, folders.scratch]

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        """Of the folders that a job writes."""
        yield

    def enter(self) -> int | None:
        """In a job's first process. Returns what the runner is to listen to, if anything."""
        raise NotImplementedError

    def kill_all(self) -> None:
        """Where the system can do that at one stroke."""


class _Linux(Jail):
    def prepare(self, folders: Folders) -> None:
        super().prepare(folders)
        # A process whose parent has ended stays in the runner's sight.
        launcher.call("prctl", _SUBREAPER, 1, 0, 0, 0)

    def _filter(self, own: launcher.Steps, forking: int) -> bytes:
        refused = ERRNO | errno.EPERM
        steps = answering(_ABSENT, ERRNO | errno.ENOSYS) + answering("fallocate", ERRNO | errno.EOPNOTSUPP)
        steps += by_argument("clone", 0, {0: forking}, refused, _NAMESPACES) + answering("fork vfork", forking)
        steps += by_argument("prctl", 0, {_DUMPABLE: ERRNO}, ALLOW)
        return launcher.call_filter(steps + own)

    def _yield(self) -> None:
        """Be the first to go if memory runs out, or if the runner does."""
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")
        launcher.call("prctl", _DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


class Landlock(_Linux):
    """For a process of the service's own user, which must not get at that user's other processes and files."""

    def prepare(self, folders: Folders) -> None:
        if lack := launcher.lacking():
            raise OSError(f"code cannot be confined here, since {lack}")
        super().prepare(folders)
        self._rules, refused = launcher.file_rules(self._readable, self._writable), ERRNO | errno.EPERM
        steps = answering(f"{SIGNALS} {launcher.MODES}", NOTIFY)
        steps += answering(f"{launcher.OWNERSHIP} utime utimes futimesat utimensat setpriority ioprio_set", ERRNO)
        on_itself = "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
        steps += by_argument(on_itself, 0, {0: ALLOW}, refused)
        steps += by_argument("ioctl", 1, dict.fromkeys(_HARMLESS_IOCTLS, ALLOW), ERRNO | errno.ENOTTY)
        steps += by_argument("fcntl", 1, {_SET_OWNER: refused, _SET_OWNER_EX: refused}, ALLOW)
        self._program = self._filter(steps, NOTIFY)

    def enter(self) -> int:
        self._yield()
        return launcher.confine(self._rules, self._program, listened=True)


class OtherUser(_Linux):
    """For a container or a remote sandbox, in which the runner is root and a job has a user of its own."""

    def prepare(self, folders: Folders) -> None:
        if lack := launcher.lacking(landlock=False) or (os.geteuid() and "that needs the runner to start as root"):
            raise OSError(f"code cannot be confined there, since {lack}")
        super().prepare(folders)
        self._user, self._program = self.settings["user"], self._filter([], ALLOW)
        os.setgroups([])
        for folder in self._writable:
            os.chown(folder, self._user, self._user)

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        # The real id is a third one: the job cannot signal it, and it can signal nothing but the job.
        runner = os.getpid()
        os.setresgid(self._user, self._user, 0)
        os.setresuid(self._user + 1, self._user, 0)
        try:
            yield
        finally:
            if os.getpid() == runner:
                os.setresuid(0, 0, 0)
                os.setresgid(0, 0, 0)

    def enter(self) -> None:
        import resource

        os.setresgid(*[self._user] * 3)
        os.setresuid(*[self._user] * 3)
        launcher.call("prctl", _DUMPABLE, 1, 0, 0, 0)
        self._yield()
        resource.setrlimit(resource.RLIMIT_NPROC, (most := 2 * self.limits["processes"], most))
        launcher.confine(None, self._program)

    def kill_all(self) -> None:
        if os.getresuid()[:2] == (self._user + 1, self._user):
            with suppress(OSError):
                os.kill(-1, signal.SIGKILL)


class Seatbelt(Jail):
    def enter(self) -> None:
        def paths(given: list[str]) -> str:
            return " ".join(f"(subpath {json.dumps(os.path.realpath(each), ensure_ascii=False)})" for each in given)

        if sys.platform != "darwin":
            raise OSError("Seatbelt is only on macOS")
        profile, error = (
            _SEATBELT.format(readable=paths(self._readable), writable=paths(self._writable)),
            ctypes.c_char_p(),
        )
        if ctypes.CDLL(None).sandbox_init(profile.encode(), ctypes.c_uint64(0), ctypes.byref(error)):
            raise OSError(f"Seatbelt has refused its profile: {(error.value or b'').decode()}")


JAILS: dict[str, type[Jail]] = {"landlock": Landlock, "user": OtherUser, "seatbelt": Seatbelt}
