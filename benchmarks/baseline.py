"""The plain search that Stepwell's is measured beside."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import bm25s
import numpy as np
from Stemmer import Stemmer

T = TypeVar("T")


class Baseline(Generic[T]):
    """bm25s with stemming, the same embedding model, and 0.3 and 0.7 of their min-max scaled scores."""

    def __init__(
        self, items: Sequence[T], texts: list[str], vectors: np.ndarray, embed: Callable[[list[str]], np.ndarray]
    ) -> None:
        self._items, self._vectors, self._embed, self._stemmer = items, vectors, embed, Stemmer("english")
        self._index = bm25s.BM25()
        self._index.index(self._tokens(texts), show_progress=False)

    async def bm25(self, query: str, limit: int) -> list[T]:
        return self._best(self._keywords(query), limit)

    async def dense(self, query: str, limit: int) -> list[T]:
        return self._best(self._meaning(query), limit)

    async def mix(self, query: str, limit: int) -> list[T]:
        keywords, meaning = ((s - s.min()) / (np.ptp(s) or 1) for s in (self._keywords(query), self._meaning(query)))
        return self._best(0.3 * keywords + 0.7 * meaning, limit)

    def _tokens(self, texts: list[str]) -> list[list[str]]:
        return bm25s.tokenize(texts, stopwords="en", stemmer=self._stemmer, return_ids=False, show_progress=False)

    def _keywords(self, query: str) -> np.ndarray:
        [tokens] = self._tokens([query])
        return self._index.get_scores(tokens) if tokens else np.zeros(len(self._items))

    def _meaning(self, query: str) -> np.ndarray:
        return np.einsum("nd,d->n", self._vectors, self._embed([query])[0])

    def _best(self, scores: np.ndarray, limit: int) -> list[T]:
        return [self._items[at] for at in np.argsort(-scores, kind="stable")[:limit]]
