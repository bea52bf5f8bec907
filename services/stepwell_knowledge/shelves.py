"""The index in this process: each shelf's keywords, and its vectors unless another index has those.

A shelf is what one set of people can find, so a search filters by choosing shelves. It follows the database.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stepwell_search import postings
from stepwell_search.postings import Postings, Scores
from stepwell_search.vectors import Vectors, top, unpacked
from stepwell_store import documents
from stepwell_store.database import Database
from stepwell_store.transaction import Row

KEPT = 512
BATCH_CHUNKS = 5000
"""Read in one transaction."""
LARGEST_MERGED = 40_000
"""In chunks. A deletion makes its batch anew."""


@dataclass(frozen=True)
class Batch:
    ids: NDArray[np.bytes_]
    postings: Postings
    vectors: Vectors | None

    @classmethod
    def of(cls, rows: Sequence[Row], vectors: bool) -> Self:
        its = Vectors(unpacked([row.vector for row in rows])) if vectors else None
        ids = np.array([row.id for row in rows], "S32")
        return cls(ids, Postings.of([row.terms for row in rows]), its)

    def then(self, other: Self) -> Self:
        both = self.vectors and other.vectors and Vectors(np.concatenate([self.vectors.rows, other.vectors.rows]))
        return type(self)(np.concatenate([self.ids, other.ids]), self.postings.then(other.postings), both)

    def without(self, editions: Sequence[str]) -> Self:
        if (kept := ~np.isin(self.ids.astype("S24"), np.array(editions, "S24"))).all():
            return self
        vectors = self.vectors and Vectors(self.vectors.rows[kept])
        return type(self)(self.ids[kept], self.postings.only(kept), vectors)


@dataclass
class Shelf:
    model: str | None
    revision: str = ""
    editions: set[str] = field(default_factory=set)
    batches: list[Batch] = field(default_factory=list)
    stale: int = 0
    """How many of its documents have no vectors of the model."""
    following: asyncio.Lock = field(default_factory=asyncio.Lock)


class Shelves:
    def __init__(self, database: Database, *, with_vectors: bool) -> None:
        self._database, self._with_vectors = database, with_vectors
        self._held: OrderedDict[str, Shelf] = OrderedDict()

    async def current(self, row: Row, model: str | None) -> Shelf:
        """The shelf, as new as its row. With no `model`, any that is held will do."""
        shelf = self._held.pop(row.id, None)
        shelf = self._held[row.id] = shelf if shelf and model in (None, shelf.model) else Shelf(model)
        if len(self._held) > KEPT:
            self._held.popitem(last=False)
        async with shelf.following:
            if shelf.revision != row.revision:
                await self._follow(shelf, row.id)
                shelf.revision = row.revision
        return shelf

    async def _follow(self, shelf: Shelf, name: str) -> None:
        """Each step leaves it whole, so a search that gives up midway has not worked in vain."""
        now = await self._database.read(partial(documents.editions, shelf=name))
        if gone := [*shelf.editions - {row.edition for row in now}]:
            left = await asyncio.to_thread(lambda: [each.without(gone) for each in shelf.batches])
            shelf.batches, shelf.editions = [each for each in left if len(each.ids)], shelf.editions - {*gone}
        for embedded in (False, True):
            new = [
                row for row in now if row.edition not in shelf.editions and (row.embedder == shelf.model) == embedded
            ]
            vectors = embedded and self._with_vectors
            for some in _in_batches(new):
                if rows := await self._database.read(partial(documents.for_index, some=some, vectors=vectors)):
                    shelf.batches = await asyncio.to_thread(_with, shelf.batches, rows, vectors)
                shelf.editions.update(some)
        shelf.stale = sum(row.embedder != shelf.model for row in now)


def candidates(
    batches: Sequence[Batch], query: str, asked: Scores | None, others: Sequence[str], count: int
) -> dict[str, float]:
    """The keyword score of each chunk that is among the best by keywords or by meaning, or among the `others`."""
    if not batches:
        return {}
    ids = np.concatenate([each.ids for each in batches])
    scores = postings.scores([each.postings for each in batches], query)
    chosen = [(best := top(scores, count))[scores[best] > 0]]
    starts = np.cumsum([0, *(len(each.ids) for each in batches)])
    with_vectors = [(start, each.vectors) for start, each in zip(starts, batches, strict=False) if each.vectors]
    if asked is not None and (near := [(start, *each.nearest(asked, count)) for start, each in with_vectors]):
        places = np.concatenate([start + its for start, its, _ in near])
        chosen.append(places[top(np.concatenate([closeness for _, _, closeness in near]), count)])
    if others:
        wanted = np.unique(np.array(others, "S32"))
        chosen.append(np.flatnonzero(wanted[wanted.searchsorted(ids).clip(max=len(wanted) - 1)] == ids))
    return {ids[at].decode(): float(scores[at]) for at in np.unique(np.concatenate(chosen))}


def _in_batches(rows: Sequence[Row]) -> list[list[str]]:
    found: list[list[str]] = []
    size = BATCH_CHUNKS
    for row in rows:
        if size >= BATCH_CHUNKS:
            found, size = [*found, []], 0
        found[-1].append(row.edition)
        size += row.chunks
    return found


def _with(batches: list[Batch], rows: Sequence[Row], vectors: bool) -> list[Batch]:
    """Batches of about one size are merged, so that there are few, and no chunk is merged often."""
    new, alike = Batch.of(rows, vectors), [each for each in batches if (each.vectors is not None) == vectors]
    while alike and len(alike[-1].ids) <= min(2 * len(new.ids), LARGEST_MERGED - len(new.ids)):
        new = alike.pop().then(new)
    return [*(each for each in batches if (each.vectors is not None) != vectors), *alike, new]
