"""One decision on many calls: all or some of a preview's."""

from stepwell_protocol.errors import BadInput, Conflict
from stepwell_protocol.runs import Approval, ApprovalStatus, Decision, Foreseen
from stepwell_store import approvals, previews
from stepwell_store.transaction import Tx


def accept(tx: Tx, approval: Approval, decision: Decision) -> ApprovalStatus:
    """Settle the other calls of the preview, and return what becomes of the one that was asked about."""
    if approval.kind != "call" or decision.verdict != "approve":
        raise BadInput("Only an approval of a call can accept a preview's calls. Leave `calls` and `skip` out.")
    own = Foreseen(number=1, tool=approval.tool, args=approval.args)
    calls = approval.preview.calls if approval.preview else (own,)
    accepted = _accepted({each.number for each in calls}, decision)
    if others := [each.number for each in calls if each.separate and each.number in (decision.skip or ())]:
        raise BadInput(f"Other people decide call {others[0]}, which will ask them. Skip only the rest.")
    if decision.args is not None and 1 not in accepted:
        raise BadInput("New arguments are for the first call, which this would skip. Leave one of the two out.")
    previews.decide(tx, approval.id, accepted)
    for each in calls[1:]:
        if each.approval_id and not each.separate:
            _settle_sibling(tx, each, each.approval_id, each.number in accepted, decision)
    return "approved" if 1 in accepted else "skipped"


def _accepted(numbers: set[int], decision: Decision) -> set[int]:
    chosen = decision.calls if isinstance(decision.calls, tuple) else None
    if chosen is not None and decision.skip is not None:
        raise BadInput("Give the calls to accept, or those to skip, but not both.")
    if unknown := sorted({*(chosen or ()), *(decision.skip or ())} - numbers):
        raise BadInput(
            f"The preview has no call {unknown[0]}: it has 1 to {len(numbers)}. Nothing is decided. Correct that."
        )
    return numbers - set(decision.skip or ()) if chosen is None else set(chosen)


def _settle_sibling(tx: Tx, call: Foreseen, approval_id: str, accepted: bool, decision: Decision) -> None:
    """It was issued beside the first call, and has a request of its own."""
    row = approvals.get(tx, approval_id)
    if row and row.status == "pending":
        status: ApprovalStatus = "approved" if accepted else "skipped"
        approvals.settle(
            tx, approval_id, status, decision.model_copy(update={"args": None, "calls": None, "skip": None})
        )
    elif row and row.status == "approved" and not accepted:
        raise Conflict(f"Call {call.number} has been approved already, so it cannot be skipped. Nothing is decided.")
