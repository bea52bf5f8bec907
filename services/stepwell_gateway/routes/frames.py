"""Screenshots: those that a run has kept, and its screen as it is now."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Path, Response

from stepwell_gateway.identity import Caller
from stepwell_gateway.routes.approvals import visible_approval
from stepwell_gateway.routes.context import Anybody, Here, Id, Paged
from stepwell_gateway.runs import visible
from stepwell_protocol.api import SCREEN_URL_HEADER, Number, Page
from stepwell_protocol.errors import NotFound, StepwellError
from stepwell_protocol.screens import Frame, Picture
from stepwell_store import approvals, frames, pages, runs
from stepwell_store.transaction import Tx

LIVE_SECONDS = 10
LONGEST_URL = 2000
"""In a header, of which proxies pass only a few kB."""

_KIND = "image/jpeg"
_WHERE = {"description": "The address of what it shows, percent-encoded.", "schema": {"type": "string"}}
_PICTURE = {"content": {_KIND: {"schema": {"type": "string", "format": "binary"}}}}
_JPEG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: _PICTURE | {"headers": {SCREEN_URL_HEADER: _WHERE}}},
}

router = APIRouter(prefix="/v1", tags=["Screens"])


@router.get("/approvals/{approval_id}/screenshot", **_JPEG)
async def get_screenshot(gateway: Here, caller: Anybody, approval_id: Id) -> Response:
    """The screen as it was when the call asked, with its element marked. For whoever sees the approval or its run."""

    def read(tx: Tx) -> Picture:
        return frames.shown_with(tx, approvals.view(visible_approval(tx, caller, approval_id, with_its_run=True)))

    return _served(await gateway.parts.database.read(read))


@router.get("/runs/{run_id}/frames")
async def list_frames(gateway: Here, caller: Anybody, run_id: Id, paging: Paged) -> Page[Frame]:
    """The screenshots that it has kept, oldest first. A sub-agent's are those of its own run."""
    [after] = paging.after(int) or [0]
    found = await gateway.parts.database.read(lambda tx: frames.listing(tx, visible(tx, caller, run_id).id))
    return paging.page([each for each in found if each.number > after], lambda each: each, lambda each: [each.number])


@router.get("/runs/{run_id}/frames/{number}", **_JPEG)
async def get_frame(gateway: Here, caller: Anybody, run_id: Id, number: Annotated[Number, Path()]) -> Response:
    return _served(await gateway.parts.database.read(lambda tx: frames.get(tx, visible(tx, caller, run_id).id, number)))


@router.get("/runs/{run_id}/screen", **_JPEG)
async def get_screen(gateway: Here, caller: Anybody, run_id: Id) -> Response:
    """Its thread's page as it is now, while the run is unfinished. Otherwise its last frame, or a sub-agent's."""
    picture = None
    if thread := await gateway.parts.database.read(lambda tx: _watched(tx, caller, run_id)):
        with suppress(StepwellError, TimeoutError):
            picture = await asyncio.wait_for(gateway.parts.browser.picture(thread), LIVE_SECONDS)
    if picture := picture or await gateway.parts.database.read(lambda tx: frames.last(tx, run_id)):
        return _served(picture)
    raise NotFound(f"Run {run_id} has no screen to show. It has one once it has opened a page; see docs/browser.md.")


def _watched(tx: Tx, caller: Caller, run_id: str) -> str | None:
    """The workspace whose page the caller may watch now. No browser is asked about a thread that has had no page."""
    run = visible(tx, caller, run_id)
    if run.status not in runs.UNFINISHED or (space := frames.stage(tx, run)) is None:
        return None
    # People go on using their own tabs while a run waits.
    is_own = (caller.tenant, caller.user) == (run.tenant_id, run.user_id)
    return None if pages.is_shared(tx, space) and not is_own else str(space.id)


def _served(picture: Picture) -> Response:
    where = quote(picture.url, safe=":/?#[]@!$&'()*+,;=%", errors="replace")[:LONGEST_URL]
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", SCREEN_URL_HEADER: where}
    return Response(picture.jpeg, media_type=_KIND, headers=headers)
