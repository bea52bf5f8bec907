"""The requests that the planner itself makes, for a plan or a routine, and what becomes of them."""

from typing import Any, Literal

from stepwell_protocol.base import Json, digest
from stepwell_protocol.events import ApprovalDecided, ApprovalRequested
from stepwell_protocol.runs import Decision
from stepwell_store import approvals
from stepwell_store.journal import Journal
from stepwell_store.transaction import Row


def ask(
    locked: Journal, kind: Literal["plan", "routine"], number: int, args: dict[str, Json], reason: str, **terms: Any
) -> ApprovalRequested:
    """Its `kind` stands in place of a tool's name. `terms` are those of `approvals.request`."""
    approval_id = approvals.request(locked, kind, kind, args, reason, **terms)
    asked: dict[str, Any] = {"approval_id": approval_id, "approval_kind": kind, "reason": reason}
    return ApprovalRequested(cell=0, call=number, tool=kind, issued=digest(args), args=args, **asked)


def decided(asked: ApprovalRequested, row: Row | None) -> ApprovalDecided:
    decision = Decision.model_validate_json(row.decision) if row and row.decision else None
    said = decision.model_dump(include={"by", "reason", "args"}) if decision else {}
    said |= {"approval_id": asked.approval_id, "status": row.status if row else "withdrawn"}
    return ApprovalDecided(cell=asked.cell, call=asked.call, tool=asked.tool, **said)
