"""The inbox."""

from fastapi import Response

from stepwell_gateway.console import cards
from stepwell_gateway.console.doors import filled
from stepwell_gateway.console.visits import Visit, Visitor, new_router
from stepwell_protocol.api import Body, Name, Page
from stepwell_protocol.runs import Approval

AT_ONCE = 200
COUNTED = 50

router = new_router()


class Shown(Body):
    ids: dict[Name, int]
    """Each with how often it had been escalated."""


@router.get("/approvals")
async def inbox(visit: Visitor, mine: bool = False, cursor: str = "") -> Response:
    page = await _waiting(visit, mine, cursor)
    found = await cards.of(visit, cards.foremost(page.items))
    return visit.show("approvals.html", cards=found, mine=mine, cursor=cursor, more=page.next_cursor)


@router.get("/approvals/{approval_id}")
async def one(visit: Visitor, approval_id: Name) -> Response:
    found = await cards.of(visit, [await visit.api.get(Approval, filled("/approvals/{}", approval_id))])
    return visit.show("approval.html", cards=found)


@router.post("/parts/approvals")
async def news(visit: Visitor, shown: Shown, mine: bool = False, cursor: str = "") -> Response:
    """The cards that a page lacks, and those of its own that have been settled or have moved on."""
    waiting = cards.foremost((await _waiting(visit, mine, cursor)).items)
    changed = [each for each in waiting if shown.ids.get(each.id) != len(each.escalations)]
    gone = sorted(shown.ids.keys() - {each.id for each in waiting})[:AT_ONCE]
    changed += await cards.settled(visit, gone)
    return visit.show("parts/cards.html", cards=await cards.of(visit, changed), gone=gone)


@router.get("/parts/waiting")
async def count(visit: Visitor) -> dict[str, str]:
    page = await visit.api.page(Approval, "/approvals", mine=True, limit=COUNTED)
    number = len(cards.foremost(page.items))
    return {"label": f"{number}{'+' * bool(page.next_cursor)}" if number else ""}


async def _waiting(visit: Visit, mine: bool, cursor: str) -> Page[Approval]:
    return await visit.api.page(Approval, "/approvals", mine=mine, cursor=cursor, limit=AT_ONCE)
