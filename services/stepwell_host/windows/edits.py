"""Edit and RichEdit controls."""

import ctypes
from functools import partial

from stepwell_host.desktop import LONGEST_VALUE, Box, Node
from stepwell_host.windows.clipboard import crlf
from stepwell_host.windows.frames import rect_of, style_of
from stepwell_host.windows.native import send, utf16
from stepwell_host.windows.parts import Part, states, text_of

ES_MULTILINE, ES_PASSWORD, ES_READONLY = 4, 0x20, 0x800
EM_SETSEL, EM_REPLACESEL, EM_GETPASSWORDCHAR = 0xB1, 0xC2, 0xD2


def is_password(window: int) -> bool:
    return bool(style_of(window) & ES_PASSWORD or send(window, EM_GETPASSWORDCHAR))


def edit(window: int) -> list[Part]:
    style, password = style_of(window), is_password(window)
    value = None if password else text_of(window).replace("\r\n", "\n")[:LONGEST_VALUE]
    held = states(readonly=style & ES_READONLY, multiline=style & ES_MULTILINE)
    node = Node(str(window), 0, "textbox", "", rect_of(window), value, held, acts=True, password=password)
    return [Part(node, set_value=None if style & ES_READONLY else partial(replace_text, window))]


def replace_text(window: int, value: str) -> bool:
    """As typing over it does. WM_SETTEXT would clear the modified flag, and tell a multiline field's program nothing."""
    text = ctypes.create_string_buffer(utf16(crlf(value) + "\0"))
    send(window, EM_SETSEL, 0, -1)
    send(window, EM_REPLACESEL, True, ctypes.addressof(text), patience=5000)
    return True


def spans(window: int, start: int, end: int) -> list[Box] | None:
    return None
