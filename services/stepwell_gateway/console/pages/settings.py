"""Health, usage and settings."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, TypeAlias

from fastapi import Query, Response

from stepwell_gateway.console import downloads
from stepwell_gateway.console.doors import filled
from stepwell_gateway.console.visits import Visitor, new_router
from stepwell_protocol.api import DayUsage, Key, Page
from stepwell_protocol.audit import Stop
from stepwell_protocol.health import Finding
from stepwell_protocol.settings import TenantSettings

_Days: TypeAlias = Annotated[int, Query(ge=1, le=366)]

router = new_router()


@router.get("/health")
async def health(visit: Visitor) -> Response:
    visit.me.need("builder")
    return visit.show("health.html", agents=(await visit.agents(None))[0])


@router.post("/parts/checks")
async def checks(visit: Visitor, agent: str = "", model: bool = False, only: str = "") -> Response:
    """Apart from the page, since a model may take a minute to answer."""
    path = filled("/agents/{}/checks", agent) if agent else "/checks"
    found = (await visit.api.post(Page[Finding], path, model=model)).items
    return visit.show("parts/checks.html", findings=[it for it in found if it.check.startswith(only)], agent=agent)


@router.get("/usage")
async def usage(visit: Visitor, days: _Days = 30, agent: str = "") -> Response:
    rows, today = await visit.api.every(DayUsage, "/usage", days=days), datetime.now(UTC).date()
    chosen = [each for each in rows if agent in ("", each.agent)]
    span: list[date] = [today - timedelta(back) for back in reversed(range(days))]
    names = sorted({each.agent for each in rows})
    return visit.show(
        "usage.html",
        days=days,
        agent=agent,
        agents=names,
        total=_summed(chosen),
        by_day={day: _summed([each for each in chosen if each.day == day]) for day in span},
        by_agent={name: _summed([it for it in chosen if it.agent == name]) for name in names if agent in ("", name)},
    )


@router.get("/usage.csv")
async def export(visit: Visitor, days: _Days = 30, agent: str = "") -> Response:
    rows = await visit.api.every(DayUsage, "/usage", days=days, agent=agent)
    return downloads.table("usage.csv", [*DayUsage.model_fields], ([*dict(each).values()] for each in rows))


@router.get("/settings")
async def settings(visit: Visitor) -> Response:
    api, me = visit.api, visit.me
    return visit.show(
        "settings.html",
        tenants=await visit.tenants(),
        settings=await api.get(TenantSettings, "/settings") if me.has("builder") else None,
        keys=sorted(await api.every(Key, "/keys"), key=lambda each: each.created_at, reverse=True) if me.has() else [],
        stops=await api.every(Stop, "/stops"),
    )


def _summed(rows: Sequence[DayUsage]) -> dict[str, float]:
    sums = {name: sum(getattr(it, name) for it in rows) for name in ("runs", "calls", "cost_usd", "unpriced_runs")}
    return sums | {"tokens": sum(each.prompt_tokens + each.completion_tokens for each in rows)}
