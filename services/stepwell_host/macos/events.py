"""The pointer and the keyboard, through CGEvent."""

import time

from stepwell_host.desktop import Button
from stepwell_host.macos.frameworks import Native, Quartz
from stepwell_host.macos.layout import CODES, FLAGS, Layout, find

_BUTTONS: dict[Button, tuple[int, int, int, int]] = {
    "left": (
        Quartz.kCGMouseButtonLeft, Quartz.kCGEventLeftMouseDown,
        Quartz.kCGEventLeftMouseUp, Quartz.kCGEventLeftMouseDragged,
    ),
    "right": (
        Quartz.kCGMouseButtonRight, Quartz.kCGEventRightMouseDown,
        Quartz.kCGEventRightMouseUp, Quartz.kCGEventRightMouseDragged,
    ),
    "middle": (
        Quartz.kCGMouseButtonCenter, Quartz.kCGEventOtherMouseDown,
        Quartz.kCGEventOtherMouseUp, Quartz.kCGEventOtherMouseDragged,
    ),
}  # fmt: skip
_ARROWS = ("up", "down", "left", "right")
_WITH_FN = (*_ARROWS, "delete", "insert", "home", "end", "pageup", "pagedown", *(f"f{n}" for n in range(1, 21)))
_LINES_IN_A_NOTCH = 3


class Events:
    def __init__(self) -> None:
        self.layout = Layout()
        self._source = Quartz.CGEventSourceCreate(Quartz.kCGEventSourceStateHIDSystemState)
        # Otherwise the owner's own keys and pointer could be ignored for a while after each of ours.
        Quartz.CGEventSourceSetLocalEventsSuppressionInterval(self._source, 0)
        self._keys: dict[str, tuple[int, int]] = {}
        self._buttons: list[Button] = []
        self._bound_for: tuple[int, int] | None = None

    def pointer(self) -> tuple[int, int]:
        x, y = Quartz.CGEventGetLocation(Quartz.CGEventCreate(None))
        return round(x), round(y)

    def move(self, x: int, y: int) -> None:
        number, _, _, dragged = _BUTTONS[self._buttons[0] if self._buttons else "left"]
        kind = dragged if self._buttons else Quartz.kCGEventMouseMoved
        event = Quartz.CGEventCreateMouseEvent(self._source, kind, (x, y), number)
        from_x, from_y = self._bound_for or self.pointer()
        Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventDeltaX, x - from_x)
        Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventDeltaY, y - from_y)
        # The system says where the pointer was until it has taken this event in.
        self._bound_for = x, y
        self._post(event, self._held)

    def button(self, button: Button, down: bool, count: int) -> None:
        number, pressed, released, _ = _BUTTONS[button]
        place = self._bound_for or self.pointer()
        event = Quartz.CGEventCreateMouseEvent(self._source, pressed if down else released, place, number)
        Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventClickState, count)
        self._buttons = [each for each in self._buttons if each != button] + [button] * down
        self._post(event, self._held)

    def wheel(self, across: int, down: int) -> None:
        # A notch at a time, since programs make what they like of a large step.
        for notch in range(max(abs(across), abs(down))):
            up, left = ((-1 if n > 0 else 1) * _LINES_IN_A_NOTCH * (notch < abs(n)) for n in (down, across))
            event = Quartz.CGEventCreateScrollWheelEvent(self._source, Quartz.kCGScrollEventUnitLine, 2, up, left)
            Quartz.CGEventSetLocation(event, self._bound_for or self.pointer())
            self._post(event, self._held)

    def modifiers(self) -> set[str]:
        down = Quartz.CGEventSourceFlagsState(Quartz.kCGEventSourceStateHIDSystemState)
        return {name for name, flag in FLAGS.items() if down & flag}

    def key(self, key: str, down: bool) -> None:
        # It comes up as it went down, whatever has become of the layout and the modifiers.
        code, flags = self._keys.pop(key) if key in self._keys else self._find(key)
        if down:
            self._keys[key] = code, flags
        # As a real keyboard sends them. The system's own shortcuts do not match without.
        flags |= Quartz.kCGEventFlagMaskSecondaryFn * (key in _WITH_FN)
        flags |= Quartz.kCGEventFlagMaskNumericPad * (key in _ARROWS)
        self._post(Quartz.CGEventCreateKeyboardEvent(self._source, code, down), self._held | flags * down)

    def write(self, character: str) -> None:
        for down in (True, False):
            event = Quartz.CGEventCreateKeyboardEvent(self._source, CODES["space"] if character == " " else 0, down)
            Quartz.CGEventKeyboardSetUnicodeString(event, len(character.encode("utf-16-le")) // 2, character)
            self._post(event, 0)

    def settle(self) -> None:
        time.sleep(0.03)
        self._bound_for = None

    def release(self) -> None:
        for key in reversed(list(self._keys)):
            self.key(key, False)
        for button in self._buttons:
            self.button(button, False, 1)

    @property
    def _held(self) -> int:
        return sum(FLAGS.get(key, 0) for key in self._keys)

    def _find(self, key: str) -> tuple[int, int]:
        return find(key, self._held, [] if key in CODES else self.layout.layers())

    def _post(self, event: Native, flags: int) -> None:
        # An event does not take its flags from the modifiers that were posted before it.
        Quartz.CGEventSetFlags(event, flags)
        Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)
        # Events that are posted with no gap get dropped.
        time.sleep(0.004)
