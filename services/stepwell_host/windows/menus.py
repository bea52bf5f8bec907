"""A window's menu bar, and a menu that is open. Their items are left to the pointer, which also closes the menu."""

import ctypes
from ctypes import Structure, byref, sizeof

from stepwell_host.desktop import Node
from stepwell_host.windows.frames import rect_of
from stepwell_host.windows.native import Rect, decoded, fields, send, user32
from stepwell_host.windows.parts import Part, captioned, named, states

MN_GETHMENU, MIIM_STATE, MIIM_SUBMENU, MIIM_STRING, MIIM_FTYPE = 0x1E1, 1, 4, 0x40, 0x100
MFT_SEPARATOR, MFS_DISABLED, MFS_CHECKED, MFS_HILITE = 0x800, 3, 8, 0x80


class ItemInfo(Structure):
    _fields_ = fields(
        "uint size mask type state id; handle submenu ticked unticked; size data; ptr text; uint room; handle bitmap"
    )


def bar(window: int) -> list[Part]:
    if not (items := _items(window, user32.GetMenu(window), in_bar=True)):
        return []
    boxes = [each.node.box for each in items]
    top, bottom = min(each.y for each in boxes), max(each.y + each.height for each in boxes)
    return [Part(Node(f"{window}:bar", 0, "menubar", "", rect_of(window)._replace(y=top, height=bottom - top))), *items]


def popup(window: int) -> list[Part]:
    return _items(window, send(window, MN_GETHMENU), in_bar=False)


def _items(window: int, menu: int, in_bar: bool) -> list[Part]:
    parts = []
    for index in range(user32.GetMenuItemCount(menu) if menu else 0):
        text, rect = ctypes.create_string_buffer(1024), Rect()
        mask = MIIM_STATE | MIIM_SUBMENU | MIIM_STRING | MIIM_FTYPE
        info = ItemInfo(sizeof(ItemInfo), mask, text=ctypes.addressof(text), room=511)
        if not user32.GetMenuItemInfoW(menu, index, True, byref(info)) or info.type & MFT_SEPARATOR:
            continue
        if not user32.GetMenuItemRect(window if in_bar else 0, menu, index, byref(rect)):
            continue
        name, chords = captioned(decoded(text.raw), "alt+" if in_bar else "")
        held = states(
            disabled=info.state & MFS_DISABLED,
            checked=info.state & MFS_CHECKED,
            focused=info.state & MFS_HILITE,
            collapsed=info.submenu and not info.state & MFS_HILITE,
        )
        key = f"{window}:{named(index, name)}"
        parts.append(Part(Node(key, int(in_bar), "menuitem", name, rect.box, None, held, True, False, chords)))
    return parts
