"""Ranks passages of documents, from their keyword scores and their vectors."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stepwell_search.postings import Scores
from stepwell_search.ranker import KEYWORDS_IN_OTHER_SCRIPTS
from stepwell_search.text import is_latin, pieces

KEYWORDS = 0.4
"""Their share of a score. The rest is meaning."""
UNRELATED = 0.2
"""Below this cosine, a passage that shares no keyword is no match."""
QUOTED = 0.5
"""What is added for holding the query word for word."""
SUPPORT = 0.2
"""The share of its document's next best passage."""
REPEAT = 0.85
"""Each further passage of one document counts this much of the last, so that others get a place."""
WINDOW, MOST_WINDOWS = 400, 16


@dataclass(frozen=True)
class Candidate:
    document: str
    text: str
    keywords: float
    vector: Scores | None


def windows(query: str) -> list[str]:
    """A long query is embedded in parts: a model reads only the start of it, and blurs what it reads."""
    parts = pieces(query, max(WINDOW, len(query) // MOST_WINDOWS))
    return [each.strip() for each in parts if each.strip()]


def closeness(vectors: Scores, asked: Scores) -> Scores:
    """Of each vector to a query's windows: half by the nearest, and half by all."""
    if len(asked) == 1:
        return np.asarray(vectors @ asked[0])
    cosines = asked @ vectors.T
    return np.asarray((cosines.max(axis=0) + cosines.mean(axis=0)) / 2)


def top(scores: Scores, count: int) -> NDArray[np.intp]:
    """The positions of the highest, in no order."""
    return np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))


def ranked(query: str, asked: Scores | None, candidates: Sequence[Candidate]) -> list[tuple[int, float]]:
    """The position and score of each that matches, best first. `asked` are the vectors of the query's windows."""
    keywords = np.array([each.keywords for each in candidates], np.float32)
    keywords /= keywords.max(initial=0) or 1
    # One that has no vector goes by its keywords alone.
    meaning, related = keywords.copy(), keywords > 0
    if asked is not None and (known := {at: it.vector for at, it in enumerate(candidates) if it.vector is not None}):
        near = closeness(np.stack([*known.values()]), asked)
        floor = min(float(near.min()), UNRELATED)
        meaning[[*known]] = (near - floor) / max(float(near.max()) - floor, UNRELATED)
        related[[*known]] |= near >= UNRELATED
    share = KEYWORDS if is_latin(query) else KEYWORDS_IN_OTHER_SCRIPTS
    quoted = _quoting(query, candidates)
    scores = (share * keywords + (1 - share) * meaning + QUOTED * quoted) / (1 + QUOTED * quoted.any())
    return _by_document({int(at): float(scores[at]) for at in np.flatnonzero(related)}, candidates)


def _quoting(query: str, candidates: Sequence[Candidate]) -> NDArray[np.bool_]:
    def loosely(text: str) -> str:
        return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

    phrase = re.compile(rf"(?<![a-z0-9]){re.escape(loosely(query).strip(chr(34)))}(?![a-z0-9])")
    return np.array([each.keywords > 0 and bool(phrase.search(loosely(each.text))) for each in candidates], np.bool_)


def _by_document(scores: dict[int, float], candidates: Sequence[Candidate]) -> list[tuple[int, float]]:
    order = sorted(scores, key=lambda at: -scores[at])
    its: dict[str, list[float]] = defaultdict(list)
    for at in order:
        its[candidates[at].document].append(scores[at])
    seen, found = Counter[str](), []
    for at in order:
        document = candidates[at].document
        support = its[document][:2][-1]
        found.append((at, ((1 - SUPPORT) * scores[at] + SUPPORT * support) * REPEAT ** min(seen[document], 3)))
        seen[document] += 1
    return sorted(found, key=lambda each: -each[1])
