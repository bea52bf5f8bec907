"""How far two captures of the same area differ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from PIL import ImageChops, ImageMath
from PIL.Image import Image, Resampling

_BLOCK = 8
_CELL = 16
_NOTICED = [0] * 12 + [255] * 244
"""A smaller step in a channel is taken for dithering."""
_COSINES = [[math.cos(math.pi * (2 * at + 1) * wave / 64) for at in range(32)] for wave in range(8)]
_Cell = tuple[int, int]


@dataclass(frozen=True)
class Change:
    distance: int
    """The bits, of 64, in which their perceptual hashes differ."""
    ssim: float
    """The mean over blocks of 8 pixels. 1 is the same."""
    cells: int
    """The blocks of 16 pixels that have changed, other than by a caret's blink or by themselves."""


def between(before: Image, after: Image, earlier: Image | None = None) -> Change:
    """`earlier` is from shortly before `before`. After a change of size, every cell counts."""
    before, after = _rgb(before), _rgb(after)
    if before.size != after.size:
        cells = math.ceil(after.width / _CELL) * math.ceil(after.height / _CELL)
        return Change((_hash(before) ^ _hash(after)).bit_count(), 0, cells)
    difference = ImageChops.difference(before, after)
    if not (box := difference.getbbox()):
        return Change(0, 1, 0)
    changed = _changed(before, after, difference)
    if changed and earlier is not None and earlier.size == before.size:
        earlier = _rgb(earlier)
        restless = _changed(earlier, before, ImageChops.difference(earlier, before))
        # A spinner moves on, and a clock carries into its next digit.
        for across, down in ((1, 0), (1, 0), (0, 1)):
            restless |= {(x + way * across, y + way * down) for x, y in restless for way in (-1, 1)}
        changed -= restless
    before, after = before.convert("L"), after.convert("L")
    return Change((_hash(before) ^ _hash(after)).bit_count(), _ssim(before, after, box), len(changed))


def _rgb(image: Image) -> Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def _hash(image: Image) -> int:
    grey = image.resize((32, 32), Resampling.BOX, reducing_gap=4).convert("L").tobytes()
    rows = [[_dot(wave, list(grey[at : at + 32])) for wave in _COSINES] for at in range(0, 1024, 32)]
    # Rounded, or a flat picture's bits would be the arithmetic's noise.
    waves = [round(_dot(wave, [row[across] for row in rows]), 3) for wave in _COSINES for across in range(8)]
    middle = median(waves)
    return sum((each > middle) << bit for bit, each in enumerate(waves))


def _dot(one: list[float], other: list[float]) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True))


def _ssim(before: Image, after: Image, box: tuple[int, int, int, int]) -> float:
    """Blocks outside `box` are the same in both."""
    box = _aligned(box, _BLOCK, before)
    x, y = before.crop(box).convert("F"), after.crop(box).convert("F")
    xx, yy, xy = (
        ImageMath.lambda_eval(lambda of: of["a"] * of["b"], a=a, b=b).reduce(_BLOCK)
        for a, b in ((x, x), (y, y), (x, y))
    )
    light, contrast = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    blocks = ImageMath.lambda_eval(
        lambda of: (
            (of["x"] * of["y"] * 2 + light)
            * ((of["xy"] - of["x"] * of["y"]) * 2 + contrast)
            / (of["x"] * of["x"] + of["y"] * of["y"] + light)
            / (of["xx"] - of["x"] * of["x"] + of["yy"] - of["y"] * of["y"] + contrast)
        ),
        x=x.reduce(_BLOCK), y=y.reduce(_BLOCK), xx=xx, yy=yy, xy=xy,
    )  # fmt: skip
    lost = (1 - float(blocks.reduce(blocks.size).getpixel((0, 0)))) * blocks.width * blocks.height
    return min(1.0, 1 - float(lost) / (math.ceil(before.width / _BLOCK) * math.ceil(before.height / _BLOCK)))


def _aligned(box: tuple[int, int, int, int], step: int, image: Image) -> tuple[int, int, int, int]:
    left, top, right, bottom = box
    return (
        left - left % step,
        top - top % step,
        min(image.width, right + -right % step),
        min(image.height, bottom + -bottom % step),
    )


def _changed(before: Image, after: Image, difference: Image) -> set[_Cell]:
    if not (box := difference.getbbox()):
        return set()
    box = _aligned(box, _CELL, before)
    marks = difference.crop(box).point(_NOTICED * 3).convert("L").point([0] + [255] * 255)
    # In two steps, since one pixel in 256 would be rounded away.
    grid = marks.reduce(4).point([0] + [255] * 255).reduce(_CELL // 4)
    cells = {(at % grid.width, at // grid.width) for at, each in enumerate(grid.tobytes()) if each}
    for patch in list(_small_patches(cells)):
        left, top = (min(each) * _CELL for each in zip(*patch, strict=True))
        right, bottom = ((max(each) + 1) * _CELL for each in zip(*patch, strict=True))
        around = marks.crop((left, top, right, bottom))
        if tight := around.getbbox():
            x, y = box[0] + left + tight[0], box[1] + top + tight[1]
            if _caret(around.crop(tight), x, y, before, after):
                cells -= patch
    return {(x + box[0] // _CELL, y + box[1] // _CELL) for x, y in cells}


def _small_patches(cells: set[_Cell]) -> Iterator[set[_Cell]]:
    left = set(cells)
    while left:
        patch = [left.pop()]
        for x, y in patch:
            for near in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)):
                if near in left:
                    left.remove(near)
                    patch.append(near)
        if len(patch) <= 12:
            yield set(patch)


def _caret(marks: Image, x: int, y: int, before: Image, after: Image) -> bool:
    width, height = marks.size
    if height < 10 or width > max(2, height // 9) or marks.histogram()[255] < 0.7 * width * height:
        return False
    # The dot of an i is apart from its stem. A caret has such a gap only where it crosses a letter.
    around = (each.crop((x - 1, y, x + width, y + height + 1)).getcolors(1) for each in (before, after))
    if not all(marks.getprojection()[1]) and any(around):
        return False
    # An l stands on the line of the letters before it, and a caret reaches below them.
    beside = after.crop((max(0, x - 3 * height), y, x, y + height + 1)).convert("L")
    if not beside.width:
        return True
    shades = beside.histogram()
    paper = shades.index(max(shades))
    ink = beside.point(lambda shade: 255 * (abs(shade - paper) > 60)).resize((1, beside.height), Resampling.BOX)
    rows = ink.tobytes()
    return not (rows[-2] > 0.5 * max(rows) and rows[-1] < 0.5 * rows[-2])
