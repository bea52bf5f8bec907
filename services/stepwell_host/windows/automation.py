"""The tree from UI Automation, and its patterns, which act without the pointer."""

import math
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from threading import Thread
from typing import Any

from stepwell_host.desktop import LONGEST_VALUE, MOST_NODES, Box, Node
from stepwell_host.windows import controls
from stepwell_host.windows.elements import (
    CACHED,
    PATTERNS,
    PREFIX,
    PROPERTIES,
    Facts,
    described,
    has,
    key_of,
    pressing,
    role_of,
    writable,
)
from stepwell_host.windows.frames import GA_ROOT, rect_of
from stepwell_host.windows.native import user32

TreeScope_Element, TreeScope_Subtree, TextPatternRangeEndpoint_Start, TextPatternRangeEndpoint_End = 1, 7, 0, 1
UIA_E_ELEMENTNOTENABLED, UIA_E_NOTSUPPORTED, UIA_E_INVALIDOPERATION = 0x80040200, 0x80040204, 0x80131509
UIA_E_TIMEOUT, E_NOTIMPL, E_INVALIDARG, E_ACCESSDENIED = 0x80131505, 0x80004001, 0x80070057, 0x80070005
_DECLINED = UIA_E_ELEMENTNOTENABLED, UIA_E_NOTSUPPORTED, UIA_E_INVALIDOPERATION, E_NOTIMPL, E_INVALIDARG, E_ACCESSDENIED
_PATIENCE = 5


def connect() -> "Automation | None":
    """None where Windows has no UI Automation, as under Wine."""
    # comtypes reads this as it is imported. In this apartment no messages need serving, and threads share objects.
    sys.__dict__.setdefault("coinit_flags", 0)
    try:
        com, client = import_module("comtypes"), import_module("comtypes.client")
    except (ImportError, OSError):
        return None
    try:
        com.CoInitializeEx(com.COINIT_MULTITHREADED)
        root = com.CoCreateInstance(com.GUID("{E22AD333-B25F-460C-83D0-0581107395C9}"))
        api = client.GetModule("UIAutomationCore.dll")
        return Automation(com, api, root.QueryInterface(api.IUIAutomation2))
    except (ImportError, OSError, AttributeError, com.COMError):
        return None


@dataclass(frozen=True)
class _Seen:
    window: int
    element: Any


