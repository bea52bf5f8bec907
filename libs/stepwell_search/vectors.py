"""The nearest of very many vectors."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stepwell_search.postings import Scores

EXACT_UP_TO = 5000
SHORTLIST = 10
"""Of more than that, so many times the number asked for are chosen by their signs, and only those compared in full."""


class Vectors:
    def __init__(self, rows: Scores) -> None:
        self.rows = rows

    def nearest(self, asked: Scores, count: int) -> tuple[NDArray[np.intp], Scores]:
        """The positions of at least `count`, if there are so many, and their closeness."""
        if len(self.rows) <= EXACT_UP_TO:
            return np.arange(len(self.rows)), closeness(self.rows, asked)
        middle, signs = self._signs
        differing = np.zeros((len(asked), len(self.rows)), np.int16)
        for its, words in zip(differing, _packed(asked > middle), strict=True):
            for word, column in zip(words, signs, strict=True):
                its += np.bitwise_count(column ^ word)
        chosen = top(_blended(-differing), SHORTLIST * count)
        return chosen, closeness(self.rows[chosen], asked)

    @cached_property
    def _signs(self) -> tuple[Scores, NDArray[np.uint64]]:
        """A 32nd of the bytes. They are taken from the mean, since what all vectors share tells none apart."""
        middle = self.rows.mean(axis=0)
        return middle, np.ascontiguousarray(_packed(self.rows > middle).T)


def unpacked(stored: Sequence[bytes]) -> Scores:
    return np.frombuffer(b"".join(stored), "<f4").reshape(len(stored), -1)


def closeness(rows: Scores, asked: Scores) -> Scores:
    """Of each row to a query's windows."""
    # Not `@`: BLAS's threads go on spinning after it, and slow the embedding of the next query.
    return _blended(np.einsum("qd,nd->qn", asked, rows))


def top(scores: Scores, count: int) -> NDArray[np.intp]:
    """The positions of the highest, in no order."""
    return np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))


def _blended(by_window: Scores | NDArray[np.int16]) -> Scores:
    """Half by the nearest window, and half by all."""
    return np.asarray((by_window.max(axis=0) + by_window.mean(axis=0, dtype=np.float32)) / 2, np.float32)


def _packed(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(np.pad(bits, ((0, 0), (0, -bits.shape[1] % 64))), axis=1).view(np.uint64)
