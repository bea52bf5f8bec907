"""The elements that only a frame shows: its words, joined with the shapes around them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from stepwell_bridge import shapes
from stepwell_bridge.views import UNTOLD, Sighting, has, middle
from stepwell_screens.elements import Box, Element, loosely

SEEN, SHAPE = "seen:", "shape"
"""How their keys begin, and the detail of one that has an outline."""
TITLE_BAR = 45
LEAST_SURE = 0.3
_HOLDERS = ("group", "document", "dialog", "toolbar", "menubar", "table", "tree", "listbox", "status", *UNTOLD)


class _Run(NamedTuple):
    text: str
    box: Box


def elements(sighting: Sighting) -> list[Element]:
    """In reading order, without those that the tree has."""
    view, window = sighting.view, sighting.window
    if view.frame is None or window is None:
        return []
    own, told = sighting.box(window.box), [sighting.box(it.box) for it in view.nodes if it.role not in _HOLDERS]
    in_front = [sighting.box(it.box) for it in view.windows[: view.windows.index(window)] if it.state != "minimized"]
    others = [sighting.box(it.box) for it in view.windows if it is not window and it.state != "minimized"]

    def is_new(box: Box) -> bool:
        # A menu may hang out of its window.
        is_own = has(own, *middle(box)) or not any(has(each, *middle(box)) for each in others)
        return is_own and not any(has(each, *middle(box)) for each in (*told, *in_front))

    runs = [_Run(it.text.strip(), sighting.box(it.box)) for it in view.frame.words if it.sure >= LEAST_SURE]
    title = [it for it in runs if it.box.y < own.y + TITLE_BAR and _is_like(it.text, window.title)]
    # Outside the window there is only a menu, and the edges of what is covered.
    runs = [each for each in runs if has(own, *middle(each.box)) or sum(map(str.isalpha, each.text)) > 2]
    runs = [each for each in runs if each.text and is_new(each.box) and each not in title]
    top = max((each.box.y + each.box.height for each in title), default=own.y)
    outlines = [each for each in shapes.proposals(view.frame.jpeg, own) if is_new(each) and middle(each)[1] > top]
    found = sorted(_joined(runs, outlines), key=lambda each: (round(middle(each.box)[1] / 12), each.box.x))
    counts = Counter[str]()
    for each in found:
        # One with no name is known by its place in the window.
        name = each.name or f"{(each.box.x - own.x) // 8},{(each.box.y - own.y) // 8}"
        counts[name := f"{SEEN}{view.window}:{each.role}:{name}"] += 1
        each.key = f"{name}:{counts[name]}"
    return found


def _joined(runs: Sequence[_Run], outlines: Sequence[Box]) -> Iterator[Element]:
    free, holding = [*runs], list[tuple[Box, list[_Run]]]()
    for box in sorted(outlines, key=lambda each: each.width * each.height):
        inner = [each for each in free if has(box, *middle(each.box))]
        if len(inner) <= 2 and all(each.box.width <= box.width * 1.2 for each in inner):
            holding.append((box, inner))
            free = [each for each in free if each not in inner]
    for box, inner in holding:
        text, level = " ".join(each.text for each in inner), [it for it in free if _is_level(it.box, box)]
        left = max((it for it in level if 0 < box.x - it.box.x < it.box.width + 150), key=_x, default=None)
        right = min((it for it in level if 0 <= it.box.x - box.x - box.width < 20), key=_x, default=None)
        is_centred = inner and abs(middle(inner[0].box)[0] - middle(box)[0]) < box.width / 10
        if box.width > 3 * box.height and not is_centred and (left or not inner):
            yield Element("", 1, "textbox", left.text if left else "", text, box=box, acts=True, detail=SHAPE)
        elif right and not inner and box.width < 1.4 * box.height < 45:
            yield Element("", 1, "checkbox", right.text, box=box, acts=True, detail=SHAPE)
        else:
            yield Element("", 1, "clickable", text, box=box, acts=True, detail=SHAPE)
    yield from (Element("", 1, "text", each.text, box=each.box) for each in free)


def _x(run: _Run) -> float:
    return run.box.x


def _is_level(one: Box, other: Box) -> bool:
    return abs(middle(one)[1] - middle(other)[1]) < max(one.height, other.height) / 2


def _is_like(text: str, title: str) -> bool:
    return bool(title) and SequenceMatcher(None, loosely(text), loosely(title)).ratio() > 0.7
