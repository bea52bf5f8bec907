"""What has become of a request that the planner itself has made."""

from stepwell_protocol.events import ApprovalDecided, ApprovalRequested
from stepwell_protocol.runs import Decision
from stepwell_store.transaction import Row


def decided(asked: ApprovalRequested, row: Row | None) -> ApprovalDecided:
    decision = Decision.model_validate_json(row.decision) if row and row.decision else None
    said = decision.model_dump(include={"by", "reason", "args"}) if decision else {}
    said |= {"approval_id": asked.approval_id, "status": row.status if row else "withdrawn"}
    return ApprovalDecided(cell=asked.cell, call=asked.call, tool=asked.tool, **said)
