"""Requests to people, and their decisions. A decision is only a row here until the run's holder journals it."""

import secrets
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import partial

from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, insert, select, update

from stepwell_protocol.base import Json, Schema
from stepwell_protocol.deciding import chain
from stepwell_protocol.rules import Deciders
from stepwell_protocol.runs import Approval, ApprovalKind, ApprovalStatus, Decision, Origin
from stepwell_protocol.screens import Scene
from stepwell_store import changes, escalations, notices, observed, teams
from stepwell_store.journal import Journal
from stepwell_store.tables import approvals, events, runs
from stepwell_store.transaction import Row, Tx

_pending = approvals.c.status == "pending"
_get = select(approvals).where(approvals.c.id == bindparam("id"))
_insert = insert(approvals)
_settle = update(approvals).where(approvals.c.id == bindparam("approval"), _pending)
_pending_of_run = select(approvals.c.id).where(approvals.c.run_id == bindparam("run"), _pending)
_overdue = _pending_of_run.where(approvals.c.expires_at <= bindparam("now"))
_created = select(events.c.data).where(events.c.run_id == bindparam("run"), events.c.seq == 1)
_with_run = (
    select(*approvals.c["id", "tenant_id", "run_id", "kind", "tool", "created_at", "announced_at"])
    .add_columns(runs.c.agent, runs.c.thread_id, runs.c.trace)
    .join_from(approvals, runs)
    .where(approvals.c.id == bindparam("id"))
)
IN_TIME = approvals.c.expires_at.is_(None) | (approvals.c.expires_at > bindparam("now"))
_open = select(approvals).where(_pending, IN_TIME).order_by(approvals.c.created_at)
_open_of_tenant = _open.where(approvals.c.tenant_id == bindparam("tenant"))
_open_of_run = _open.where(approvals.c.run_id.in_(teams.WITH_THOSE_BELOW))


def request(
    journal: Journal,
    kind: ApprovalKind,
    tool: str,
    args: dict[str, Json],
    reason: str,
    *,
    parameters: Schema | None = None,
    seconds: float | None = None,
    deciders: Deciders | None = None,
    origins: Sequence[Origin] = (),
    code: str | None = None,
    scene: Scene | None = None,
) -> str:
    """Open a request, and return its id. An edit will be checked against `parameters`."""
    approval_id, now = f"apr_{secrets.token_hex(8)}", journal.tx.now
    run_id, expires_at = journal.run["id"], now + seconds if seconds else None
    journal.tx.change(
        _insert,
        id=approval_id,
        tenant_id=journal.run["tenant_id"],
        run_id=run_id,
        kind=kind,
        tool=tool,
        args=to_json(args).decode(),
        parameters=to_json(parameters).decode() if parameters else None,
        reason=reason,
        status="pending",
        created_at=now,
        expires_at=expires_at,
        deciders=deciders and deciders.model_dump_json(),
        origins=to_json(origins).decode() if origins else None,
        code=code,
        scene=scene and scene.model_dump_json(),
        asked_by=journal.run["user_id"] or from_json(journal.tx.rows(_created, run=run_id)[0].data).get("by"),
        escalates_at=escalations.first_due(journal.tx, run_id, deciders, expires_at),
    )
    return approval_id


def run_of(tx: Tx, tenant: str, approval_id: str) -> str | None:
    row = tx.first(_get, id=approval_id)
    return row.run_id if row and row.tenant_id == tenant else None


def get(tx: Tx, approval_id: str) -> Row | None:
    """The request as it stands, which is `expired` from its deadline on."""
    row = (found := tx.first(_get, id=approval_id)) and escalations.as_of(found, tx.now)
    if row and row.status == "pending" and row.expires_at and row.expires_at <= tx.now:
        if not tx.writing:
            return row._replace(status="expired")
        # Together, so that a wave's requests make one notice.
        for each in tx.rows(_overdue, run=row.run_id, now=tx.now):
            settle(tx, each.id, "expired", None)
        return get(tx, approval_id)
    return row


def settle(tx: Tx, approval_id: str, status: ApprovalStatus, decision: Decision | None) -> bool:
    """False if the request was no longer pending."""
    values = {"status": status, "decision": decision and decision.model_dump_json(), "decided_at": tx.now}
    if settled := bool(tx.change(_settle, approval=approval_id, **values)):
        [asked] = tx.rows(_with_run, id=approval_id)
        if decision:
            changes.record_decision(tx, asked, status, decision.by, decision.model_dump_json())
        tx.reports.append(partial(observed.settled, asked=asked, status=status, now=tx.now))
        if asked.announced_at:
            notices.add(tx, asked.run_id, "approval.settled", tx.now)
    return settled


def withdraw(tx: Tx, run_id: str) -> None:
    for row in tx.rows(_pending_of_run, run=run_id):
        settle(tx, row.id, "withdrawn", None)


def all_pending(tx: Tx, ids: Collection[str]) -> bool:
    return all((row := get(tx, approval_id)) and row.status == "pending" for approval_id in ids)


def pending(tx: Tx, tenant: str) -> list[Approval]:
    """Those that can still be decided, oldest first."""
    return [view(escalations.as_of(row, tx.now)) for row in tx.rows(_open_of_tenant, tenant=tenant, now=tx.now)]


def pending_of(tx: Tx, run_id: str) -> list[Approval]:
    """With those of the runs below it."""
    return [view(escalations.as_of(row, tx.now)) for row in tx.rows(_open_of_run, **teams.under(run_id), now=tx.now)]


def deciders(row: Row) -> Deciders:
    return escalations.deciders_of(row)


def parameters(row: Row) -> Schema | None:
    return from_json(row.parameters) if row.parameters else None


def holders(row: Row) -> tuple[str, ...]:
    """All who have had the request so far."""
    steps = chain(escalations.deciders_of(row))[: len(escalations.steps_of(row)) + 1]
    return tuple(name for step in steps for name in step)


def view(row: Row) -> Approval:
    """Its arguments are the edited ones, once there are any."""
    deciders, steps = escalations.deciders_of(row), escalations.steps_of(row)
    decision = Decision.model_validate_json(row.decision) if row.decision else None
    return Approval(
        id=row.id,
        run_id=row.run_id,
        kind=row.kind,
        tool=row.tool,
        args=decision.args if decision and decision.args is not None else from_json(row.args),
        reason=row.reason,
        status=row.status,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        expires_at=_time(row.expires_at),
        origins=from_json(row.origins or "[]"),
        code=row.code,
        preview=from_json(row.preview or "null"),
        scene=from_json(row.scene or "null"),
        asked_by=row.asked_by,
        approvers=chain(deciders)[len(steps)],
        own_runs=deciders.own_runs,
        escalations=tuple(steps),
        escalates_at=_time(row.escalates_at) if row.status == "pending" else None,
        decision=decision,
        decided_at=_time(row.decided_at),
    )


def _time(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
