"""The tree of a window's Win32 controls. A key starts with its control's handle, so nothing is remembered."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from stepwell_host.desktop import MOST_NODES, Box, Node, Role
from stepwell_host.windows import bars, edits, frames, lists, menus, views
from stepwell_host.windows.frames import GA_PARENT, GA_ROOT, class_of, rect_of, style_of
from stepwell_host.windows.native import send, text_from, user32
from stepwell_host.windows.parts import Part, captioned, client_of, notify, states, text_of

BM_GETCHECK, BM_CLICK, BN_CLICKED, BS_TYPEMASK, SS_TYPEMASK, SS_NOPREFIX = 0xF0, 0xF5, 0, 0xF, 0x1F, 0x80
GW_HWNDPREV = 3
_BUTTONS: dict[int, Role] = {2: "checkbox", 3: "checkbox", 5: "checkbox", 6: "checkbox", 4: "radio", 9: "radio"}
_GROUP, _DEFAULTS, _WORDS = 7, (1, 13, 15), (0, 1, 2, 11, 12, 13)


def tree(window: int) -> list[Node]:
    nodes: list[Node] = []
    below = {window: 0}
    try:
        send(window, 0)
        for each in (window, *frames.within(window)):
            parent = user32.GetAncestor(each, GA_PARENT)
            if len(nodes) >= MOST_NODES or (each != window and parent not in below):
                continue
            depth, found = below.get(parent, 0), _answered(each)
            nodes += (replace(part.node, depth=part.node.depth + depth) for part in found)
            below[each] = depth + bool(found and found[0].node.key == str(each) and each != window)
    except TimeoutError:
        return []
    return nodes[:MOST_NODES]


def node(key: str) -> Node | None:
    return replace(found.node, depth=0) if (found := _part(key)) else None


def spans(key: str, start: int, end: int) -> list[Box] | None:
    with suppress(TimeoutError):
        if (found := _part(key)) and found.node.role == "textbox" and not found.node.password:
            return edits.spans(_control(key), start, end)
    return None


def press(key: str) -> bool:
    found = _usable(key)
    try:
        return bool(found and found.press and found.press())
    except PermissionError:
        return False
    except TimeoutError:
        # It answered a moment ago, so it is at work on this. A click as well would do it twice.
        return True


def set_value(key: str, value: str) -> bool:
    found = _usable(key)
    try:
        return bool(found and found.set_value and found.set_value(value))
    except TimeoutError:
        return True


def focus(key: str) -> bool:
    found = _usable(key)
    if not (found and found.node.acts and key.isdigit()):
        return False
    control = int(key)
    if user32.GetAncestor(control, GA_ROOT) != user32.GetForegroundWindow():
        return False
    if not _has_focus(control):
        with frames.attached(control) as joined:
            if joined:
                user32.SetFocus(control)
    return _has_focus(control)


def _control(key: str) -> int:
    return int(first) if (first := key.partition(":")[0]).isdigit() else 0


def _part(key: str) -> Part | None:
    with suppress(TimeoutError):
        return next((each for each in _parts(_control(key)) if each.node.key == key), None)
    return None


def _usable(key: str) -> Part | None:
    """A message would reach a control behind a modal dialog, where no click could."""
    found = _part(key)
    enabled = all(map(user32.IsWindowEnabled, _lineage(_control(key))))
    return found if found and enabled and "disabled" not in found.node.states else None


def _lineage(window: int) -> list[int]:
    """It and its parents, up to the top-level one."""
    line = []
    while parent := user32.GetAncestor(window, GA_PARENT):
        line.append(window)
        window = parent
    return line


def _has_focus(control: int) -> bool:
    focused = frames.thread_of(control).focus
    return control == focused or ("combobox" in _kind(control) and control in _lineage(focused))


def _answered(window: int) -> list[Part]:
    """A control that has just gone is no reason to give up on the others."""
    try:
        return _parts(window)
    except TimeoutError:
        if user32.IsWindow(window):
            raise
        return []


def _parts(window: int) -> list[Part]:
    line = _lineage(window)
    if not (line and user32.IsWindowVisible(window)) or user32.IsIconic(line[-1]):
        return []
    seen: Box | None = rect_of(window)
    for parent in line[1:]:
        seen = seen and seen.within(client_of(parent))
    read = _READERS.get(_kind(window), menus.bar if len(line) == 1 else None)
    if not (seen and read):
        return []
    try:
        parts = read(window)
    except PermissionError:
        return []
    found = []
    for part in parts:
        node = part.node
        if not (box := node.box.within(seen)):
            continue
        if node.key == str(window) and len(line) > 1:
            node = replace(node, states=node.states + states(focused=_has_focus(window)))
            if node.acts and not node.name and node.role not in ("button", "checkbox", "radio"):
                name, chords = _label(window)
                node = replace(node, name=name, shortcuts=chords)
        off = "disabled" not in node.states and not all(map(user32.IsWindowEnabled, line[:-1]))
        found.append(replace(part, node=replace(node, box=box, states=node.states + states(disabled=off))))
    return found


def _kind(window: int) -> str:
    """The standard class that it is, or that a toolkit has built it on."""
    for name in (class_of(window), text_from(user32.RealGetWindowClassW, window, 256)):
        name = re.sub(r"^windowsforms\d+\.([^.]+)\..*", r"\1", name.lower())
        name = "edit" if name.startswith("richedit") else name
        if name in _READERS or name == "comboboxex32":
            return name
    return ""


def _label(window: int) -> tuple[str, tuple[str, ...]]:
    """A field is named by the static text before it, which is also where its mnemonic leads."""
    if _kind(parent := user32.GetAncestor(window, GA_PARENT)).startswith("combobox"):
        return _label(parent)
    before = user32.GetWindow(window, GW_HWNDPREV)
    for _ in range(8):
        if not before or user32.IsWindowVisible(before):
            break
        before = user32.GetWindow(before, GW_HWNDPREV)
    if before and _kind(before) == "static" and style_of(before) & SS_TYPEMASK in _WORDS:
        name, chords = captioned(text_of(before))
        return name.rstrip(": "), chords
    return "", ()


def _button(window: int) -> list[Part]:
    kind, (name, chords) = style_of(window) & BS_TYPEMASK, captioned(text_of(window))
    if kind == _GROUP:
        return [Part(Node(str(window), 0, "group", name, rect_of(window)))]
    check = send(window, BM_GETCHECK) if kind in _BUTTONS else 0
    held = states(checked=check == 1, mixed=check == 2, default=kind in _DEFAULTS)
    node = Node(str(window), 0, _BUTTONS.get(kind, "button"), name, rect_of(window), None, held, True, False, chords)
    if kind in _BUTTONS:
        return [Part(node, lambda: user32.PostMessageW(window, BM_CLICK, 0, 0))]
    # BM_CLICK can fail in a dialog that is not active.
    return [Part(node, lambda: notify(window, BN_CLICKED))]


def _static(window: int) -> list[Part]:
    style = style_of(window)
    text = text_of(window) if style & SS_TYPEMASK in _WORDS else ""
    text = (text if style & SS_NOPREFIX else re.sub("&(.)", r"\1", text)).replace("\r\n", "\n").strip()
    return [Part(Node(str(window), 0, "text", text, rect_of(window)))] if text else []


_READERS: dict[str, Callable[[int], list[Part]]] = {
    "edit": edits.edit,
    "button": _button,
    "static": _static,
    "combobox": lists.combo_box,
    "listbox": lists.list_box,
    "combolbox": lists.list_box,
    "syslistview32": views.list_view,
    "sysheader32": views.header,
    "systreeview32": views.tree_view,
    "systabcontrol32": bars.tabs,
    "toolbarwindow32": bars.toolbar,
    "msctls_statusbar32": bars.status_bar,
    "msctls_trackbar32": bars.trackbar,
    "msctls_progress32": bars.progress_bar,
    frames.MENU: menus.popup,
}
