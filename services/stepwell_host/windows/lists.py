"""List boxes and combo boxes."""

import ctypes
from ctypes import addressof
from functools import partial

from stepwell_host.desktop import MOST_NODES, Node
from stepwell_host.windows import edits
from stepwell_host.windows.frames import GA_PARENT, class_of, rect_of, style_of
from stepwell_host.windows.native import Rect, decoded, send, user32
from stepwell_host.windows.parts import Part, client_of, item, named, notify, states, text_of
from stepwell_host.windows.remote import ROOM, remote

LB_SETCURSEL, LB_GETSEL, LB_GETTEXT, LB_GETTEXTLEN, LB_GETCOUNT = 0x186, 0x187, 0x189, 0x18A, 0x18B
LB_GETTOPINDEX, LB_GETITEMRECT, LBN_SELCHANGE = 0x18E, 0x198, 1
LBS_MULTIPLESEL, LBS_OWNERDRAWFIXED, LBS_OWNERDRAWVARIABLE, LBS_HASSTRINGS, LBS_EXTENDEDSEL = 8, 0x10, 0x20, 0x40, 0x800
CB_GETCOUNT, CB_GETCURSEL, CB_GETLBTEXT, CB_GETLBTEXTLEN, CB_SETCURSEL = 0x146, 0x147, 0x148, 0x149, 0x14E
CB_SHOWDROPDOWN, CB_GETDROPPEDSTATE, CBS_HASSTRINGS, CBN_SELCHANGE, CBN_SELENDOK = 0x14F, 0x157, 0x200, 1, 9
CBEM_GETITEMW, CBEIF_TEXT = 0x40D, 1
_OWNER_DRAWN = LBS_OWNERDRAWFIXED | LBS_OWNERDRAWVARIABLE


def list_box(window: int) -> list[Part]:
    style, client, parts = style_of(window), client_of(window), []
    # A combo box hears of a choice only from its list's own clicks and keys.
    single = not style & (LBS_MULTIPLESEL | LBS_EXTENDEDSEL) and class_of(window) != "ComboLBox"
    top = send(window, LB_GETTOPINDEX)
    for index in range(top, min(send(window, LB_GETCOUNT), top + MOST_NODES)):
        send(window, LB_GETITEMRECT, index, addressof(rect := Rect()))
        if rect.top >= client.height or rect.left >= client.width:
            break
        text = _entry(window, index)
        node = item(window, named(index, text), "option", text, rect.box, selected=send(window, LB_GETSEL, index) > 0)
        parts.append(Part(node, partial(_select, window, index) if single else None))
    whole = Node(str(window), 0, "listbox", "", rect_of(window), acts=True)
    return [Part(whole, set_value=partial(_select_text, window) if single else None), *parts]


def combo_box(window: int) -> list[Part]:
    dropped, field = send(window, CB_GETDROPPEDSTATE), _field(window)
    password = bool(field) and edits.is_password(field)
    value = None if password else text_of(field) if field else _choice(window, send(window, CB_GETCURSEL))
    held = states(expanded=dropped, collapsed=not dropped)
    node = Node(str(window), 0, "combobox", "", rect_of(window), value, held, acts=True, password=password)
    drop = partial(user32.PostMessageW, window, CB_SHOWDROPDOWN, not dropped, 0)
    return [Part(node, drop, partial(_choose, window))]


def _string(window: int, measure: int, read: int, index: int) -> str:
    if (length := send(window, measure, index)) <= 0:
        return ""
    # The message takes no size, and the list may change in between.
    buffer = ctypes.create_string_buffer(2 * length + 65536)
    send(window, read, index, addressof(buffer))
    return decoded(buffer.raw[: 2 * length + 2])


def _entry(window: int, index: int) -> str:
    style = style_of(window)
    wordless = style & _OWNER_DRAWN and not style & LBS_HASSTRINGS
    return "" if wordless else _string(window, LB_GETTEXTLEN, LB_GETTEXT, index)


def _select(window: int, index: int) -> bool:
    send(window, LB_SETCURSEL, index)
    return notify(window, LBN_SELCHANGE)


def _select_text(window: int, value: str) -> bool:
    indexes = range(min(send(window, LB_GETCOUNT), MOST_NODES))
    index = next((each for each in indexes if _entry(window, each) == value), None)
    return index is not None and _select(window, index)


def _field(window: int) -> int:
    field = user32.FindWindowExW(window, 0, "Edit", None)
    return int(field) if user32.IsWindowVisible(field) else 0


def _choice(window: int, index: int) -> str:
    parent, style = user32.GetAncestor(window, GA_PARENT), style_of(window)
    if index >= 0 and class_of(parent) == "ComboBoxEx32":
        with remote(parent) as memory:
            found = memory.ask(CBEM_GETITEMW, 0, "IPPi", CBEIF_TEXT, index, memory.text_at, ROOM)
            return memory.text(found[2]) if found else ""
    wordless = style & _OWNER_DRAWN and not style & CBS_HASSTRINGS
    return "" if wordless or index < 0 else _string(window, CB_GETLBTEXTLEN, CB_GETLBTEXT, index)


def _choose(window: int, value: str) -> bool:
    indexes = range(min(send(window, CB_GETCOUNT), MOST_NODES))
    index = next((each for each in indexes if _choice(window, each) == value), None)
    if index is None:
        return bool(field := _field(window)) and edits.replace_text(field, value)
    send(window, CB_SETCURSEL, index)
    return notify(window, CBN_SELENDOK) and notify(window, CBN_SELCHANGE)
