"""A table's cells as rows of data."""

import re
from collections.abc import Iterator

from stepwell_screens.elements import Element, Refusal, Screen

_WIDEST = 200


def rows_of(screen: Screen, table: Element, *, partial: bool = False) -> list[dict[str, str]]:
    """A cell that spans counts in each of its places. A column with no header is `column N`."""
    # A sum over some of the rows would pass for one over all.
    if not partial and re.fullmatch(r"shows \d+ of \d+ rows", table.note):
        step = "Give partial=True for those, and scroll it or turn its pages for more. Or filter it."
        raise Refusal(f"This table {table.note} at a time. {step}", "LookupError")
    grid = [*_grid(screen, table)]
    heads = next((at for at, (is_header, _) in enumerate(grid) if not is_header), len(grid))
    names: list[str] = []
    for column in range(max((len(cells) for _, cells in grid), default=0)):
        words = dict.fromkeys(cells[column] for _, cells in grid[:heads] if cells[column:] and cells[column])
        name = " ".join(words) or f"column {column + 1}"
        names.append(f"{name} {column + 1}" if name in names else name)
    return [dict(zip(names, [*cells, *[""] * len(names)], strict=False)) for _, cells in grid[heads:] if cells]


def _grid(screen: Screen, table: Element) -> Iterator[tuple[bool, list[str]]]:
    above: dict[int, tuple[str, int]] = {}
    for row in _own(screen, table, "row"):
        texts = {column: text for column, (text, _) in above.items()}
        above = {column: (text, left - 1) for column, (text, left) in above.items() if left > 1}
        column = 0
        for cell in _own(screen, row, "cell"):
            across, down = (
                map(int, found.groups()) if (found := re.fullmatch(r"spans (\d+)x(\d+)", cell.note)) else (1, 1)
            )
            text = cell.name or ("" if "header" in row.states else _values(screen, cell))
            for _ in range(min(across, _WIDEST)):
                while column in texts:
                    column += 1
                texts[column] = text
                above |= {column: (text, down - 1)} if down > 1 else {}
        yield "header" in row.states, [texts.get(at, "") for at in range(max(texts, default=-1) + 1)]


def _own(screen: Screen, holder: Element, role: str) -> Iterator[Element]:
    """Not those of a table within it."""
    for each in screen.below(holder):
        if each.role == role and next(it for it in screen.above(each) if it.role == holder.role) is holder:
            yield each


def _values(screen: Screen, cell: Element) -> str:
    """Of a cell that has only controls."""
    ticks = {"checked", "unchecked"}
    return " ".join(filter(None, (it.value or " ".join(ticks.intersection(it.states)) for it in screen.below(cell))))
