"""The index in the process, against plain ways to work out the same."""

import random
from collections import namedtuple

import pytest

np = pytest.importorskip("numpy", reason="needs the knowledge extra")

from stepwell_knowledge.shelves import Batch, candidates  # noqa: E402
from stepwell_search import bm25, passages, postings  # noqa: E402
from stepwell_search.vectors import EXACT_UP_TO, Vectors, top  # noqa: E402

Row = namedtuple("Row", "id terms vector")
WORDS = [f"w{n}" for n in range(40)]


@pytest.mark.parametrize("seed", range(10))
def test_batches_that_are_merged_and_thinned_score_as_one_fresh_index_of_what_is_left(seed):
    chance = random.Random(seed)
    texts = {f"{n // 3:024x}{n % 3:08x}": " ".join(chance.choices(WORDS, k=chance.randint(0, 20))) for n in range(90)}
    rows = [
        Row(name, postings.packed(text), np.float32([int(name, 16) % 997, 1]).tobytes()) for name, text in texts.items()
    ]
    gone = chance.sample(sorted({name[:24] for name in texts}), 10)
    first, second, third = (Batch.of(rows[at : at + 30], True) for at in (0, 30, 60))
    batches = [first.without(gone).then(second).without(gone), third.without(gone)]
    left, query = [name for name in texts if name[:24] not in gone], " ".join(chance.sample(WORDS, 3))
    due = dict(zip(left, bm25.Index([texts[name] for name in left]).scores(query), strict=True))
    assert candidates(batches, query, None, [], 1000) == pytest.approx({k: v for k, v in due.items() if v}, rel=1e-4)
    assert [row[0] for each in batches for row in each.vectors.rows] == [int(name, 16) % 997 for name in left]


def test_the_shortlist_by_signs_holds_nearly_all_of_the_nearest_vectors():
    chance = np.random.default_rng(1)
    rows = (chance.normal(size=(4 * EXACT_UP_TO, 20)) @ chance.normal(size=(20, 100)) + 3).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    index, kept = Vectors(rows), 0
    for asked in rows[:20]:
        chosen, closeness = index.nearest(asked[None], 100)
        assert len(chosen) == 1000
        kept += len({*chosen[top(closeness, 5)]} & {*top(rows @ asked, 5)})
    assert kept >= 95


def ranked(query, *given, asked=None):
    found = passages.ranked(query, asked, [passages.Candidate(*each) for each in given])
    assert all(0 < score <= 1 for _, score in found)
    return [at for at, _ in found]


def test_the_very_words_beat_more_of_them_in_another_order():
    assert ranked("$31,150.00", ("a", "31 or 150.00, 31", 9, None), ("b", "Sum | $31,150.00", 6, None)) == [1, 0]
    assert ranked("due 31", ("a", "31 due", 9, None), ("b", "due 310, 31", 6, None)) == [0, 1]


def test_what_shares_no_keyword_and_is_far_is_no_hit_and_other_documents_get_a_place():
    near, far = np.float32([1, 0]), np.float32([0, 1])
    given = [("a", "x", 5, near), ("a", "x", 4.9, near), ("b", "x", 4, near), ("c", "x", 0, far), ("d", "x", 0, near)]
    assert ranked("query", *given, asked=near[None]) == [0, 2, 1, 4]


def test_a_long_query_is_embedded_whole_in_a_few_windows():
    query = " ".join(f"Sentence number {n}." for n in range(900))
    assert " ".join(found := passages.windows(query)) == query and len(found) < 2 * passages.MOST_WINDOWS
