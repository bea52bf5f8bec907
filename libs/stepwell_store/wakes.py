"""When a served run is next to be looked at. This is what makes every wake-up message dispensable."""

from sqlalchemy import bindparam, func, select, update

from stepwell_chassis.telemetry import metrics
from stepwell_protocol.registry import ASK_USER
from stepwell_store import teams
from stepwell_store.tables import approvals, runs
from stepwell_store.transaction import Tx

GRACE_SECONDS = 2
"""How long a message, or the replica that has swept a run up, gets before the run is due again."""
LOOK_IN_SECONDS = 1, 60
"""The least and the most between two looks at a remote agent that waits for a person, who may answer it there."""

_set = update(runs).where(runs.c.id == bindparam("run"), runs.c.served)
_wake = _set.where((runs.c.status == "waiting") | (runs.c.status == "queued")).values(
    status="queued", queued_at=func.coalesce(runs.c.queued_at, bindparam("now"))
)
_due = select(runs.c.id).where(runs.c.wake_at <= bindparam("now")).order_by(runs.c.wake_at).limit(bindparam("n"))
_expired = select(runs.c.id).where(runs.c.served, runs.c.lease_until <= bindparam("now")).limit(bindparam("n"))
_taking = [each.with_for_update(skip_locked=True, key_share=True) for each in (_expired, _due)]
_relayed = (approvals.c.kind == "question") & (approvals.c.tool != ASK_USER)
_deadline = select(
    func.min(func.coalesce(approvals.c.escalates_at, approvals.c.expires_at)).label("at"),
    func.max(approvals.c.created_at).filter(_relayed).label("relayed"),
).where(approvals.c.run_id.in_(teams.WITH_THOSE_BELOW), approvals.c.status == "pending")
_requeue = _set.values(status="queued", owner=None, lease_until=None)


def now(tx: Tx, run_id: str) -> None:
    """A run that is not served waits for somebody to resume it."""
    if tx.change(_wake, run=run_id, now=tx.now, wake_at=tx.now + GRACE_SECONDS):
        tx.woken.append(run_id)


def after(tx: Tx, run_id: str, seconds: float, queued_at: float | None) -> None:
    """For a run that could not go on. It has waited since it was last queued, however often it has been tried."""
    tx.change(_set, run=run_id, wake_at=tx.now + seconds, queued_at=queued_at or tx.now)


def at(tx: Tx, run_id: str, time: float | None) -> None:
    tx.change(_set, run=run_id, wake_at=time)


def at_deadline(tx: Tx, run_id: str) -> None:
    """For a run that waits: when the first of its approvals escalates or expires, unless a decision comes before."""
    [row], (least, most) = tx.rows(_deadline, **teams.under(run_id)), LOOK_IN_SECONDS
    look_in = row.relayed and tx.now + min(max((tx.now - row.relayed) / 10, least), most)
    at(tx, run_id, min(filter(None, [row.at, look_in]), default=None))


def take_due(tx: Tx, limit: int) -> list[str]:
    """Runs whose lease has run out, which their holder can now no longer write, and then those whose time has come."""
    expired = [row.id for row in tx.rows(_taking[0], now=tx.now, n=limit)]
    due = [row.id for row in tx.rows(_taking[1], now=tx.now, n=limit - len(expired)) if row.id not in expired]
    for run_id in expired:
        tx.change(_requeue, run=run_id, wake_at=tx.now + GRACE_SECONDS, queued_at=tx.now)
        tx.measure(metrics.TAKEOVERS)
    for run_id in due:
        at(tx, run_id, tx.now + GRACE_SECONDS)
    return expired + due
