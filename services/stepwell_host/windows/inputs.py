"""The pointer and the keyboard, through SendInput."""

import struct
import time
from contextlib import suppress
from ctypes import Structure, Union, byref, c_uint32, sizeof

from stepwell_host.desktop import Box, Button
from stepwell_host.faults import Fault
from stepwell_host.keys import MODIFIERS
from stepwell_host.windows import screens
from stepwell_host.windows.native import Point, fields, refused, send, user32, utf16

KEYEVENTF_EXTENDEDKEY, KEYEVENTF_KEYUP, KEYEVENTF_UNICODE = 1, 2, 4
MOUSEEVENTF_MOVE, MOUSEEVENTF_VIRTUALDESK, MOUSEEVENTF_ABSOLUTE = 1, 0x4000, 0x8000
MOUSEEVENTF_WHEEL, MOUSEEVENTF_HWHEEL, WHEEL_DELTA, SM_SWAPBUTTON = 0x800, 0x1000, 120, 23
VK_RWIN = 0x5C
_EXTENDED = {
    "meta": 0x5B, "menu": 0x5D, "pageup": 0x21, "pagedown": 0x22, "end": 0x23, "home": 0x24, "left": 0x25, "up": 0x26,
    "right": 0x27, "down": 0x28, "printscreen": 0x2C, "insert": 0x2D, "delete": 0x2E,
}  # fmt: skip
CODES = {
    "shift": 0x10, "ctrl": 0x11, "alt": 0x12, "enter": 0x0D, "tab": 9, "escape": 0x1B, "space": 0x20, "backspace": 8,
    **_EXTENDED, **{f"f{number}": 0x6F + number for number in range(1, 25)},
}  # fmt: skip


class MouseInput(Structure):
    _fields_ = fields("int x y data; uint flags time; size extra")


class KeyInput(Structure):
    _fields_ = fields("u16 code scan; uint flags time; size extra")


class _Event(Union):
    _fields_ = (("mouse", MouseInput), ("key", KeyInput))


class Input(Structure):
    _fields_ = (("kind", c_uint32), ("event", _Event))


def mouse(flags: int, x: int = 0, y: int = 0, data: int = 0) -> Input:
    return Input(0, _Event(mouse=MouseInput(x, y, data, flags)))


def inject(*events: Input) -> None:
    """No other input comes between them."""
    if events and user32.SendInput(len(events), (Input * len(events))(*events), sizeof(Input)) != len(events):
        raise refused("take the input", "See that the screen is unlocked, and look before you repeat it.")


def normalised(x: int, y: int, plane: Box) -> tuple[int, int]:
    """In 65536ths of the plane, and just inside the pixel, since Windows rounds down on the way back."""
    return (x - plane.x) * 65536 // plane.width + 1, (y - plane.y) * 65536 // plane.height + 1


def pointer() -> tuple[int, int]:
    if not user32.GetCursorPos(byref(at := Point())):
        raise refused("say where the pointer is", "Ask the owner to unlock the screen.", "screen_locked")
    return at.x, at.y


def move(x: int, y: int) -> None:
    if not any(each.box.has(x, y) for each in screens.displays()):
        raise Fault("bad_command", f"No display has the point {x}, {y}. Look again, and choose one that is shown.")
    flags = MOUSEEVENTF_MOVE | MOUSEEVENTF_ABSOLUTE | MOUSEEVENTF_VIRTUALDESK
    inject(mouse(flags, *normalised(x, y, screens.plane())))
    # Displays of different scales can put it a pixel out.
    if pointer() != (x, y) and not user32.SetCursorPos(x, y):
        raise refused("move the pointer")


def button_flag(button: Button, down: bool, swapped: bool) -> int:
    """SendInput names the physical buttons, which a left-handed owner has swapped."""
    left, right = (8, 2) if swapped else (2, 8)
    return {"left": left, "right": right, "middle": 0x20}[button] << (not down)


def button(button: Button, down: bool) -> None:
    inject(mouse(button_flag(button, down, bool(user32.GetSystemMetrics(SM_SWAPBUTTON)))))


def wheel(across: int, down: int) -> None:
    for flag, notches in ((MOUSEEVENTF_HWHEEL, across), (MOUSEEVENTF_WHEEL, -down)):
        inject(*[mouse(flag, data=WHEEL_DELTA if notches > 0 else -WHEEL_DELTA)] * abs(notches))


def modifiers() -> set[str]:
    codes = [*((name, CODES[name]) for name in MODIFIERS), ("meta", VK_RWIN)]
    return {name for name, code in codes if user32.GetAsyncKeyState(code) < 0}


def write(character: str) -> None:
    units = [unit for (unit,) in struct.iter_unpack("<H", utf16(character))]
    inject(*(_key(0, unit, KEYEVENTF_UNICODE | up) for unit in units for up in (0, KEYEVENTF_KEYUP)))


def flush() -> None:
    """A sent message overtakes queued input, so one answer proves little. Several quick ones show an idle program."""
    deadline, quick = time.monotonic() + 1, 0
    with suppress(TimeoutError):
        while quick < 3 and time.monotonic() < deadline and (window := user32.GetForegroundWindow()):
            time.sleep(0.004)
            asked = time.perf_counter()
            send(window, 0, patience=500)
            quick = quick + 1 if time.perf_counter() - asked < 0.002 else 0


def located(key: str, layout: int, in_chord: bool) -> tuple[int, list[str]] | None:
    """A key's code, and the modifiers that the layout needs for it."""
    if key in CODES:
        return CODES[key], []
    character = "+" if key == "plus" else key
    if len(character) != 1:
        raise Fault("bad_command", f"{key!r} is no key. Write it as in ctrl+shift+s.")
    # Shortcuts go by these codes on all layouts, also those that have no Latin letters, or shifted digits.
    if in_chord and character.isascii() and character.isalnum():
        return ord(character.upper()), []
    found = user32.VkKeyScanExW(ord(character), layout) if ord(character) <= 0xFFFF else -1
    if found == -1:
        return None
    return found & 0xFF, [name for bit, name in enumerate(("shift", "ctrl", "alt"), 8) if found >> bit & 1]


class Keyboard:
    def __init__(self) -> None:
        self._held: dict[str, int] = {}

    def key(self, key: str, down: bool) -> None:
        layout = user32.GetKeyboardLayout(user32.GetWindowThreadProcessId(user32.GetForegroundWindow(), None))
        in_chord = not self._held.keys().isdisjoint(("ctrl", "alt", "meta"))
        found = located(key, layout, in_chord)
        if not down:
            # The layout may have changed since it went down.
            if code := self._held.get(key, found[0] if found else 0):
                inject(_stroke(code, False, layout))
            self._held.pop(key, None)
        elif found:
            self._held[key], needed = found[0], [CODES[each] for each in found[1] if each not in self._held]
            downs = [_stroke(each, True, layout) for each in (*needed, found[0])]
            inject(*downs, *(_stroke(each, False, layout) for each in reversed(needed)))
        elif in_chord:
            raise Fault("unsupported", f"This keyboard layout has no {key!r} key. Use the program's menu.")
        else:
            write(key)


def _stroke(code: int, down: bool, layout: int) -> Input:
    flags = KEYEVENTF_EXTENDEDKEY * (code in _EXTENDED.values()) | KEYEVENTF_KEYUP * (not down)
    return _key(code, user32.MapVirtualKeyExW(code, 0, layout) & 0xFF, flags)


def _key(code: int, scan: int, flags: int) -> Input:
    return Input(1, _Event(key=KeyInput(code, scan, flags)))
