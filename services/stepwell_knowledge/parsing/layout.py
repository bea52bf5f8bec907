"""Finds columns, tables, paragraphs and headings among a page's lines, from where they lie and how large they are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple, TypeAlias

from stepwell_knowledge.parsing.blocks import Block, Heading, Paragraph, Table

_MARKER = re.compile(r"[•◦▪■●○‣·*\u2013\ue000-\uf8ff-]|\(?(\d{1,2}(\.\d{1,2})*|[a-z]|[ivx]{1,4})[.)]")
_ITEM = re.compile(rf"({_MARKER.pattern})\s")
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
    bold: bool = False
    turn: int = 0
    """Quarter turns from the page's own direction."""

    def beside(self, other: "Line") -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > min(self.bottom - self.top, other.bottom - other.top) / 2

    def gap(self, other: "Line") -> float:
        return max(other.left - self.right, self.left - other.right)

    def joined(self, other: "Line") -> "Line":
        main = self if len(self.text) >= len(other.text) else other
        left, right, bold = min(self.left, other.left), max(self.right, other.right), self.bold and other.bold
        return Line(f"{self.text} {other.text}", left, main.top, right, main.bottom, main.size, bold, self.turn)


@dataclass(frozen=True)
class Page:
    lines: list[Line]
    scanned: bool = False
    """Then its sizes cannot be compared with another page's."""


_Row: TypeAlias = list[Line]


def blocks(pages: Sequence[Page]) -> list[Block]:
    usual = _usual([line for page in pages if not page.scanned for line in page.lines])
    found: list[Block] = []
    # How large the headings are whose sections are open.
    ranks: list[float] = []
    for number, page in enumerate(pages, 1):
        own, full = _usual(page.lines), sum(len(each.text) for each in page.lines) > 500
        size, bold = own if page.scanned or (full and own > usual) else usual
        for part in _page_parts(page.lines):
            if isinstance(part, Table):
                found.append(part.model_copy(update={"page": number}))
                continue
            text, first, last = _prose(*part), part[0][0], found[-1] if found else None
            prominent = first.size > 1.14 * size or (first.bold and not bold and first.size > 0.95 * size)
            if prominent and len(part[0]) <= 3 and _reads_as_heading(text):
                ranks = [*(each for each in ranks if each > 1.04 * first.size / size), first.size / size]
                found.append(Heading(text=text, level=len(ranks), page=number))
            elif isinstance(last, Paragraph) and last.page == number and _long(first) and _runs_on(last.text, text):
                found[-1] = Paragraph(text="".join(_wrapped(last.text, text)), page=number)
            else:
                found.append(Paragraph(text=text, page=number))
    return found


def unread(pages: Sequence[Page]) -> tuple[str, ...]:
    blank = [number for number, each in enumerate(pages, 1) if each.scanned and not each.lines]
    return notice("OCR found no text on these pages", blank)


def notice(what: str, pages: list[int]) -> tuple[str, ...]:
    more = f" and {len(pages) - 10} more" if len(pages) > 10 else ""
    return (f"{what}: {', '.join(map(str, pages[:10]))}{more}.",) if pages else ()


def _usual(lines: list[Line]) -> tuple[float, bool]:
    """The size and weight of most of the text."""
    counts: Counter[tuple[float, bool]] = Counter()
    for each in lines:
        counts[max(round(each.size, 1), 0.1), each.bold] += len(each.text)
    return counts.most_common(1)[0][0] if counts else (1, False)


def _reads_as_heading(text: str) -> bool:
    worded = sum(map(str.isalpha, text)) >= max(2, len(text) / 2)
    return worded and len(text) <= 150 and text[-1] not in ".,;" and not text[0].islower()


def _runs_on(before: str, after: str) -> bool:
    """From the foot of one column to the head of the next."""
    return len(before) > 80 and (before[-1].isalpha() or before[-1] in ",-") and after[0].islower()


def _page_parts(lines: list[Line]) -> Iterator[Table | tuple[list[Line], float]]:
    """A paragraph's lines come with their right margin."""
    for turn, _ in Counter(each.turn for each in lines).most_common():
        for region in _regions([each for each in lines if each.turn == turn]):
            margin = max(each.right for each in region)
            yield from (each if isinstance(each, Table) else (each, margin) for each in _parts(_rows(region)))


