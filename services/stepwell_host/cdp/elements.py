"""One element of a page: what it is now, and acting on it."""

import time
from dataclasses import dataclass, replace

from stepwell_host.cdp import scripts
from stepwell_host.cdp.frames import Frame, Place
from stepwell_host.cdp.trees import Source, described
from stepwell_host.cdp.wire import SECONDS, Json, Unanswered
from stepwell_host.desktop import LONGEST_VALUE, Box, Node


@dataclass(frozen=True)
class Element:
    """`press` and `set_value` raise `Unanswered` only where they have done nothing."""

    source: Source
    page: Place

    def node(self, was: Node) -> Node | None:
        frame, node = self.source
        if not (place := self._place(frame)):
            return None
        entries = frame.call("Accessibility.getPartialAXTree", backendNodeId=node, fetchRelatives=False)["nodes"]
        now = described(self.source, entries[0] if entries else {}, _facts(frame, node), place)
        return replace(now, role=was.role) if now and now.role == "canvas" else now

    def spans(self, start: int, end: int) -> list[Box] | None:
        frame, node = self.source
        if not (place := self._place(frame)) or not (facts := _facts(frame, node)) or facts["secret"]:
            return None
        if facts["field"]:
            parts = frame.handles(
                _drawn_with(frame.call("DOM.describeNode", backendNodeId=node, depth=-1, pierce=True))
            )
            found = frame.run(scripts.FIELD_SPANS, frame.handle(node), start, end, *parts) if all(parts) else None
        else:
            found = frame.run(scripts.SPANS, frame.handle(node), start, end)
        return None if found is None else [box for each in found if (box := place.box(each))]

    def press(self) -> bool:
        return bool(point := self._aim()) and self._do(scripts.PRESS, *point)

    def set_value(self, value: str) -> bool:
        return bool(self._aim()) and self._do(scripts.SET, value)

    def focus(self) -> bool:
        frame, node = self.source
        return bool(frame.run(scripts.FOCUS, frame.handle(node), _deadline()))

    def _aim(self) -> list[float]:
        """Where a click would reach it, through each document that it is in. Empty if none would."""
        frame, node = self.source
        if not (point := frame.run(scripts.AIM, frame.handle(node))):
            return []
        x, y = point
        while frame.owner:
            frame, node = frame.owner
            if not (content := (_facts(frame, node) or {}).get("content")):
                return []
            x, y = content[0] + x * content[2], content[1] + y * content[2]
            if not frame.run(scripts.REACHES, frame.handle(node), x, y):
                return []
        return list(point)

    def _do(self, script: str, *arguments: object) -> bool:
        frame, node = self.source
        handle = frame.handle(node)
        try:
            return bool(frame.run(script, handle, _deadline(), *arguments, gesture=True))
        except Unanswered:
            # It has most likely opened a dialog or closed its tab. To say "not done" could have it done twice.
            return True

    def _place(self, frame: Frame) -> Place | None:
        if not frame.owner:
            return self.page
        outer = self._place(frame.owner[0])
        return outer.inside(_facts(*frame.owner)) if outer else None


def _deadline() -> float:
    """It keeps a page that was busy from acting long after we have given up on it."""
    return (time.time() + SECONDS) * 1000


def _facts(frame: Frame, node: int) -> Json | None:
    facts: Json | None = frame.run(scripts.MEASURE, LONGEST_VALUE, frame.handle(node))[0]
    return facts


def _drawn_with(field: Json) -> list[int]:
    """The texts and line breaks in a field's shadow tree, without its placeholder's."""
    found, waiting = [], list(field["node"].get("shadowRoots", ()))
    while waiting:
        if (node := waiting.pop())["nodeName"] in ("#text", "BR"):
            found.append(node["backendNodeId"])
        elif "placeholder" not in node.get("attributes", ()):
            waiting += reversed(node.get("children", ()))
    return found
