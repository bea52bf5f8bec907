"""The words in a picture of a window. Nothing here is masked."""

import os
import shutil
import time
from collections import OrderedDict
from collections.abc import Sequence
from hashlib import blake2b
from importlib.util import find_spec
from itertools import pairwise
from statistics import median_low
from typing import TypeAlias, TypeVar

from PIL.Image import Image

from stepwell_host.desktop import Box, Capability, platform
from stepwell_host.redaction import ink
from stepwell_host.redaction.engines import Engine, Rapid, Tesseract, Unread, Word

__all__ = ["Reader", "Row", "Unread", "Word", "capability", "reader"]

Row: TypeAlias = list[list[Word]]
"""The runs that are level with each other, from the left. Ink that could not be read is a word with no text."""

_SETTING = "STEPWELL_HOST_OCR"
_EXTRA = "pip install rapidocr onnxruntime"
_INSTALL = {
    "linux": "apt install tesseract-ocr",
    "macos": "brew install tesseract",
    "windows": "winget install UB-Mannheim.TesseractOCR",
}
_Kept = TypeVar("_Kept")


class Reader:
    """It remembers each line by its pixels, so the engine gets only those that it has not seen."""

    def __init__(self, engine: Engine, seconds: float = 20) -> None:
        self.engine, self.seconds = engine, seconds
        self._windows: OrderedDict[bytes, list[Row]] = OrderedDict()
        self._pictures: OrderedDict[bytes, list[list[Word]]] = OrderedDict()
        self._strips: OrderedDict[bytes, list[Word]] = OrderedDict()

    def read(self, picture: Image, deadline: float | None = None) -> list[Row]:
        """From the top, in the picture's pixels. Raises `Unread`."""
        if (key := _digest(picture)) not in self._windows:
            self._windows[key] = _rows(self._words(picture, deadline or time.monotonic() + self.seconds), picture)
        rows = _recalled(self._windows, key)
        for kept, most in ((self._windows, 32), (self._pictures, 200), (self._strips, 5000)):
            while len(kept) > most:
                kept.popitem(last=False)
        return rows

    def _words(self, picture: Image, deadline: float) -> list[Word]:
        whole, (lines, pictures) = Box(0, 0, *picture.size), ink.layout(cleaned := picture.copy())
        boxes = [inside for each in lines if (inside := ink.grown(each, 1, 0).within(whole))]
        strips = [ink.strip(cleaned, each) for each in boxes]
        keys = [_digest(each) for each in strips]
        new = {key: strip for key, strip in zip(keys, strips, strict=True) if key not in self._strips}
        for key, words in zip(new, self.engine.read(list(new.values()), deadline), strict=True):
            self._strips[key] = _snapped(words, new[key])
        read = [_placed(_recalled(self._strips, key), box) for key, box in zip(keys, boxes, strict=True)]
        poor = [box for box, line in zip(boxes, read, strict=True) if _poor(box, line)]
        words = [word for line in read for word in line]
        for each in ink.gathered([*pictures, *poor]):
            area = ink.grown(each, 2 * ink.TALLEST, 8).within(whole) or each
            if (key := _digest(cut := picture.crop(ink.corners(area)))) not in self._pictures:
                self._pictures[key] = self.engine.scan(cut, deadline)
            for line in _recalled(self._pictures, key):
                if any(word.box.within(each) for word in _placed(line, area)):
                    words = _better(words, _placed(line, area))
        return words


def reader() -> Reader | None:
    """With the engine that STEPWELL_HOST_OCR names, or else the better of those that are installed."""
    wanted = os.environ.get(_SETTING, "").strip().lower()
    if wanted in ("", "rapidocr") and find_spec("rapidocr") and find_spec("onnxruntime"):
        return Reader(Rapid())
    # Windows' installer leaves it off the PATH, and macOS gives a short PATH to what starts at login.
    usual = (os.path.join(os.environ.get("PROGRAMFILES", "/"), "Tesseract-OCR"), "/opt/homebrew/bin", "/usr/local/bin")
    program = shutil.which("tesseract") or shutil.which("tesseract", path=os.pathsep.join(usual))
    return Reader(Tesseract(program)) if wanted in ("", "tesseract") and program else None


def capability() -> Capability:
    if found := reader():
        return Capability("ocr", True, found.engine.name)
    wanted, install = os.environ.get(_SETTING, "").strip().lower(), _INSTALL[platform()]
    if wanted not in ("", "rapidocr", "tesseract"):
        return Capability(
            "ocr", False, f"{_SETTING} is {wanted}", f"Unset {_SETTING}, or make it rapidocr or tesseract."
        )
    fix = {"": f"`{_EXTRA}` or `{install}`", "rapidocr": f"`{_EXTRA}`", "tesseract": f"`{install}`"}[wanted]
    return Capability(
        "ocr", False, f"{wanted or 'an OCR engine'} is not installed", f"Run {fix}, and restart the host."
    )


