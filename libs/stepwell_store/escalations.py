"""A request's way up its chain of deciders. Time alone moves it: whoever reads it sees that, journaled or not."""

from datetime import UTC, datetime

from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, select, update

from stepwell_protocol.deciding import chain
from stepwell_protocol.events import ApprovalEscalated
from stepwell_protocol.rules import Deciders
from stepwell_protocol.runs import Escalation
from stepwell_store import notices
from stepwell_store.journal import Journal
from stepwell_store.tables import approvals
from stepwell_store.transaction import Row, Tx

_waiting = (
    select(*approvals.c["id", "run_id", "kind", "status", "expires_at", "deciders", "escalations", "escalates_at"])
    .add_columns(approvals.c.announced_at)
    .where(approvals.c.run_id == bindparam("run"), approvals.c.status == "pending")
    .order_by(approvals.c.created_at, approvals.c.id)
)
_due = _waiting.where(approvals.c.escalates_at <= bindparam("now"))
_timed = _waiting.where(
    approvals.c.deciders == bindparam("whose"),
    approvals.c.escalations.is_(None),
    approvals.c.escalates_at > bindparam("now"),
).limit(1)
_update = update(approvals).where(approvals.c.id == bindparam("approval"))


def deciders_of(row: Row) -> Deciders:
    return Deciders.model_validate_json(row.deciders or "{}")


def steps_of(row: Row) -> list[Escalation]:
    return [Escalation(**each) for each in from_json(row.escalations or "[]")]


def first_due(tx: Tx, run_id: str, deciders: Deciders | None, expires_at: float | None) -> float | None:
    """For a new request. One that joins others of the same people moves when they do."""
    if not (deciders and deciders.escalate_after_seconds):
        return None
    beside = tx.first(_timed, run=run_id, whose=deciders.model_dump_json(), now=tx.now)
    return beside.escalates_at if beside else _next_due(deciders, 0, tx.now, expires_at)


def as_of(row: Row, now: float) -> Row:
    """With each escalation whose time has come."""
    while row.status == "pending" and row.escalates_at and row.escalates_at <= now:
        row = _raised(row, row.escalates_at)
    return row


def catch_up(tx: Tx, run_id: str) -> None:
    """Store and journal what time has done. The run must be locked, and no `Journal` of it be in use."""
    while due := tx.rows(_due, run=run_id, now=tx.now):
        first = min(due, key=lambda row: row.escalates_at)
        together = [row for row in due if _alike(row, first) and row.escalates_at == first.escalates_at]
        _store(tx, [_raised(row, row.escalates_at) for row in together])


def by_hand(tx: Tx, asked: Row, by: str, reason: str) -> bool:
    """Those that wait beside it for the same people go too. False if an admin has it already."""
    if len(steps_of(asked)) + 1 >= len(chain(deciders_of(asked))):
        return False
    together = [row for row in tx.rows(_waiting, run=asked.run_id) if _alike(row, asked)]
    _store(tx, [_raised(row, tx.now, by, reason) for row in together])
    return True


def _alike(one: Row, other: Row) -> bool:
    return (one.kind, one.deciders, len(steps_of(one))) == (other.kind, other.deciders, len(steps_of(other)))


def _raised(row: Row, at: float, by: str | None = None, reason: str | None = None) -> Row:
    deciders, steps = deciders_of(row), steps_of(row)
    steps.append(
        Escalation(to=chain(deciders)[len(steps) + 1], at=datetime.fromtimestamp(at, UTC), by=by, reason=reason)
    )
    due = _next_due(deciders, len(steps), at, row.expires_at)
    return row._replace(escalations=to_json(steps).decode(), escalates_at=due)


def _next_due(deciders: Deciders, level: int, since: float, expires_at: float | None) -> float | None:
    if not deciders.escalate_after_seconds or level + 1 >= len(chain(deciders)):
        return None
    due = since + deciders.escalate_after_seconds
    return None if expires_at and expires_at <= due else due


def _store(tx: Tx, rows: list[Row]) -> None:
    changes = [{"approval": row.id, "escalations": row.escalations, "escalates_at": row.escalates_at} for row in rows]
    tx.change_all(_update, changes)
    step = steps_of(rows[0])[-1]
    moved = ApprovalEscalated(approval_ids=tuple(row.id for row in rows), to=step.to, by=step.by, reason=step.reason)
    Journal(tx, rows[0].run_id).append(moved)
    if any(row.announced_at for row in rows):
        notices.add(tx, rows[0].run_id, "approval.escalated", step.at.timestamp())
