"""Confines itself with Landlock and seccomp, and then becomes another program: `launcher.py RULES PROGRAM ARG...`.

It runs as a script, with the standard library alone, and a workspace's runner is built from its parts. Neither
mechanism needs privileges or namespaces, so both work in a hardened pod. Landlock also keeps a process from tracing,
or reading the environment of, any outside its domain.
"""

import ctypes
import errno
import json
import os
import struct
import sys
from collections.abc import Sequence

PREFIX = "CONFINED_"
"""Marks the variables that the program gets."""
LEAST_ABI = 3
"""Before this one, Landlock lets any file be truncated."""

Steps = list[tuple[int, int, int, int]]
"""Of a seccomp filter. Each piece expects the call's number to be loaded, and leaves it so unless it returns."""

ALLOW, ERRNO, NOTIFY, _KILL = 0x7FFF0000, 0x50000, 0x7FC00000, 0x80000000
"""With no error number added, `ERRNO` makes the call do nothing and succeed."""
OWNERSHIP = "chown fchown lchown fchownat setxattr lsetxattr fsetxattr setxattrat"
OWNERSHIP += " removexattr lremovexattr fremovexattr removexattrat"
MODES = "chmod fchmod fchmodat fchmodat2"
"""Landlock covers neither these nor `OWNERSHIP`. Copying a file fails if they do."""

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_MAKE_DEVICES, _EVERY_RIGHT = 1 << 6 | 1 << 11, (1 << 15) - 1
_SCOPES_ABI, _SOCKETS_AND_SIGNALS = 6, 3
_NO_NEW_PRIVS, _CAPABILITIES_V3, _SET_FILTER, _NEW_LISTENER = 38, 0x20080522, 1, 8

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_INET, _INET6, _STREAM, _SEQPACKET, _X32 = 2, 10, 1, 5, 0x40000000
_MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# On each of those, in that order. A call with one number has it on both.
_TABLE = """
    socket=41,198 socketpair=53,199 seccomp=317,277 prctl=157,167 ioctl=16,29 fcntl=72,25 add_key=248,217
    request_key=249,218 keyctl=250,219 io_uring_setup=425 io_uring_enter=426 io_uring_register=427 chmod=90,
    fchmod=91,52 fchmodat=268,53 fchmodat2=452 chown=92, fchown=93,55 lchown=94, fchownat=260,54 setxattr=188,5
    lsetxattr=189,6 fsetxattr=190,7 setxattrat=463 removexattr=197,14 lremovexattr=198,15 fremovexattr=199,16
    removexattrat=466 file_setattr=469 utime=132, utimes=235, futimesat=261, utimensat=280,88 fork=57, vfork=58,
    clone=56,220 clone3=435 unshare=272,97 setns=308,268 kill=62,129 tkill=200,130 tgkill=234,131
    rt_sigqueueinfo=129,138 rt_tgsigqueueinfo=297,240 pidfd_open=434 pidfd_send_signal=424 prlimit64=302,261
    setpriority=141,140 ioprio_set=251,30 sched_setaffinity=203,122 sched_setscheduler=144,119 sched_setparam=142,118
    sched_setattr=314,274 shmget=29,194 shmat=30,196 shmctl=31,195 semget=64,190 semop=65,193 semctl=66,191
    semtimedop=220,192 msgget=68,186 msgsnd=69,189 msgrcv=70,188 msgctl=71,187 mq_open=240,180 mq_unlink=241,181
    memfd_create=319,279 memfd_secret=447 inotify_init=253, inotify_init1=294,26 fanotify_init=300,262
    fallocate=285,47 bpf=321,280 perf_event_open=298,241 userfaultfd=323,282 syslog=103,116 ptrace=101,117
"""
_NUMBERS = dict(each.split("=") for each in _TABLE.split())
_LIBC = ctypes.CDLL(None, use_errno=True) if sys.platform == "linux" else None


def lacking(*, landlock: bool = True) -> str | None:
    """Why nothing can be confined here, if that is so."""
    if sys.platform != "linux" or os.uname().machine not in _MACHINES or sys.maxsize < 2**32:
        return "that needs 64-bit Linux on x86 or Arm"
    return None if not landlock or _abi() >= LEAST_ABI else "that needs Linux 6.2 or later, with Landlock enabled"