def _digest(picture: Image) -> bytes:
    return blake2b(picture.tobytes(), digest_size=16, salt=picture.width.to_bytes(4)).digest()


def _recalled(kept: OrderedDict[bytes, _Kept], key: bytes) -> _Kept:
    kept.move_to_end(key)
    return kept[key]


def _placed(words: Sequence[Word], at: Box) -> list[Word]:
    return [each._replace(box=each.box._replace(x=each.box.x + at.x, y=each.box.y + at.y)) for each in words]


def _poor(box: Box, words: Sequence[Word]) -> bool:
    """Lines that are cramped or askew run into each other, and then read badly."""
    if box.height < 16 or box.width < 3 * box.height or _tokenlike(words):
        return False
    letters = max(box.width / box.height, sum(len(each.text) for each in words))
    return sum(len(each.text) * each.sure for each in words) < 0.6 * letters


def _tokenlike(words: Sequence[Word]) -> bool:
    """An engine is unsure of any token, however well it has read it."""
    return any(len(each.text) >= 14 and each.box.width < len(each.text) * each.box.height for each in words)


def _better(words: list[Word], line: list[Word]) -> list[Word]:
    """With that line in place of what lay there, if it is read better."""
    box = ink.around([each.box for each in line])
    core = ink.grown(box, 0, -(box.height // 3))
    rivals = [each for each in words if each.box.within(core)]
    merit = [sum(len(word.text) ** 1.5 * (0.3 + word.sure) for word in each) for each in (line, rivals)]
    if merit[0] <= (2 if _tokenlike(rivals) else 1.15) * merit[1]:
        return words
    return [*(each for each in words if each not in rivals), *line]


def _snapped(words: Sequence[Word], strip: Image) -> list[Word]:
    """Shares all of the line's ink out among its words, parting them at its gaps."""
    if not words:
        return [Word("", Box(0, 0, *strip.size), 0)]
    marks = ink.columns(strip.point([255] * 170 + [0] * 86)) or [(0, strip.width)]
    gaps = [(one[1], other[0]) for one, other in pairwise(marks)]
    sides, slack = [marks[0][0]], strip.height // 4
    for one, other in pairwise(words):
        low, high = sorted((one.box.x + one.box.width, other.box.x))
        near = [each for each in gaps if each[1] >= low - slack and each[0] <= high + slack and each[0] > sides[-1]]
        sides += max(
            near,
            key=lambda each: min(each[1], high + slack) - max(each[0], low - slack),
            default=(max(sides[-1] + 1, (low + high) // 2),) * 2,
        )
    sides.append(marks[-1][1])
    return [
        word._replace(box=Box(left, 0, max(1, right - left), strip.height))
        for word, left, right in zip(words, sides[::2], sides[1::2], strict=True)
    ]


def _rows(words: Sequence[Word], picture: Image) -> list[Row]:
    rows: list[list[Word]] = []
    for word in sorted(words, key=lambda each: (each.box.centre[1], each.box.x)):
        first = rows[-1][0].box if rows else None
        if first and word.box.centre[1] - first.centre[1] <= 0.45 * min(max(first.height, word.box.height), 24):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [_runs(sorted(each, key=lambda word: word.box.x), picture) for each in rows]


def _walled(picture: Image, gap: Box) -> bool:
    if gap.width < 7:
        return False
    shades = picture.crop(ink.corners(ink.grown(gap, -2, 0))).convert("L").tobytes()
    return max(shades) - min(shades) > 40


def _runs(words: Sequence[Word], picture: Image) -> Row:
    """Parts a row at a border, and at more than one space, which is wider where all letters are of one width."""
    read = [each for each in words if each.text]
    letter = sum(each.box.width for each in read) / max(1, sum(len(each.text) for each in read))
    steps = [(other.box.x - one.box.x) / (len(one.text) + 1) for one, other in pairwise(read)]
    pitch = median_low(steps or [letter])
    even = sum(abs(each.box.width - (len(each.text) - 0.2) * pitch) < 0.45 * pitch for each in read) >= 0.7 * len(read)
    runs = [[words[0]]]
    for one, other in pairwise(words):
        gap = Box(left := one.box.x + one.box.width, other.box.centre[1], other.box.x - left, 1)
        if one.text and other.text and gap.width <= (1.9 if even else 1.2) * letter and not _walled(picture, gap):
            runs[-1].append(other)
        else:
            runs.append([other])
    return runs
