"""Where a picture of a screen has lines of text, told from its edges, and each line made dark on white.

Engines that are made for pages lose a button's label in its border. Lines that are cut out can be remembered, too.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from PIL import Image, ImageChops, ImageFilter, ImageStat

from stepwell_host.desktop import Box

TALLEST = 48
"""In pixels. Anything taller is a picture, in which the engine looks for lines itself."""
_LEAST = 5
_THIN = 7
_EDGE = [0] * 24 + [255] * 232
_ANY = [0] + [255] * 255
_STRETCH = re.compile(rb"\xff(?:\x00{0,6}+\xff)*+")
_MARKS = re.compile(rb"\x01+")


def corners(box: Box) -> tuple[int, int, int, int]:
    return box.x, box.y, box.x + box.width, box.y + box.height


def around(boxes: Sequence[Box]) -> Box:
    left, top = min(each.x for each in boxes), min(each.y for each in boxes)
    right, bottom = max(each.x + each.width for each in boxes), max(each.y + each.height for each in boxes)
    return Box(left, top, right - left, bottom - top)


def grown(box: Box, across: int, down: int) -> Box:
    return Box(box.x - across, box.y - down, box.width + 2 * across, box.height + 2 * down)


def layout(picture: Image.Image) -> tuple[list[Box], list[Box]]:
    """The lines of text in it, and the pictures. Outlines that would be read as letters are painted out of it."""
    marks, pieces, bars, pictures = _edges(picture), [], [], []
    blots = _blots(marks, Box(0, 0, *marks.size))
    for blot in (inner for each in blots for inner in _unboxed(picture, marks, each)):
        # One huge letter would part like two lines.
        for each in [blot] if blot.height > max(TALLEST, blot.width / 1.5) else _unstacked(marks, blot):
            if each.height > TALLEST:
                pictures += [each] * (each.width > 16)
            else:
                text, sides = _unframed(picture, marks, each)
                pieces += text
                bars += sides
    lines = _lines(pieces)
    # A bar that is in step with a line is one of its letters.
    stems = [
        bar
        for bar in bars
        if any(_joins(line, bar) and not _overshoots(bar, line) and bar.height < 1.6 * line.height for line in lines)
    ]
    lines = _lines(lines + stems) if stems else lines
    return [each for each in lines if each.height >= _LEAST and each.width > 2], pictures


def strip(picture: Image.Image, box: Box) -> Image.Image:
    """Dark on white, whatever its colours were, and even where a part of it is selected."""
    cut = picture.crop(corners(box))
    paper = Image.new("RGB", cut.size, _paper(picture, box))
    upper, lower = (cut.crop((0, y, box.width, y + 1)).tobytes() for y in (0, box.height - 1))
    at = 0
    for (colour, same), run in groupby(
        (upper[x : x + 3], upper[x : x + 3] == lower[x : x + 3]) for x in range(0, len(upper), 3)
    ):
        part = Box(at, 0, len(list(run)), box.height)
        if same and part.width > 2 * box.height and _paper(cut, part) == tuple(colour):
            paper.paste(tuple(colour), corners(part))
        at += part.width
    ink = ImageChops.difference(cut, paper).convert("L")
    deepest = max(1, max(shade for shade, count in enumerate(ink.histogram()) if count))
    return ink.point([min(255, max(0, 280 - shade * 280 // deepest)) for shade in range(256)])


def columns(marks: Image.Image) -> list[tuple[int, int]]:
    """Where each stretch of columns with something in it starts and ends."""
    return [each.span() for each in _MARKS.finditer(bytes(marks.getprojection()[0]))]


def _edges(picture: Image.Image) -> Image.Image:
    """The sides of strokes. A level rule has none, and long upright ones are left out."""
    marks = _strongest(ImageChops.difference(picture, ImageChops.offset(picture, 1, 0))).point(_EDGE)
    marks.paste(0, (0, 0, 1, marks.height))
    rules = marks.filter(ImageFilter.BoxBlur((0, 32))).point([0] * 255 + [255])
    return ImageChops.subtract(marks, rules.filter(ImageFilter.BoxBlur((0, 32))).point(_ANY))


def _paper(picture: Image.Image, box: Box) -> tuple[int, ...]:
    cut = picture.crop(corners(grown(box, 2, 2).within(Box(0, 0, *picture.size)) or box))
    return tuple(ImageStat.Stat(cut).median)


def _strongest(difference: Image.Image) -> Image.Image:
    red, green, blue = difference.split()
    return ImageChops.lighter(ImageChops.lighter(red, green), blue)


def _blots(marks: Image.Image, box: Box) -> list[Box]:
    """Edges that touch, or lie side by side."""
    data, width = marks.crop(corners(box)).tobytes(), box.width
    parents: list[int] = []
    extents: list[list[int]] = []
    above: list[tuple[int, int, int]] = []
    for y in range(box.height):
        row, first = [], 0
        for stretch in _STRETCH.finditer(data, y * width, (y + 1) * width):
            left, right, own = stretch.start() - y * width, stretch.end() - y * width, len(parents)
            parents.append(own)
            extents.append(extent := [left, y, right, y + 1])
            while first < len(above) and above[first][1] < left - 1:
                first += 1
            for at in range(first, len(above)):
                start, _, other = above[at]
                if start > right + 1:
                    break
                while parents[other] != other:
                    parents[other] = parents[parents[other]]
                    other = parents[other]
                if other != own:
                    parents[other], had = own, extents[other]
                    extent[:3] = min(extent[0], had[0]), min(extent[1], had[1]), max(extent[2], had[2])
            row.append((left, right, own))
        above = row
    roots = (each for at, each in enumerate(extents) if parents[at] == at)
    return [Box(box.x + left, box.y + top, right - left, bottom - top) for left, top, right, bottom in roots]


def _unboxed(picture: Image.Image, marks: Image.Image, box: Box) -> list[Box]:
    """Takes an outline that hugs its text out of both."""
    if not (14 <= box.height <= 2 * TALLEST and box.width > box.height):
        return [box]
    cut, width, paper = picture.crop(corners(box)), box.width, _paper(picture, box)
    inked = _strongest(ImageChops.difference(cut, Image.new("RGB", cut.size, paper))).point(_EDGE)
    left, rule = bytearray(inked.tobytes()), re.compile(rb"\xff{%d,}" % box.height)
    top, middle, bottom = (
        [each.start() for y in rows for each in rule.finditer(left, y * width, (y + 1) * width)]
        for rows in (range(2), range(4, 5), range(box.height - 2, box.height))
    )
    # A selection is filled, and an underline has nothing above it.
    if middle or not (top and bottom) or left.count(255) > 0.45 * len(left):
        return [box]
    outline = top + bottom
    # Between the two rules, what touches them is a letter's tail.
    ruled = [
        {x % width for at in starts if (run := rule.match(left, at)) for x in range(at + 2, run.end() - 2)}
        for starts in (top, bottom)
    ]
    inner = ruled[0] & ruled[1]
    # Serifs that touch make short rules, with stems right under them.
    if len(inner) < max(box.height, 0.4 * width) or sum(bool(left[3 * width + x]) for x in inner) > 0.15 * len(inner):
        return [box]
    for at in outline:
        for near in (at + down + across for down in (-width, 0, width) for across in (-1, 0, 1)):
            if (
                0 <= near < len(left)
                and left[near]
                and not (near % width in inner and 2 <= near // width < box.height - 2)
            ):
                left[near] = 0
                outline.append(near)
    gone = ImageChops.subtract(inked, Image.frombytes("L", cut.size, bytes(left)))
    picture.paste(paper, corners(box), gone)
    for across in (0, 1):
        marks.paste(0, (box.x + across, box.y), gone)
    return _blots(marks, box)


def _unstacked(marks: Image.Image, box: Box) -> Iterator[Box]:
    """Parts lines that touch, where a tail meets a letter beneath it."""
    if box.height < 18 or box.width < 12:
        yield box
        return
    data = marks.crop(corners(box)).tobytes()
    rows = [data.count(255, y * box.width, (y + 1) * box.width) for y in range(box.height)]
    over, under = list(accumulate(rows, max)), list(accumulate(rows[::-1], max))[::-1]
    thinnest, cut = min((rows[y] / max(1, min(over[y], under[y])), y) for y in range(7, box.height - 7))
    if thinnest > 0.25 or min(over[cut], under[cut]) < 12:
        yield box
        return
    for half in (box._replace(height=cut), box._replace(y=box.y + cut, height=box.height - cut)):
        for each in _blots(marks, half):
            yield from _unstacked(marks, each)


def _unframed(picture: Image.Image, marks: Image.Image, box: Box) -> tuple[list[Box], list[Box]]:
    """Its text, and the bars that may be a border's sides or a caret: straight, thin, and longer than letters."""
    if box.height < 13:
        return [box], []
    cut, glyphs, bars = marks.crop(corners(box)), [], set()
    fullness = cut.resize((box.width, 1), Image.Resampling.BOX).tobytes()
    if max(fullness) < 150:
        return [box], []
    for left, right in columns(cut):
        _, top, _, bottom = cut.crop((left, 0, right, box.height)).getbbox() or (0, 0, 0, 0)
        glyphs.append(glyph := Box(box.x + left, box.y + top, right - left, bottom - top))
        if glyph.width <= _THIN and glyph.height >= box.height - 2 and max(fullness[left:right]) >= 150:
            bars.add(glyph)
    letters = [each for each in glyphs if each not in bars]
    if not letters and box.height >= 18 and _upright(picture, box):
        return [], glyphs
    if not letters or not _overshoots(box, around(letters)):
        return [box], []
    return [around(list(group)) for bar, group in groupby(glyphs, bars.__contains__) if not bar], sorted(bars)


