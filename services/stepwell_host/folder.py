"""The host's files, which only their user can read."""

import os
import sys
from pathlib import Path
from typing import IO

from stepwell_host.faults import Fault

SETTINGS = "stepwell-host.yaml"


class Folder:
    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or _usual()).absolute()
        self.settings, self.enrolment = self.path / SETTINGS, self.path / "enrolment"
        self.stopped = self.path / "stopped"
        """While this is there, nothing is done."""
        self.held, self.ledger, self.log = self.path / "held", self.path / "commands.db", self.path / "host.log"
        self.status = self.path / "status"
        self._lock: IO[bytes] | None = None

    def write(self, file: Path, content: bytes) -> None:
        """Whole, or not at all."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_name(f"{file.name}.{os.getpid()}")
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as written:
            written.write(content)
        draft.replace(file)

    def take(self) -> None:
        """For this process, until it ends."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (self.path / "lock").open("ab")
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            lock.close()
            raise Fault("unsupported", "Another host is running for this user. End that one first.") from None
        self._lock = lock

    def is_taken(self) -> bool:
        try:
            self.take()
        except Fault:
            return True
        self.let_go()
        return False

    def let_go(self) -> None:
        if self._lock:
            self._lock.close()


def _usual() -> Path:
    if own := os.environ.get("STEPWELL_HOST_HOME", "").strip():
        return Path(own).expanduser()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home(), "stepwell-host")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "stepwell-host"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "stepwell-host")
