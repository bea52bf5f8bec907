"""Reads a list's pages to the end, each as a call of its own. Only results decide, so a replay does the same."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from stepwell_protocol.base import Json, digest
from stepwell_protocol.sandbox import UNKNOWN
from stepwell_protocol.tools import Paging, Raised, Returned
from stepwell_sandbox.state import Progress

MOST_PAGES = 50
"""For one call in the code."""

_ITEMS = r"items|data|results?|records|values?|entries|rows|list|nodes|edges|content|hits|elements|resources"
_NEXT = (
    r"next(page)?(cursor|token|marker|offset|url|link|number)?|odatanextlink|endcursor|continu(e|ation(token)?)"
    "|lastcursor"
)
_MORE = r"has(more|next)(pages?|items|results)?|more(available|results)?|(is)?truncated"
_LAST = r"(is)?last(page)?|done"
_PAGES = r"(total|num|numberof)?pages|pagecount|lastpage"
_TOTAL = r"total(count|items|results|records|elements|size|entries)?"
_PAST_THE_END = re.compile(r"\b(400|404|416|422)\b")


@dataclass(frozen=True)
class _Page:
    path: tuple[str, ...]
    items: list[Json]
    next: Json
    """None on the last page."""
    guessed: bool
    """Nothing says that there is a next one."""


def settle(progress: Progress, call_id: int, call: dict[str, Json], paging: Paging, result: Returned | Raised) -> Json:
    """What the cell gets for the call, or the arguments with which to ask for the next page first."""
    args, key = call["args"], str(call_id)
    so_far = progress.pages.pop(key, None)
    page = _read(result.value, args, paging, so_far) if isinstance(result, Returned) else None
    if page is None:
        if so_far is None or (isinstance(result, Returned) and result.value == UNKNOWN):
            return result
        if isinstance(result, Raised) and not (so_far["guessed"] and _PAST_THE_END.search(result.message)):
            return result.model_copy(update={"message": f"Page {len(so_far['seen']) + 1} failed: {result.message}"})
        return _whole(progress, call, paging, so_far, None if so_far["guessed"] else args[paging.position])
    assert isinstance(result, Returned)
    follows = so_far or (paging.follows and all(args.get(name) is None for name in paging.names))
    if not follows:
        _note(progress, call, paging, 1, len(page.items), page.next, guessed=page.guessed)
        return result
    so_far = so_far or {"items": [], "seen": [], "path": page.path, "size": len(page.items)}
    # A server that ignores the parameter gives one page for ever.
    if (mark := digest(page.items)) in so_far["seen"] and page.items:
        return _whole(progress, call, paging, so_far, None if so_far["guessed"] else args[paging.position])
    so_far["items"] += page.items
    so_far["seen"].append(mark)
    so_far |= {"last": result.value, "guessed": page.guessed}
    if page.next is None or len(so_far["seen"]) == MOST_PAGES:
        return _whole(progress, call, paging, so_far, page.next)
    progress.pages[key] = so_far
    return args | {paging.position: page.next}


def _whole(progress: Progress, call: dict[str, Json], paging: Paging, so_far: Json, next_page: Json) -> Returned:
    """The last page, with the items of all."""

    def filled(body: Json, path: list[str]) -> Json:
        return body | {path[0]: filled(body.get(path[0]) or {}, path[1:])} if path else so_far["items"]

    if len(so_far["seen"]) > 1 or next_page is not None:
        _note(progress, call, paging, len(so_far["seen"]), len(so_far["items"]), next_page, guessed=False)
    return Returned(value=filled(so_far["last"], so_far["path"]))


def _note(
    progress: Progress, call: dict[str, Json], paging: Paging, pages: int, items: int, next_page: Json, *, guessed: bool
) -> None:
    """Pages that the code has asked for one by one, in whatever order, make one listing."""
    key = digest([call["tool"], {name: each for name, each in call["args"].items() if name not in paging.names}])
    was = progress.listings.get(key, {"pages": 0, "items": 0, "next": ""})
    ended = was["next"] is None or guessed
    progress.listings[key] = {
        "tool": call["tool"],
        "position": paging.position,
        "pages": was["pages"] + pages,
        "items": was["items"] + items,
        "next": None if ended else next_page,
        "size": size if (size := call["args"].get(paging.size or "")) != paging.usual_size else None,
    }


def _read(body: Json, args: dict[str, Json], paging: Paging, so_far: Json) -> _Page | None:
    fields = _fields(body)
    lists = {path: each for path, each in fields.items() if isinstance(each, list)}
    if so_far:
        path = tuple(so_far["path"])
        if path not in lists and not (path and isinstance(body, dict)):
            return None
    elif lists:
        path = max(lists, key=lambda at: (bool(at and re.fullmatch(_ITEMS, _bare(at[-1]))), len(lists[at])))
    else:
        return None
    about = {_bare(at[-1]): each for at, each in fields.items() if at and not isinstance(each, list | dict)}
    items, more = lists.get(path, []), _says_more(about)
    if more is False:
        return _Page(path, items, None, False)
    if paging.kind == "cursor":
        return _Page(path, items, _cursor(about, items, args, paging, more), False)
    size = so_far["size"] if so_far else args.get(paging.size or "") or paging.usual_size
    at = at if type(at := args.get(paging.position)) is int else paging.first
    done = at - paging.first
    if more is None and paging.kind == "page" and (pages := _found(about, _PAGES, int)) is not None:
        more = done + 1 < pages
    if more is None and (total := _found(about, _TOTAL, int)) is not None and (total > len(items) or not done):
        before = len(so_far["items"]) if so_far else done if paging.kind == "offset" else done * (size or len(items))
        more = before + len(items) < total
    goes_on = bool(items) and (more or (more is None and not (type(size) is int and len(items) < size)))
    return _Page(path, items, at + (1 if paging.kind == "page" else len(items)) if goes_on else None, more is None)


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
