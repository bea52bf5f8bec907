"""AT-SPI's numbers and notations, in the host's terms."""

import re
from contextlib import suppress
from enum import IntFlag

from stepwell_host.desktop import Role, State
from stepwell_host.faults import Fault
from stepwell_host.keys import chord

PASSWORD, ROOT_PANE, SCROLL_PANE, TOGGLE, VIEWPORT = 40, 46, 49, 62, 68
_NUMBERS: dict[Role, tuple[int, ...]] = {
    "button": (43, TOGGLE, 129), "link": (88,), "checkbox": (7,), "radio": (44,), "switch": (130,),
    "textbox": (PASSWORD, 61, 77, 79), "spinbutton": (52,), "slider": (51, 15), "combobox": (11,),
    "listbox": (31, 98), "menubar": (34,), "menu": (33, 41), "menuitem": (8, 35, 45, 59), "tab": (37,),
    "tree": (65, 66), "treeitem": (91,), "table": (55,), "row": (90,), "cell": (10, 47, 56, 57, 58),
    "listitem": (32,), "toolbar": (63,), "group": (39, 99, 87), "dialog": (2, 9, 16, 19, 22),
    "document": (82, 92, 93, 94, 95, 96), "heading": (83,), "text": (29, 73, 81, 116, 64, 85), "img": (26, 27),
    "status": (54, 101, 102), "progressbar": (42, 103), "scrollbar": (48,), "canvas": (6, 18), "terminal": (60,),
}  # fmt: skip
ROLES = {number: role for role, numbers in _NUMBERS.items() for number in numbers}
ACTING: set[Role] = {
    "button", "link", "checkbox", "radio", "switch", "textbox", "spinbutton", "slider", "combobox", "option",
    "menuitem", "tab", "treeitem", "cell", "terminal",
}  # fmt: skip
_KEYS = {
    "control": "ctrl", "primary": "ctrl", "mod1": "alt", "super": "meta", "return": "enter", "esc": "escape",
    "page_up": "pageup", "page_down": "pagedown", "pgup": "pageup", "pgdown": "pagedown", "del": "delete",
    "minus": "-", "equal": "=", "comma": ",", "period": ".", "slash": "/",
}  # fmt: skip


class Is(IntFlag):
    ACTIVE = 1 << 1
    CHECKED = 1 << 4
    DEFUNCT = 1 << 6
    EDITABLE = 1 << 7
    ENABLED = 1 << 8
    EXPANDABLE = 1 << 9
    EXPANDED = 1 << 10
    FOCUSABLE = 1 << 11
    FOCUSED = 1 << 12
    MULTILINE = 1 << 17
    PRESSED = 1 << 20
    SELECTABLE = 1 << 22
    SELECTED = 1 << 23
    SENSITIVE = 1 << 24
    SHOWING = 1 << 25
    VISIBLE = 1 << 30
    MANAGING = 1 << 31
    MIXED = 1 << 32
    DEFAULT = 1 << 39
    READONLY = 1 << 43


def states(number: int, role: Role, bits: Is) -> tuple[State, ...]:
    holds: dict[State, object] = {
        "focused": Is.FOCUSED in bits,
        "checked": Is.CHECKED in bits or (number == TOGGLE and Is.PRESSED in bits),
        "mixed": Is.MIXED in bits and role in ("checkbox", "radio", "menuitem", "button"),
        "selected": Is.SELECTED in bits,
        "expanded": Is.EXPANDED in bits,
        "collapsed": Is.EXPANDABLE in bits and Is.EXPANDED not in bits,
        "disabled": role in ACTING and not bits & (Is.ENABLED | Is.SENSITIVE),
        "readonly": role == "textbox" and (Is.READONLY in bits or Is.EDITABLE not in bits),
        "multiline": role == "textbox" and Is.MULTILINE in bits,
        "default": Is.DEFAULT in bits,
    }
    return tuple(state for state, so in holds.items() if so)


def shortcuts(binding: str) -> tuple[str, ...]:
    """From `s;<Alt>f:s;<Primary>s`: the mnemonic, the way through the menus, and the accelerator. Qt has `Ctrl+S`."""
    found = []
    for each in binding.lower().split(";"):
        if each and ":" not in each:
            with suppress(Fault):
                found.append("+".join(chord("+".join(_KEYS.get(key, key) for key in re.findall(r"[^<>+]+", each)))))
    return tuple(dict.fromkeys(found))
