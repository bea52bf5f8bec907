"""Whether a task is one that a routine does. A miss costs a model call and a false match does harm, so words decide."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise, takewhile

from stepwell_protocol.base import Json, Schema
from stepwell_protocol.routines import SLOT, RoutineCard
from stepwell_protocol.schema import problems
from stepwell_search.text import FILLERS, words

LONGEST = 200
"""In tokens."""

_TOKEN = re.compile(
    r"""\{[^\W\d]\w*\}|"[^"\n]+"|\u201c[^\u201d\n]+\u201d|(?<!\w)'[^'\n]+'(?!\w)"""
    r"|(?<![\w-])-?\d+(?:,\d{3})*(?:\.\d+)?(?![\w@]|[.:/-]\w)"
    # Marks that begin a word belong to it, as in `.50` and `./a.csv`.
    r"""|(?:(?<![\w.,?!:;~/)"'\u201d])[.,?!:;~/]+)?\w(?:[\w@.+'\u2019/:-]*\w)?|\S"""
)
_QUOTES = "\"'\u201c"
_IDLE = {"the", "our", "please", "kindly", *".,?!:;"}
_POLITE = {"can", "could", "would", "you", "now", "hi", "hey", "ok", "okay", "thanks"}
# "Show" and "what are" ask for the same, but "show refund 7" must not make one.
_ASKING = {"show", "list", "give", "get", "tell", "find", "fetch", "display", "me", "us"}
_ASKING |= {"what", "what's", "which", "who", "is", "are"}
_BEFORE_A_VERB = {"please", "kindly", "you"}
_POINTING = {"it", "that", "this", "them", "those", "these", "he", "him", "she", "her", "they", "there", "one", "ones"}
_POINTING |= {"yes", "no", "again", "same", "too", "also", "instead", "more", "other", "rest", "above", "its", "their"}
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_WORDS = {word: at for at, word in enumerate(f"{_NUMBERS} seventeen eighteen nineteen twenty".split())}


@dataclass(frozen=True)
class Match:
    routine: RoutineCard
    task: str
    """The one of its tasks."""
    args: dict[str, Json] = field(default_factory=dict)
    unsure: dict[str, str] = field(default_factory=dict)
    """Free text that stands where an argument does. It may be a value, or more of the request."""

    def confirmed(self, said: Json) -> dict[str, Json] | None:
        """The arguments, if a model's values are just that text: it can neither add to it nor leave some out."""
        if not isinstance(said, dict):
            return None
        args: dict[str, Json] = self.args | {name: said.get(name) for name in self.unsure}
        for name, text in self.unsure.items():
            values = args[name] if isinstance(args[name], list) else [args[name]]
            joints = {"and"} if isinstance(args[name], list) else set()
            given, wanted = (_gist(each) for each in (" ".join(map(str, values)), text))
            if args[name] is None or [it for it in given if it not in joints] != [
                it for it in wanted if it not in joints
            ]:
                return None
        return None if problems(self.routine.parameters, args, partial=False) else args


def find(task: str, routines: Sequence[RoutineCard]) -> Match | None:
    """The closest fit. If two routines fit equally, nobody can say which was meant."""
    if len(task) > 20 * LONGEST or len(_TOKEN.findall(task)) > LONGEST:
        return None
    found = [match for routine in routines for each in routine.tasks if (match := _fit(task, routine, each))]
    found.sort(key=_looseness)
    rivals = [each for each in found if _looseness(each) == _looseness(found[0])]
    return found[0] if len({each.routine.name for each in rivals}) == 1 else None


def template(task: str, args: dict[str, Json]) -> tuple[str | None, list[str]]:
    """`task` with a slot for each argument that it states, or None if that is ambiguous. And those that it lacks."""
    places = {name: [*_places(task, value)] for name, value in args.items()}
    absent = [name for name, found in places.items() if not found]
    spans = sorted((*span, name) for name, found in places.items() for span in found)
    overlap = any(before[1] > after[0] for before, after in pairwise(spans))
    # A name that comes twice is the same thing. A number that does may not be.
    if overlap or any(len(found) > 1 and not isinstance(args[name], str) for name, found in places.items()):
        return None, absent
    for start, end, name in reversed(spans):
        task = f"{task[:start]}{{{name}}}{task[end:]}"
    return (" ".join(task.split()) if _gist(SLOT.sub("", task)) else None), absent


def states(text: str, value: Json) -> bool:
    return any(_places(text, value))


def as_stated(task: str, value: Json) -> Json:
    """With the task's own capitals, which is how a later task will give it."""
    if isinstance(value, list):
        return [as_stated(task, each) for each in value]
    spellings = [task[start:end] for start, end in _places(task, value)] if isinstance(value, str) else []
    return spellings[0] if spellings and value not in spellings else value


