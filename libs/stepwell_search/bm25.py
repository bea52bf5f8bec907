"""Keyword scores."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from stepwell_search.text import terms

K1, B = 1.2, 0.75


def rarity(holding: int, texts: int) -> float:
    return math.log(1 + (texts - holding + 0.5) / (holding + 0.5))


class Index:
    def __init__(self, texts: Sequence[str]) -> None:
        counts = [Counter(terms(text)) for text in texts]
        average = sum(count.total() for count in counts) / max(len(counts), 1) or 1
        self._size = len(counts)
        self._postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for position, count in enumerate(counts):
            length = K1 * (1 - B + B * count.total() / average)
            for term, times in count.items():
                self._postings[term].append((position, times * (K1 + 1) / (times + length)))

    def scores(self, query: str) -> list[float]:
        """One for each text. It is 0 for a text that shares no term with `query`."""
        scores = [0.0] * self._size
        for term in dict.fromkeys(terms(query)):
            postings = self._postings.get(term, ())
            worth = rarity(len(postings), self._size)
            for position, weight in postings:
                scores[position] += worth * weight
        return scores