def _regions(lines: list[Line], depth: int = 0) -> Iterator[list[Line]]:
    """In reading order. None has two columns of prose."""
    cuts = list(_cuts(sorted(lines, key=lambda each: each.top))) if depth < 12 else []
    if cuts:
        for part in max(cuts, key=lambda parts: len(parts[1]) + len(parts[2])):
            yield from _regions(part, depth + 1)
    elif lines:
        yield lines


def _cuts(lines: list[Line]) -> Iterator[list[list[Line]]]:
    """Wherever a gutter runs down between prose: what is above it, on its two sides, and below it."""
    starts = Counter(round(each.left - 0.5 * each.size) for each in lines if _long(each))
    for gutter, _ in starts.most_common(12):
        crossing = [at for at, each in enumerate(lines) if each.left < gutter < each.right]
        for above, below in pairwise([-1, *crossing, len(lines)]):
            left = [each for each in lines[above + 1 : below] if each.right <= gutter]
            right = [each for each in lines[above + 1 : below] if each.right > gutter]
            if not left or not right or right[0].top > left[-1].top or left[0].top > right[-1].top:
                continue
            if _flows(left) and _flows(right, alone=False):
                sides = [right, left] if _leftward(left) else [left, right]
                yield [lines[: above + 1], *sides, lines[below:]]


def _leftward(lines: list[Line]) -> bool:
    text = "".join(each.text for each in lines)
    return len(_LEFTWARD.findall(text)) > len(text) / 3


def _long(line: Line) -> bool:
    return line.right - line.left > 9 * line.size


def _flows(lines: list[Line], *, alone: bool = True) -> bool:
    """Whether these are running text, and not some columns of a table, whose lines are short or start afresh."""
    long = [each for each in lines if _long(each)]
    if len(long) < 2 or sum(len(each.text) for each in long) < 0.5 * sum(len(each.text) for each in lines):
        return False
    running = sum(each.text[0].isalpha() and not each.text[0].isupper() for each in long)
    if running < len(long) / 5 and len(long) < 15:
        return False
    return not alone or sum(len(row) == 1 for row in _rows(lines) if any(map(_long, row))) >= 0.6 * len(long)


def _rows(lines: list[Line]) -> list[_Row]:
    level: list[_Row] = []
    for line in sorted(lines, key=lambda each: each.top + each.bottom):
        if level and level[-1][0].beside(line):
            level[-1].append(line)
        else:
            level.append([line])
    rows: list[_Row] = []
    for found in level:
        first, *rest = sorted(found, key=lambda each: each.left, reverse=_leftward(found))
        rows.append(row := [first])
        for line in rest:
            marked = len(found) == 2 and _MARKER.fullmatch(first.text)
            if marked or row[-1].gap(line) < 0.5 * line.size:
                row[-1] = row[-1].joined(line)
            else:
                row.append(line)
    return rows


def _parts(rows: list[_Row]) -> Iterator[Table | list[Line]]:
    """Tables, and the lines of each paragraph."""
    pitches = [below[0].top - above[0].top for above, below in pairwise(rows) if _long(above[0])]
    pitch = median_low(pitches) if len(pitches) > 2 else 0
    paragraph: list[Line] = []
    at = 0
    while at < len(rows):
        if (end := _table_end(rows, at)) > at:
            yield from filter(None, [paragraph, _table(rows[at:end])])
            paragraph, at = [], end
            continue
        line, *rest = rows[at]
        for each in rest:
            line = line.joined(each)
        if paragraph and not _continues(paragraph[-1], line, pitch):
            yield paragraph
            paragraph = []
        paragraph.append(line)
        at += 1
    if paragraph:
        yield paragraph


def _continues(last: Line, line: Line, pitch: float) -> bool:
    step = line.top - last.top
    close = not pitch or step < max(1.5 * line.size, 1.3 * pitch)
    if not last.text.endswith((".", ":", "?", "!")) and line.text[0].islower() and step < 2.6 * line.size and close:
        return last.bold <= line.bold or _long(last)
    alike = last.bold == line.bold and abs(last.size - line.size) < 0.08 * line.size
    indented = last.text.endswith(".") and 0.8 < (line.left - last.left) / line.size < 4 and not _ITEM.match(last.text)
    return alike and not indented and step < max(1.5 * line.size, min(1.2 * pitch, 2.6 * line.size))


