"""What the child gives up before it sees a document, and how much memory it holds."""

import ctypes
import errno
import mimetypes
import os
import signal
import sys
import sysconfig
from pathlib import Path

from stepwell_chassis import launcher
from stepwell_chassis.launcher import ALLOW, ERRNO, answering, by_argument

# Not all of /usr, where an image may keep its app and that app's .env.
_SYSTEM = """
    /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /nix/store /usr/share/fonts /usr/share/zoneinfo /etc/ld.so.cache
    /etc/localtime /dev/urandom /proc/self /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu
"""
_DEATH_SIGNAL, _THREAD = 1, 0x10000
_RESERVED = 512 << 20
"""Stacks and buffers that libraries map and never touch."""


def impose(memory: int, models: str) -> None:
    # So that no library finds the service's .env.
    os.chdir(os.sep)
    if sys.platform != "linux":
        return
    import resource

    # The child's own threads watch its memory and its parent, but a library can keep them from running.
    launcher.call("prctl", _DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
    most, inherited = memory * 3 // 2 + _RESERVED, resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (most if inherited < 0 else min(most, inherited),) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if launcher.lacking():
        return
    refused = ERRNO | errno.EPERM
    # Threads but no processes, which would escape the limits. A filter cannot see the flags of clone3.
    steps = answering("clone3", ERRNO | errno.ENOSYS) + by_argument("clone", 0, {_THREAD: ALLOW}, refused, _THREAD)
    steps += answering("fork vfork tkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal memfd_create", refused)
    steps += by_argument("kill tgkill prlimit64", 0, {0: ALLOW, os.getpid(): ALLOW}, refused)
    steps += answering(f"{launcher.MODES} {launcher.OWNERSHIP}", ERRNO)
    readable = [*_SYSTEM.split(), *map(str, mimetypes.knownfiles), *_python(), models]
    launcher.confine(launcher.file_rules(readable, [os.environ.get("TMPDIR", "")]), launcher.call_filter(steps))


def resident() -> int:
    """In bytes. On macOS it is the most so far."""
    if sys.platform == "linux":
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    elif sys.platform == "win32":  # noqa: RET505 - how mypy tells platforms apart
        counters = (ctypes.c_size_t * 9)()
        ctypes.windll.psapi.GetProcessMemoryInfo(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))
        return int(counters[2])
    else:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _python() -> list[str]:
    """Not all of `sys.path`, which may hold a project's root."""
    roots = (sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), f"{sys.base_prefix}/lib")
    installed = [each for each in sys.path if each.endswith("-packages") or Path(each, "pydantic").is_dir()]
    own = [sys.modules[f"stepwell_{name}"].__path__[0] for name in ("knowledge", "chassis", "protocol")]
    return [*roots, *installed, *own]
