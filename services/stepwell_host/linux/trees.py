"""What is in a program's windows, and acting on that, through AT-SPI."""

from dataclasses import replace

from dbus_fast import Variant

from stepwell_host.desktop import MOST_NODES, Box, Node
from stepwell_host.linux import actions, spans
from stepwell_host.linux.buses import DAEMON, PROPERTIES, Buses, Ref, together
from stepwell_host.linux.elements import ATSPI, Element, described
from stepwell_host.linux.frames import Frame, Placed, Plane, matching
from stepwell_host.linux.roles import Is
from stepwell_host.linux.walk import Walk

_LAUNCHER = ("org.a11y.Bus", "/org/a11y/bus")
_REGISTRY = (f"{ATSPI}.Registry", "/org/a11y/atspi/accessible/root")
_MOST_WINDOWS = 64


class Trees:
    def __init__(self, buses: Buses) -> None:
        self._buses, self._bus = buses, buses.accessibility
        self._pids: dict[str, int | None] = {}
        self._frames: dict[str, Ref] = {}
        self._known: dict[str, dict[str, Element]] = {}

    async def reachable(self) -> bool:
        if not await self._bus.connected():
            self._pids.clear()
            address = await self._buses.session.call(_LAUNCHER, "org.a11y.Bus.GetAddress", start=True)
            self._bus.address = address or self._bus.address
        return bool(await self._bus.connected())

    async def enabled(self) -> bool:
        return await self._buses.session.get(_LAUNCHER, "org.a11y.Status.IsEnabled") is True

    async def enable(self) -> None:
        """Qt and browsers offer a tree only if this is on."""
        if await self.reachable() and not await self.enabled():
            setting = ("org.a11y.Status", "IsEnabled", Variant("b", True))
            await self._buses.session.call(_LAUNCHER, f"{PROPERTIES}.Set", "ssv", *setting)

    async def tree(self, placed: Placed) -> list[Node]:
        window = placed.window
        self._known.pop(window.id, None)
        if not (match := matching(placed, await self._frames_of(window.pid), self._frames.get(window.id))):
            return []
        frame, plane = match
        found = (
            await Walk().below(Element(self._bus, frame.ref, plane, window.box, stalls=frame.stalls), Is(0), window.box)
        )[:MOST_NODES]
        self._frames[window.id], self._known[window.id] = frame.ref, {node.key: its for node, its in found}
        if len(self._known) > _MOST_WINDOWS:
            del self._known[oldest := next(iter(self._known))], self._frames[oldest]
        return [node for node, _ in found]

    def knows(self, window: str) -> bool:
        return window in self._known

    def window_of(self, key: str) -> str:
        return next((window for window, known in reversed(self._known.items()) if key in known), "")

    async def node(self, key: str) -> Node | None:
        if not (element := self._element(key)):
            return None
        bits, number, box = await together(element.bits(), element.call("Accessible.GetRole"), element.box())
        box = box.within(element.clip) if box and element.clip else box
        return await described(element, number, bits, box) if box and element.shows(bits) else None

    def shift(self, window: str, before: Box, now: Box) -> None:
        """Follows a window that has been moved or resized since its tree was read."""
        across, down = now.x - before.x, now.y - before.y
        for key, each in (known := self._known.get(window, {})).items():
            plane, clip = each.plane, each.clip
            if plane.relative:
                plane = replace(plane, x=plane.x + across, y=plane.y + down)
            if clip:
                clip = clip._replace(x=clip.x + across, y=clip.y + down) if before[2:] == now[2:] else now
            known[key] = replace(each, plane=plane, clip=clip)

    async def spans(self, key: str, start: int, end: int) -> list[Box] | None:
        element, node = self._element(key), await self.node(key)
        return await spans.drawn(element, node, start, end) if element and node else None

    async def press(self, key: str) -> bool | str:
        element, node = self._element(key), await self.node(key)
        return await actions.press(element, node) if element and node else False

    async def focus(self, key: str) -> bool:
        element = self._element(key)
        return element is not None and await element.call("Component.GrabFocus") is True

    async def set_value(self, key: str, value: str) -> bool:
        element, node = self._element(key), await self.node(key)
        return await actions.set_value(element, node, value) if element and node else False

    def _element(self, key: str) -> Element | None:
        return self._known.get(self.window_of(key), {}).get(key)

    async def _frames_of(self, pid: int) -> list[Frame]:
        if not await self.reachable():
            return []
        apps = await self._bus.call(_REGISTRY, f"{ATSPI}.Accessible.GetChildren", start=True) or ()
        # The bus is asked whose each is, so that a program that hangs holds up no look at another.
        for name, _ in apps:
            if name not in self._pids:
                self._pids[name] = await self._bus.call(DAEMON, f"{DAEMON[0]}.GetConnectionUnixProcessID", "s", name)
        self._pids = {name: self._pids[name] for name, _ in apps}
        frames = []
        for app in (Element(self._bus, (name, path), Plane()) for name, path in apps if self._pids[name] == pid):
            refs, toolkit, version = await together(
                app.call("Accessible.GetChildren"), app.get("Application.ToolkitName"), app.get("Application.Version")
            )
            plane = Plane(relative=str(toolkit).lower() == "gtk" and str(version).startswith("4"))
            stalls = str(toolkit).lower() in ("gtk", "gail", "vcl") and not plane.relative
            tops = [replace(top, plane=plane, stalls=stalls) for ref in refs or () if (top := app.other(ref))]
            frames += await together(*map(_frame, tops))
        return [each for each in frames if each]


async def _frame(top: Element) -> Frame | None:
    bits, box, name = await together(top.bits(), top.box(), top.get("Accessible.Name"))
    if not (box and top.shows(bits)):
        return None
    return Frame(top.ref, name or "", box, Is.ACTIVE in bits, top.plane.relative, top.stalls)
