"""One decision on many calls: all or some of a preview's."""

from stepwell_approval import checks
from stepwell_protocol import deciding
from stepwell_protocol.errors import BadInput, Conflict, Forbidden
from stepwell_protocol.runs import Approval, ApprovalStatus, Decision, Foreseen
from stepwell_store import approvals, previews
from stepwell_store.transaction import Tx


def accept(tx: Tx, approval: Approval, decision: Decision, served: bool) -> ApprovalStatus:
    """Settle the other calls of the preview, and return what becomes of the one that was asked about."""
    _check_numbers(approval, decision)
    accepted = deciding.accepted(approval, decision) or set()
    if decision.args is not None and 1 not in accepted:
        raise BadInput("New arguments are for the first call, which this would skip. Leave one of the two out.")
    previews.decide(tx, approval.id, accepted)
    for each in approval.siblings:
        _settle_sibling(tx, each, "approved" if each.number in accepted else "skipped", decision, served)
    return "approved" if 1 in accepted else "skipped"


def deny_all(tx: Tx, approval: Approval, decision: Decision, served: bool) -> ApprovalStatus:
    """Those that wait beside it too. The rest never come, since a denial ends the cell."""
    for each in approval.siblings:
        _settle_sibling(tx, each, "denied", decision, served)
    return "denied"


def _check_numbers(approval: Approval, decision: Decision) -> None:
    chosen = decision.calls if isinstance(decision.calls, tuple) else None
    if chosen is not None and decision.skip is not None:
        raise BadInput("Give the calls to accept, or those to skip, but not both.")
    named = {*(chosen or ()), *(decision.skip or ())}
    if unknown := sorted(each for each in named if not 1 <= each <= approval.size):
        known = f"1 to {approval.size}" if approval.size > 1 else "only call 1"
        raise BadInput(f"The preview has no call {unknown[0]}: it has {known}. Nothing is decided. Correct that.")
    calls = approval.preview.calls if approval.preview else ()
    if others := [each.number for each in calls if each.separate and each.number in named]:
        raise BadInput(f"Other people decide call {others[0]}, which will ask them. Name only the rest.")


def _settle_sibling(tx: Tx, call: Foreseen, status: ApprovalStatus, decision: Decision, served: bool) -> None:
    """It was issued beside the first call, and has a request of its own."""
    if not (row := approvals.get(tx, call.approval_id or "")):
        return
    sibling = approvals.view(row)
    if sibling.status == "pending":
        try:
            checks.entitled(sibling, decision, served=served)
        except Forbidden as error:
            raise Forbidden(f"Nothing is decided, because of call {call.number}: {error}") from None
        approvals.settle(tx, row.id, status, decision.model_copy(update={"args": None, "calls": None, "skip": None}))
    elif sibling.status == "approved" != status:
        raise Conflict(f"Call {call.number} cannot be {status}: {deciding.outcome(sibling)}. Nothing is decided.")
