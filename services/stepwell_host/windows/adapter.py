"""The Windows `Desktop`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from PIL.Image import Image

from stepwell_host.desktop import Arrangement, Box, Button, Capability, Display, Node, Platform, Window
from stepwell_host.windows import clipboard, controls, frames, inputs, programs, screens, session


class WindowsDesktop:
    platform: Platform = "windows"

    def __init__(self) -> None:
        self._keyboard = inputs.Keyboard()

    def capabilities(self) -> list[Capability]:
        fault = session.obstacle(session.current())
        return [
            Capability(name, not fault, "", str(fault or ""))
            for name in ("windows", "tree", "input", "capture", "clipboard")
        ]

    def check(self) -> None:
        if fault := session.obstacle(session.current()):
            raise fault

    def displays(self) -> list[Display]:
        return screens.displays()

    def windows(self) -> list[Window]:
        return frames.windows()

    def active(self) -> str:
        return frames.active()

    def tree(self, window: Window) -> list[Node]:
        return controls.tree(int(window.id))

    def node(self, key: str) -> Node | None:
        return controls.node(key)

    def spans(self, key: str, start: int, end: int) -> list[Box] | None:
        return controls.spans(key, start, end)

    def capture(self, area: Box) -> Image:
        return screens.capture(area)

    def press(self, key: str) -> bool:
        return controls.press(key)

    def focus(self, key: str) -> bool:
        return controls.focus(key)

    def set_value(self, key: str, value: str) -> bool:
        return controls.set_value(key, value)

    def pointer(self) -> tuple[int, int]:
        return inputs.pointer()

    def move(self, x: int, y: int) -> None:
        inputs.move(x, y)

    def button(self, button: Button, down: bool, count: int = 1) -> None:
        inputs.button(button, down)

    def wheel(self, across: int, down: int) -> None:
        inputs.wheel(across, down)

    def key(self, key: str, down: bool) -> None:
        self._keyboard.key(key, down)

    def write(self, character: str) -> None:
        inputs.write(character)

    def steady(self) -> AbstractContextManager[object]:
        # Only the foreground's own process may lock the foreground.
        return nullcontext()

    def flush(self) -> None:
        inputs.flush()

    def activate(self, window: Window) -> None:
        frames.activate(window)

    def arrange(self, window: Window, how: Arrangement, box: Box | None = None) -> None:
        frames.arrange(window, how, box)

    def clipboard(self) -> str | None:
        return clipboard.read()

    def set_clipboard(self, text: str) -> None:
        clipboard.write(text)

    def launcher(self, app: str, opened: Sequence[str], flags: Sequence[str] = ()) -> list[str] | None:
        return programs.launcher(app, opened, flags)

    def address(self, window: Window) -> str:
        return ""

    def shell(self, command: str) -> list[str]:
        return [str(programs.system_root() / "System32" / "cmd.exe"), "/d", "/c", command]

    def sample(self, title: str, folder: Path) -> list[str] | None:
        return None

    def close(self) -> None:
        pass
