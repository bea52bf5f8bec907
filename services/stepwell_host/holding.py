"""The keys and buttons that are down. They are on disk first, so that another process can let them go."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from stepwell_host.desktop import Button, Desktop
from stepwell_host.faults import Fault

_BUTTON = "button "


class Holding:
    def __init__(self, desktop: Desktop, file: Path) -> None:
        """What an earlier process has left down counts as held."""
        self._desktop, self._file = desktop, file
        file.touch(0o600)
        self._down = [each for each in file.read_text("utf-8", "replace").split("\n") if each.strip()]
        self.window = ""
        """The one that they are held for."""

    @property
    def keys(self) -> list[str]:
        return [each for each in self._down if not each.startswith(_BUTTON)]

    def press(self, key: str, count: int = 1) -> None:
        if key not in self._down:
            self._down.append(key)
            self._note()
            self._send(key, True, count)

    def release(self, key: str, count: int = 1) -> None:
        if key in self._down:
            self._send(key, False, count)
            self._down.remove(key)
            self._note()

    def release_all(self) -> None:
        """One that the system refuses now, as on a locked screen, stays for the next time."""
        for key in reversed([*self._down]):
            with suppress(Fault):
                self.release(key)

    def tend(self) -> None:
        """A key that is down repeats, into whichever window is in front."""
        with suppress(Fault):
            if self._down and self._desktop.active() != self.window:
                self.release_all()

    @contextmanager
    def held(self, keys: Iterable[str], count: int = 1) -> Iterator[None]:
        own = [each for each in keys if each not in self._down]
        try:
            for key in own:
                self.press(key, count)
            yield
        finally:
            for key in reversed(own):
                self.release(key, count)

    def _send(self, key: str, down: bool, count: int) -> None:
        try:
            if key.startswith(_BUTTON):
                self._desktop.button(cast(Button, key.removeprefix(_BUTTON)), down, count)
            else:
                self._desktop.key(key, down)
        except Fault as fault:
            # There is no such key to let go of.
            if down or fault.code not in ("bad_command", "unsupported"):
                raise

    def _note(self) -> None:
        # In place and of one length, which some file systems write much sooner than a file that is made anew.
        with self._file.open("r+b") as file:
            file.write("".join(f"{each}\n" for each in self._down).encode().ljust(512, b"\n"))


def of_pointer(button: Button) -> str:
    return _BUTTON + button
