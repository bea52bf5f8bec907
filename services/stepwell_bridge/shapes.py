"""What looks like a control in a picture: a small outlined or filled box, or a compact mark that stands alone."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from itertools import islice, pairwise
from math import isfinite
from typing import NamedTuple

from PIL import Image, ImageChops

from stepwell_screens.elements import Box, Refusal

MOST_BYTES = 16 << 20
MOST_PIXELS = 40_000_000
MOST_PROPOSALS = 500

_WORKING_PIXELS = 2560 * 1600
_MOST_LINES, _MOST_TRIES, _MOST_RUNS = 20_000, 600_000, 150_000
"""These bound the work that a picture of noise or of stripes can cause."""
_SMALLEST, _TALLEST, _CORNER = 9, 80, 7
_EDGE, _INK = 5, 36
"""Steps in grey. An edge can be faint since it is long, while ink must stand out from JPEG's ripples."""


class _Line(NamedTuple):
    """The edge before row or column `at`."""

    at: int
    start: int
    end: int


class _Rect(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def is_like(self, other: "_Rect") -> bool:
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return width > 0 and 2 * width * height > max(self.width * self.height, other.width * other.height)

    def holds(self, other: "_Rect", slack: int = 2) -> bool:
        return (
            self.left - slack <= other.left
            and other.right <= self.right + slack
            and self.top - slack <= other.top
            and other.bottom <= self.bottom + slack
        )


def opened(jpeg: bytes) -> Image.Image:
    """A host's picture, of which only the header has been read."""
    try:
        picture = Image.open(BytesIO(jpeg), formats=["JPEG"]) if len(jpeg) <= MOST_BYTES else None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        picture = None
    except (OSError, ValueError):
        raise _unreadable() from None
    if picture is None or picture.width * picture.height > MOST_PIXELS:
        raise Refusal("The host's picture is too large to read. Look at one window instead.")
    return picture


def proposals(jpeg: bytes, within: Box) -> list[Box]:
    """In the picture's pixels, top to bottom. Raises `Refusal` for anything but a JPEG of a screen's size."""
    picture = opened(jpeg)
    if not all(map(isfinite, within)):
        return []
    left, top = max(0, int(within.x)), max(0, int(within.y))
    right = int(min(picture.width, within.x + within.width))
    bottom = int(min(picture.height, within.y + within.height))
    if min(right - left, bottom - top) < _SMALLEST:
        return []
    try:
        picture.draft("L", None)
        grey = picture.crop((left, top, right, bottom)).convert("L")
    except (OSError, ValueError):
        raise _unreadable() from None
    scale = next(each for each in range(1, 9) if grey.width * grey.height <= _WORKING_PIXELS * each * each)
    grey = grey.reduce(scale)
    across, down = _lines(grey), _lines(grey.transpose(Image.Transpose.TRANSPOSE))
    boxes = _controls({each for each in _boxes(across, down) if not _is_letters(each, grey)})
    icons = [it for it in islice(_icons(grey), MOST_PROPOSALS) if not any(box.holds(it, 4) for box in boxes)]
    boxes = [box for box in boxes if not any(it.holds(box) for it in icons)]
    found = sorted(boxes + icons, key=lambda it: (it.top, it.left))[:MOST_PROPOSALS]
    return [Box(left + it.left * scale, top + it.top * scale, it.width * scale, it.height * scale) for it in found]


def _unreadable() -> Refusal:
    return Refusal("The host's picture is no readable JPEG. Look again, and if that fails, update the host.")


def _lines(grey: Image.Image) -> list[_Line]:
    """The level edges, from the top."""
    width, height = grey.size
    # The black column at the right keeps a line from running on into the next row.
    below, above = grey.crop((0, 1, width + 1, height)), grey.crop((0, 0, width + 1, height - 1))
    steps = ImageChops.subtract(below, above, offset=128)
    signs = steps.point([1 if it <= 128 - _EDGE else 2 if it >= 128 + _EDGE else 0 for it in range(256)]).tobytes()
    found = []
    for sign in (b"\1", b"\2"):
        for run in islice(re.finditer(sign * 7 + b"+", signs), _MOST_LINES):
            row, start = divmod(run.start(), width + 1)
            found.append(_Line(row + 1, start, start + len(run[0])))
    return sorted(found)


def _boxes(across: list[_Line], down: list[_Line]) -> set[_Rect]:
    """Each is a pair of sides, of which the first is joined to the next by a top and a bottom."""
    rows: dict[int, list[_Line]] = defaultdict(list)
    for line in down:
        for band in range(line.start // 8, line.end // 8 + 1):
            rows[band].append(line)
    found: set[_Rect] = set()
    tries = _MOST_TRIES
    for top, bottom in _facing(across):
        height = bottom.at - top.at
        start, end = max(top.start, bottom.start), min(top.end, bottom.end)
        near = rows[(top.at + bottom.at) // 16]
        between = near[bisect_left(near, (start - height // 2,)) : bisect_left(near, (end + height // 2 + 1,))]
        if (tries := tries - 4 - len(between)) < 0:
            break
        sides = [side.at for side in between if _joins(side, top, bottom)]
        if len(sides) < 2 and height >= 18 and max(abs(top.start - bottom.start), abs(top.end - bottom.end)) <= 3:
            ends = [side.at for side in between if _rounds(side, top, bottom)]
            sides = [ends[0], ends[-1]] if ends and ends[0] < start and ends[-1] > end else []
        found |= {_Rect(a, top.at, b, bottom.at) for a, b in pairwise(sides) if b - a >= max(_SMALLEST, height // 3)}
    return found


def _joins(side: _Line, top: _Line, bottom: _Line) -> bool:
    """A side may stop short only where both lines end, at round corners. Elsewhere it is a letter's stroke."""
    gap, corner = max(side.start - top.at, bottom.at - side.end), min(_CORNER, (bottom.at - top.at) // 4)
    if gap > corner:
        return False
    beyond = [max(line.start - side.at, side.at - line.end) for line in (top, bottom)]
    return max(beyond) <= corner and gap <= (corner if min(beyond) >= -2 else 2 if max(beyond) >= -1 else 1)


def _rounds(side: _Line, top: _Line, bottom: _Line) -> bool:
    """It can be the straight bit of a half circle between the two."""
    above, below = side.start - top.at, bottom.at - side.end
    beyond = max(top.start - side.at, side.at - top.end)
    return above > 0 and abs(above - below) <= 2 and abs(above - beyond) <= 3


def _facing(across: list[_Line]) -> Iterator[tuple[_Line, _Line]]:
    """Each line with those below it that could be the bottom of a box that it is the top of."""
    columns: dict[int, list[_Line]] = defaultdict(list)
    for line in across:
        for band in range(line.start // 32, (line.end - 1) // 32 + 1):
            columns[band].append(line)
    for top in across:
        below: set[_Line] = set()
        for band in range(top.start // 32, (top.end - 1) // 32 + 1):
            near = columns[band]
            below.update(near[bisect_left(near, (top.at + _SMALLEST,)) : bisect_left(near, (top.at + _TALLEST,))])
        for bottom in below:
            if min(top.end, bottom.end) - max(top.start, bottom.start) >= max(7, (bottom.at - top.at) // 4):
                yield top, bottom


def _is_letters(box: _Rect, grey: Image.Image) -> bool:
    """Strokes can close a small box too, but then there is more ink right beside it."""
    if box.height >= 16 or box.width >= 2 * box.height:
        return False
    for left in (max(0, box.left - 4), min(grey.width - 2, box.right + 2)):
        beside = grey.crop((left, box.top + 1, left + 2, box.bottom - 1)).tobytes()
        if any(max(column) - min(column) >= _INK for column in (beside[::2], beside[1::2])):
            return True
    return False


def _controls(boxes: set[_Rect]) -> list[_Rect]:
    """One for each control: a border has several edges, and a box around other controls is a panel."""
    kept: list[_Rect] = []
    for box in sorted(boxes, key=lambda it: (it.width * it.height, it))[: 16 * MOST_PROPOSALS]:
        inner = [each for each in kept if box.holds(each)]
        if not inner and any(each.is_like(box) for each in kept):
            continue
        if not inner:
            kept.append(box)
        elif all(each.height < 0.6 * box.height and each.width < 1.5 * each.height for each in inner):
            kept = [*(each for each in kept if each not in inner), box]
        if len(kept) == MOST_PROPOSALS:
            break
    return kept


def _icons(grey: Image.Image) -> Iterator[_Rect]:
    """Ink is joined along its row, so that letters become words and lines, which are too wide or too low."""
    width, height = grey.size
    here = grey.crop((1, 1, width, height))
    beside, above = grey.crop((0, 1, width - 1, height)), grey.crop((1, 0, width, height - 1))
    steps = ImageChops.lighter(ImageChops.difference(here, beside), ImageChops.difference(here, above))
    ink = steps.point([int(it >= _INK) for it in range(256)]).crop((0, 0, width + 8, height - 1)).tobytes()
    runs = islice(re.finditer(rb"\x01+(?:\x00{1,4}\x01+)*", ink), _MOST_RUNS)
    for blob in _blobs((*divmod(run.start(), width + 8), len(run[0])) for run in runs):
        if 12 <= blob.height <= 64 and 0.75 <= blob.width / blob.height <= 1.35:
            yield _Rect(blob.left + 1, blob.top + 1, blob.right, blob.bottom)


def _blobs(runs: Iterator[tuple[int, int, int]]) -> list[_Rect]:
    """The bounds of each set of runs that touch. A run is a row, a start and a length, in reading order."""
    parents: list[int] = []
    bounds: dict[int, tuple[int, int, int, int]] = {}
    above: list[tuple[int, int, int]] = []
    current: list[tuple[int, int, int]] = []
    last = first = 0
    for row, start, length in runs:
        if row != last:
            above, current, last, first = current if row == last + 1 else [], [], row, 0
        end, own = start + length, len(parents)
        parents.append(own)
        left, top, right = start, row, end
        while first < len(above) and above[first][1] < start - 1:
            first += 1
        for at in range(first, len(above)):
            if above[at][0] > end + 1:
                break
            root = above[at][2]
            while parents[root] != root:
                parents[root] = root = parents[parents[root]]
            if root != own:
                parents[root], other = own, bounds.pop(root)
                left, top, right = min(left, other[0]), min(top, other[1]), max(right, other[2])
        bounds[own] = left, top, right, row + 1
        current.append((start, end, own))
    return [_Rect(*each) for each in bounds.values()]
