"""A page's accessibility tree, as the nodes that are showing."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from stepwell_host.cdp import scripts
from stepwell_host.cdp.frames import GROUP, Frame, Handle, Place
from stepwell_host.cdp.wire import SECONDS, Json, Unanswered
from stepwell_host.desktop import LONGEST_VALUE, MOST_NODES, Box, Node, Role, State

PREFIX = "cdp:"
_MOST_SECONDS, _DEEPEST_FRAME, _AT_ONCE = 10.0, 8, 2000
_LARGE = 1500
"""Elements in a document."""
_THEIRS: dict[Role, str] = {
    "button": "button DisclosureTriangle DisclosureTriangleGrouped ColorWell",
    "link": "link", "checkbox": "checkbox", "radio": "radio", "switch": "switch", "spinbutton": "spinbutton",
    "textbox": "textbox searchbox Date DateTime InputTime", "slider": "slider", "combobox": "combobox",
    "listbox": "listbox", "option": "option", "menubar": "menubar", "menu": "menu", "tab": "tab", "tree": "tree",
    "menuitem": "menuitem menuitemcheckbox menuitemradio", "treeitem": "treeitem", "table": "table grid treegrid",
    "row": "row", "cell": "cell gridcell columnheader rowheader", "listitem": "listitem", "toolbar": "toolbar",
    "dialog": "dialog alertdialog", "heading": "heading", "text": "StaticText", "img": "image img",
    "status": "status alert", "progressbar": "progressbar meter", "scrollbar": "scrollbar",
    "canvas": "Canvas Iframe IframePresentational EmbeddedObject PluginObject Video",
}  # fmt: skip
_ROLES = {theirs: ours for ours, names in _THEIRS.items() for theirs in names.split()}
_ACTING = {
    "button", "link", "checkbox", "radio", "switch", "textbox", "spinbutton", "slider", "combobox", "option",
    "menuitem", "tab", "treeitem",
}  # fmt: skip
_DRAWN = ("iframe", "frame", "canvas", "embed", "object", "video")
_FLAGS: tuple[State, ...] = ("focused", "selected", "disabled", "readonly", "multiline")


class Source(NamedTuple):
    frame: Frame
    node: int


class Reading:
    """Of one tab, within a limit of time."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self._deadline = time.monotonic() + _MOST_SECONDS

    def nodes(self, frame: Frame, place: Place, depth: int, nested: int = 0) -> list[Node]:
        entries = self._showing(frame) if frame.run(scripts.SIZE) > _LARGE else self._all(frame)
        known = {entry["backendDOMNodeId"] for _, entry in entries}
        entries += [(0, it) for _, it in self._told(frame, scripts.UNTOLD) if it["backendDOMNodeId"] not in known]
        found: list[Node] = []
        above: list[tuple[int, Node]] = []
        for (level, entry), facts in zip(entries, self._measured(frame, [it for _, it in entries]), strict=True):
            while above and above[-1][0] >= level:
                above.pop()
            source = Source(frame, entry["backendDOMNodeId"])
            if not (node := described(source, entry, facts, place)) or _repeats(node, [it for _, it in above]):
                continue
            above.append((level, node := replace(node, depth=depth + len(above))))
            self.sources[node.key] = source
            found += self._framed(node, source, place.inside(facts), nested)
            if len(found) > MOST_NODES:
                break
        frame.call("Runtime.releaseObjectGroup", objectGroup=GROUP)
        return found

    @property
    def _left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise Unanswered("out of time")
        return left

    def _framed(self, node: Node, source: Source, inside: Place | None, nested: int) -> list[Node]:
        """An iframe that cannot be read stays a canvas. One is given no time that its page needs to finish."""
        if inside and nested < _DEEPEST_FRAME and self._deadline - time.monotonic() > SECONDS:
            with suppress(Unanswered):
                within = self.nodes(source.frame.child(source.node), inside, node.depth + 1, nested + 1)
                return [replace(node, role="group"), *within]
        return [node]

    def _all(self, frame: Frame) -> list[tuple[int, Json]]:
        return list(_worth_telling(frame.call("Accessibility.getFullAXTree", self._left, frameId=frame.id)["nodes"]))

    def _showing(self, frame: Frame) -> list[tuple[int, Json]]:
        """A large page's whole tree takes seconds to send. This way misses what is in closed shadow trees."""
        frame.call("Accessibility.enable", self._left)
        told = [(handle, entry) for handle, entry in self._told(frame, scripts.SHOWING) if _role(entry)]
        levels = frame.run(scripts.LEVELS, *(handle for handle, _ in told), seconds=self._left)
        return list(zip(levels, (entry for _, entry in told), strict=True))

    def _told(self, frame: Frame, script: str) -> list[tuple[Handle, Json]]:
        """What `script` finds, each with its entry in the accessibility tree."""
        handles = frame.gather(script, self._left)
        method = "Accessibility.getPartialAXTree"
        asked = [(frame.session, method, {"objectId": it.id, "fetchRelatives": False}) for it in handles]
        replies = zip(handles, frame.wire.calls(asked, self._left), strict=True)
        entries = [(handle, reply["nodes"][0]) for handle, reply in replies if reply and reply["nodes"]]
        return list(
            {it["backendDOMNodeId"]: (handle, it) for handle, it in entries if "backendDOMNodeId" in it}.values()
        )

    def _measured(self, frame: Frame, entries: Sequence[Json]) -> Iterator[Json | None]:
        for at in range(0, len(entries), _AT_ONCE):
            handles = frame.handles([each["backendDOMNodeId"] for each in entries[at : at + _AT_ONCE]], self._left)
            yield from frame.run(scripts.MEASURE, LONGEST_VALUE, *handles, seconds=self._left)


