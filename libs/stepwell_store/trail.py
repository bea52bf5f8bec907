"""A tenant's audit trail: its runs' journals and its own chain, read as one list in the order of time."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeAlias

from pydantic_core import from_json
from sqlalchemy import ClauseElement, ColumnElement, Double, Integer, Text, bindparam, func, select, tuple_

from stepwell_chassis.pii import without_pii
from stepwell_protocol.audit import AuditEntry, AuditQuery
from stepwell_protocol.base import Json
from stepwell_store.tables import blobs, changes, events, runs
from stepwell_store.transaction import Row, Tx

Place: TypeAlias = tuple[float, str, int]
"""An entry's time, run and number. The tenant's own chain has no run here, and so goes first within a moment."""

PAGE = 250

_WORKINGS = (
    "run.briefed",
    "model.replied",
    "cell.started",
    "cell.ended",
    "cell.previewed",
    "clock.read",
    "run.waiting",
    "context.compacted",
    "task.planned",
    "subtask.started",
    "subtask.ended",
    "shapes.learned",
    "answer.offered",
)
_RULINGS = {"call.started": "sent", "call.denied": "denied", "call.skipped": "skipped", "call.withheld": "withheld"}
_CONTENT = (
    "result",
    "answer",
    "images",
    "program",
    "seed",
    "issued",
    "target",
    "verdict",
    "variables",
    "output",
    "vouched",
)

_first, _decided, _said = events.alias("first"), events.alias("decided"), blobs.alias("said")
_decision = (
    select(func.max(_decided.c.seq))
    .where(_decided.c.run_id == events.c.run_id, _decided.c.cell == events.c.cell, _decided.c.call == events.c.call)
    .where(_decided.c.seq < events.c.seq, _decided.c.kind == "approval.decided")
    .correlate(events)
    .scalar_subquery()
)
_events = (
    select(events, blobs.c.body, runs.c.agent, runs.c.user_id, _first.c.data.label("first"))
    .add_columns(_decision.label("decided"), _said.c.body.label("said"))
    .select_from(events)
    .join(runs, runs.c.id == events.c.run_id)
    .outerjoin(_first, (_first.c.run_id == events.c.run_id) & (_first.c.seq == 1))
    .outerjoin(blobs, (blobs.c.run_id == events.c.run_id) & (blobs.c.seq == events.c.seq))
    .outerjoin(_said, (_said.c.run_id == events.c.run_id) & (_said.c.seq == _decision))
    # By way of an expression, or SQLite would take all of the tenant's runs, and sort their events for each page.
    .where(runs.c.tenant_id + "" == bindparam("tenant"), *(events.c.kind != kind for kind in _WORKINGS))
)
_changes = (
    select(changes, runs.c.user_id, _first.c.data.label("first"))
    .outerjoin(runs, runs.c.id == changes.c.run_id)
    .outerjoin(_first, (_first.c.run_id == changes.c.run_id) & (_first.c.seq == 1))
    # The journal's own first event says more.
    .where(changes.c.tenant_id == bindparam("tenant"), changes.c.kind != "run.started")
)


def page(
    tx: Tx, tenant: str, query: AuditQuery, after: Place | None
) -> tuple[list[tuple[Place, AuditEntry]], Place | None]:
    """Some entries past `after`, or perhaps none, and where to go on from unless that was all."""
    times = {name: at.timestamp() for name, at in (("since", query.since), ("until", query.until)) if at}
    given: dict[str, Json] = times | query.model_dump(include={"run_id", "agent"}, exclude_none=True)
    given |= dict(zip(("after_at", "after_run", "after_seq"), after or (), strict=False))
    found = [
        ((row.at if isinstance(row.at, float) else math.inf, row.run_id if of_runs else "", row.seq), row)
        for of_runs in (True, False)
        for row in tx.rows(_paged(of_runs, tuple(given), query.newest_first), tenant=tenant, **given)
    ]
    found = sorted(found, key=lambda each: each[0], reverse=query.newest_first)[:PAGE]
    entries = [(place, _entry(row, of_run=bool(place[1]))) for place, row in found]
    wanted = [(place, entry) for place, entry in entries if query.user in (None, entry.by, entry.asked_by)]
    if query.redact_pii:
        wanted = [(place, _redacted(tx, entry)) for place, entry in wanted]
    return wanted, found[-1][0] if len(found) == PAGE and found[-1][0][0] < math.inf else None


def fields(stored: str | bytes | None) -> dict[str, Json]:
    """Nothing, if it has been damaged. That is for verifying to report."""
    with suppress(ValueError, TypeError):
        if stored and isinstance(found := from_json(stored), dict):
            return found
    return {}


@cache
def _paged(of_runs: bool, given: tuple[str, ...], backwards: bool) -> ClauseElement:
    rows, table = (_events, events) if of_runs else (_changes, changes)
    order = (table.c.at, table.c.run_id, table.c.seq) if of_runs else (table.c.at, table.c.seq)
    key = tuple_(table.c.at, table.c.run_id if of_runs else bindparam("none", "", Text), table.c.seq)
    at = bindparam("after_at", type_=Double)
    last = tuple_(at, bindparam("after_run", type_=Text), bindparam("after_seq", type_=Integer))
    conditions: dict[str, ColumnElement[bool]] = {
        "since": table.c.at >= bindparam("since"),
        "until": table.c.at < bindparam("until"),
        "run_id": table.c.run_id == bindparam("run_id"),
        "agent": (runs if of_runs else changes).c.agent == bindparam("agent"),
        "after_at": (table.c.at <= at) & (key < last) if backwards else (table.c.at >= at) & (key > last),
    }
    rows = rows.where(*(conditions[name] for name in given if name in conditions))
    return rows.order_by(*(each.desc() if backwards else each for each in order)).limit(PAGE)


def _entry(row: Row, *, of_run: bool) -> AuditEntry:
    said = fields(row.body) | fields(row.data)
    own: dict[str, Any] = {name: said.pop(name, None) for name in ("cell", "call", "tool", "by", "args")}
    own |= {"outcome": said.pop("status", None), "reason": said.pop("reason", None) or said.pop("error", None)}
    if row.kind in _RULINGS:
        own["outcome"], decision = _RULINGS[row.kind], fields(row.said)
        if row.kind != "call.denied" or said.get("rule") == "person":
            own["by"] = decision.get("by")
        if row.kind == "call.started":
            said |= {"warning": own["reason"], "rule": "person" if row.decided else "allowed"}
            own["reason"] = (
                decision.get("reason") if row.decided else f"no rule asks about this {said.get('risk')} call"
            )
    elif row.kind == "call.finished":
        own["outcome"] = "failed" if said.get("error_type") else "returned"
    elif row.kind == "approval.requested":
        own["outcome"] = "asked"
    hidden = _CONTENT if of_run else ("verdict", "digests")
    known: dict[str, Any] = {
        "kind": row.kind,
        "agent": row.agent,
        "run_id": row.run_id,
        "asked_by": row.user_id or fields(row.first).get("by"),
        "erased": bool(row.blob_digest) and row.body is None,
        "chain": "run" if of_run else "tenant",
        "seq": row.seq,
        "hash": row.hash,
    }
    detail = {name: value for name, value in said.items() if name not in hidden and value not in (None, "", [])}
    try:
        return AuditEntry(at=datetime.fromtimestamp(row.at, UTC), detail=detail, **known, **own)
    except (ValueError, TypeError, OverflowError, OSError):
        least: dict[str, Any] = {name: known[name] for name in ("chain", "seq")} | {
            "kind": str(row.kind),
            "hash": str(row.hash),
        }
        return AuditEntry(at=datetime.fromtimestamp(0, UTC), reason="damaged: run `stepwell audit verify`", **least)


def _redacted(tx: Tx, entry: AuditEntry) -> AuditEntry:
    def person(name: Json) -> Json:
        # One who goes by an email address must still be told from the others.
        return name if without_pii(name) == name else f"person_{tx.sign('person', str(name))[:12]}"

    detail = {name: person(value) if name == "user" else without_pii(value) for name, value in entry.detail.items()}
    words = {"reason": without_pii(entry.reason), "args": without_pii(entry.args), "detail": detail}
    return entry.model_copy(update=words | {"by": person(entry.by), "asked_by": person(entry.asked_by)})
