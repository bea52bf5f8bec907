"""Tabs, toolbars, status bars, trackbars and progress bars."""

from dataclasses import replace
from functools import partial

from stepwell_host.desktop import Node
from stepwell_host.windows.frames import GA_PARENT, rect_of, style_of
from stepwell_host.windows.native import send, user32
from stepwell_host.windows.parts import Part, captioned, item, named
from stepwell_host.windows.remote import ROOM, remote

TCM_GETITEMCOUNT, TCM_GETITEMRECT, TCM_GETCURSEL, TCM_SETCURFOCUS, TCM_GETITEMW = 0x1304, 0x130A, 0x130B, 0x1330, 0x133C
TCIF_TEXT, TCS_BUTTONS = 1, 0x100
TB_GETBUTTON, TB_BUTTONCOUNT, TB_GETITEMRECT, TB_GETBUTTONTEXTW, TB_GETTOOLTIPS = 0x417, 0x418, 0x41D, 0x44B, 0x423
TBSTATE_CHECKED, TBSTATE_ENABLED, TBSTATE_HIDDEN, BTNS_SEP, TTM_GETTEXTW = 1, 4, 8, 1, 0x438
SB_GETPARTS, SB_GETRECT, SB_GETTEXTLENGTHW, SB_GETTEXTW, SBT_OWNERDRAW = 0x406, 0x40A, 0x40C, 0x40D, 0x1000
TBM_GETPOS, TBM_GETRANGEMIN, TBM_GETRANGEMAX, TBM_SETPOS, TBS_VERT = 0x400, 0x401, 0x402, 0x405, 2
TB_THUMBPOSITION, TB_ENDTRACK, WM_HSCROLL, WM_VSCROLL, PBM_GETPOS = 4, 8, 0x114, 0x115, 0x408
_MOST = 200


def tabs(window: int) -> list[Part]:
    chosen, parts = send(window, TCM_GETCURSEL), []
    with remote(window) as memory:
        for index in range(min(send(window, TCM_GETITEMCOUNT), _MOST)):
            found = memory.ask(TCM_GETITEMW, index, "IIIPi", TCIF_TEXT, 0, 0, memory.text_at, ROOM)
            name = captioned(memory.text(found[3]) if found else "")[0]
            node = item(
                window, named(index, name), "tab", name, memory.box(TCM_GETITEMRECT, index), 0, selected=index == chosen
            )
            # Unlike TCM_SETCURSEL, this tells the program, except where the tabs are buttons.
            choose = partial(user32.PostMessageW, window, TCM_SETCURFOCUS, index, 0)
            parts.append(Part(node, None if style_of(window) & TCS_BUTTONS else choose))
    return parts


def toolbar(window: int) -> list[Part]:
    """Its buttons are left to the pointer, since it does not say which window hears of them."""
    parts = [Part(Node(str(window), 0, "toolbar", "", rect_of(window)))]
    with remote(window) as memory:
        for index in range(min(send(window, TB_BUTTONCOUNT), _MOST)):
            found = memory.ask(TB_GETBUTTON, index, "iiBB", 0, 0, 0, 0)
            if not found or found[3] & BTNS_SEP or found[2] & TBSTATE_HIDDEN:
                continue
            _, command, state, _ = found
            worded = 0 < send(window, TB_GETBUTTONTEXTW, command) < ROOM
            text = memory.text() if worded and send(window, TB_GETBUTTONTEXTW, command, memory.text_at) > 0 else ""
            name, chords = captioned(text or _tip(window, command))
            box, off = memory.box(TB_GETITEMRECT, index), not state & TBSTATE_ENABLED
            node = item(
                window, f"{index}:{command}", "button", name, box, checked=state & TBSTATE_CHECKED, disabled=off
            )
            parts.append(Part(replace(node, shortcuts=chords)))
    return parts


def status_bar(window: int) -> list[Part]:
    parts = [Part(Node(str(window), 0, "status", "", rect_of(window)))]
    with remote(window) as memory:
        for index in range(min(send(window, SB_GETPARTS), _MOST)):
            measured = send(window, SB_GETTEXTLENGTHW, index)
            if measured & 0xFFFF and not measured >> 16 & SBT_OWNERDRAW:
                send(window, SB_GETTEXTW, index, memory.text_at)
                text = memory.text().strip()
                parts.append(
                    Part(replace(item(window, index, "text", text, memory.box(SB_GETRECT, index)), acts=False))
                )
    return parts


def trackbar(window: int) -> list[Part]:
    node = Node(str(window), 0, "slider", "", rect_of(window), str(send(window, TBM_GETPOS)), acts=True)
    return [Part(node, set_value=partial(_slide, window))]


def progress_bar(window: int) -> list[Part]:
    return [Part(Node(str(window), 0, "progressbar", "", rect_of(window), str(send(window, PBM_GETPOS))))]


def _tip(window: int, command: int) -> str:
    """A button with only a picture is named by its tooltip."""
    if not user32.IsWindow(tips := send(window, TB_GETTOOLTIPS)):
        return ""
    with remote(tips) as memory:
        tool = "IIPPiiiiPP"
        memory.ask(
            TTM_GETTEXTW, ROOM, tool, memory.size(tool), 0, window, command & 0xFFFF, 0, 0, 0, 0, 0, memory.text_at
        )
        return memory.text()


def _slide(window: int, value: str) -> bool:
    try:
        position = int(value)
    except ValueError:
        return False
    if not send(window, TBM_GETRANGEMIN) <= position <= send(window, TBM_GETRANGEMAX):
        return False
    send(window, TBM_SETPOS, True, position)
    message = WM_VSCROLL if style_of(window) & TBS_VERT else WM_HSCROLL
    for code in ((position & 0xFFFF) << 16 | TB_THUMBPOSITION, TB_ENDTRACK):
        user32.PostMessageW(user32.GetAncestor(window, GA_PARENT), message, code, window)
    return True
