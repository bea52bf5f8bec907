"""What is known of an outside assistant, which has no session: only the runs of the user that it acts as."""

from functools import cache

from sqlalchemy import ClauseElement, bindparam, func, select

from stepwell_protocol.runs import Decision
from stepwell_protocol.tools import Mark
from stepwell_store.tables import approvals, runs
from stepwell_store.transaction import Row, Tx

MEMORY_SECONDS = 30 * 24 * 3600

_of_tenant = runs.c.tenant_id == bindparam("tenant")
_recent = select(runs).where(_of_tenant, runs.c.created_at > bindparam("since")).order_by(runs.c.created_at.desc())
_whose = {True: runs.c.user_id == bindparam("user"), False: runs.c.user_id.is_(None)}
_private = {served: _recent.where(whose, runs.c.private).limit(bindparam("n")) for served, whose in _whose.items()}
_same = {
    served: _recent.where(whose, runs.c.request == bindparam("asked")).limit(bindparam("n"))
    for served, whose in _whose.items()
}
_answers = select(approvals.c.decision).where(approvals.c.run_id == bindparam("run"), approvals.c.status == "answered")


def marks(tx: Tx, tenant: str, user: str | None) -> tuple[Mark, ...]:
    """It may have read anything, and it can read each of its user's runs. With no `user`, it is on this machine."""
    private = tx.first(_private[user is not None], tenant=tenant, user=user, since=tx.now - MEMORY_SECONDS, n=1)
    return ("untrusted", "private") if private else ("untrusted",)


def latest(tx: Tx, tenant: str, user: str | None, request: str) -> Row | None:
    """The newest run of this very request."""
    since = tx.now - MEMORY_SECONDS
    return tx.first(_same[user is not None], tenant=tenant, user=user, asked=request, since=since, n=1)


def answers(tx: Tx, run_id: str) -> list[Decision]:
    return [Decision.model_validate_json(row.decision) for row in tx.rows(_answers, run=run_id)]


def count(tx: Tx, **equal: str | None) -> int:
    """Of the runs that `listings.of_runs` pages through."""
    given = {name: value for name, value in equal.items() if value is not None}
    return int(tx.rows(_count(tuple(given)), **given)[0].runs)


@cache
def _count(columns: tuple[str, ...]) -> ClauseElement:
    same = (runs.c[name] == bindparam(name) for name in columns)
    return select(func.count().label("runs")).where(runs.c.erased_at.is_(None), *same)
