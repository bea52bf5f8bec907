"""Who may decide a request."""

from collections.abc import Collection, Sequence

from stepwell_protocol.rules import ROLE, Deciders
from stepwell_protocol.runs import Approval, Decision

ADMINS = (f"{ROLE}admin",)
_DONE = {"happened": "said that it happened", "retry": "had it sent again", "abort": "ended the run over it"}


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


def who_decides(approval: Approval) -> str:
    """In words."""
    asker = approval.asked_by or "whoever asked"
    if approval.kind == "question":
        return in_words([asker, *approval.approvers, *ADMINS])
    others = [name for name in approval.approvers if approval.own_runs or name != approval.asked_by]
    return in_words([*others, *ADMINS]) + ("" if approval.own_runs else f", but not {asker}, who asked")


def refusal(approval: Approval, user: str) -> str:
    """What somebody is told who may not decide it."""
    moved = ""
    if approval.escalations:
        by = approval.escalations[-1].by
        moved = f" {by} has escalated it." if by else " It was escalated, since nobody decided in time."
    return f"{user} may not decide {approval.id}.{moved} Ask {who_decides(approval)}."


def is_restricted(approval: Approval) -> bool:
    """Whether there is more to say than that any approver decides it."""
    return bool(approval.approvers != (f"{ROLE}approver",) or not approval.own_runs or approval.escalates_at)


def outcome(approval: Approval, *, why: bool = True) -> str:
    """Who decided what."""
    if (decision := approval.decision) is None:
        return "it has expired" if approval.status == "expired" else f"it was {approval.status}"
    done = _DONE.get(approval.status, f"{approval.status} it") + " with changes" * (decision.args is not None)
    if decision.verdict == "approve" and approval.preview and (chosen := accepted(approval, decision)) is not None:
        theirs = [each.number for each in approval.preview.calls if not each.separate]
        done = f"approved {len(chosen.intersection(theirs))} of its {len(theirs)} calls"
    reason = f' ("{decision.reason}")' if decision.reason and why else ""
    return f"{decision.by} {done} at {approval.decided_at:%Y-%m-%d %H:%M:%S} UTC{reason}"


def accepted(approval: Approval, decision: Decision) -> set[int] | None:
    """The numbers of the calls that it accepts, or None for a decision on the one call alone."""
    if isinstance(decision.calls, tuple):
        return set(decision.calls)
    if decision.calls is None and decision.skip is None:
        return None
    return set(range(1, approval.size + 1)).difference(decision.skip or ())


def in_words(names: Sequence[str]) -> str:
    *first, last = dict.fromkeys(f"any {name.removeprefix(ROLE)}" if name.startswith(ROLE) else name for name in names)
    return f"{', '.join(first)} or {last}" if first else last
