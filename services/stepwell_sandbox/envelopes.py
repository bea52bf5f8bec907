"""Finds a list's items in a result, and what the result says of the next page."""

import re
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import parse_qs, urlsplit

from stepwell_protocol.base import Json
from stepwell_protocol.tools import Paging

Path: TypeAlias = tuple[str, ...]

_ITEMS = r"items|data|results?|records|values?|entries|rows|list|nodes|edges|content|hits|elements|resources"
_NEXT = (
    r"next(page)?(cursor|token|marker|offset|url|link|number)?|odatanextlink|endcursor|continu(e|ation(token)?)"
    "|lastcursor"
)
_MORE = r"has(more|next)(pages?|items|results)?|more(available|results)?|(is)?truncated"
_LAST = r"(is)?last(page)?|done"
_PAGES = r"(total|num|numberof|nb)?pages|pagecount|lastpage"
_TOTAL = r"total(count|items|results|records|elements|size|entries)?"
_AT = {"page": r"(current)?page(number|num|no|index)?|number", "offset": r"offset|skip|start(at|index)?"}
_PROSE = r"text|content|body|markdown|html"


@dataclass(frozen=True)
class Page:
    path: Path
    items: list[Json]
    next: Json
    """None on the last page."""
    guessed: bool = False
    """Nothing says that there is a next one."""


def lists_in(body: Json) -> dict[Path, list[Json]]:
    return {path: each for path, each in _fields(body).items() if isinstance(each, list)}


def is_an_error(body: Json) -> bool:
    return (
        not isinstance(body, dict)
        or body.get("ok") is False
        or any(map(body.get, ("error", "errors", "message", "detail")))
    )


def read(body: Json, args: dict[str, Json], paging: Paging, so_far: Json) -> Page | None:
    """None where `body` is no page of a list, or not of the one that `so_far` has begun."""
    lists = lists_in(body)
    about = {_bare(at[-1]): each for at, each in _fields(body).items() if at and not isinstance(each, list | dict)}
    path = tuple(so_far["path"]) if so_far else max(lists, key=lambda at: _rank(at, lists[at]), default=None)
    # A document's page is its text, whatever lists come with it.
    if path is None or path not in lists or (not _rank(path, [])[0] and _found(about, _PROSE, str)):
        return None
    items, more = lists[path], _says_more(about)
    if more is False:
        return Page(path, items, None)
    if paging.kind == "cursor":
        return Page(path, items, _cursor(about, items, args, paging, more))
    size = so_far["size"] if so_far else args.get(paging.size or "") or paging.usual_size
    places = (args.get(paging.position), _found(about, _AT[paging.kind], int), paging.first)
    # Asking next for page 1 gives either the second page, or the first again.
    at = next((each for each in places if type(each) is int), 0)
    first = int(paging.kind == "page" and at > 0) if paging.first is None else paging.first
    done = max(at - first, 0)
    if more is None and paging.kind == "page" and (pages := _found(about, _PAGES, int)) is not None:
        more = (len(so_far["seen"]) if so_far else done) + 1 < pages
    if more is None and (total := _found(about, _TOTAL, int)) is not None and (total > len(items) or not done):
        before = so_far["items"] if so_far else done if paging.kind == "offset" else done * (size or len(items))
        more = before + len(items) < total
    goes_on = bool(items) and (more or (more is None and not (type(size) is int and len(items) < size)))
    return Page(path, items, at + (1 if paging.kind == "page" else len(items)) if goes_on else None, more is None)


def _rank(path: Path, items: list[Json]) -> tuple[bool, bool, int]:
    named = not path or bool(re.fullmatch(_ITEMS, _bare(path[-1])))
    return named, any(isinstance(each, dict | list) for each in items[:1]), len(items)


def _says_more(about: dict[str, Json]) -> bool | None:
    if (more := _found(about, _MORE, bool)) is not None:
        return bool(more)
    if (last := _found(about, _LAST, bool)) is not None:
        return not last
    pointers = [each for name, each in about.items() if re.fullmatch(_NEXT, name)]
    return any(pointers) if pointers else None


def _cursor(about: dict[str, Json], items: list[Json], args: dict[str, Json], paging: Paging, more: Json) -> Json:
    named = [each for name, each in about.items() if re.fullmatch(_NEXT, name)]
    named += [about.get(name) for name in (_bare(paging.position), "cursor")]
    if more and items and isinstance(items[-1], dict) and re.search("after|marker", _bare(paging.position)):
        named.append(items[-1].get("id"))
    for each in named:
        if isinstance(each, str) and re.match(r"(https?://|/)[^?\[\]]*\?", each):
            query = {_bare(name): values[0] for name, values in parse_qs(urlsplit(each).query).items()}
            each = query.get(_bare(paging.position))
        if each and type(each) in (str, int) and str(each) != args.get(paging.position):
            return str(each)
    return None


def _fields(body: Json, path: tuple[str, ...] = ()) -> dict[tuple[str, ...], Json]:
    if not isinstance(body, dict) or len(path) == 3:
        return {path: body}
    return {at: each for name, inner in body.items() for at, each in _fields(inner, (*path, name)).items()}


def _found(about: dict[str, Json], pattern: str, kind: type) -> Json:
    return next((each for name, each in about.items() if type(each) is kind and re.fullmatch(pattern, name)), None)


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
