"""The `Desktop` of macOS."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from PIL.Image import Image

from stepwell_host.desktop import Arrangement, Box, Button, Capability, Display, Node, Platform, Window
from stepwell_host.faults import Fault
from stepwell_host.macos import apps, elements, permissions, pictures, windows
from stepwell_host.macos.elements import Silent
from stepwell_host.macos.events import Events
from stepwell_host.macos.frameworks import AX, AppKit, Native, objc
from stepwell_host.macos.trees import Trees

_CONCEALED = "org.nspasteboard.ConcealedType"


@contextmanager
def _call() -> Iterator[None]:
    # With no run loop, nothing else would free what the frameworks make.
    with objc.autorelease_pool():
        try:
            yield
        except Silent:
            raise Fault("host_fault", "The program is not answering. Wait for it, and look again.") from None


class Mac:
    platform: Platform = "macos"

    def __init__(self) -> None:
        permissions.require_desktop()
        # Set on this element, it holds for all. A program that hangs would otherwise take 6 s of each call.
        AX.AXUIElementSetMessagingTimeout(AX.AXUIElementCreateSystemWide(), 1)
        self._events, self._trees = Events(), Trees()
        self._elements: dict[str, Native] = {}
        self._zoomed: dict[str, tuple[Box, Box | None]] = {}
        """Where a window was before we maximised it, and after."""

    @_call()
    def capabilities(self) -> list[Capability]:
        return permissions.capabilities()

    @_call()
    def check(self) -> None:
        permissions.check()

    @_call()
    def displays(self) -> list[Display]:
        return list(pictures.displays().values())

    @_call()
    def windows(self) -> list[Window]:
        found = windows.listed()
        self._elements = {each.window.id: each.element for each in found}
        self._zoomed = {id: boxes for id, boxes in self._zoomed.items() if id in self._elements}
        zoomed = {(id, after, "normal") for id, (_, after) in self._zoomed.items()}
        plain = (each.window for each in found)
        return [replace(e, state="maximized") if (e.id, e.box, e.state) in zoomed else e for e in plain]

    @_call()
    def active(self) -> str:
        found = windows.active()
        return found.window.id if found else ""

    @_call()
    def tree(self, window: Window) -> list[Node]:
        if window.id not in self._elements:
            self.windows()
        if (element := self._elements.get(window.id)) is None:
            return []
        app = elements.application(window.pid)
        try:
            # Chromium builds its tree once it is asked its role, and Electron once it is told to.
            found = elements.read(app, AX.kAXRoleAttribute, AX.kAXMenuBarAttribute)
        except Silent:
            return []
        elements.put(app, "AXManualAccessibility", True)
        bar = found.get(AX.kAXMenuBarAttribute) if self.active() == window.id else None
        return self._trees.walk(element, bar, self._elements.values())

    @_call()
    def node(self, key: str) -> Node | None:
        return self._trees.node(key)

    @_call()
    def spans(self, key: str, start: int, end: int) -> list[Box] | None:
        with suppress(Silent):
            return self._trees.spans(key, start, end)
        return None

    @_call()
    def capture(self, area: Box) -> Image:
        return pictures.capture(area)

    @_call()
    def press(self, key: str) -> bool:
        return self._trees.press(key)

    @_call()
    def focus(self, key: str) -> bool:
        return self._trees.focus(key)

    @_call()
    def set_value(self, key: str, value: str) -> bool:
        return self._trees.set_value(key, value)

    def pointer(self) -> tuple[int, int]:
        return self._events.pointer()

    def move(self, x: int, y: int) -> None:
        self._events.move(x, y)

    def button(self, button: Button, down: bool, count: int = 1) -> None:
        self._events.button(button, down, count)

    def wheel(self, across: int, down: int) -> None:
        self._events.wheel(across, down)

    def modifiers(self) -> set[str]:
        return self._events.modifiers()

    @_call()
    def key(self, key: str, down: bool) -> None:
        self._events.key(key, down)

    def write(self, character: str) -> None:
        self._events.write(character)

    @_call()
    def steady(self) -> AbstractContextManager[object]:
        # macOS cannot hold the focus. But reading a layout is slow, and must not come between a check and its key.
        self._events.layout.refresh()
        return nullcontext()

    @_call()
    def flush(self) -> None:
        self._events.settle()
        # The app answers this on the thread that takes its input.
        windows.active()

    @_call()
    def activate(self, window: Window) -> None:
        element, app = self._element(window), elements.application(window.pid)
        elements.put(app, AX.kAXHiddenAttribute, False)
        if element is not None:
            elements.put(element, AX.kAXMinimizedAttribute, False)
            elements.put(element, AX.kAXMainAttribute, True)
            elements.perform(element, AX.kAXRaiseAction)
        # From macOS 14 on, NSRunningApplication may ignore this from a process that is not itself in front.
        elements.put(app, AX.kAXFrontmostAttribute, True)

    @_call()
    def arrange(self, window: Window, how: Arrangement, box: Box | None = None) -> None:
        element = self._element(window)
        if element is None or not self._arranged(window, element, how, box):
            raise Fault("unsupported", f"This window does not take `{how}`. Use its own buttons or menus.")

    @_call()
    def clipboard(self) -> str | None:
        board = AppKit.NSPasteboard.generalPasteboard()
        text = board.stringForType_(AppKit.NSPasteboardTypeString)
        # Asked last, so that a password copied between the two is not let through.
        return None if _CONCEALED in (board.types() or ()) else str(text or "")

    @_call()
    def set_clipboard(self, text: str) -> None:
        board = AppKit.NSPasteboard.generalPasteboard()
        board.clearContents()
        if not board.setString_forType_(text, AppKit.NSPasteboardTypeString):
            raise Fault("host_fault", "Another program took the clipboard at the same moment. Set it again.")

    @_call()
    def launcher(self, app: str, opened: Sequence[str], flags: Sequence[str] = ()) -> list[str] | None:
        return apps.launcher(app, opened, flags)

    def address(self, window: Window) -> str:
        return apps.address(window)

    def sample(self, title: str, folder: Path) -> list[str] | None:
        return [sys.executable, "-P", "-m", "stepwell_host.macos.sample", title]

    @_call()
    def close(self) -> None:
        self._events.release()

    def _element(self, window: Window) -> Native | None:
        permissions.check()
        self.windows()
        if window.id not in self._elements:
            raise Fault("window_vanished", "That window has closed, or is on another Space. Look again.")
        return self._elements[window.id]

    def _arranged(self, window: Window, element: Native, how: Arrangement, box: Box | None) -> bool:
        match how:
            case "minimize":
                return elements.put(element, AX.kAXMinimizedAttribute, True)
            case "close":
                found = elements.read(element, AX.kAXCloseButtonAttribute, AX.kAXCancelButtonAttribute)
                button = found.get(AX.kAXCloseButtonAttribute, found.get(AX.kAXCancelButtonAttribute))
                return button is not None and elements.perform(button, AX.kAXPressAction)
            case "restore":
                elements.put(elements.application(window.pid), AX.kAXHiddenAttribute, False)
                elements.put(element, AX.kAXMinimizedAttribute, False)
                elements.put(element, windows.FULL_SCREEN, False)
                return window.id not in self._zoomed or _place(element, self._zoomed.pop(window.id)[0])
            case "maximize":
                # The green button would move it to a Space of its own. macOS keeps this clear of the menu bar.
                boxes = sorted((each.box for each in self.displays()), key=lambda e: not e.has(*window.box.centre))
                elements.put(element, AX.kAXMinimizedAttribute, False)
                if done := bool(boxes) and _place(element, boxes[0]):
                    before = self._zoomed.get(window.id, (window.box,))[0]
                    self._zoomed[window.id] = before, elements.frame(elements.read(element, *elements.FRAME))
                return done
            case "place":
                self._zoomed.pop(window.id, None)
                return box is not None and _place(element, box)


def _place(element: Native, box: Box) -> bool:
    size = AX.AXValueCreate(AX.kAXValueTypeCGSize, (box.width, box.height))
    # Sized twice, since each step is held to the display that the window is on by then.
    elements.put(element, AX.kAXSizeAttribute, size)
    moved = elements.put(element, AX.kAXPositionAttribute, AX.AXValueCreate(AX.kAXValueTypeCGPoint, (box.x, box.y)))
    elements.put(element, AX.kAXSizeAttribute, size)
    return moved
