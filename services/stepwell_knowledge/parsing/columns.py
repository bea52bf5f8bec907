"""The order in which a page's columns are read."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from stepwell_knowledge.parsing.lines import Line, leftward, rows_of


def regions(lines: list[Line], depth: int = 0) -> Iterator[list[Line]]:
    """In reading order. None has two columns of prose."""
    cuts = list(_cuts(sorted(lines, key=lambda each: each.top))) if depth < 12 else []
    if cuts:
        for part in max(cuts, key=lambda parts: len(parts[1]) + len(parts[2])):
            yield from regions(part, depth + 1)
    elif lines:
        yield lines


def _cuts(lines: list[Line]) -> Iterator[list[list[Line]]]:
    """Wherever a gutter runs down between prose: what is above it, on its two sides, and below it."""
    starts = Counter(round(each.left - 0.5 * each.size) for each in lines if each.long)
    for gutter, _ in starts.most_common(12):
        crossing = [at for at, each in enumerate(lines) if each.left < gutter < each.right]
        for above, below in pairwise([-1, *crossing, len(lines)]):
            left = [each for each in lines[above + 1 : below] if each.right <= gutter]
            right = [each for each in lines[above + 1 : below] if each.right > gutter]
            if not left or not right or right[0].top > left[-1].top or left[0].top > right[-1].top:
                continue
            if _flows(left) and _flows(right, alone=False):
                sides = [right, left] if leftward(left) else [left, right]
                yield [lines[: above + 1], *sides, lines[below:]]


def _flows(lines: list[Line], *, alone: bool = True) -> bool:
    """Whether these are running text, and not some columns of a table, whose lines are short or start afresh."""
    long = [each for each in lines if each.long]
    if len(long) < 2 or sum(len(each.text) for each in long) < 0.5 * sum(len(each.text) for each in lines):
        return False
    running = sum(each.text[0].isalpha() and not each.text[0].isupper() for each in long)
    if running < len(long) / 5 and len(long) < 15:
        return False
    return not alone or sum(len(row) == 1 for row in rows_of(lines) if any(each.long for each in row)) >= 0.6 * len(
        long
    )
