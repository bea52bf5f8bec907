"""Windows' Accessibility trees, and what can be done to their nodes without the pointer."""

import math
import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count, islice, pairwise
from typing import TypeAlias

from stepwell_host.desktop import MOST_NODES, Box, Node
from stepwell_host.macos import elements, nodes
from stepwell_host.macos.elements import Silent
from stepwell_host.macos.frameworks import AX, Native
from stepwell_host.macos.nodes import Seen

Lineage: TypeAlias = tuple[Native, ...]
"""An element, after all that hold it, from its window down."""

_DEEPEST = 100
_LONGEST_WALK = 10
_MENU_OPENS = 1


class Trees:
    """All but `walk` raise `Silent` for a program that does not answer."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self._keys: dict[Native, str] = {}
        self._lineages: dict[str, Lineage] = {}

    def walk(self, window: Native, bar: Native | None, apart: Collection[Native]) -> list[Node]:
        """`apart` are windows of their own, such as sheets."""
        deadline = time.monotonic() + _LONGEST_WALK
        visited = set(apart)

        def within(seen: Seen, lineage: Lineage, clip: Box, above: Node | None, default: Native) -> Iterator[Node]:
            for element in nodes.children(seen) if len(lineage) < _DEEPEST else ():
                if time.monotonic() > deadline:
                    raise Silent
                if element in visited:
                    continue
                visited.add(element)
                child = nodes.see(element)
                box, inner = _placed(child, clip)
                if inner is None or child.kind == AX.kAXMenuRole:
                    continue
                node = nodes.describe(child, box, element == default) if box else None
                if node and not _repeats(node, above):
                    yield (node := self._kept(node, (*lineage, element), above.depth + 1 if above else 0))
                yield from within(child, (*lineage, element), inner, node or above, default)

        def whole() -> Iterator[Node]:
            # The menu bar comes first, so that a long document does not crowd it out.
            for root in (bar, window) if bar is not None else (window,):
                seen = nodes.see(root)
                if (box := elements.frame(seen.found)) and not seen.found.get(AX.kAXMinimizedAttribute):
                    top = self._kept(Node("", 0, "menubar", "", box), (root,), 0) if root is bar else None
                    yield from [top] if top else []
                    yield from within(seen, (root,), box, top, seen.found.get(AX.kAXDefaultButtonAttribute))

        try:
            return list(islice(whole(), MOST_NODES))
        except Silent:
            # Half a tree would pass for a whole one that has no password in it.
            return []

    def node(self, key: str) -> Node | None:
        if not (lineage := self._lineages.get(key)):
            return None
        seen = root = nodes.see(lineage[0])
        box = clip = None if root.found.get(AX.kAXMinimizedAttribute) else elements.frame(root.found)
        # An element that has been hidden still answers, but its parent no longer lists it.
        for element in lineage[1:]:
            if clip is None or element not in nodes.children(seen):
                return None
            box, clip = _placed(seen := nodes.see(element), clip)
        default = seen.element == root.found.get(AX.kAXDefaultButtonAttribute)
        node = nodes.describe(seen, box, default) if box else None
        return node and replace(node, key=key)

    def spans(self, key: str, start: int, end: int) -> list[Box] | None:
        node = self.node(key)
        if node is None or node.value is None or not 0 <= start < end <= len(node.value):
            return None
        element = self._lineages[key][-1]
        raw = elements.one(element, AX.kAXValueAttribute)
        if not isinstance(raw, str):
            return None
        first, last = _units(raw, start), _units(raw, end)
        cuts = _lines(element, first, last) or (None if "multiline" in node.states else [first, last])
        boxes = [_bounds(element, *each) for each in pairwise(cuts or ())]
        if not boxes or None in boxes:
            return None
        return [inside for each in boxes if each and (inside := each.within(node.box))]

    def press(self, key: str) -> bool:
        element = self._usable(key)
        if element is None or AX.kAXPressAction not in elements.actions(element):
            return False
        return elements.perform(element, AX.kAXPressAction)

    def focus(self, key: str) -> bool:
        element = self._usable(key)
        return element is not None and _set(element, AX.kAXFocusedAttribute, True)

    def set_value(self, key: str, value: str) -> bool:
        if (element := self._usable(key)) is None:
            return False
        seen = nodes.see(element)
        if seen.kind == AX.kAXPopUpButtonRole:
            return _choose(element, value)
        if seen.role in ("textbox", "combobox"):
            return _set(element, AX.kAXValueAttribute, value)
        try:
            number = float(value)
        except ValueError:
            return False
        fits = seen.role in ("slider", "spinbutton") and math.isfinite(number)
        return fits and _set(element, AX.kAXValueAttribute, number)

    def _usable(self, key: str) -> Native | None:
        node = self.node(key)
        return self._lineages[key][-1] if node and "disabled" not in node.states else None

    def _kept(self, node: Node, lineage: Lineage, depth: int) -> Node:
        key = self._keys[lineage[-1]] = self._keys.pop(lineage[-1], "") or f"ax{next(self._numbers)}"
        self._lineages[key] = lineage
        if len(self._keys) > 10 * MOST_NODES:
            del self._lineages[self._keys.pop(next(iter(self._keys)))]
        return replace(node, key=key, depth=depth)


def _placed(seen: Seen, clip: Box) -> tuple[Box | None, Box | None]:
    """Where it shows, and where those within it may."""
    whole = elements.frame(seen.found)
    box = whole and whole.within(clip)
    # In a web page, what a group holds may lie outside it.
    return box, clip if seen.kind == AX.kAXGroupRole or (box and seen.kind != AX.kAXScrollAreaRole) else box


def _repeats(node: Node, above: Node | None) -> bool:
    return node.role == "text" and above is not None and node.name in (above.name, above.value)


def _set(element: Native, name: str, value: object) -> bool:
    return elements.settable(element, name) and elements.put(element, name, value)


def _choose(button: Native, choice: str) -> bool:
    """A pop-up button has no items until it is open."""
    deadline, menus = time.monotonic() + _MENU_OPENS, list[Native]()
    opened = elements.perform(button, AX.kAXPressAction)
    while opened and not (menus := elements.several(button, AX.kAXChildrenAttribute)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for menu in menus:
        for item in elements.several(menu, AX.kAXChildrenAttribute):
            if elements.one(item, AX.kAXTitleAttribute) == choice:
                return elements.perform(item, AX.kAXPressAction)
        elements.perform(menu, AX.kAXCancelAction)
    return False


def _units(raw: str, index: int) -> int:
    """From a place in a node's value to one in the program's own text, which counts in UTF-16."""
    for each in nodes.LINE_BREAK.finditer(raw):
        index += (each.start() < index) * (len(each[0]) - 1)
    return len(raw[:index].encode("utf-16-le", "surrogatepass")) // 2


def _lines(element: Native, first: int, last: int) -> list[int] | None:
    """Where to cut a range, since one over several lines has no single rectangle."""
    cuts = [first]
    while cuts[-1] < last:
        line = elements.ask(element, AX.kAXLineForIndexParameterizedAttribute, cuts[-1])
        extent = None if line is None else elements.ask(element, AX.kAXRangeForLineParameterizedAttribute, line)
        if extent is None or sum(extent) <= cuts[-1]:
            return None
        cuts.append(min(sum(extent), last))
    return cuts


def _bounds(element: Native, first: int, last: int) -> Box | None:
    extent = AX.AXValueCreate(AX.kAXValueTypeCFRange, (first, last - first))
    rect = elements.ask(element, AX.kAXBoundsForRangeParameterizedAttribute, extent)
    return None if rect is None else elements.box(rect)