def stands_alone(pattern: str) -> bool:
    """Whether it means the same without the turns before it."""
    said = words(SLOT.sub("", pattern))
    telling = [each for each in said if each not in FILLERS and each not in _POLITE]
    return _POINTING.isdisjoint(said) and len(telling) + bool(SLOT.search(pattern)) > 1


def numbers_in(task: str) -> list[float]:
    return [number for each in _TOKEN.findall(task) if (number := _number(each)) is not None]


def _looseness(match: Match) -> tuple[int, int]:
    return len(match.unsure), len(match.args)


def _fit(task: str, routine: RoutineCard, pattern: str) -> Match | None:
    properties, lead = routine.parameters["properties"], _IDLE | _POLITE | (set() if routine.writes else _ASKING)
    tokens, parts = (
        [*_TOKEN.finditer(task)],
        [each for each in _TOKEN.findall(_unquoted(pattern)) if _plain(each) not in _IDLE],
    )
    theirs = [*takewhile(lead.__contains__, map(_plain, parts))]
    ours = [*takewhile(lead.__contains__, (_plain(each[0]) for each in tokens))]
    parts, tokens = parts[len(theirs) :], tokens[len(ours) :]
    # "Can you order 10?" is not "Show order 10".
    if _ASKING & {*theirs} and not _ASKING & {*ours} and _BEFORE_A_VERB & {*ours[-1:]}:
        return None

    def same(one: str, other: str) -> bool:
        one, other = _plain(one), _plain(other)
        return one == other or (
            not routine.writes and len(one) > 3 and one.removesuffix("s") == other.removesuffix("s")
        )

    @cache
    def rest(at: int, start: int) -> tuple[tuple[str, bool, Json], ...] | None:
        """Each slot from there on, whether its value is sure, and that."""
        while start < len(tokens) and _plain(tokens[start][0]) in _IDLE:
            start += 1
        if at == len(parts) or start == len(tokens):
            return () if (at, start) == (len(parts), len(tokens)) else None
        if not ((slot := SLOT.fullmatch(parts[at])) and slot[1] in properties):
            return rest(at + 1, start + 1) if same(parts[at], tokens[start][0]) else None
        for end in range(start + 1, len(tokens) + 1):
            value = _value(properties[slot[1]], task[tokens[start].start() : tokens[end - 1].end()], end == start + 1)
            if value and (after := rest(at + 1, end)) is not None:
                return (slot[1], *value), *after
        return None

    if (slots := rest(0, 0)) is None or len({(name, repr(it)) for name, _, it in slots}) > len({it[0] for it in slots}):
        return None
    args, unsure = ({name: value for name, sure, value in slots if sure is which} for which in (True, False))
    return Match(routine, pattern, args, unsure)


def _value(schema: Schema, text: str, is_token: bool) -> tuple[bool, Json] | None:
    inner = text[1:-1] if (is_quoted := is_token and len(text) > 2 and text[0] in _QUOTES) else text
    if "enum" in schema:
        return next(((True, each) for each in schema["enum"] if _gist(str(each)) == _gist(inner)), None)
    if (kind := schema.get("type")) in ("integer", "number"):
        number = _number(inner)
        return None if number is None or (kind == "integer" and isinstance(number, float)) else (True, number)
    if kind in ("boolean", "object"):
        return None
    # An id or an address cannot be more of the request.
    return kind == "string" and is_token and bool(is_quoted or re.search(r"[\d@]", text)), inner


def _places(task: str, value: Json) -> Iterator[tuple[int, int]]:
    if type(value) in (int, float):
        yield from (each.span() for each in _TOKEN.finditer(task) if _number(each[0]) == value)
    elif isinstance(value, str | list) and value:
        spelled = r"\W+(?:and\W+)?".join(
            re.escape(str(each)) for each in (value if isinstance(value, list) else [value])
        )
        yield from (each.span() for each in re.finditer(rf"(?i)(?<![\w@.-]){spelled}(?![\w@]|[.-]\w)", task))


def _number(text: str) -> float | None:
    if re.fullmatch(r"-?([0-9]{1,18}|[1-9][0-9]{0,2}(,[0-9]{3}){1,5})(\.[0-9]{1,18})?|\.[0-9]{1,18}", text):
        with suppress(ValueError):
            return int(text.replace(",", ""))
        return float(text.replace(",", ""))
    return _WORDS.get(text.casefold())


def _unquoted(pattern: str) -> str:
    return re.sub(r"""["'\u201c](\{\w+\})["'\u201d]""", r"\1", pattern)


def _plain(token: str) -> str:
    return token.casefold().replace("\u2019", "'")


def _gist(text: str) -> list[str]:
    return [word for each in _TOKEN.findall(text) if (word := _plain(each).strip("\"'\u201c\u201d")) not in _IDLE]
