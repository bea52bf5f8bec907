"""A document in a tab, and where on the screen it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Any, NamedTuple

from stepwell_host.cdp.wire import SECONDS, Json, Unanswered, Wire
from stepwell_host.desktop import Box

GROUP = "stepwell"


class Handle(NamedTuple):
    """An object in a page, until `GROUP` is released."""

    id: str


class Place(NamedTuple):
    """Takes a document's CSS pixels to the screen's units."""

    x: float
    y: float
    scale: float
    clip: Box

    def box(self, edges: Sequence[float]) -> Box | None:
        left, top = floor(self.x + edges[0] * self.scale), floor(self.y + edges[1] * self.scale)
        right, bottom = ceil(self.x + edges[2] * self.scale), ceil(self.y + edges[3] * self.scale)
        return Box(left, top, right - left, bottom - top).within(self.clip)

    def inside(self, facts: Json | None) -> "Place | None":
        """That of the document in an iframe, given what `MEASURE` says of the iframe."""
        if not facts or "content" not in facts or not (clip := self.box(facts["box"])):
            return None
        x, y, scale = facts["content"]
        return Place(self.x + x * self.scale, self.y + y * self.scale, self.scale * scale, clip)


@dataclass(frozen=True)
class Frame:
    wire: Wire
    session: str
    id: str
    load: str
    """Differs for each document that the frame shows."""
    world: int
    owner: "tuple[Frame, int] | None" = None
    """The frame that it is in, and its iframe there."""

    @classmethod
    def of(cls, wire: Wire, target: str) -> "Frame":
        session = wire.session(target)
        return cls._entered(wire, session, wire.call(session, "Page.getFrameTree")["frameTree"]["frame"], None)

    @classmethod
    def _entered(cls, wire: Wire, session: str, frame: Json, owner: "tuple[Frame, int] | None") -> "Frame":
        world = wire.call(session, "Page.createIsolatedWorld", frameId=frame["id"], worldName=GROUP)
        return cls(wire, session, frame["id"], frame["loaderId"], world["executionContextId"], owner)

    def child(self, iframe: int) -> "Frame":
        """One from another site is in another process, and has a session of its own."""
        wanted = self.call("DOM.describeNode", backendNodeId=iframe)["node"].get("frameId", "")
        if frame := self._listed(self.session, wanted):
            return self._entered(self.wire, self.session, frame, (self, iframe))
        if frame := self._listed(session := self.wire.session(wanted), wanted):
            return self._entered(self.wire, session, frame, (self, iframe))
        raise Unanswered(wanted)

    def is_current(self) -> bool:
        return (self._listed(self.session, self.id) or {}).get("loaderId") == self.load

    def call(self, method: str, seconds: float = SECONDS, **params: object) -> Json:
        return self.wire.call(self.session, method, seconds, **params)

    def handles(self, nodes: Sequence[int], seconds: float = SECONDS) -> list[Handle | None]:
        how = {"executionContextId": self.world, "objectGroup": GROUP}
        found = self.wire.calls(
            [(self.session, "DOM.resolveNode", how | {"backendNodeId": it}) for it in nodes], seconds
        )
        return [Handle(it["object"]["objectId"]) if it and "objectId" in it["object"] else None for it in found]

    def handle(self, node: int) -> Handle:
        if (found := self.handles([node])[0]) is None:
            raise Unanswered(node)
        return found

    def run(self, script: str, *arguments: object, seconds: float = SECONDS, gesture: bool = False) -> Any:
        return self._run(script, arguments, seconds, returnByValue=True, userGesture=gesture).get("value")

    def gather(self, script: str, seconds: float) -> list[Handle]:
        """The objects in the array that `script` returns."""
        array = self._run(script, (), seconds)["objectId"]
        items = self.call("Runtime.getProperties", seconds, objectId=array, ownProperties=True)["result"]
        return [Handle(each["value"]["objectId"]) for each in items if each["name"].isdigit()]

    def _run(self, script: str, arguments: Sequence[object], seconds: float, **options: bool) -> Json:
        reply = self.call(
            "Runtime.callFunctionOn",
            seconds,
            functionDeclaration=script,
            executionContextId=self.world,
            objectGroup=GROUP,
            arguments=[{"objectId": it.id} if isinstance(it, Handle) else {"value": it} for it in arguments],
            **options,
        )
        if "exceptionDetails" in reply:
            raise Unanswered(reply["result"].get("description"))
        result: Json = reply["result"]
        return result

    def _listed(self, session: str, wanted: str) -> Json | None:
        trees = [self.wire.call(session, "Page.getFrameTree")["frameTree"]]
        for tree in trees:
            trees += tree.get("childFrames", [])
        return next((each["frame"] for each in trees if each["frame"]["id"] == wanted), None)
