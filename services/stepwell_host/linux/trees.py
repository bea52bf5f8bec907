"""What is in a program's windows, and acting on that, through AT-SPI."""

import math
from contextlib import suppress
from dataclasses import replace

from dbus_fast import Variant

from stepwell_host.desktop import MOST_NODES, Box, Node
from stepwell_host.linux import roles
from stepwell_host.linux.buses import DAEMON, PROPERTIES, Buses, Ref, together
from stepwell_host.linux.elements import ATSPI, Element, described
from stepwell_host.linux.frames import Frame, Placed, Plane, matching
from stepwell_host.linux.roles import Is
from stepwell_host.linux.walk import Walk

_LAUNCHER = ("org.a11y.Bus", "/org/a11y/bus")
_REGISTRY = (f"{ATSPI}.Registry", "/org/a11y/atspi/accessible/root")
_PRESSES = (
    "click",
    "press",
    "toggle",
    "activate",
    "jump",
    "open",
    "select",
    "check",
    "uncheck",
    "showmenu",
    "dodefault",
)
_MOST_WINDOWS = 64
_MOST_SPANNED = 2000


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
        found = (await Walk().below(Element(self._bus, frame.ref, plane, window.box), Is(0), window.box))[:MOST_NODES]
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
        if not (element and node) or node.password or not 0 < end - start <= _MOST_SPANNED:
            return None
        text = await element.text()
        if text is None or text != (node.name if node.value is None else node.value) or start < 0 or end > len(text):
            return None
        # Qt counts UTF-16 units, so its offsets are not ours after an emoji.
        if await element.call("Text.GetText", "ii", start, end) != text[start:end]:
            return None
        places, kind = [at for at in range(start, end) if not text[at].isspace()], int(element.plane.relative)
        lines: list[Box] = []
        extents = await together(*(element.call("Text.GetCharacterExtents", "iu", at, kind) for at in places))
        for each in extents:
            if not each or each[3] <= 0:
                return None
            box = element.plane.box(each)
            box = box._replace(x=min(box.x, box.x + box.width), width=abs(box.width))
            if lines and (lines[-1].y, lines[-1].height) == (box.y, box.height):
                last = lines.pop()
                left, right = min(last.x, box.x), max(last.x + last.width, box.x + box.width)
                box = box._replace(x=left, width=right - left)
            lines.append(box)
        if not all(each.width for each in lines):
            return None
        return [part for each in lines if (part := each.within(node.box))]

    async def press(self, key: str) -> bool:
        element, node = self._element(key), await self.node(key)
        # To activate a field is to press Enter in it, and a cell's actions edit or open it: neither is a click.
        if not (element and node) or "disabled" in node.states or node.role in ("textbox", "spinbutton", "cell"):
            return False
        # A menu that is opened from afar has neither the keyboard nor the pointer, and cannot be closed.
        if node.role == "combobox" or (node.role == "menuitem" and await element.get("Accessible.ChildCount")):
            return False
        count = await element.get("Action.NActions") or 0
        names = await together(*(element.call("Action.GetName", "i", at) for at in range(min(count, 10))))
        if (at := next((at for at, name in enumerate(names) if str(name).lower() in _PRESSES), None)) is None:
            return node.role in ("tab", "option") and await _select(element)
        try:
            return await element.call("Action.DoAction", "i", at, seconds=0.5) is True
        except TimeoutError:
            # It has been sent, and is answered only once the dialog that it opened has closed.
            return True

    async def focus(self, key: str) -> bool:
        element = self._element(key)
        return element is not None and await element.call("Component.GrabFocus") is True

    async def set_value(self, key: str, value: str) -> bool:
        element, node = self._element(key), await self.node(key)
        if not (element and node) or {"disabled", "readonly"} & set(node.states) or "\0" in value:
            return False
        offers = await element.offers()
        try:
            if node.role in ("slider", "spinbutton", "scrollbar") and "Value" in offers:
                return await _set_number(element, value)
            if "EditableText" in offers:
                return await element.call("EditableText.SetTextContents", "s", value) is True
        except TimeoutError:
            return True
        return node.role in ("combobox", "listbox") and "Selection" in offers and await _choose(element, value)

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
            tops = [replace(top, plane=plane) for ref in refs or () if (top := app.other(ref))]
            frames += await together(*map(_frame, tops))
        return [each for each in frames if each]


async def _frame(top: Element) -> Frame | None:
    bits, box, name = await together(top.bits(), top.box(), top.get("Accessible.Name"))
    return Frame(top.ref, name or "", box, Is.ACTIVE in bits, top.plane.relative) if box and top.shows(bits) else None


async def _select(element: Element) -> bool:
    parent, at = (
        element.other(await element.get("Accessible.Parent")),
        await element.call("Accessible.GetIndexInParent"),
    )
    return parent is not None and at is not None and await parent.call("Selection.SelectChild", "i", at) is True


async def _set_number(element: Element, value: str) -> bool:
    with suppress(ValueError):
        if math.isfinite(number := float(value)):
            setting = (f"{ATSPI}.Value", "CurrentValue", Variant("d", number))
            return await element.bus.call(element.ref, f"{PROPERTIES}.Set", "ssv", *setting) is not None
    return False


async def _choose(element: Element, value: str) -> bool:
    """A combo box keeps its choices in a menu or a list, and counts them as that does."""
    holder = element
    for _ in range(2):
        if not 0 < (await holder.get("Accessible.ChildCount") or 0) <= MOST_NODES:
            break
        children = [each for ref in await holder.call("Accessible.GetChildren") or () if (each := holder.other(ref))]
        kinds = await together(*(each.call("Accessible.GetRole") for each in children[:3]))
        lists = [
            each for each, kind in zip(children, kinds, strict=False) if roles.ROLES.get(kind) in ("menu", "listbox")
        ]
        if lists and holder is element:
            holder = lists[0]
            continue
        names = await together(*(each.get("Accessible.Name") for each in children))
        return value in names and await element.call("Selection.SelectChild", "i", names.index(value)) is True
    return False
