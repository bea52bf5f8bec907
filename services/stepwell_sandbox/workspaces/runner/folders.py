"""A box's folders. Nothing here writes or reads a file while a job has a process left, so no link can be swapped in."""

import fcntl
import hashlib
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

SKILLS = "skills"
SETTLED_SECONDS = 2
"""A file that was written more recently may change again without its times showing that."""


class Folders:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self.root = settings, settings["root"]
        self.work, self.scratch, self.skills = (f"{self.root}/{name}" for name in ("work", "tmp", SKILLS))
        self.programs, self.modules = f"{self.root}/bin", f"{self.root}/node_modules"
        self._seen: dict[str, tuple[object, str]] = {}

    def make(self) -> None:
        os.umask(0o022)
        for folder in (self.work, self.scratch, self.skills, self.programs, self.modules):
            os.makedirs(folder, exist_ok=True)
        # Held for as long as this process lives, which tells its box from one that was left behind.
        fcntl.flock(os.open(self.root, os.O_RDONLY), fcntl.LOCK_SH)
        with open(os.open(f"{self.root}/canary", os.O_WRONLY | os.O_CREAT, 0o600), "w") as canary:
            canary.write("No job may read this.")
        links = {f"{self.programs}/{name}": sys.executable for name in ("python", "python3")}
        links |= {f"{self.programs}/node": self._settings["node"]} if self._settings.get("node") else {}
        for folder in reversed(self._settings["node_packages"]):
            for name in _packages(f"{folder}/node_modules"):
                links[f"{self.modules}/{name}"] = f"{folder}/node_modules/{name}"
        for link, target in links.items():
            os.makedirs(os.path.dirname(link), exist_ok=True)
            with suppress(FileExistsError):
                os.symlink(target, link)

    def place_skills(self, given: dict[str, bytes]) -> None:
        """Takes theirs out of `given`. They lie beside the folder that a job can write."""
        for path in [path for path in given if path.startswith(f"{SKILLS}/")]:
            _write(f"{self.root}/{path}", given.pop(path))

    def place(self, removed: list[str], given: dict[str, bytes]) -> None:
        for path in removed:
            (os.rmdir if path.endswith("/") else os.unlink)(f"{self.work}/{path}")
            with suppress(OSError):
                while path := os.path.dirname(path.rstrip("/")):
                    os.rmdir(f"{self.work}/{path}")
        for path, content in given.items():
            _write(f"{self.work}/{path}", content)
        if os.listdir(self.skills):
            os.symlink(f"../{SKILLS}", f"{self.work}/{SKILLS}")

    def is_over(self, megabytes: int, hidden: int = 0) -> bool:
        """While a job runs. A folder that cannot be looked into may hold anything."""
        total, pending, room = hidden, [self.work, self.scratch], 2 * self._settings["most_files"]
        while pending:
            try:
                with os.scandir(pending.pop()) as entries:
                    for entry in entries:
                        with suppress(FileNotFoundError):
                            total += (
                                0 if entry.is_dir(follow_symlinks=False) else entry.stat(follow_symlinks=False).st_size
                            )
                            pending += [entry.path] * entry.is_dir(follow_symlinks=False)
                        if (room := room - 1) < 0:
                            return True
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                return True
        return total > megabytes << 20

    def collect(self, known: dict[str, str]) -> tuple[dict[str, Any], list[bytes]]:
        """How the files differ from those that were `known`."""
        written, dropped, found = dict[str, bytes](), list[str](), set[str]()
        if os.path.lexists(link := f"{self.work}/{SKILLS}"):
            dropped += [SKILLS] * (not os.path.islink(link))
            remove(link)
        for path, status in self._walk(dropped):
            found.add(path)
            stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if self._seen.get(path) == (stamp, known.get(path)):
                continue
            content = b"" if path.endswith("/") else _read(f"{self.work}/{path}", status)
            if (digest := hashlib.sha256(content).hexdigest()) != known.get(path):
                written[path] = content
            if status.st_ctime < time.time() - SETTLED_SECONDS:
                self._seen[path] = stamp, digest
        for name in os.listdir(self.scratch):
            # Matplotlib takes a second to list the fonts again.
            if name != ".cache":
                remove(f"{self.scratch}/{name}")
        removed = [path for path in known if path not in found and not path.startswith(f"{SKILLS}/")]
        return {"written": [*written], "removed": removed, "dropped": dropped}, [*written.values()]

    def close(self) -> None:
        if self._settings["tidy"]:
            remove(self.root)

    def _walk(self, dropped: list[str]) -> Iterator[tuple[str, os.stat_result]]:
        pending = [""]
        while pending:
            folder, is_empty = pending.pop(), True
            for name in os.listdir(f"{self.work}/{folder}"):
                status = os.lstat(whole := f"{self.work}/{folder}{name}")
                if stat.S_ISDIR(status.st_mode):
                    os.chmod(whole, 0o755)
                    pending.append(f"{folder}{name}/")
                elif stat.S_ISREG(status.st_mode):
                    yield folder + name, status
                else:
                    os.unlink(whole)
                    dropped.append(folder + name)
                    continue
                is_empty = False
            if is_empty and folder:
                yield folder, os.lstat(f"{self.work}/{folder}")


def remove(path: str) -> None:
    if os.path.islink(path) or not os.path.isdir(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
    else:
        # These two cope with any depth, and follow no link.
        os.spawnlp(os.P_WAIT, "sh", "sh", "-c", 'chmod -R u+rwx "$0" 2>/dev/null; rm -rf "$0"', path)


def _read(path: str, status: os.stat_result) -> bytes:
    if not status.st_mode & stat.S_IRUSR:
        os.chmod(path, 0o644)
    with open(path, "rb") as file:
        return file.read()


def _write(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if not path.endswith("/"):
        # It may be read-only, or have a second name.
        with suppress(FileNotFoundError):
            os.unlink(path)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o755 if content[:2] == b"#!" else 0o644), "wb") as file:
            file.write(content)


def _packages(folder: str) -> Iterator[str]:
    for name in os.listdir(folder):
        if name.startswith("@"):
            yield from (f"{name}/{each}" for each in os.listdir(f"{folder}/{name}"))
        elif not name.startswith("."):
            yield name
