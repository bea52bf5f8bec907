"""Where some of an element's characters are drawn. Secrets are blurred by this, so in doubt it does not say."""

from stepwell_host.desktop import Box, Node
from stepwell_host.linux.buses import together
from stepwell_host.linux.elements import Element

_MOST = 2000


async def drawn(element: Element, node: Node, start: int, end: int) -> list[Box] | None:
    if node.password or start < 0 or not 0 < end - start <= _MOST:
        return None
    text = await element.text()
    if text is None or text != (node.name if node.value is None else node.value) or end > len(text):
        return None
    # Qt counts UTF-16 units, so its offsets are not ours after an emoji.
    if max(text[:end]) > "\uffff" and await element.get("Text.CharacterCount") != len(text):
        return None
    lines: list[Box] = []
    for box in await together(*(_character(element, at) for at in range(start, end) if not text[at].isspace())):
        if box is None:
            return None
        if lines and (lines[-1].y, lines[-1].height) == (box.y, box.height):
            last = lines.pop()
            left, right = min(last.x, box.x), max(last.x + last.width, box.x + box.width)
            box = box._replace(x=left, width=right - left)
        lines.append(box)
    if not all(each.width for each in lines):
        return None
    seen = [part for each in lines if (part := each.within(node.box))]
    return seen if len(seen) == len(lines) or await _is_scrolled(element, node.box) else None


async def _character(element: Element, at: int) -> Box | None:
    extents = await element.call("Text.GetCharacterExtents", "iu", at, int(element.plane.relative))
    if not extents or extents[3] <= 0:
        return None
    box = element.plane.box(extents)
    return box._replace(x=min(box.x, box.x + box.width), width=abs(box.width))


async def _is_scrolled(element: Element, box: Box) -> bool:
    """Positions outside the element mean that, and not that they are wrong, if others fall within it."""
    for point in (box.centre, (box.x + 12, box.y + min(12, box.height // 2))):
        at = await element.call(
            "Text.GetOffsetAtPoint", "iiu", *element.plane.point(*point), int(element.plane.relative)
        )
        if at is not None and at >= 0 and (its := await _character(element, at)) and box.has(*its.centre):
            return True
    return False
