"""The `native` backend: a process of this machine's, under Landlock and seccomp, or under Seatbelt."""

import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from stepwell_protocol.files import Setup, WorkspaceUnavailable
from stepwell_sandbox.workspaces.boxes import BOOT, Piped
from stepwell_sandbox.workspaces.packages import Installed

PREFIX = "stepwell-box-"
# Not all of /usr or /etc: projects, and so their secrets, are often kept under /usr/src.
_SYSTEM = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/bin /usr/local/lib /usr/local/share
    /etc/ld.so.cache /etc/localtime /etc/fonts /etc/alternatives /etc/mime.types /etc/ssl/openssl.cnf
    /var/cache/fontconfig /dev/zero /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu
"""
_MACOS = (
    "/System/Library /System/Cryptexes /Library/Fonts /private/var/db/timezone /opt/homebrew/Cellar /opt/homebrew/opt"
)


class NativeBox(Piped):
    def __init__(self, setup: Setup, installed: Installed, private: list[Path]) -> None:
        """No job may read what is `private`."""
        if sys.platform not in ("linux", "darwin"):
            raise WorkspaceUnavailable("The native workspace needs Linux or macOS. Use `backend: container`.")
        self._python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
        readable = [*_SYSTEM.split(), *_MACOS.split() * (sys.platform == "darwin"), *installed.python, *installed.node]
        readable += [self._python, *(f"{sys.base_prefix}/{each}" for each in ("lib", "lib64", "Python", "Resources"))]
        if (node := shutil.which("node")) and (node := os.path.realpath(node)):
            readable += [node, *map(str, (Path(node).parents[1] / "lib").glob("*.so*"))]
        for kept in [each.resolve() for each in (*private, Path(tempfile.gettempdir()))]:
            if through := next((each for each in readable if kept.is_relative_to(Path(each).resolve())), None):
                raise WorkspaceUnavailable(
                    f"Code in the workspace could read {kept}, since it is in {through}. Move it."
                )
        own = {"jail": "landlock" if sys.platform == "linux" else "seatbelt", "readable": readable, "node": node}
        packages = {"python_packages": installed.python, "node_packages": installed.node}
        super().__init__(setup, own | packages | {"tidy": True})

    async def open(self) -> None:
        try:
            self.settings["root"] = os.path.realpath(tempfile.mkdtemp(prefix=PREFIX))
        except OSError as error:
            raise WorkspaceUnavailable(f"The workspace has no folder: {error}. Check TMPDIR.") from None
        await self._start([self._python, "-ISB", "-X", "utf8", "-c", BOOT], {"PATH": os.defpath})

    async def aclose(self) -> None:
        await super().aclose()
        if "root" in self.settings:
            shutil.rmtree(self.settings["root"], ignore_errors=True)


def sweep() -> None:
    """Remove the boxes of runners that were killed."""
    import fcntl

    from stepwell_sandbox.workspaces.runner.folders import remove

    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            status, opened = folder.lstat(), os.open(folder, os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY)
            try:
                fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # A new one is not locked until its runner has started.
                if status.st_uid == os.getuid() and status.st_mtime < time.time() - 60:
                    remove(str(folder))
            finally:
                os.close(opened)
