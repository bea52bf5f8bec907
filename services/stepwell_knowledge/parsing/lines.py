"""Text with its place on a page, as a PDF or OCR gives it."""

import re
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

_MARKER = re.compile(r"[•◦▪■●○‣·*\u2013\ue000-\uf8ff-]|\(?(\d{1,2}(\.\d{1,2})*|[a-z]|[ivx]{1,4})[.)]")
_SECTION = re.compile(r"(\d{1,2}|[A-Z])(\.\d{1,2})*")
ITEM = re.compile(rf"({_MARKER.pattern})\s")
BREAK = "\xad"
"""A soft hyphen. One that is left goes with the other characters that do not print."""
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_LEFTWARD = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


class Line(NamedTuple):
    """Text with no wide gap in it, measured as if it were upright. `top` is less than `bottom`."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float
    heavy: int = 0
    """How many of its characters are bold."""
    turn: int = 0
    """Quarter turns from the page's own direction."""

    @property
    def bold(self) -> bool:
        return self.heavy > 0.7 * len(self.text)

    @property
    def long(self) -> bool:
        """Enough to be a line of prose."""
        return self.right - self.left > 9 * self.size

    def beside(self, other: "Line") -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > min(self.bottom - self.top, other.bottom - other.top) / 2

    def gap(self, other: "Line") -> float:
        return max(other.left - self.right, self.left - other.right)

    def joined(self, other: "Line") -> "Line":
        main = self if len(self.text) >= len(other.text) else other
        left, right = min(self.left, other.left), max(self.right, other.right)
        heavy = self.heavy + other.heavy + other.bold
        return Line(f"{self.text} {other.text}", left, main.top, right, main.bottom, main.size, heavy, self.turn)


@dataclass(frozen=True)
class Page:
    lines: list[Line]
    scanned: bool = False
    """Then its sizes cannot be compared with another page's."""
    doubtful: bool = False


Row: TypeAlias = list[Line]


def rows_of(lines: list[Line]) -> list[Row]:
    """Lines that stand side by side, from the top down."""
    level: list[Row] = []
    for line in sorted(lines, key=lambda each: each.top + each.bottom):
        if level and level[-1][0].beside(line):
            level[-1].append(line)
        else:
            level.append([line])
    rows: list[Row] = []
    for found in level:
        first, *rest = sorted(found, key=lambda each: each.left, reverse=leftward(found))
        rows.append(row := [first])
        for line in rest:
            marked = len(found) == 2 and (
                _MARKER.fullmatch(first.text) or (line.bold and _SECTION.fullmatch(first.text))
            )
            if marked or row[-1].gap(line) < 0.5 * line.size:
                row[-1] = row[-1].joined(line)
            else:
                row.append(line)
    return rows


def leftward(lines: list[Line]) -> bool:
    text = "".join(each.text for each in lines)
    return len(_LEFTWARD.findall(text)) > len(text) / 3


def wrapped(before: str, after: str) -> list[str]:
    """The pieces of a text that goes on in the next line."""
    if re.search(r"\w[-\xad\u2010]$", before[-2:]):
        # A word that has another hyphen, such as state-of-the-art, keeps this one too.
        broken = before[-2].isalpha() and after[0].islower() and "-" not in before.rpartition(" ")[2][:-1]
        return [before[:-1] + BREAK if broken else before, after]
    return [before, after] if not before or _UNSPACED.match(before[-1] + after[0]) else [before, " ", after]
