"""The elements that are showing within one, with all the questions of a level in flight at once."""

from dataclasses import replace

from stepwell_host.desktop import MOST_NODES, Box, Node
from stepwell_host.linux import roles
from stepwell_host.linux.buses import together
from stepwell_host.linux.elements import Element, described
from stepwell_host.linux.roles import Is

_MOST_CHILDREN = 1000
_MOST_MANAGED = 200
_DEEPEST = 100
Found = list[tuple[Node, Element]]


class Walk:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._room = MOST_NODES

    async def below(self, element: Element, bits: Is, box: Box | None, level: int = 0) -> Found:
        children = await _children(element, bits, box) if level < _DEEPEST else []
        return [
            each for part in await together(*(self._visit(each, box, level + 1) for each in children)) for each in part
        ]

    async def _visit(self, element: Element, around: Box | None, level: int) -> Found:
        if element.key in self._seen or self._room <= 0:
            return []
        self._seen.add(element.key)
        bits = await element.bits()
        if not element.shows(bits):
            return []
        if element.plane.sunk and element.within != "table" and await _is_gtk(element):
            element = replace(element, plane=replace(element.plane, sunk=0))
        number, whole = await together(element.call("Accessible.GetRole"), element.box())
        role = roles.ROLES.get(number)
        # LibreOffice leaves GTK's menu bar out of its positions, so its pane seems to lie outside what holds it.
        if number == roles.ROOT_PANE and whole and around and whole._replace(y=around.y) == around:
            element, whole = replace(element, plane=replace(element.plane, sunk=around.y - whole.y)), around
        if role == "menu" and level == 1 and await _is_attached(element):
            return []
        # A menu is drawn in a window of its own.
        if role in ("menu", "menuitem") or element.within == "combobox":
            element = replace(element, clip=None)
        box = whole.within(element.clip) if whole and element.clip else whole
        if not box and (role == "menubar" or (whole and role not in (None, "group", "text"))):
            return []
        self._room -= role not in (None, "group")
        clips = box and (number in (roles.SCROLL_PANE, roles.VIEWPORT) or role in ("document", "table"))
        inner = replace(element, clip=box if clips else element.clip, within=role or element.within)
        closed = role == "menu" and element.within == "menubar" and not bits & (Is.SELECTED | Is.EXPANDED | Is.FOCUSED)
        node = await described(element, number, bits, box) if box else None
        if closed or number == roles.PASSWORD or (role == "cell" and element.within == "table" and node and node.value):
            found = []
        else:
            found = await self.below(inner, bits, box, level)
        if node is None:
            return found
        # A button's label, or a piece of a paragraph, is in its name already.
        rest = [(each, its) for each, its in found if not (each.role == "text" and each.name in node.name)]
        return [(node, element), *((replace(each, depth=each.depth + 1), its) for each, its in rest)]


async def _is_attached(menu: Element) -> bool:
    """Then it is in the tree of the window that it drops from."""
    parent = menu.other(await menu.get("Accessible.Parent"))
    return bool(parent and roles.ROLES.get(await parent.call("Accessible.GetRole")) in ("combobox", "menu", "menuitem"))


async def _is_gtk(element: Element) -> bool:
    return bool((await element.call("Accessible.GetAttributes") or {}).get("toolkit") == "gtk")


async def _children(element: Element, bits: Is, box: Box | None) -> list[Element]:
    count = await element.get("Accessible.ChildCount") or 0
    if count == 0:
        return []
    if 0 < count <= (_MOST_MANAGED if Is.MANAGING in bits else _MOST_CHILDREN):
        return [each for ref in await element.call("Accessible.GetChildren") or () if (each := element.other(ref))]
    return await _visible(element, box) if box else []


async def _visible(table: Element, box: Box) -> list[Element]:
    """Found by pointing, since a sheet has billions of cells and would make each one that it was asked for."""
    rows = await _steps(table, box, box.x + 2, down=True)
    if not rows:
        return []
    columns = await _steps(table, box, rows[-1], down=False)
    points = [(x, y) for y in rows for x in columns or [box.x + 2]][:MOST_NODES]
    return [each for each in await together(*(table.at(*point) for point in points)) if each]


async def _steps(table: Element, box: Box, line: int, down: bool) -> list[int]:
    """A place within each row along that x, or within each column along that y."""
    at, end = (box.y + 1, box.y + box.height) if down else (box.x + 1, box.x + box.width)
    found, last = [], None
    while at < end:
        cell = await (table.at(line, at) if down else table.at(at, line))
        its = await cell.box() if cell else None
        if its and its != last:
            found.append(at)
        edge = (its.y + its.height if down else its.x + its.width) + 1 if its else 0
        at, last = max(at + 4, edge), its
    return found
