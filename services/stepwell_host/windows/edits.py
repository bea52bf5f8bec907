"""Edit and RichEdit controls."""

import ctypes
import re
from functools import partial
from unicodedata import bidirectional

from stepwell_host.desktop import LONGEST_VALUE, Box, Node
from stepwell_host.windows.clipboard import crlf
from stepwell_host.windows.frames import GWL_EXSTYLE, class_of, rect_of, style_of, thread_of
from stepwell_host.windows.native import send, utf16
from stepwell_host.windows.parts import Part, client_of, states, text_of

ES_MULTILINE, ES_PASSWORD, ES_READONLY = 4, 0x20, 0x800
EM_SETSEL, EM_REPLACESEL, EM_GETPASSWORDCHAR = 0xB1, 0xC2, 0xD2
EM_GETLINECOUNT, EM_LINEINDEX, EM_LINELENGTH, EM_GETFIRSTVISIBLELINE, EM_POSFROMCHAR = 0xBA, 0xBB, 0xC1, 0xCE, 0xD6
WS_EX_RTLREADING, WS_EX_LAYOUTRTL = 0x2000, 0x400000


def is_password(window: int) -> bool:
    return bool(style_of(window) & ES_PASSWORD or send(window, EM_GETPASSWORDCHAR))


def edit(window: int) -> list[Part]:
    style, password = style_of(window), is_password(window)
    value = None if password else text_of(window).replace("\r\n", "\n")[:LONGEST_VALUE]
    held = states(readonly=style & ES_READONLY, multiline=style & ES_MULTILINE)
    node = Node(str(window), 0, "textbox", "", rect_of(window), value, held, acts=True, password=password)
    return [Part(node, set_value=None if style & ES_READONLY else partial(replace_text, window))]


def replace_text(window: int, value: str) -> bool:
    """As typing over it does. WM_SETTEXT clears the modified flag, and a multiline field sends no EN_CHANGE."""
    text = ctypes.create_string_buffer(utf16(crlf(value) + "\0"))
    send(window, EM_SETSEL, 0, -1)
    send(window, EM_REPLACESEL, True, ctypes.addressof(text), patience=5000)
    return True


def spans(window: int, start: int, end: int) -> list[Box] | None:
    """A box for each line that is in view. A RichEdit has none: its text can be hidden, and of any size."""
    if "richedit" in class_of(window).lower() or style_of(window, GWL_EXSTYLE) & (WS_EX_RTLREADING | WS_EX_LAYOUTRTL):
        return None
    text = text_of(window)
    characters = re.findall("\r\n|.", text, re.DOTALL)
    if not 0 <= start <= end <= len(characters) or any(bidirectional(each) in ("R", "AL") for each in set(text)):
        return None
    first, last, total = (len(utf16("".join(characters[:each]))) // 2 for each in (start, end, None))
    client, boxes = client_of(window), []
    multiline = style_of(window) & ES_MULTILINE
    lines, top = (send(window, EM_GETLINECOUNT), send(window, EM_GETFIRSTVISIBLELINE)) if multiline else (1, 0)
    height = _line_height(window, top, lines) or client.height
    for line in range(top, min(lines, top + client.height // height + 2)):
        begins = send(window, EM_LINEINDEX, line) if multiline else 0
        ends = begins + send(window, EM_LINELENGTH, begins) if multiline else total
        if max(first, begins) >= min(last, ends):
            continue
        left, y = _position(window, max(first, begins))
        # There is no position after a line's last character.
        right = _position(window, last)[0] if last < ends else max(left, client.width)
        if right < left:
            return None
        boxes.append(Box(client.x + left, client.y + y, right - left, height).within(client))
    return [each for each in boxes if each]


def _position(window: int, index: int) -> tuple[int, int]:
    packed = send(window, EM_POSFROMCHAR, index)
    return ctypes.c_int16(packed).value, ctypes.c_int16(packed >> 16).value


def _line_height(window: int, top: int, lines: int) -> int:
    """Another process's font cannot be measured, but its lines and its caret can. 0 where neither tells."""
    if lines > 1:
        upper = max(0, top - 1)
        above, below = (_position(window, send(window, EM_LINEINDEX, each)) for each in (upper, upper + 1))
        if (-1, -1) not in (above, below) and below[1] > above[1]:
            return below[1] - above[1]
    thread = thread_of(window)
    return thread.caret_at.box.height if thread.caret == window and style_of(window) & ES_MULTILINE else 0
