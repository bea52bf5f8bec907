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


def _titles(rows: list[Row]) -> int:
    """How many rows stand above the header."""
    width = median_high([len(row) for row in rows[:50] if len(row) > 1] or [1])
    for at, row in enumerate(rows):
        # A header may leave the first column unnamed.
        if len(row) > width / 2 or (len(row) == width - 1 and min(row) > min(rows[-1])):
            return at
    return 0


def _titled(rows: list[Row], *, alone: bool) -> Iterator[Block]:
    titles = len(rows) if not alone and (len(rows) == 1 or max(map(len, rows)) == 1) else _titles(rows)
    yield from (Paragraph(text=" ".join(row.values())) for row in rows[:titles])
    yield Table(rows=_dense(rows[titles:]))


def _dense(rows: list[Row]) -> list[list[str]]:
    columns = sorted({at for row in rows for at, text in row.items() if text})
    return [[row.get(at, "") for at in columns] for row in rows]