class Automation:
    def __init__(self, com: Any, api: Any, client: Any) -> None:
        self._com, self._api, self._client = com, api, client
        # comtypes raises ValueError for a null pointer, which an element that has gone can leave.
        self._errors = (com.COMError, OSError, ValueError)
        self._seen: dict[str, _Seen] = {}
        client.ConnectionTimeout, client.TransactionTimeout = 2000, _PATIENCE * 1000
        on_screen = client.CreatePropertyCondition(PROPERTIES["IsOffscreen"], False)
        self._subtree = self._request(
            TreeScope_Subtree, client.CreateAndCondition(client.ControlViewCondition, on_screen)
        )
        self._single = self._request(TreeScope_Element, client.CreateTrueCondition())

    def tree(self, window: int) -> list[Node]:
        kept = {key: each for key, each in self._seen.items() if each.window != window and user32.IsWindow(each.window)}
        self._seen, nodes, seen = kept, list[Node](), rect_of(window)
        if user32.IsHungAppWindow(window):
            return []
        try:
            waiting = [(each, 0) for each in _children(self._client.ElementFromHandleBuildCache(window, self._subtree))]
            deadline = time.monotonic() + _PATIENCE
            while waiting and len(nodes) < MOST_NODES:
                if time.monotonic() > deadline:
                    return []
                element, depth = waiting.pop()
                facts = _facts(element)
                # Dialogs and menus are listed under their owner too, but have trees of their own.
                if (own := facts["NativeWindowHandle"]) and user32.GetAncestor(own, GA_ROOT) not in (0, window):
                    continue
                key = key_of(facts) or f"{PREFIX}{window}:{time.perf_counter_ns()}:{len(nodes)}"
                node = None if key in self._seen else described(facts, key, depth, seen)
                if node:
                    nodes.append(self._valued(node, element, facts))
                    self._seen[key] = _Seen(window, element)
                waiting += ((each, depth + bool(node)) for each in _children(element))
        except self._errors:
            return []
        return nodes

    def node(self, key: str) -> Node | None:
        with suppress(*self._errors):
            if found := self._now(key):
                node = described(found[1], key, 0, rect_of(self._seen[key].window))
                return node and self._valued(node, *found)
        return None

    def spans(self, key: str, start: int, end: int) -> list[Box] | None:
        with suppress(*self._errors):
            found = self._now(key)
            if not found or found[1]["IsPassword"] or not has(found[1], "Text"):
                return None
            value, boxes = self._value(*found) or "", []
            if not 0 <= start <= end <= len(value):
                return None
            whole = self._pattern(found[0], "Text").DocumentRange
            for line in re.compile(r"[^\n]+").finditer(value, start, end):
                if not (drawn := _drawn(whole, value[: line.start()], line.group())):
                    return None
                boxes += drawn
            return boxes
        return None

    def press(self, key: str) -> bool:
        with suppress(*self._errors):
            if not (found := self._usable(key)) or not (way := pressing(found[1])):
                return False
            element, facts = found
            # While Invoke waits on a dialog that it has opened, that program answers no other call.
            if way[0] == "Invoke" and role_of(facts) == "button" and controls.press(str(facts["NativeWindowHandle"])):
                return True
            return self._done(getattr(self._pattern(element, way[0]), way[1]))
        return False

    def focus(self, key: str) -> bool:
        with suppress(*self._errors):
            found = self._usable(key)
            # SetFocus would also bring another window to the front.
            if found and found[1]["IsKeyboardFocusable"] and self._seen[key].window == user32.GetForegroundWindow():
                found[0].SetFocus()
                return True
        return False

    def set_value(self, key: str, value: str) -> bool:
        with suppress(*self._errors):
            if not (found := self._usable(key)):
                return False
            element, facts = found
            # For a Win32 control the pattern sends WM_SETTEXT, which its program may never notice.
            if controls.set_value(str(facts["NativeWindowHandle"]), value):
                return True
            if has(facts, "RangeValue"):
                number, pattern = float(value), self._pattern(element, "RangeValue")
                return math.isfinite(number) and self._done(lambda: pattern.SetValue(number))
            if writable(facts):
                pattern = self._pattern(element, "Value")
                return self._done(lambda: pattern.SetValue(value))
            if role_of(facts) in ("listbox", "combobox"):
                choice = element.FindFirst(TreeScope_Subtree, self._choice(value))
                return bool(choice) and self._done(self._pattern(choice, "SelectionItem").Select)
        return False

    def _choice(self, name: str) -> Any:
        named = self._client.CreatePropertyCondition(PROPERTIES["Name"], name)
        chosen = self._client.CreatePropertyCondition(PROPERTIES["IsSelectionItemPatternAvailable"], True)
        return self._client.CreateAndCondition(named, chosen)

    def _request(self, scope: int, condition: Any) -> Any:
        request = self._client.CreateCacheRequest()
        request.TreeScope, request.TreeFilter = scope, condition
        for each in CACHED.values():
            request.AddProperty(each)
        return request

    def _now(self, key: str) -> tuple[Any, Facts] | None:
        seen = self._seen.get(key)
        if not seen or not user32.IsWindowVisible(seen.window) or user32.IsIconic(seen.window):
            return None
        facts = _facts(element := seen.element.BuildUpdatedCache(self._single))
        return (element, facts) if key_of(facts) in (key, "") and not facts["IsOffscreen"] else None

    def _usable(self, key: str) -> tuple[Any, Facts] | None:
        found = self._now(key)
        return found if found and found[1]["IsEnabled"] and user32.IsWindowEnabled(self._seen[key].window) else None

    def _pattern(self, element: Any, name: str) -> Any:
        interface = getattr(self._api, f"IUIAutomation{name}Pattern")
        return element.GetCurrentPattern(PATTERNS[name]).QueryInterface(interface)

    def _valued(self, node: Node, element: Any, facts: Facts) -> Node:
        try:
            return replace(node, value=self._value(element, facts))
        except self._errors as error:
            if _code(error) == UIA_E_TIMEOUT:
                raise
            return node

    def _value(self, element: Any, facts: Facts) -> str | None:
        role = role_of(facts)
        if facts["IsPassword"] or role == "link":
            return None
        if has(facts, "RangeValue"):
            return f"{facts['RangeValueValue']:.15g}"
        # A page's own value is its address.
        if has(facts, "Value") and role != "document":
            return _lines(element.GetCurrentPropertyValue(PROPERTIES["ValueValue"]))[:LONGEST_VALUE]
        if has(facts, "Text") and role in ("textbox", "document"):
            return _lines(self._pattern(element, "Text").DocumentRange.GetText(LONGEST_VALUE))
        return None

    def _done(self, action: Callable[[], object]) -> bool:
        """False only if it was declined. It may not return until a dialog is closed, or fail as its window closes."""
        declined = []

        def act() -> None:
            self._com.CoInitializeEx(self._com.COINIT_MULTITHREADED)
            try:
                action()
            except self._errors as error:
                declined.append(_code(error) in _DECLINED)
            finally:
                self._com.CoUninitialize()

        acting = Thread(target=act, daemon=True)
        acting.start()
        acting.join(1)
        return not any(declined)


def _code(error: BaseException) -> int:
    return int(getattr(error, "hresult", 0)) & 0xFFFFFFFF


def _facts(element: Any) -> Facts:
    return {name: element.GetCachedPropertyValue(number) for name, number in CACHED.items()}


def _children(element: Any) -> list[Any]:
    """The last one first."""
    found = element.GetCachedChildren()
    return [found.GetElement(index) for index in reversed(range(found.Length))] if found else []


def _lines(text: str | None) -> str:
    return re.sub("\r\n?", "\n", text or "")


def _drawn(whole: Any, before: str, text: str) -> list[Box]:
    """Programs count characters in different ways, so the text is searched for, and known by what comes before it."""
    rest = whole.Clone()
    for _ in range(min(before.count(text) + 1, 50)):
        if not (found := rest.FindText(text, False, False)):
            return []
        rest.MoveEndpointByRange(TextPatternRangeEndpoint_Start, found, TextPatternRangeEndpoint_End)
    head = whole.Clone()
    head.MoveEndpointByRange(TextPatternRangeEndpoint_End, found, TextPatternRangeEndpoint_Start)
    if _lines(head.GetText(-1)) != before:
        return []
    numbers = list(found.GetBoundingRectangles() or ())
    edges = (numbers[at : at + 4] for at in range(0, len(numbers), 4))
    return [
        Box(x := math.floor(a), y := math.floor(b), math.ceil(a + c) - x, math.ceil(b + d) - y) for a, b, c, d in edges
    ]
