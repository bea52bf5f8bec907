"""List views and tree views."""

from collections.abc import Iterator
from ctypes import c_size_t
from dataclasses import replace
from functools import partial
from itertools import islice

from stepwell_host.desktop import MOST_NODES, Node
from stepwell_host.windows.frames import rect_of, style_of
from stepwell_host.windows.native import send, user32
from stepwell_host.windows.parts import Part, client_of, item, named
from stepwell_host.windows.remote import ROOM, Remote, remote

LVM_GETITEMCOUNT, LVM_GETITEMRECT, LVM_GETHEADER, LVM_GETTOPINDEX = 0x1004, 0x100E, 0x101F, 0x1027
LVM_GETCOUNTPERPAGE, LVM_SETITEMSTATE, LVM_GETITEMSTATE, LVM_GETSUBITEMRECT = 0x1028, 0x102B, 0x102C, 0x1038
LVM_GETEXTENDEDLISTVIEWSTYLE, LVM_GETITEMTEXTW, LVS_EX_CHECKBOXES, LVIR_LABEL = 0x1037, 0x1073, 4, 2
LVIS_FOCUSED, LVIS_SELECTED, LVS_TYPEMASK, LVS_REPORT, LVS_LIST = 1, 2, 3, 1, 3
HDM_GETITEMCOUNT, HDM_GETITEMRECT, HDM_GETITEMW, HDI_TEXT = 0x1200, 0x1207, 0x120B, 2
TVM_GETITEMRECT, TVM_GETNEXTITEM, TVM_SELECTITEM, TVM_GETITEMW = 0x1104, 0x110A, 0x110B, 0x113E
TVGN_PARENT, TVGN_FIRSTVISIBLE, TVGN_NEXTVISIBLE, TVGN_CARET = 3, 5, 6, 9
TVIF_TEXT, TVIF_STATE, TVIF_CHILDREN, TVIS_SELECTED, TVIS_EXPANDED, TVS_CHECKBOXES = 1, 8, 0x40, 2, 0x20, 0x100
_LVITEM, _TVITEM, _TICKED = "IiiIIPi", "IPIIPiiii", 2


def list_view(window: int) -> list[Part]:
    with remote(window) as memory:
        items = list(islice(_list_items(window, memory), MOST_NODES))
    return [Part(Node(str(window), 0, "listbox", "", rect_of(window), acts=True)), *items]


def header(window: int) -> list[Part]:
    parts = [Part(Node(str(window), 0, "row", "", rect_of(window)))]
    with remote(window) as memory:
        for index in range(min(send(window, HDM_GETITEMCOUNT), 100)):
            found = memory.ask(HDM_GETITEMW, index, "IiPPi", HDI_TEXT, 0, memory.text_at, 0, ROOM)
            text = memory.text(found[2]) if found else ""
            parts.append(Part(item(window, named(index, text), "button", text, memory.box(HDM_GETITEMRECT, index))))
    return parts


def tree_view(window: int) -> list[Part]:
    parts, height = [Part(Node(str(window), 0, "tree", "", rect_of(window), acts=True))], client_of(window).height
    ticks, asked = style_of(window) & TVS_CHECKBOXES, TVIF_TEXT | TVIF_STATE | TVIF_CHILDREN
    depths: dict[int, int] = {}
    with remote(window) as memory:
        entry = _next(window, TVGN_FIRSTVISIBLE, 0)
        while entry and len(parts) < MOST_NODES:
            box = memory.box(TVM_GETITEMRECT, True, "P", memory.pointer(entry))
            found = memory.ask(
                TVM_GETITEMW, 0, _TVITEM, asked, memory.pointer(entry), 0, 0xFFFF, memory.text_at, ROOM, 0, 0, 0
            )
            if not found or box.y >= height:
                break
            state, opens = found[2], found[8]
            depths[entry] = depths.get(_next(window, TVGN_PARENT, entry), 0) + 1
            node = item(
                window, entry, "treeitem", memory.text(found[4]), box, depths[entry],
                selected=state & TVIS_SELECTED, checked=ticks and state >> 12 & 15 == _TICKED,
                expanded=opens and state & TVIS_EXPANDED, collapsed=opens and not state & TVIS_EXPANDED,
            )  # fmt: skip
            parts.append(Part(node, partial(send, window, TVM_SELECTITEM, TVGN_CARET, entry)))
            entry = _next(window, TVGN_NEXTVISIBLE, entry)
    return parts


def _next(window: int, relation: int, entry: int) -> int:
    return c_size_t(send(window, TVM_GETNEXTITEM, relation, entry)).value


def _list_items(window: int, memory: Remote) -> Iterator[Part]:
    client, view = client_of(window)._replace(x=0, y=0), style_of(window) & LVS_TYPEMASK
    heading = send(window, LVM_GETHEADER)
    columns = min(send(heading, HDM_GETITEMCOUNT), 100) if view == LVS_REPORT and user32.IsWindow(heading) else 1
    ticks = send(window, LVM_GETEXTENDEDLISTVIEWSTYLE) & LVS_EX_CHECKBOXES
    top = send(window, LVM_GETTOPINDEX)
    # Icons may lie anywhere, so each has to be asked.
    most = 2 * send(window, LVM_GETCOUNTPERPAGE) + 2 if view in (LVS_REPORT, LVS_LIST) else MOST_NODES
    for index in range(top, min(send(window, LVM_GETITEMCOUNT), top + most)):
        if not (box := memory.box(LVM_GETITEMRECT, index, "i", LVIR_LABEL)).height:
            continue
        if not (box._replace(x=0) if view == LVS_REPORT else box).within(client):
            continue
        text, state = _cell(memory, index, 0), send(window, LVM_GETITEMSTATE, index, 0xFFFF)
        ticked = ticks and state >> 12 & 15 == _TICKED
        node = item(window, named(index, text), "listitem", text, box, selected=state & LVIS_SELECTED, checked=ticked)
        yield Part(node, partial(_select, window, index))
        for column in range(1, columns):
            if words := _cell(memory, index, column):
                box = memory.box(LVM_GETSUBITEMRECT, index, "ii", LVIR_LABEL, column)
                yield Part(replace(item(window, f"{named(index, text)}:{column}", "cell", words, box, 2), acts=False))


def _cell(memory: Remote, index: int, column: int) -> str:
    found = memory.ask(LVM_GETITEMTEXTW, index, _LVITEM, 0, index, column, 0, 0, memory.text_at, ROOM)
    return memory.text(found[5]) if found else ""


def _select(window: int, index: int) -> bool:
    both = LVIS_SELECTED | LVIS_FOCUSED
    with remote(window) as memory:
        memory.ask(LVM_SETITEMSTATE, -1, _LVITEM, 0, 0, 0, 0, LVIS_SELECTED, 0, 0)
        return memory.ask(LVM_SETITEMSTATE, index, _LVITEM, 0, 0, 0, both, both, 0, 0) is not None
