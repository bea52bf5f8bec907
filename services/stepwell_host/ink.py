"""Where a picture of a screen has lines of text, told from its edges, and each line made dark on white.

Engines that are made for pages lose a button's label in its border. Lines that are cut out can be remembered, too.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from PIL import Image, ImageChops, ImageFilter

from stepwell_host.desktop import Box

TALLEST = 48
"""In pixels. Anything taller is a picture, in which the engine looks for lines itself."""
_LEAST = 5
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


def edges(picture: Image.Image) -> Image.Image:
    """The sides of strokes. A level rule has none, and long upright ones are left out."""
    marks = _strongest(ImageChops.difference(picture, ImageChops.offset(picture, 1, 0))).point(_EDGE)
    marks.paste(0, (0, 0, 1, marks.height))
    rules = marks.filter(ImageFilter.BoxBlur((0, 32))).point([0] * 255 + [255])
    return ImageChops.subtract(marks, rules.filter(ImageFilter.BoxBlur((0, 32))).point(_ANY))


def layout(marks: Image.Image) -> tuple[list[Box], list[Box]]:
    """The lines among those edges, and the pictures."""
    pieces, pictures = [], []
    for blot in _blots(marks, Box(0, 0, *marks.size)):
        for each in _unstacked(marks, blot):
            if each.height > TALLEST:
                pictures += [each] * (each.width > 16)
            else:
                pieces += _unframed(marks, each)
    return _lines(pieces), _gathered(pictures)


def strip(picture: Image.Image, box: Box) -> Image.Image:
    """Dark on white, whatever its colours were, and even where a part of it is selected."""
    cut = picture.crop(corners(box))
    paper = Image.new("RGB", cut.size, max(cut.getcolors(box.width * box.height) or [(0, 0)])[1])
    upper, lower = (cut.crop((0, y, box.width, y + 1)).tobytes() for y in (0, box.height - 1))
    at = 0
    for (colour, same), run in groupby(
        (upper[x : x + 3], upper[x : x + 3] == lower[x : x + 3]) for x in range(0, len(upper), 3)
    ):
        width = len(list(run))
        if same and width > 2 * box.height:
            paper.paste(tuple(colour), (at, 0, at + width, box.height))
        at += width
    ink = ImageChops.difference(cut, paper).convert("L")
    deepest = max(1, max(shade for shade, count in enumerate(ink.histogram()) if count))
    return ink.point([max(0, 255 - shade * 255 // deepest) for shade in range(256)])


def columns(marks: Image.Image) -> list[tuple[int, int]]:
    """Where each stretch of columns with something in it starts and ends."""
    return [each.span() for each in _MARKS.finditer(bytes(marks.getprojection()[0]))]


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


def _unstacked(marks: Image.Image, box: Box) -> Iterator[Box]:
    """Parts lines that touch, where a tail meets a letter beneath it."""
    if box.height < 18 or box.width < 12:
        yield box
        return
    data = marks.crop(corners(box)).tobytes()
    rows = [data.count(255, y * box.width, (y + 1) * box.width) for y in range(box.height)]
    over, under = list(accumulate(rows, max)), list(accumulate(rows[::-1], max))[::-1]
    thinnest, cut = min((rows[y] / max(1, min(over[y], under[y])), y) for y in range(7, box.height - 7))
    if thinnest > 0.2 or min(over[cut], under[cut]) < 12:
        yield box
        return
    for half in (box._replace(height=cut), box._replace(y=box.y + cut, height=box.height - cut)):
        for each in _blots(marks, half):
            yield from _unstacked(marks, each)


def _unframed(marks: Image.Image, box: Box) -> list[Box]:
    """Without a border's sides or a caret, which are straight, thin, and reach past the letters both ways."""
    if box.height < 13:
        return [box]
    cut, glyphs, bars = marks.crop(corners(box)), [], set()
    fullness = cut.resize((box.width, 1), Image.Resampling.BOX).tobytes()
    if max(fullness) < 150:
        return [box]
    for left, right in columns(cut):
        _, top, _, bottom = cut.crop((left, 0, right, box.height)).getbbox() or (0, 0, 0, 0)
        glyphs.append(glyph := Box(box.x + left, box.y + top, right - left, bottom - top))
        if glyph.width <= 7 and glyph.height >= box.height - 2 and max(fullness[left:right]) >= 150:
            bars.add(glyph)
    letters = [each for each in glyphs if each not in bars]
    if letters and (around(letters).y < box.y + 2 or corners(around(letters))[3] > box.y + box.height - 2):
        return [box]
    if not letters:
        return [box] * (box.height < 18)
    return [around(list(group)) for bar, group in groupby(glyphs, bars.__contains__) if not bar]


def _lines(pieces: Sequence[Box]) -> list[Box]:
    """Joins those that are level and close, and gives each line its dots, accents and underscores."""
    lines: list[Box] = []
    by_row: dict[int, set[int]] = {}
    for piece in sorted(pieces, key=lambda each: (each.height < _LEAST, each.x)):
        rows = range(piece.y // 16 - 1, (piece.y + piece.height) // 16 + 2)
        near = [at for at in set().union(*(by_row.get(row, ()) for row in rows)) if _joins(lines[at], piece)]
        if near:
            at = min(near, key=lambda at: abs(lines[at].centre[1] - piece.centre[1]))
            lines[at] = around([lines[at], piece])
        elif piece.height >= _LEAST:
            for row in rows[1:-1]:
                by_row.setdefault(row, set()).add(len(lines))
            lines.append(piece)
    return [each for each in lines if each.width > 2]


def _joins(line: Box, piece: Box) -> bool:
    apart = max(piece.x - line.x - line.width, line.x - piece.x - piece.width)
    shared = min(line.y + line.height, piece.y + piece.height) - max(line.y, piece.y)
    low, high = sorted((line.height, piece.height))
    if piece.height < _LEAST:
        return apart <= 0.5 * high and shared >= -0.15 * high and piece.width <= 3 * high
    return apart <= max(10, high) and shared >= 0.65 * low and (high <= 2 * low + 2 or apart < 2)


def _gathered(pictures: Sequence[Box]) -> list[Box]:
    gathered: list[Box] = []
    for each in pictures:
        while near := [other for other in gathered if grown(each, 2 * TALLEST, 0).within(other)]:
            gathered = [other for other in gathered if other not in near]
            each = around([each, *near])
        gathered.append(each)
    return gathered
