"""Who may decide a request."""

from collections.abc import Collection, Sequence

from stepwell_protocol.rules import ROLE, Deciders
from stepwell_protocol.runs import Approval

ADMINS = (f"{ROLE}admin",)
GUIDED = "a person refused it: "
"""In a denial, what comes before their reason."""


def chain(deciders: Deciders) -> list[tuple[str, ...]]:
    """Who has a request at first, and after each escalation."""
    steps = [deciders.approvers or (f"{ROLE}approver",), *filter(None, deciders.escalate_to)]
    steps = [*steps[: deciders.escalation_max + 1], ADMINS]
    return steps[: steps.index(ADMINS) + 1]


def may_decide(approval: Approval, user: str, roles: Collection[str] | None) -> bool:
    """`roles` is None for the operating system's user, who counts as an approver and never as an admin."""
    if approval.kind == "question" and user == approval.asked_by:
        return True
    if not approval.own_runs and approval.asked_by in (user, None):
        return False
    held = {ROLE + role for role in (("approver",) if roles is None else roles)}
    # A user may well be named `role:admin`, which must give them nothing.
    named = user in approval.approvers and not user.startswith(ROLE)
    return named or not held.isdisjoint([*approval.approvers, *ADMINS])


def marked(approval: Approval, user: str, roles: Collection[str] | None) -> Approval:
    """As this person is shown it."""
    return approval.model_copy(
        update={"can_decide": approval.status == "pending" and may_decide(approval, user, roles)}
    )


def who_decides(approval: Approval) -> str:
    """In words."""
    asker = approval.asked_by or "whoever asked"
    if approval.kind == "question":
        return in_words([asker, *approval.approvers, *ADMINS])
    return in_words([*approval.approvers, *ADMINS]) + ("" if approval.own_runs else f", but not {asker}, who asked")


def refusal(approval: Approval, user: str) -> str:
    """What somebody is told who may not decide it."""
    moved = ""
    if approval.escalations:
        by = approval.escalations[-1].by
        moved = f" {by} has escalated it." if by else " It was escalated, since nobody decided in time."
    return f"{user} may not decide {approval.id}.{moved} Ask {who_decides(approval)}."


def in_words(names: Sequence[str]) -> str:
    *first, last = dict.fromkeys(f"any {name.removeprefix(ROLE)}" if name.startswith(ROLE) else name for name in names)
    return f"{', '.join(first)} or {last}" if first else last
