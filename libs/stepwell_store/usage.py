"""What a tenant's runs have used, by day and agent."""

from datetime import date, timedelta
from functools import cache

from sqlalchemy import ClauseElement, Integer, bindparam, cast, func, literal_column, select

from stepwell_protocol.api import DayUsage
from stepwell_store import teams
from stepwell_store.tables import runs
from stepwell_store.transaction import Tx

DAY = 86_400
_SUMS = ("model_calls", "prompt_tokens", "completion_tokens", "cached_tokens", "calls", "cost_units")


def by_day(tx: Tx, tenant: str, days: int, **equal: str | None) -> list[DayUsage]:
    """Oldest first, up to today in UTC. A run counts on the day that it began."""
    given = {name: value for name, value in equal.items() if value is not None}
    since = (tx.now // DAY - days + 1) * DAY
    return [
        DayUsage(
            day=date(1970, 1, 1) + timedelta(row.day),
            cost_usd=round(row.cost_usd or 0, 12),
            agent=row.agent,
            **{name: int(getattr(row, name)) for name in (*_SUMS, "runs", "unpriced_runs")},
        )
        for row in tx.rows(_summed(tx.dialect.name, tuple(given)), tenant=tenant, since=since, **given)
    ]


@cache
def _summed(dialect: str, columns: tuple[str, ...]) -> ClauseElement:
    days = runs.c.created_at.op("/")(literal_column(str(DAY)))
    # Postgres rounds where it casts, and not every SQLite has `floor`.
    day = cast(days if dialect == "sqlite" else func.floor(days), Integer).label("day")
    return (
        select(day, runs.c.agent, *(func.sum(runs.c[name]).label(name) for name in (*_SUMS, "cost_usd")))
        .add_columns(func.count().filter(teams.ON_TOP).label("runs"))
        .add_columns(func.count().filter(runs.c.cost_usd.is_(None), runs.c.model_calls > 0).label("unpriced_runs"))
        .where(runs.c.tenant_id == bindparam("tenant"), runs.c.created_at >= bindparam("since"))
        .where(*(runs.c[name] == bindparam(name) for name in columns))
        .group_by(day, runs.c.agent)
        .order_by(day, runs.c.agent)
    )
