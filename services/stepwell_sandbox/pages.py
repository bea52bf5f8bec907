"""Reads a list's pages to the end, each as a call of its own. Only results decide, so a replay does the same."""

import re

from stepwell_protocol.base import Json, digest
from stepwell_protocol.sandbox import UNKNOWN
from stepwell_protocol.tools import Paging, Raised, Returned
from stepwell_sandbox import envelopes
from stepwell_sandbox.state import Progress

MOST_PAGES = 50
"""For one call in the code."""

_PAST_THE_END = re.compile(r"(?i)\b(400|404|416|422)\b|out of (range|bounds)|(no such|invalid|no more) page")


def settle(progress: Progress, call_id: int, call: dict[str, Json], paging: Paging, result: Returned | Raised) -> Json:
    """What the cell gets for the call, or the arguments with which to ask for the next page first."""
    args, so_far = call["args"], progress.pages.pop(str(call_id), None)
    page = envelopes.read(result.value, args, paging, so_far) if isinstance(result, Returned) else None
    if page is None or isinstance(result, Raised):
        return result if so_far is None else _cut_short(progress, call, paging, so_far, result)
    if not (so_far or (paging.follows and all(args.get(name) is None for name in paging.names))):
        _note(progress, call, paging, 1, len(page.items), page.next, guessed=page.guessed)
        return result
    so_far = so_far or {"bodies": [], "seen": [], "items": 0, "path": page.path, "size": len(page.items)}
    next_page = page.next
    if (mark := digest(page.items)) not in so_far["seen"]:
        if page.items or not so_far["bodies"]:
            so_far["bodies"].append(result.value)
        so_far["seen"].append(mark)
        so_far |= {"items": so_far["items"] + len(page.items), "guessed": page.guessed}
    elif (paging.kind, paging.first, args[paging.position]) == ("page", None, 1):
        next_page = 2
    elif page.items:
        # A server that ignores the parameter gives one page for ever.
        return _whole(progress, call, paging, so_far, None if so_far["guessed"] else args[paging.position])
    if next_page is None or len(so_far["seen"]) == MOST_PAGES or next_page in so_far.setdefault("asked", []):
        return _whole(progress, call, paging, so_far, next_page)
    so_far["asked"].append(next_page)
    progress.pages[str(call_id)] = so_far
    return args | {paging.position: next_page}


def _cut_short(
    progress: Progress, call: dict[str, Json], paging: Paging, so_far: Json, result: Returned | Raised
) -> Returned | Raised:
    """A later page has failed, or has no items. Part of a list must not pass for all of it."""
    if isinstance(result, Returned):
        if result.value == UNKNOWN:
            return result
        if not envelopes.is_an_error(result.value) or (so_far["guessed"] and not result.value):
            return _whole(progress, call, paging, so_far, None)
        result = Raised(message=f"it gave {result.value!r:.300}")
    if so_far["guessed"] and _PAST_THE_END.search(result.message):
        return _whole(progress, call, paging, so_far, None)
    return result.model_copy(update={"message": f"Page {len(so_far['seen']) + 1} failed: {result.message}"})


def _whole(progress: Progress, call: dict[str, Json], paging: Paging, so_far: Json, next_page: Json) -> Returned:
    """The last page that has items, with the items of all. A list beside those has each of its entries once."""

    def put(body: Json, path: envelopes.Path, items: list[Json]) -> Json:
        return body | {path[0]: put(body.get(path[0]) or {}, path[1:], items)} if path else items

    bodies = so_far["bodies"]
    if len(bodies) > 1 or next_page is not None:
        _note(progress, call, paging, len(bodies), so_far["items"], next_page, guessed=False)
    whole, lists = bodies[-1], [*map(envelopes.lists_in, bodies)]
    for path in dict.fromkeys(path for each in lists for path in each) if len(bodies) > 1 else ():
        parts = [each[path] for each in lists if path in each]
        items = [item for part in parts for item in part]
        if path != tuple(so_far["path"]):
            items = (
                parts[0] if all(part == parts[0] for part in parts) else [*{digest(it): it for it in items}.values()]
            )
        whole = put(whole, path, items)
    return Returned(value=whole)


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
