"""Puts news of requests in the outbox. One notice is about all of a run's requests that one moment has changed."""

from pydantic_core import from_json
from sqlalchemy import bindparam, select, update

from stepwell_protocol.base import digest
from stepwell_protocol.receivers import Notice
from stepwell_protocol.teams import line_of
from stepwell_store import outbox
from stepwell_store.tables import approvals, runs, versions
from stepwell_store.transaction import Row, Tx

_run = (
    select(runs.c.tenant_id, runs.c.served, runs.c.version_id, versions.c.body)
    .join_from(runs, versions, (versions.c.tenant_id == runs.c.tenant_id) & (versions.c.id == runs.c.version_id))
    .where(runs.c.id == bindparam("run"))
)
_announce = update(approvals).where(
    approvals.c.run_id == bindparam("run"), approvals.c.status == "pending", approvals.c.announced_at.is_(None)
)
_announced = (
    select(approvals)
    .where(approvals.c.run_id == bindparam("run"), approvals.c.announced_at.is_not(None))
    .order_by(approvals.c.created_at, approvals.c.id)
)


def announce(tx: Tx, run_id: str) -> None:
    """As the run parks, when a request has its preview."""
    if tx.change(_announce, run=run_id, announced_at=tx.now):
        add(tx, run_id, "approval.requested", tx.now)


def add(tx: Tx, run_id: str, notice: Notice, at: float) -> None:
    if (key := (run_id, notice, at)) in tx.noticed:
        return
    tx.noticed.add(key)
    # A supervisor's webhooks hear of all that waits below it.
    line, webhooks = [tx.rows(_run, run=each)[0] for each in (*line_of(run_id), run_id)], dict[str, str]()
    for run in line:
        for name, each in (from_json(run.body)["config"].get("approvals") or {}).get("webhooks", {}).items():
            if notice in each["events"]:
                webhooks.setdefault(digest([name, each]), outbox.own_name(run.version_id, name))
    # Below 0, where no event is.
    number = -1 - int(digest([notice, at])[:8], 16) // 2
    for webhook in [*webhooks.values(), *[outbox.UNROUTED] * bool(line[0].served)]:
        outbox.add(tx, run.tenant_id, run_id, number, webhook, notice, at)


def announced(tx: Tx, run_id: str) -> list[Row]:
    return tx.rows(_announced, run=run_id)
