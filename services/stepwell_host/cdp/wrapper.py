"""A desktop on which the pages of our own browsers are read and worked over the DevTools protocol."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from stepwell_host.cdp.browsers import Browsers
from stepwell_host.cdp.elements import Element
from stepwell_host.cdp.tabs import Tabs
from stepwell_host.cdp.trees import PREFIX, Reading, Source, unchecked
from stepwell_host.cdp.wire import Unanswered, Wire
from stepwell_host.desktop import MOST_NODES, Box, Desktop, Node, Window

_MOST_WINDOWS = 32
_THINNEST = 24
_Result = TypeVar("_Result")


def with_devtools(desktop: Desktop, folder: Path) -> Desktop:
    return cast(Desktop, WithDevTools(desktop, folder))


class WithDevTools:
    """For browsers that were started with `flags(folder, ...)`. What cannot be read of one is a `canvas` node."""

    def __init__(self, desktop: Desktop, folder: Path) -> None:
        self.platform = desktop.platform
        self._desktop, self._browsers, self._tabs = desktop, Browsers(folder), Tabs(desktop)
        self._last: dict[str, dict[str, tuple[Node, Source | None]]] = {}
        """By window, then by key."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._desktop, name)

    def tree(self, window: Window) -> list[Node]:
        native = self._desktop.tree(window)
        if not (wire := self._wire(window)):
            return native
        reading = Reading()
        try:
            nodes = self._whole(wire, window, native, reading)
        except Unanswered:
            nodes = None
        # The elements of a page that cannot be read just now may still be there afterwards.
        earlier = self._last.pop(window.id, {})
        kept = earlier if nodes is None else {}
        if nodes is None:
            name = "A page that cannot be read now, as when it is busy or shows a dialog"
            nodes = [*native[: MOST_NODES - 1], unchecked(f"{window.id}.page", name, window.box)]
        elif len(nodes) > MOST_NODES:
            nodes = [*nodes[: MOST_NODES - 1], unchecked(f"{window.id}.rest", "More than can be listed", window.box)]
        ours = (each for each in nodes if each.key.startswith(PREFIX))
        self._last[window.id] = kept | {each.key: (each, reading.sources.get(each.key)) for each in ours}
        if len(self._last) > _MOST_WINDOWS:
            del self._last[next(iter(self._last))]
        return nodes

    def address(self, window: Window) -> str:
        if wire := self._wire(window):
            with suppress(Unanswered):
                return self._tabs.address(wire, window) or self._desktop.address(window)
        return self._desktop.address(window)

    def node(self, key: str) -> Node | None:
        if not key.startswith(PREFIX):
            return self._desktop.node(key)
        window, was, source = self._known(key)
        if window and was and not source:
            return next((each for each in self.tree(window) if each.key == key), None)
        return self._on(key, lambda it: it.node(was)) if was else None

    def spans(self, key: str, start: int, end: int) -> list[Box] | None:
        if not key.startswith(PREFIX):
            return self._desktop.spans(key, start, end)
        return self._on(key, lambda it: it.spans(start, end))

    def press(self, key: str) -> bool:
        return bool(self._on(key, Element.press)) if key.startswith(PREFIX) else self._desktop.press(key)

    def focus(self, key: str) -> bool:
        return bool(self._on(key, Element.focus)) if key.startswith(PREFIX) else self._desktop.focus(key)

    def set_value(self, key: str, value: str) -> bool:
        if not key.startswith(PREFIX):
            return self._desktop.set_value(key, value)
        return bool(self._on(key, lambda it: it.set_value(value)))

    def close(self) -> None:
        self._browsers.close()
        self._desktop.close()

    def _wire(self, window: Window) -> Wire | None:
        return self._browsers.of(window.pid) if window.kind == "window" and window.state != "minimized" else None

    def _whole(self, wire: Wire, window: Window, native: Sequence[Node], reading: Reading) -> list[Node] | None:
        if not (tab := self._tabs.shown(wire, window)) or not (place := self._tabs.place(tab, window)):
            return None
        own = list(_without_page(native, place.clip))
        beside = [
            unchecked(f"{window.id}.{side}", "Part of the browser", box)
            for side, box in _around(place.clip, window.box).items()
            if min(box.width, box.height) > _THINNEST * tab.scale and not any(box.has(*it.box.centre) for it in own)
        ]
        page = Node(f"{PREFIX}{tab.frame.id[:12]}", 0, "document", tab.title, place.clip)
        return [*own, *beside, page, *reading.nodes(tab.frame, place, 1)]

    def _known(self, key: str) -> tuple[Window | None, Node | None, Source | None]:
        for window, nodes in reversed(self._last.items()):
            if key in nodes:
                return next((it for it in self._desktop.windows() if it.id == window), None), *nodes[key]
        return None, None, None

    def _on(self, key: str, do: Callable[[Element], _Result]) -> _Result | None:
        """Only while its document is still the one that its window shows."""
        window, _, source = self._known(key)
        if not (window and source and (wire := self._wire(window))):
            return None
        top = source.frame
        while top.owner:
            top = top.owner[0]
        with suppress(Unanswered):
            tab = self._tabs.shown(wire, window)
            if tab and (tab.frame.id, tab.frame.load) == (top.id, top.load) and source.frame.is_current():
                return do(Element(source, place)) if (place := self._tabs.place(tab, window)) else None
        return None


def _without_page(native: Sequence[Node], page: Box) -> Iterator[Node]:
    within = None
    for node in native:
        if within is not None and node.depth > within:
            continue
        shared = node.box.within(page)
        is_page = node.role == "document" and shared and 2 * shared.width * shared.height > page.width * page.height
        if (within := node.depth if is_page else None) is None:
            yield node


def _around(page: Box, window: Box) -> dict[str, Box]:
    right, bottom = page.x + page.width, page.y + page.height
    return {
        "top": Box(window.x, window.y, window.width, page.y - window.y),
        "left": Box(window.x, page.y, page.x - window.x, page.height),
        "right": Box(right, page.y, window.x + window.width - right, page.height),
        "bottom": Box(window.x, bottom, window.width, window.y + window.height - bottom),
    }
