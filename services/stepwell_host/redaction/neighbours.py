"""Which nodes of a tree are secret for the label that they have, or that stands beside or above them."""

from collections.abc import Iterator, Sequence

from stepwell_host.desktop import Box, Node
from stepwell_host.redaction.labels import asks, is_secret_label

FIELDS = ("textbox", "spinbutton", "combobox")
LONGEST_LABEL = 40
_TEXTS = ("text", "cell", "heading", "listitem")


def labelled(tree: Sequence[Node]) -> set[str]:
    """Their keys."""
    found = {each.key for each in tree if each.role in FIELDS and each.value and is_secret_label(each.name)}
    texts = [each for each in tree if each.role in (*_TEXTS, *FIELDS)]
    for label in texts:
        if label.role in _TEXTS and len(said := shown(label)) < LONGEST_LABEL and asks(said):
            found |= {each.key for each in _values(label, texts)}
    return found


def shown(node: Node) -> str:
    """A sheet's cell is named for its place, and a field for its label."""
    return node.name if node.value is None and node.role not in FIELDS else node.value or ""


def _values(label: Node, texts: Sequence[Node]) -> Iterator[Node]:
    """A heading of a column and the name of a row look alike, so a cell is taken for both."""
    others = [each for each in texts if not each.box.has(*label.box.centre) and (shown(each) or each.role in FIELDS)]
    right = [it for it in others if it.box.x > label.box.centre[0] and _overlap(it.box, label.box, 1)]
    below = [it for it in others if it.box.y > label.box.centre[1] and _overlap(it.box, label.box, 0)]
    cells = [each.box for each in texts if each.role == "cell" and each.box.has(*label.box.centre)]
    values = [min(right, key=lambda each: each.box.x)] if right else []
    if cells and not (right and shown(label).rstrip().endswith(":")):
        values += [
            it for it in others if it.role == "cell" and it.box.y > label.box.centre[1] and it.box.x == cells[0].x
        ]
    if (
        not values
        and below
        and (first := min(below, key=lambda each: each.box.y)).box.y < label.box.y + 3 * label.box.height
    ):
        values = [first]
    # A cell's text may be a node of its own.
    yield from (it for it in others if shown(it) and any(each.box.has(*it.box.centre) for each in values))


def _overlap(one: Box, other: Box, axis: int) -> bool:
    """By more than half of the smaller. A value beneath its label may also be indented."""
    shared = min(one[axis] + one[axis + 2], other[axis] + other[axis + 2]) - max(one[axis], other[axis])
    return shared > min(one[axis + 2], other[axis + 2]) / 2 or (not axis and abs(one.x - other.x) < 60)
