"""Keyword scores for very many texts, which come and go in batches."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stepwell_search.bm25 import K1, B, rarity
from stepwell_search.text import terms

Scores: TypeAlias = NDArray[np.float32]

_ENTRY = np.dtype([("term", "<u8"), ("times", "<u2")])


def packed(text: str) -> bytes:
    """Its terms, hashed and counted. This is stored, so a change to it, or to `terms`, needs a migration."""
    counts = Counter(terms(text))
    return np.array([(_hashed(term), min(times, 2**16 - 1)) for term, times in counts.items()], _ENTRY).tobytes()


@lru_cache(1 << 16)
def _hashed(term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(errors="replace"), digest_size=8).digest(), "little")


@dataclass(frozen=True)
class Postings:
    """Which of a batch of texts hold each term. Sorted by term."""

    terms: NDArray[np.uint64]
    texts: NDArray[np.int32]
    times: NDArray[np.uint16]
    lengths: Scores
    """Of each text."""

    @classmethod
    def of(cls, packs: Sequence[bytes]) -> Self:
        entries = np.frombuffer(b"".join(packs), _ENTRY)
        texts = np.repeat(np.arange(len(packs), dtype=np.int32), [len(each) // _ENTRY.itemsize for each in packs])
        lengths = np.bincount(texts, entries["times"], len(packs)).astype(np.float32)
        order = np.argsort(entries["term"])
        return cls(entries["term"][order], texts[order], entries["times"][order], lengths)

    def then(self, other: Self) -> Self:
        # A stable sort finds the two runs, and only merges them.
        order = np.argsort(both := np.concatenate([self.terms, other.terms]), kind="stable")
        texts = np.concatenate([self.texts, other.texts + len(self.lengths)])
        times = np.concatenate([self.times, other.times])
        return type(self)(both[order], texts[order], times[order], np.concatenate([self.lengths, other.lengths]))

    def only(self, kept: NDArray[np.bool_]) -> Self:
        places, its = np.cumsum(kept, dtype=np.int32) - 1, kept[self.texts]
        return type(self)(self.terms[its], places[self.texts[its]], self.times[its], self.lengths[kept])


def scores(batches: Sequence[Postings], query: str) -> Scores:
    """BM25 for each text of each batch in turn. No other text has a say in what is rare."""
    asked = np.frombuffer(packed(query), _ENTRY)
    wanted = np.ascontiguousarray(asked["term"])
    spans = [(each.terms.searchsorted(wanted, "left"), each.terms.searchsorted(wanted, "right")) for each in batches]
    size = sum(len(each.lengths) for each in batches)
    average = sum(float(each.lengths.sum()) for each in batches) / max(size, 1) or 1
    holding = np.sum([ends - starts for starts, ends in spans], axis=0)
    # What a long query repeats is what it is about.
    worths = [
        times * rarity(count, size) for times, count in zip(asked["times"].tolist(), holding.tolist(), strict=True)
    ]
    found = [np.zeros(len(each.lengths), np.float32) for each in batches]
    for batch, (starts, ends), its in zip(batches, spans, found, strict=True):
        length = K1 * (1 - B + B * batch.lengths / average)
        for at in np.flatnonzero(ends > starts):
            texts, times = batch.texts[starts[at] : ends[at]], batch.times[starts[at] : ends[at]].astype(np.float32)
            its[texts] += worths[at] * (K1 + 1) * times / (times + length[texts])
    return np.concatenate(found)
