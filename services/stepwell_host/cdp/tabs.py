"""Which tab a window shows, and where in the window. The protocol tells neither outright."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from stepwell_host.cdp import scripts
from stepwell_host.cdp.frames import Frame, Place
from stepwell_host.cdp.wire import Json, Silent, Unanswered, Wire
from stepwell_host.desktop import Box, Desktop, Window

_BORDER, _TITLE_BAR = 24, 64
"""By how much the browser's idea of its window can differ from the system's, for shadows and frames."""


class Tab(NamedTuple):
    frame: Frame
    url: str
    title: str
    view: Json
    zoom: float
    scale: float
    """The screen's units in one of the browser's own."""
    corner: tuple[float, float]
    """Of the window as the browser counts it, on the screen."""


class Tabs:
    def __init__(self, desktop: Desktop) -> None:
        self._desktop = desktop
        self._insets: dict[str, tuple[object, tuple[float, float]]] = {}

    def shown(self, wire: Wire, window: Window) -> Tab | None:
        """None unless exactly one can be it. Raises `Silent` if that may be for want of an answer."""
        pages = _pages(wire)
        self._insets = {target: inset for target, inset in self._insets.items() if target in pages}
        titled = [target for target, page in pages.items() if _names(window, page)]
        for targets in (titled, [each for each in pages if each not in titled]):
            found, silent = list[Tab](), False
            for target in targets:
                try:
                    found += filter(None, [self._seen(wire, pages[target], window)])
                except Unanswered as error:
                    silent |= isinstance(error, Silent)
            if len(found) > 1 or (found and silent):
                # Such as maximised windows with the same title. Only the one with the keyboard stands out.
                active = self._desktop.active() == window.id
                found = [each for each in found if each.view["focused"] == active and (active or not silent)]
            if len(found) == 1:
                return found[0]
            if silent:
                raise Silent
        return None

    def address(self, wire: Wire, window: Window) -> str:
        with suppress(Silent):
            return tab.url if (tab := self.shown(wire, window)) else ""
        urls = {page["url"] for page in _pages(wire).values() if _names(window, page)}
        return str(urls.pop()) if len(urls) == 1 else ""

    def place(self, tab: Tab, window: Window) -> Place | None:
        width, height = (side * tab.zoom for side in tab.view["inner"])
        sizes = tab.view["outer"][2:], width, height, tab.scale
        if self._insets.get(tab.frame.id, (None,))[0] != sizes:
            if (inset := _probed(tab) or _reckoned(tab)) is None:
                return None
            self._insets[tab.frame.id] = sizes, inset
        x, y = (at + by * tab.scale for at, by in zip(tab.corner, self._insets[tab.frame.id][1], strict=True))
        clip = Box(round(x), round(y), round(width * tab.scale), round(height * tab.scale)).within(window.box)
        left, top, pinch = tab.view["pinch"]
        scale = tab.scale * tab.zoom * pinch
        return Place(x - left * scale, y - top * scale, scale, clip) if clip else None

    def _seen(self, wire: Wire, page: Json, window: Window) -> Tab | None:
        frame = Frame.of(wire, page["targetId"])
        if not (view := frame.run(scripts.VIEW))["visible"]:
            return None
        zoom = frame.call("Page.getLayoutMetrics")["cssVisualViewport"].get("zoom", 1)
        scale = 1 if self._desktop.platform == "macos" else view["ratio"] / zoom
        mixed = self._desktop.platform == "windows" and len({each.scale for each in self._desktop.displays()}) > 1
        at = corner(view["outer"], scale, window, mixed=mixed)
        return Tab(frame, page["url"], page["title"], view, zoom, scale, at) if at else None


def corner(outer: Sequence[float], scale: float, window: Window, *, mixed: bool) -> tuple[float, float] | None:
    """Where a browser's window of these bounds starts on the screen, if it can be `window`."""
    x, y, width, height = (each * scale for each in outer)
    box = window.box
    margin = (width - box.width) / 2
    if abs(margin) > _BORDER * scale or abs(height - box.height) > _TITLE_BAR * scale:
        return None
    if mixed:
        # Over displays of several scales, the browser's positions are no multiple of the system's.
        return box.x - margin, box.y - (margin if window.state == "maximized" else 0)
    slack = 2 * scale + 1
    nested = (y - box.y) * (y + height - box.y - box.height) <= 0 or abs(y - box.y) <= slack
    return (x, y) if abs(x + margin - box.x) <= slack and nested else None


def _pages(wire: Wire) -> dict[str, Json]:
    targets = wire.call("", "Target.getTargets")["targetInfos"]
    pages = (it for it in targets if it["type"] == "page" and not it.get("subtype"))
    return {it["targetId"]: it for it in pages if not it["url"].startswith("devtools:")}


def _names(window: Window, page: Json) -> bool:
    return bool(page["title"]) and window.title.startswith(page["title"])


def _probed(tab: Tab) -> tuple[float, float] | None:
    """How far into its window the page starts, by a pointer's event, which has its place on both. No pointer moves."""
    if tab.view["pinch"][2] != 1:
        return None
    for x, y in ((0, 0), (0, tab.view["inner"][1] - 1)):
        tab.frame.run(scripts.LISTEN)
        tab.frame.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        # An iframe there takes the event, and older browsers give the page's position for the screen's.
        if (heard := tab.frame.run(scripts.HEARD)) and abs(heard[1] - heard[3] * tab.zoom) > 1:
            left, top = tab.view["outer"][:2]
            return heard[0] - heard[2] * tab.zoom - left, heard[1] - heard[3] * tab.zoom - top
    return None


def _reckoned(tab: Tab) -> tuple[float, float] | None:
    """The same from sizes, which holds only while the page has the window's whole width and reaches its bottom."""
    width, height = (
        outer - inner * tab.zoom for outer, inner in zip(tab.view["outer"][2:], tab.view["inner"], strict=True)
    )
    targets = tab.frame.wire.call("", "Target.getTargets")["targetInfos"]
    if not -2 <= width <= 2 * _BORDER or any(each["url"].startswith("devtools:") for each in targets):
        return None
    return width / 2, height - width / 2