def unchecked(key: str, name: str, box: Box, depth: int = 0) -> Node:
    return Node(f"{PREFIX}{key}", depth, "canvas", name, box)


def described(source: Source, entry: Json, facts: Json | None, place: Place) -> Node | None:
    """From its entry in the accessibility tree, and what `MEASURE` says of it."""
    if not facts or not (box := place.box(facts["box"])):
        return None
    has = _properties(entry)
    drawn: Role = "canvas" if facts["closed"] else "img" if facts["tag"] == "img" else "text"
    role = _role(entry) or ("textbox" if facts["field"] else drawn)
    if facts["tag"] in _DRAWN and role not in _ACTING:
        role = "canvas"
    name = str(entry.get("name", {}).get("value") or facts.get("text", ""))
    value = facts.get("value", has.get("valuetext") or entry.get("value", {}).get("value"))
    if facts["secret"]:
        name, value = "" if role == "text" else name, None
    elif role == "text" and not name.strip():
        return None
    states: list[State] = [each for each in _FLAGS if has.get(each)]
    if (ticked := has.get("checked", has.get("pressed"))) in ("true", "mixed"):
        states.append("checked" if ticked == "true" else "mixed")
    if "expanded" in has:
        states.append("expanded" if has["expanded"] else "collapsed")
    if facts["default"]:
        states.append("default")
    return Node(
        key=f"{PREFIX}{source.frame.id[:12]}.{source.frame.load[:12]}.{source.node}",
        depth=0,
        role=role,
        name=" ".join(name[:LONGEST_VALUE].split()),
        box=box,
        value=None if value is None else str(value)[:LONGEST_VALUE],
        states=tuple(states),
        acts=role in _ACTING or (role != "dialog" and bool(has.get("focusable"))),
        password=facts["secret"],
        shortcuts=tuple(each.replace("control", "ctrl") for each in has.get("keyshortcuts", "").lower().split()),
    )


def _properties(entry: Json) -> Json:
    return {each["name"]: each["value"].get("value") for each in entry.get("properties", ())}


def _role(entry: Json) -> Role | None:
    if entry.get("ignored") or (theirs := entry.get("role", {}).get("value")) in ("RootWebArea", "InlineTextBox"):
        return None
    if theirs in _ROLES:
        return _ROLES[theirs]
    has = _properties(entry)
    if has.get("focusable"):
        return "textbox" if has.get("editable") else "group"
    named = entry.get("name", {}).get("value", "").strip() and not theirs.startswith(("Layout", "ListMarker"))
    return "group" if named else None


def _worth_telling(entries: Sequence[Json]) -> Iterator[tuple[int, Json]]:
    """In order, each with its level. What a field draws its value with is left out."""
    by_id = {each["nodeId"]: each for each in entries}
    waiting = [(0, each) for each in entries if "parentId" not in each]
    while waiting:
        level, entry = waiting.pop()
        if _role(entry) and "backendDOMNodeId" in entry:
            yield level, entry
            level += 1
            if _properties(entry).get("editable") == "plaintext":
                continue
        waiting += [(level, by_id.pop(each)) for each in reversed(entry.get("childIds", ())) if each in by_id]


def _repeats(node: Node, above: Sequence[Node]) -> bool:
    if node.role != "text" or node.password or not above:
        return False
    parent = above[-1]
    said = parent.name if parent.role in (*_ACTING, "heading", "cell") else ""
    return node.box.within(parent.box) == node.box and (node.name in said or node.name in (parent.value or ""))
