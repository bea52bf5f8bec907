"""Holds an answer and the calls behind it against what a case expects."""

import json
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from stepwell_evals.cases import CONTAINS, Call, Expect
from stepwell_evals.mentions import mentions
from stepwell_protocol.base import Json, Message
from stepwell_protocol.wording import as_call


class Marks(Message):
    scores: dict[str, float]
    """From 0 to 1, for each thing that the case expects."""
    faults: tuple[str, ...]
    """None, if it has passed."""

    @classmethod
    def of(cls, checks: dict[str, list[str | None]]) -> "Marks":
        """Each check is its fault, or None."""
        return cls(
            scores={name: faults.count(None) / len(faults) for name, faults in checks.items() if faults},
            faults=tuple(fault for faults in checks.values() for fault in faults if fault),
        )


def score(expect: Expect, answer: Json, calls: Sequence[Call], writes: Sequence[Call]) -> Marks:
    """`calls` are all that succeeded, and `writes` those of them that are not reads."""
    checks: dict[str, list[str | None]] = {
        "answer": [*_answered(expect.answer, answer)],
        "keywords": [
            *(None if any(mentions(answer, it) for it in each) else lacks(*each) for each in expect.keywords),
            *(
                f"The answer should not say {_quoted(each)}." if mentions(answer, each) else None
                for each in expect.absent
            ),
        ],
        "tool_calls": paired(expect.calls, calls, _is_call, others=True),
    }
    if expect.writes is not None:
        checks["tool_calls"] += paired(expect.writes, writes, _is_call, others=False) or [None]
    return Marks.of(checks)


def paired(
    wanted: Sequence[Call], made: Sequence[Call], fit: Callable[[Call, Call], bool], *, others: bool
) -> list[str | None]:
    """A fault or None for each wanted call, and unless `others` may be made, a fault for each of those."""
    fitting = [[at for at, call in enumerate(made) if fit(each, call)] for each in wanted]
    taken: dict[int, int] = {}

    # A loose expectation must give up its call to a strict one that no other call fits.
    def place(one: int, tried: set[int]) -> bool:
        for at in sorted(fitting[one], key=taken.__contains__):
            if at not in tried:
                tried.add(at)
                if at not in taken or place(taken[at], tried):
                    taken[at] = one
                    return True
        return False

    faults = [None if place(at, set()) else f"Missing: {as_call(it.tool, it.args)}" for at, it in enumerate(wanted)]
    extra = [f"Not expected: {as_call(it.tool, it.args)}" for at, it in enumerate(made) if at not in taken]
    return faults if others else [*faults, *extra]


def _answered(wanted: Json, answer: Json) -> Iterator[str | None]:
    if isinstance(wanted, dict) and wanted:
        for key, value in wanted.items():
            yield from _answered(value, answer.get(key, answer) if isinstance(answer, dict) else answer)
    elif isinstance(wanted, list) and wanted:
        for each in (each for each in wanted if [*_answered(each, None)]):
            # Each record must be one of the answer's, and not pieced together from several.
            rows = answer if isinstance(each, dict) and isinstance(answer, list) else [answer]
            yield None if any(not any(_answered(each, row)) for row in rows) else lacks(each)
    elif isinstance(wanted, bool):
        yes, no = (any(mentions(answer, word) for word in words) for words in (("yes", "true"), ("no", "false")))
        yield None if (yes, no) == (wanted, not wanted) else f"The answer is not a plain {'yes' if wanted else 'no'}."
    elif wanted in ([], {}, ""):
        yield None if answer == wanted else f"The answer is not {_quoted(wanted)}."
    elif wanted is not None:
        yield None if mentions(answer, str(wanted)) else lacks(wanted)


def _is_call(wanted: Call, made: Call) -> bool:
    return fnmatchcase(made.tool, wanted.tool) and _fits(wanted.args, made.args)


def _fits(wanted: Json, given: Json) -> bool:
    if isinstance(wanted, dict):
        phrases, fields = wanted.get(CONTAINS, []), {key: value for key, value in wanted.items() if key != CONTAINS}
        said = all(mentions(given, str(each)) for each in (phrases if isinstance(phrases, list) else [phrases]))
        if not isinstance(given, dict):
            return said and bool(phrases) and not fields
        return said and all(_fits(value, given.get(key)) for key, value in fields.items())
    if isinstance(wanted, list):
        return isinstance(given, list) and len(wanted) == len(given) and all(map(_fits, wanted, given))
    return _spelled(wanted) == _spelled(given)


def _spelled(value: Json) -> str:
    """So that quotes around a number make no difference, and nor does the way that an editor saves accents."""
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else json.dumps(value)


def lacks(*wordings: Json) -> str:
    return f"The answer lacks {' or '.join(map(_quoted, wordings))}."


def _quoted(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
