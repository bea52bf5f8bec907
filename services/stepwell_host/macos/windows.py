"""The window server's windows, joined to their Accessibility elements."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from stepwell_host.desktop import Box, Window
from stepwell_host.macos import elements
from stepwell_host.macos.elements import Attributes, Silent
from stepwell_host.macos.frameworks import AX, AppKit, Native, Quartz

PILL_TITLE = "Stepwell's status"
PILL_LEVEL = Quartz.kCGScreenSaverWindowLevel + 37
"""The pill is in another process, and is known by a level that nothing else has a use for."""
FULL_SCREEN = "AXFullScreen"
_DIALOGS = (AX.kAXDialogSubrole, AX.kAXSystemDialogSubrole)
_READ = (
    *(*elements.FRAME, AX.kAXTitleAttribute, AX.kAXSubroleAttribute, AX.kAXMinimizedAttribute),
    *(AX.kAXModalAttribute, FULL_SCREEN),
)


@dataclass(frozen=True)
class Joined:
    window: Window
    level: int
    element: Native | None = None


class _Offered(NamedTuple):
    element: Native
    found: Attributes
    parent: Native | None
    """Of a sheet."""


def is_pill(level: int, title: str | None) -> bool:
    return level == PILL_LEVEL and (title or PILL_TITLE) == PILL_TITLE


def listed() -> list[Joined]:
    showing = _drawn(Quartz.kCGWindowListOptionOnScreenOnly)
    ids = {each.window.id for each in showing}
    away = [each for each in _drawn(Quartz.kCGWindowListOptionAll) if each.level == 0 and each.window.id not in ids]
    front, joined = _front(showing), dict[str, Joined]()
    for pid in dict.fromkeys(each.window.pid for each in (*showing, *away)):
        own, stored = ([each for each in group if each.window.pid == pid] for group in (showing, away))
        joined |= {each.window.id: each for each in _of_app(pid, own, stored)}
    found = [joined[each.window.id] for each in (*showing, *away) if each.window.id in joined]
    focused = _focused(front, [each for each in found if each.window.pid == front])
    return [_lent(each, focused) for each in found]


def active() -> Joined | None:
    showing = _drawn(Quartz.kCGWindowListOptionOnScreenOnly)
    pid = _front(showing)
    with suppress(Silent):
        return _focused(
            pid, _paired([each for each in showing if each.window.pid == pid], _offered(pid) if pid else [])
        )
    return None


def _drawn(which: int) -> list[Joined]:
    cursor = Quartz.CGWindowLevelForKey(Quartz.kCGCursorWindowLevelKey)
    which |= Quartz.kCGWindowListExcludeDesktopElements
    found = []
    for info in Quartz.CGWindowListCopyWindowInfo(which, Quartz.kCGNullWindowID) or ():
        level, title = int(info[Quartz.kCGWindowLayer]), str(info.get(Quartz.kCGWindowName) or "")
        box = Box(*(round(info[Quartz.kCGWindowBounds][each]) for each in ("X", "Y", "Width", "Height")))
        seen = info.get(Quartz.kCGWindowAlpha, 1) > 0 and min(box.width, box.height) > 1
        if seen and level < cursor and not is_pill(level, title):
            number, pid = int(info[Quartz.kCGWindowNumber]), int(info[Quartz.kCGWindowOwnerPID])
            window = Window(
                str(number), "", pid, title, box, "window" if level < Quartz.kCGDockWindowLevel else "popup"
            )
            found.append(Joined(window, level))
    return found


def _front(showing: Sequence[Joined]) -> int:
    """NSWorkspace would go on naming the same app, in a thread with no run loop."""
    with suppress(Silent):
        app = elements.one(AX.AXUIElementCreateSystemWide(), AX.kAXFocusedApplicationAttribute)
        if app is not None:
            return int(AX.AXUIElementGetPid(app, None)[1])
    # That fails while an app that has not yet turned its tree on is in front.
    for pid in dict.fromkeys(each.window.pid for each in showing if each.level == 0):
        with suppress(Silent):
            if elements.one(elements.application(pid), AX.kAXFrontmostAttribute):
                return pid
    return 0


def _focused(pid: int, own: Sequence[Joined]) -> Joined | None:
    try:
        element = elements.one(elements.application(pid), AX.kAXFocusedWindowAttribute) if own else None
    except Silent:
        return None
    if element is None and all(each.element is None for each in own):
        # It offers no tree at all.
        return next((each for each in own if each.level == 0), None)
    found = next((each for each in own if element is not None and each.element == element), None)
    # A sheet takes its window's keys.
    while found and (sheets := [e for e in own if e.window.owner == found.window.id and e.window.kind == "dialog"]):
        found = sheets[0]
    return found


def _of_app(pid: int, showing: list[Joined], away: list[Joined]) -> list[Joined]:
    running = AppKit.NSRunningApplication.runningApplicationWithProcessIdentifier_(pid)
    if running is None:
        return showing
    program, bundle = (_path(url) for url in (running.executableURL(), running.bundleURL()))
    names = [str(each).lower() for each in (running.bundleIdentifier(), running.localizedName(), bundle.stem) if each]
    found, app = showing, elements.application(pid)
    with suppress(Silent):
        if "com.apple.dock" in names:
            found = [_docked(each, app) for each in showing]
        elif showing or running.activationPolicy() == AppKit.NSApplicationActivationPolicyRegular:
            offered, hidden = _offered(pid), elements.one(app, AX.kAXHiddenAttribute)
            stored = [each for each in offered if hidden or each.found.get(AX.kAXMinimizedAttribute)]
            found = _paired(showing, [each for each in offered if each not in stored])
            owner = _focused(pid, found)
            found = [_floating(each, app, owner) if each.element is None else each for each in found]
            kept = [each for each in _paired(away, stored) if each.element is not None]
            found += [replace(each, window=replace(each.window, state="minimized")) for each in kept]
    name = program.name.lower()
    aliases = tuple(each for each in dict.fromkeys(names) if each != name)
    return [replace(each, window=replace(each.window, app=name, aliases=aliases)) for each in found]


def _path(url: Native | None) -> PurePosixPath:
    return PurePosixPath("" if url is None else str(url.path()))


def _offered(pid: int) -> list[_Offered]:
    found = []
    waiting = [(each, None) for each in elements.several(elements.application(pid), AX.kAXWindowsAttribute)]
    for element, parent in waiting:
        found.append(_Offered(element, elements.read(element, *_READ), parent))
        for child in elements.several(element, AX.kAXChildrenAttribute):
            if elements.one(child, AX.kAXRoleAttribute) == AX.kAXSheetRole and all(child != e for e, _ in waiting):
                waiting.append((child, element))
    return found


def _paired(drawn: Sequence[Joined], offered: Sequence[_Offered]) -> list[Joined]:
    """No public call joins the two. They are matched by frame and title, and then by frame, both front to back."""
    pairs: dict[str, _Offered] = {}
    left = list(offered)
    for titled in (True, False):
        for window in (each.window for each in drawn if each.window.id not in pairs):
            fits = [each for each in left if _same(elements.frame(each.found), window.box)]
            if fits := [e for e in fits if not titled or e.found.get(AX.kAXTitleAttribute) == window.title]:
                pairs[window.id] = fits[0]
                left.remove(fits[0])
    ids = {each.element: id for id, each in pairs.items()}
    return [_told(each, pairs[each.window.id], ids) if each.window.id in pairs else each for each in drawn]


def _same(box: Box | None, other: Box) -> bool:
    return box is not None and all(abs(a - b) <= 1 for a, b in zip(box, other, strict=True))


def _told(drawn: Joined, offered: _Offered, ids: dict[Native, str]) -> Joined:
    found = offered.found
    modal = offered.parent is not None or found.get(AX.kAXModalAttribute)
    window = replace(
        drawn.window,
        title=str(found.get(AX.kAXTitleAttribute) or drawn.window.title),
        kind="dialog" if modal or found.get(AX.kAXSubroleAttribute) in _DIALOGS else "window",
        state="maximized" if found.get(FULL_SCREEN) else "normal",
        owner=ids.get(offered.parent, ""),
    )
    return Joined(window, drawn.level, offered.element)


def _floating(drawn: Joined, app: Native, owner: Joined | None) -> Joined:
    """A menu or a popover is in no list of windows, so it is found from what lies at its middle."""
    if Quartz.kCGDockWindowLevel <= drawn.level < Quartz.kCGPopUpMenuWindowLevel:
        return drawn
    element, passed = elements.at(app, *drawn.window.box.centre), set[Native]()
    while element is not None and element not in passed:
        passed.add(element)
        found = elements.read(element, AX.kAXRoleAttribute, AX.kAXParentAttribute, *elements.FRAME)
        if found.get(AX.kAXRoleAttribute) in (AX.kAXMenuRole, AX.kAXPopoverRole):
            box = elements.frame(found)
            if box and drawn.window.box.has(*box.centre) and 2 * box.width > drawn.window.box.width:
                drawn = Joined(replace(drawn.window, kind="popup"), drawn.level, element)
            break
        element = found.get(AX.kAXParentAttribute)
    if owner and drawn.window.kind == "popup":
        return replace(drawn, window=replace(drawn.window, owner=owner.window.id))
    return drawn


def _docked(drawn: Joined, app: Native) -> Joined:
    """The Dock's window is clear and as large as its display, and would seem to cover all others."""
    for strip in elements.several(app, AX.kAXChildrenAttribute) if drawn.level == Quartz.kCGDockWindowLevel else ():
        if box := elements.frame(elements.read(strip, *elements.FRAME)):
            return Joined(replace(drawn.window, box=box), drawn.level, strip)
    return drawn


def _lent(drawn: Joined, focused: Joined | None) -> Joined:
    """The window server draws the menu bar, but what it shows is the active window's."""
    if focused is None or drawn.level != Quartz.kCGMainMenuWindowLevel or drawn.window.app:
        return drawn
    to = focused.window
    return replace(drawn, window=replace(drawn.window, app=to.app, aliases=to.aliases, pid=to.pid, owner=to.id))
