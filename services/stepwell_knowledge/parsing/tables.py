"""Tables on a page, found from how their cells line up."""

import re
from itertools import pairwise
from statistics import median_low

from stepwell_knowledge.parsing.blocks import Table
from stepwell_knowledge.parsing.lines import Row, wrapped


def table_end(rows: list[Row], start: int) -> int:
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
    return end if full > 1 and not _justified([each for each in rows[start:end] if len(each) > 1]) else start


def _justified(rows: list[Row]) -> bool:
    """Whether these are lines of prose, stretched to one margin: their gaps are narrow, and do not line up."""
    rows, size = [sorted(row, key=lambda each: each.left) for row in rows], rows[0][0].size
    text, margins = "".join(each.text for row in rows for each in row), [row[-1].right for row in rows]
    if sum(map(str.isalpha, text)) < 0.6 * len(text) or max(margins) - min(margins) > 0.5 * size:
        return False
    gaps = [list(pairwise(row)) for row in rows]
    if any(one.gap(other) > 3 * size for row in gaps for one, other in row):
        return False
    # Cells line up by their left edges, their right edges or their middles.
    edges = [[(b.left, a.right, (b.left + b.right) / 2) for a, b in row] for row in gaps]
    aligned = [
        any(abs(x - y) < 0.05 * size for other in above for x, y in zip(gap, other, strict=True))
        for above, below in pairwise(edges)
        for gap in below
    ]
    return sum(aligned) < len(aligned) / 2


def table(rows: list[Row]) -> Table:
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
                    "".join(wrapped(old, new)) if new else old for old, new in zip(grid[-1], cells, strict=True)
                ]
                continue
        grid.append(cells)
    return Table(rows=grid)
