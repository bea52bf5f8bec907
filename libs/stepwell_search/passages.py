"""Ranks passages of documents, from their keyword scores and their vectors."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stepwell_search.postings import Scores
from stepwell_search.ranker import KEYWORDS_IN_OTHER_SCRIPTS
from stepwell_search.text import is_latin, pieces
from stepwell_search.vectors import closeness

KEYWORDS = 0.5
"""Their share of a score. The rest is meaning."""
UNRELATED = 0.2
"""Below this cosine, a passage that shares no keyword is no match."""
QUOTED = 0.5
"""What is added for holding the query word for word."""
LONGEST_QUOTE = 60
"""In words."""
REPEAT = 0.7
"""All but a document's best passage count this much, so that other documents get a place."""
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
    found, seen = list[tuple[int, float]](), set[str]()
    for at in sorted(np.flatnonzero(related).tolist(), key=lambda at: -scores[at]):
        found.append((at, float(scores[at]) * (REPEAT if candidates[at].document in seen else 1)))
        seen.add(candidates[at].document)
    return sorted(found, key=lambda each: -each[1])


def _quoting(query: str, candidates: Sequence[Candidate]) -> NDArray[np.bool_]:
    words = _folded(query).strip().strip('"').split()[:LONGEST_QUOTE]
    phrase = re.compile(r"(?<![a-z0-9])" + r"[\s|]+".join(map(re.escape, words)) + r"(?![a-z0-9])")
    longest, texts = max(words, key=len, default=""), (_folded(each.text) for each in candidates)
    return np.array([bool(words and longest in text and phrase.search(text)) for text in texts], np.bool_)


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
