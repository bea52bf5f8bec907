"""Which parts of a text are secret."""

import re
from collections.abc import Iterable, Sequence

from stepwell_host.redaction import labels, tokens
from stepwell_host.redaction.labels import is_secret_label

__all__ = ["MASK", "Masker", "is_secret_label"]

MASK = "[secret]"


class Masker:
    """Finds the owner's own secrets, what the owner's expressions match, and the usual shapes.

    Two that were made from the same are equal. A pattern that does not compile is a `ValueError`.
    """

    def __init__(self, literals: Sequence[str] = (), patterns: Sequence[str] = (), usual: bool = True) -> None:
        self.literals = tuple(each.strip() for each in literals if each.strip())
        self.patterns = tuple(map(_compiled, patterns))
        self.usual = usual

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Masker) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.literals, self.patterns, self.usual))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """In order, and none touches the next."""
        found = [each.span() for pattern in self.patterns for each in pattern.finditer(text)]
        for literal in self.literals:
            # A terminal breaks a line wherever it is full.
            broken = r"(?:\r?\n)?".join(map(re.escape, literal))
            found += [each.span() for each in re.finditer(broken, text, re.IGNORECASE)]
        if self.usual:
            found += [*tokens.found(text), *labels.values(text)]
        return _merged(found)

    def mask(self, text: str) -> str:
        kept, at = [], 0
        for start, end in self.spans(text):
            kept.append(text[at:start])
            at = end
        return MASK.join([*kept, text[at:]])


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise ValueError(f"A pattern for secrets is not a regular expression ({error}). Correct it.") from None


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(each for each in spans if each[0] < each[1]):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