def _upright(picture: Image.Image, box: Box) -> bool:
    """Whether its middle rows are all alike, as a border's are, and as those of an 8 or an H are not."""
    middle = picture.crop(corners(grown(box, 0, -(box.height // 4)))).convert("L")
    first = middle.crop((0, 0, box.width, 1)).resize(middle.size)
    return not ImageChops.difference(middle, first).point(_EDGE).getbbox()


def _overshoots(bar: Box, text: Box) -> bool:
    return text.height >= 7 and bar.y + 2 <= text.y and bar.y + bar.height - 2 >= text.y + text.height


def _lines(pieces: Sequence[Box]) -> list[Box]:
    """Joins those that are level and close, and gives each line its dots, accents and underscores."""
    lines: list[Box] = []
    by_row: dict[int, set[int]] = {}
    for piece in sorted(pieces, key=lambda each: (each.height < _LEAST, each.width <= _THIN, each.x)):
        rows = range(piece.y // 16 - 1, (piece.y + piece.height) // 16 + 2)
        near = [at for at in set().union(*(by_row.get(row, ()) for row in rows)) if _joins(lines[at], piece)]
        if near:
            at = min(near, key=lambda at: abs(lines[at].centre[1] - piece.centre[1]))
            lines[at] = around([lines[at], piece])
        else:
            for row in rows[1:-1] if piece.height >= _LEAST else ():
                by_row.setdefault(row, set()).add(len(lines))
            lines.append(piece)
    # What has grown may now reach its neighbour.
    return lines if len(lines) == len(pieces) else _lines(lines)


def _joins(line: Box, piece: Box) -> bool:
    apart = max(piece.x - line.x - line.width, line.x - piece.x - piece.width)
    if apart > TALLEST:
        return False
    shared = min(line.y + line.height, piece.y + piece.height) - max(line.y, piece.y)
    small, large = sorted((line, piece), key=lambda each: each.height)
    low, high = small.height, large.height
    if large.width <= _THIN and _overshoots(large, small):
        return False
    if low < _LEAST or (low <= 0.45 * high and small.width <= 0.7 * high):
        tall = around([line, piece]).height
        return apart <= 0.6 * high and shared >= -0.15 * high and small.width <= 3 * high and tall <= 1.45 * high
    return apart <= max(10, 1.3 * high) and shared >= 0.65 * low and (high <= 2 * low + 2 or apart < 2)


def gathered(pictures: Sequence[Box]) -> list[Box]:
    """Those that are level and near each other become one."""
    gathered: list[Box] = []
    for each in pictures:
        while near := [other for other in gathered if grown(each, 2 * TALLEST, 0).within(other)]:
            gathered = [other for other in gathered if other not in near]
            each = around([each, *near])
        gathered.append(each)
    return gathered