def _prose(lines: list[Line], margin: float) -> str:
    parts = [lines[0].text]
    for last, line in pairwise(lines):
        # A line that had room for the next word was ended on purpose.
        room = margin - last.right > (len(line.text.split(" ")[0]) + 6) * 0.6 * line.size and not line.text[0].islower()
        parts[-1:] = [parts[-1], "\n", line.text] if room or _ITEM.match(line.text) else _wrapped(parts[-1], line.text)
    return re.sub(r"( ?\.){6,}", " …", re.sub(r"(?m)^[\ue000-\uf8ff] ", "• ", "".join(parts)))


def _wrapped(before: str, after: str) -> list[str]:
    if re.search(r"\w[-\xad\u2010]$", before[-2:]):
        # A word that has another hyphen, such as state-of-the-art, keeps this one too.
        broken = before[-2].isalpha() and after[0].islower() and "-" not in before.rpartition(" ")[2][:-1]
        return [before[:-1] if broken else before, after]
    return [before, after] if not before or _UNSPACED.match(before[-1] + after[0]) else [before, " ", after]


def _table_end(rows: list[_Row], start: int) -> int:
    """Where the table that starts at that row ends, which is at once if none does."""
    if len(widest := rows[start]) < 2:
        return start
    end, full = start + 1, 1
    for at in range(start + 1, len(rows)):
        row, above = rows[at], rows[at - 1]
        step = (row[0].top - above[0].top) / row[0].size
        touched = [sum(cell.gap(each) < 0 for each in widest) for cell in row]
        # A note may run across a table that goes on below it.
        resumed = len(widest) > 2 and any(len(each) == len(widest) for each in rows[at + 1 : at + 2]) and full > 1
        if step > 4 or (len(row) == 1 and ((touched[0] > 1 and not resumed) or step > 2.2 or at - end > 6)):
            break
        if len(row) > 1:
            # Another table, whose columns lie elsewhere.
            if step > 2.2 and full > 1 and touched.count(1) < len(row) / 2:
                break
            end, full, widest = at + 1, full + 1, max(widest, row, key=len)
        elif end == at and step < 1.5 and row[0].left > min(each.right for each in widest):
            end = at + 1
    return end if full > 1 else start


def _table(rows: list[_Row]) -> Table:
    columns: list[tuple[float, float]] = []
    # The fullest rows say where the columns are. A cell that spans two must not merge them.
    for row in sorted(rows, key=len, reverse=True):
        for cell in row:
            touched = [at for at, (left, right) in enumerate(columns) if cell.left < right and left < cell.right]
            if not touched:
                columns.append((cell.left, cell.right))
            elif len(touched) == 1:
                columns[touched[0]] = min(columns[touched[0]][0], cell.left), max(columns[touched[0]][1], cell.right)
    columns.sort()
    steps = [below[0].top - above[0].top for above, below in pairwise(rows)]
    apart = median_low([step for step, row in zip(steps, rows[1:], strict=True) if len(row) == len(columns)] or steps)
    grid: list[list[str]] = []
    for row, step in zip(rows, [0, *steps], strict=True):
        cells = [""] * len(columns)
        for cell in row:
            at = next((at for at, (left, right) in enumerate(columns) if cell.left < right and left < cell.right), 0)
            cells[at] = f"{cells[at]} {cell.text}".strip()
        # The second line of a cell lies closer than a new row, or reads on from the first.
        close = step < 1.5 * row[0].size and len(row) < len(columns)
        if grid and close and (step < 0.85 * apart or all(each.text[0].islower() for each in row)):
            worded = not any(old and re.fullmatch(r"[\d\W]+", new) for old, new in zip(grid[-1], cells, strict=True))
            if worded and (not cells[0] or len(row) == 1 or cells[0][0].islower()):
                grid[-1] = [
                    "".join(_wrapped(old, new)) if new else old for old, new in zip(grid[-1], cells, strict=True)
                ]
                continue
        grid.append(cells)
    return Table(rows=grid)
