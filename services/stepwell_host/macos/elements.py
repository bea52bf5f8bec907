"""Accessibility elements, read and set as plain values."""

from typing import Any, TypeAlias

from stepwell_host.desktop import MOST_NODES, Box
from stepwell_host.macos.frameworks import AX, Native, Quartz

Attributes: TypeAlias = dict[str, Any]
FRAME = (AX.kAXPositionAttribute, AX.kAXSizeAttribute)
UNREADABLE = "unreadable"
"""Among attributes, the names of those that the element has but failed to give."""


class Silent(Exception):
    """The program did not answer in time."""


def application(pid: int) -> Native:
    return AX.AXUIElementCreateApplication(pid)


def read(element: Native, *names: str) -> Attributes:
    """In one message. It lacks those that the element lacks, and is empty once the element is gone."""
    error, values = AX.AXUIElementCopyMultipleAttributeValues(element, list(names), 0, None)
    if not _answered(error):
        return {}
    found: Attributes = {}
    for name, value in zip(names, values, strict=True):
        kind, plain = _unwrapped(value)
        if kind != AX.kAXValueTypeAXError:
            found |= {} if plain is None else {name: plain}
        elif plain not in (AX.kAXErrorNoValue, AX.kAXErrorAttributeUnsupported):
            found.setdefault(UNREADABLE, []).append(name)
    return found


def one(element: Native, name: str) -> Any:
    error, value = AX.AXUIElementCopyAttributeValue(element, name, None)
    return _unwrapped(value)[1] if _answered(error) else None


def several(element: Native, name: str) -> list[Native]:
    error, values = AX.AXUIElementCopyAttributeValues(element, name, 0, MOST_NODES, None)
    return list(values or ()) if _answered(error) else []


def ask(element: Native, name: str, parameter: object) -> Any:
    error, value = AX.AXUIElementCopyParameterizedAttributeValue(element, name, parameter, None)
    return _unwrapped(value)[1] if _answered(error) else None


def at(app: Native, x: int, y: int) -> Native | None:
    error, element = AX.AXUIElementCopyElementAtPosition(app, x, y, None)
    return element if _answered(error) else None


def actions(element: Native) -> list[str]:
    error, names = AX.AXUIElementCopyActionNames(element, None)
    return list(names or ()) if _answered(error) else []


def settable(element: Native, name: str) -> bool:
    error, can = AX.AXUIElementIsAttributeSettable(element, name, None)
    return _answered(error) and bool(can)


def put(element: Native, name: str, value: object) -> bool:
    return _delivered(AX.AXUIElementSetAttributeValue(element, name, value))


def perform(element: Native, action: str) -> bool:
    # An action that opens a dialog or a menu may not answer until that closes.
    AX.AXUIElementSetMessagingTimeout(element, 0.3)
    error = AX.AXUIElementPerformAction(element, action)
    AX.AXUIElementSetMessagingTimeout(element, 0)
    return _delivered(error)


def frame(found: Attributes) -> Box | None:
    """None for one that takes no room."""
    corner, size = found.get(AX.kAXPositionAttribute), found.get(AX.kAXSizeAttribute)
    return None if corner is None or size is None else box((corner, size))


def box(rect: Native) -> Box | None:
    (x, y), (width, height) = rect
    # Programs put what they do not draw at infinity.
    if not (width > 0 and height > 0 and abs(x) + abs(y) + width + height < 1e9):
        return None
    return Box(round(x), round(y), max(round(width), 1), max(round(height), 1))


def _answered(error: int) -> bool:
    if error == AX.kAXErrorCannotComplete:
        raise Silent
    return bool(error == AX.kAXErrorSuccess)


def _delivered(error: int) -> bool:
    """A message that got no answer may still take effect, and to say otherwise would have it done twice."""
    return error in (AX.kAXErrorSuccess, AX.kAXErrorCannotComplete)


def _unwrapped(value: Native) -> tuple[int | None, Any]:
    if value is None or isinstance(value, str | int | float):
        return None, value
    if (sort := Quartz.CFGetTypeID(value)) != AX.AXValueGetTypeID():
        return None, None if sort == Quartz.CFNullGetTypeID() else value
    kind = AX.AXValueGetType(value)
    return kind, None if kind == AX.kAXValueTypeIllegal else AX.AXValueGetValue(value, kind, None)[1]