def call(function: str, *args: int | bytes) -> int:
    given = [ctypes.c_long(each) if isinstance(each, int) else each for each in args]
    if (result := int(getattr(_LIBC, function)(*given))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def numbers(names: str) -> list[int]:
    """Of those system calls that this processor has."""
    found = [_NUMBERS[name].split(",")[-[*_MACHINES].index(os.uname().machine)] for name in names.split()]
    return [int(each) for each in found if each]


def answering(names: str, verdict: int) -> Steps:
    return [step for number in numbers(names) for step in _answer(number, verdict)]


def by_argument(names: str, at: int, verdicts: dict[int, int], otherwise: int, mask: int = 0xFFFFFFFF) -> Steps:
    steps = [(_LOAD, 0, 0, 16 + 8 * at), (_AND, 0, 0, mask)]
    steps += [*(step for each in verdicts.items() for step in _answer(*each)), (_RETURN, 0, 0, otherwise)]
    return [step for number in numbers(names) for step in [(_IF_EQUAL, 0, len(steps), number), *steps]]


def call_filter(own: Steps, *, network: bool = False) -> bytes:
    """A Unix socket is never allowed, since it may lead to a database or to Docker."""
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _MACHINES[os.uname().machine]), (_RETURN, 0, 0, _KILL)]
    steps += [(_LOAD, 0, 0, 0), *_answer(_X32, _KILL, _IF_AT_LEAST)]
    # The kernel's keyrings, which a user's processes share; and io_uring, which opens sockets unseen by seccomp.
    steps += answering(
        "add_key request_key keyctl io_uring_setup io_uring_enter io_uring_register", ERRNO | errno.ENOSYS
    )
    steps += by_argument("socket", 0, dict.fromkeys((_INET, _INET6) * network, ALLOW), ERRNO | errno.EACCES)
    # One of a pair of datagram sockets can still be pointed at any path.
    steps += by_argument("socketpair", 1, {_STREAM: ALLOW, _SEQPACKET: ALLOW}, ERRNO | errno.EACCES, 0xF)
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, *own, (_RETURN, 0, 0, ALLOW)])


def file_rules(readable: Sequence[str], writable: Sequence[str]) -> int:
    attributes = struct.pack("QQQ", _EVERY_RIGHT, 0, _SOCKETS_AND_SIGNALS if _abi() >= _SCOPES_ABI else 0)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    rights = dict.fromkeys(readable, _EXECUTE | _READ_FILE | _READ_DIR)
    rights |= dict.fromkeys(writable, _EVERY_RIGHT & ~_MAKE_DEVICES)
    for path, allowed in (rights | {os.devnull: _READ_FILE | _WRITE_FILE | _TRUNCATE}).items():
        if os.path.exists(path):
            allowed &= _EVERY_RIGHT if os.path.isdir(path) else ~_READ_DIR
            call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, opened := os.open(path, os.O_PATH)), 0)
            os.close(opened)
    return ruleset


def confine(ruleset: int | None, program: bytes, *, listened: bool = False) -> int:
    """For good. Where it is `listened`, this returns what gets each `NOTIFY`."""
    call("prctl", _NO_NEW_PRIVS, 1, 0, 0, 0)
    if ruleset is not None:
        call("syscall", _RESTRICT_SELF, ruleset, 0)
    # With no new privileges, not even root gets these back by running a program.
    call("capset", struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24))
    held = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(held))
    return call("syscall", *numbers("seccomp"), _SET_FILTER, _NEW_LISTENER * listened, described)


def _abi() -> int:
    try:
        return call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def _answer(value: int, verdict: int, test: int = _IF_EQUAL) -> Steps:
    return [(test, 0, 1, value), (_RETURN, 0, 0, verdict)]


def main(rules: str, program: str, *args: str) -> None:
    given = json.loads(rules)
    env = {name.removeprefix(PREFIX): value for name, value in os.environ.items() if name.startswith(PREFIX)}
    if lack := lacking():
        sys.exit(f"It cannot be confined: {lack}.")
    try:
        calls = call_filter(answering(f"{MODES} {OWNERSHIP}", ERRNO), network=given["network"])
        confine(file_rules([*given["read"], "/proc/self"], [given["folder"]]), calls)
    except OSError as error:
        sys.exit(f"It cannot be confined: {error.strerror}.")
    try:
        os.execve(program, [program, *args], env)
    except OSError as error:
        sys.exit(f"{program} cannot be run ({error.strerror}). The operator may have to add to the command's `read`.")


if __name__ == "__main__":
    main(*sys.argv[1:])
