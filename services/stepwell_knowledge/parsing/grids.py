"""Cells as tables: separated values, a sheet's rows, and cells that span others."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import groupby, islice
from statistics import median_high
from typing import TypeAlias

from stepwell_knowledge.parsing.blocks import Block, Paragraph, Table

SEPARATORS = "\t;|,"
"""In a tie the first wins: `a;1,5` has a decimal comma."""
Row: TypeAlias = dict[int, str]
"""The cells that hold something, by column."""

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_NUMBER = re.compile(r"\W*\d[\d\W]*")
_YEAR = re.compile(r"(19|20)\d\d")
_NO_VALUE = re.compile(r"\W*(n/?a|nan|none|null|tb[acd]|unknown)?\W*", re.IGNORECASE)
_LABEL = 200


def is_separated(text: str, separators: str) -> bool:
    """Whether a file whose name does not say so is clearly a table."""
    fits = [_fit(text, each) for each in separators if each != "," or text.count(", ") * 2 < text.count(",")]
    return bool(_DECLARED.match(text)) or any(alike >= max(2, 0.8 * rows) for alike, rows in fits)


def separated(text: str) -> list[Block]:
    csv.field_size_limit(2**31 - 1)
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        fits = {each: _fit(text, each) for each in SEPARATORS}
        separator = max(SEPARATORS, key=lambda each: fits[each][0])
        separator = separator if fits[separator][0] >= min(2, fits[separator][1]) else ","
    quoted = True
    try:
        for _ in csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=True):
            pass
    except csv.Error as error:
        # A quote that is never closed would swallow the rest of the file.
        quoted = "end of data" not in str(error)
    lines = [StringIO(text)] if quoted else ([line] for line in text.split("\n"))
    rows = (row for each in lines for row in csv.reader(each, delimiter=separator, skipinitialspace=True))
    return blocks({at: cell for at, cell in enumerate(row) if cell.strip()} for row in rows)


def blocks(rows: Iterable[Row]) -> list[Block]:
    """The tables that empty rows set apart, each after its title rows."""
    parts: list[list[Row]] = []
    columns: set[int] = set()
    for group in (list(group) for filled, group in groupby(rows, bool) if filled):
        top = group[_titles(group)]
        named = len(group) > 1 and len(top) > 1 and not any(map(_NUMBER.fullmatch, top.values()))
        # An empty row inside a table must not make a header of the row after it.
        if not parts or (named and (top is not group[0] or set(top) != columns or _figures(parts[-1][-1], top))):
            parts.append([])
        parts[-1] += group
        columns = set(top) if len(parts[-1]) == len(group) else columns | set(top)
    return [block for part in parts for block in _titled(part, alone=len(parts) == 1)]


def spanned(cells: Iterable[tuple[int, int, int, str]]) -> list[list[str]]:
    """From each cell's row, column, height and text. A label is repeated down its rows, but never across."""
    rows: dict[int, Row] = {}
    for row, column, height, text in cells:
        for at in range(row, row + (height if len(text) <= _LABEL else 1)):
            rows.setdefault(at, {})[column] = text
    return _dense([rows[at] for at in sorted(rows)])


def header_rows(rows: list[list[str]]) -> int:
    """Two if the first only groups the columns. Two as well if it may be a title, so that the names are not lost."""
    top = [{at: cell for at, cell in enumerate(row) if cell} for row in rows[:22]]
    if len(top) < 3:
        return 1
    narrow = len(top[0]) == 2 and min(top[0]) == 0 and all(len(each) > 2 for each in top[1:]) and _worded(top[1])
    return 2 if narrow or _grouped(top) or (len(top[0]) <= 2 and len(top) > 4 and _names(top[1:])) else 1


def flat(blocks: list[Block]) -> str:
    """As the text of one cell or item."""
    parts = ("\n".join(map(" | ".join, each.rows)) if isinstance(each, Table) else each.text for each in blocks)
    return "\n".join(filter(None, parts))


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows have the commonest number of cells above one, and how many were tried."""
    rows = csv.reader(StringIO(text[: 1 << 17]), delimiter=separator, skipinitialspace=True)
    widths = [len(row) for row in islice(filter(None, rows), 500)]
    return max(Counter(each for each in widths if each > 1).values(), default=0), len(widths)


def _figures(row: Row, under: Row) -> bool:
    return any(_NUMBER.fullmatch(row.get(at, "")) for at in under)


def _worded(row: Row) -> bool:
    return len(row) > 1 and not any(_NUMBER.fullmatch(each) or _NO_VALUE.fullmatch(each) for each in row.values())


def _names(rows: list[Row]) -> bool:
    """Whether the first is all words, over a column that is all figures."""
    columns = ([row[at] for row in rows[1:21] if at in row] for at in rows[0])
    return _worded(rows[0]) and any(each and all(map(_NUMBER.fullmatch, each)) for each in columns)


def _grouped(rows: list[Row]) -> bool:
    """Whether cells of the first row span several names in the second, as Q1 does Budget and Actual."""
    if len(rows) < 3 or len(top := rows[0]) < 2 or any(each.endswith(":") for each in top.values()):
        return False
    names = rows[1]
    spans = sum(at in names and at + 1 in names and at + 1 not in top for at in top)
    tall = any(names.get(at, text) == text for at, text in top.items())
    if spans + tall < 2 or not all(_YEAR.fullmatch(each) or not _NUMBER.fullmatch(each) for each in names.values()):
        return False
    return tall or len(set(names.values())) < len(names) or _names(rows[1:22])


def _titles(rows: list[Row]) -> int:
    """How many rows stand above the header."""
    width = median_high([len(row) for row in rows[:50] if len(row) > 1] or [1])
    for at, row in enumerate(rows):
        if _grouped(rows[at : at + 22]):
            return at
        # A header may leave the first column unnamed.
        indented = len(row) == width - 1 and min(row) > min(rows[-1])
        if indented or (len(row) > width / 2 and not _labelled(rows[at : at + 30], width)):
            return at
    return 0


def _labelled(rows: list[Row], width: int) -> bool:
    """Whether the first is a label with its value, such as `Department:,Sales`, and a header follows."""

    def colon(row: Row) -> bool:
        return [each.rstrip().endswith(":") for each in row.values()] in ([True, False], [True, False] * 2)

    at = next((at for at, row in enumerate(rows[:9]) if not colon(row) and len(row) >= min(width, 3)), 0)
    return at > 0 and at + 1 < len(rows) and (_worded(rows[at]) if colon(rows[0]) else _names(rows[at:]))


def _titled(rows: list[Row], *, alone: bool) -> Iterator[Block]:
    titles = len(rows) if not alone and (len(rows) == 1 or max(map(len, rows)) == 1) else _titles(rows)
    yield from (Paragraph(text=" ".join(row.values())) for row in rows[:titles])
    yield Table(rows=(grid := _dense(rows[titles:])), header_rows=header_rows(grid))


def _dense(rows: list[Row]) -> list[list[str]]:
    columns = sorted({at for row in rows for at, text in row.items() if text})
    return [[row.get(at, "") for at in columns] for row in rows]
