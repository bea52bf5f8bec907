"""What is read from a Win32 control, and the ways to read it."""

import ctypes
import re
import zlib
from collections.abc import Callable
from ctypes import byref
from dataclasses import dataclass

from stepwell_host.desktop import LONGEST_VALUE, Box, Node, Role, State
from stepwell_host.faults import Fault
from stepwell_host.keys import chord
from stepwell_host.windows.frames import GA_PARENT
from stepwell_host.windows.native import Point, Rect, decoded, send, user32, utf16

WM_GETTEXT, WM_GETTEXTLENGTH, WM_COMMAND = 0xD, 0xE, 0x111
_SPELLINGS = {
    "control": "ctrl", "strg": "ctrl", "umschalt": "shift", "maj": "shift", "win": "meta", "del": "delete",
    "entf": "delete", "suppr": "delete", "ins": "insert", "esc": "escape", "return": "enter", "pgup": "pageup",
    "pgdn": "pagedown", "bksp": "backspace",
}  # fmt: skip


@dataclass(frozen=True)
class Part:
    """A control, or one of its items, whose depth counts from the control's."""

    node: Node
    press: Callable[[], object] | None = None
    set_value: Callable[[str], bool] | None = None


def states(**held: object) -> tuple[State, ...]:
    return tuple(name for name, so in held.items() if so)  # type: ignore[misc]


def shortcuts(*written: str) -> tuple[str, ...]:
    """From `Ctrl+Shift+S`. What is no single chord, such as `Alt, H, V`, is left out."""
    found = []
    for each in filter(None, written):
        keys = [key.strip() for key in re.sub(r"\+\+$", "+plus", each.lower()).split("+")]
        try:
            found.append("+".join(chord("+".join(_SPELLINGS.get(key, key) for key in keys))))
        except Fault:
            continue
    return tuple(dict.fromkeys(found))


def captioned(caption: str, prefix: str = "alt+") -> tuple[str, tuple[str, ...]]:
    """A name and its chords, from `&Save`, which a tab and `Ctrl+S` may follow."""
    text, _, accelerator = caption.partition("\t")
    marked = [each for each in re.findall("&(.)", text) if each != "&"]
    return re.sub("&(.)", r"\1", text).strip(), shortcuts(*(prefix + each for each in marked[:1]), accelerator)


def text_of(window: int) -> str:
    room = min(send(window, WM_GETTEXTLENGTH), 2 * LONGEST_VALUE) + 1
    buffer = ctypes.create_string_buffer(2 * room + 2)
    send(window, WM_GETTEXT, room, ctypes.addressof(buffer))
    return decoded(buffer.raw)


def item(window: int, which: object, role: Role, name: str, box: Box, depth: int = 1, **held: object) -> Node:
    """One that takes clicks, from its box in the control's client area."""
    return Node(f"{window}:{which}", depth, role, name, on_screen(window, box), None, states(**held), acts=True)


def named(index: int, text: str) -> str:
    """For an item's key. With its place alone, a key would pass to whatever a refill puts there."""
    return f"{index}:{zlib.crc32(utf16(text)):x}"


def on_screen(window: int, box: Box) -> Box:
    """From a window's client area. As a pair of points, it is also right in a mirrored window."""
    corners = (Point * 2)(Point(box.x, box.y), Point(box.x + box.width, box.y + box.height))
    user32.MapWindowPoints(window, 0, corners, 2)
    return Rect.from_buffer(corners).box


def client_of(window: int) -> Box:
    user32.GetClientRect(window, byref(rect := Rect()))
    return on_screen(window, rect.box)


def notify(control: int, code: int) -> bool:
    """Tell its parent, as it would itself. Posted, since the answer may be a dialog."""
    about = code << 16 | user32.GetDlgCtrlID(control) & 0xFFFF
    return bool(user32.PostMessageW(user32.GetAncestor(control, GA_PARENT), WM_COMMAND, about, control))
