"""What stands beside a desktop's screen while its run goes on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

from stepwell_gateway.console import replay
from stepwell_gateway.console.doors import filled
from stepwell_gateway.console.rest import LONGEST_PAGE, Rest
from stepwell_gateway.console.timeline import Step, planned
from stepwell_protocol import events as e
from stepwell_protocol.registry import PLAN
from stepwell_protocol.screens import Frame

_LASTING = (
    "model.replied", "task.planned", "subtask.started", "subtask.ended", "approval.requested", "approval.decided",
    "cell.started",
)  # fmt: skip


@dataclass(frozen=True)
class Item:
    text: str
    state: Literal["", "now", "done", "failed"] = ""


@dataclass(frozen=True)
class Plan:
    source: str
    items: tuple[Item, ...] = ()
    text: str = ""
    """One that a person has approved, as it was written."""


@dataclass(frozen=True)
class Watch:
    plan: Plan | None
    reply: replay.Reply
    action: Step | None
    """The call that is under way, or that asks."""
    outcome: Step | None
    """The last action that has a verdict, or has gone wrong."""
    is_unrecorded: bool


async def earlier(api: Rest, run_id: str, steps: Sequence[Step], start: int) -> list[e.Event]:
    """Of the events up to `start`, those that say what turn it is and what the plan is. Only for a desktop."""
    if not (start and any(each.doing for each in steps)):
        return []
    found = await api.events(filled("/runs/{}/journal", run_id), kind=_LASTING, limit=LONGEST_PAGE)
    return [each for each in found if each.seq <= start]


async def of(api: Rest, run_id: str, steps: Sequence[Step], events: Sequence[e.Event]) -> Watch | None:
    """`events` are the journal's last, and `steps` are made of them. None unless they are on a desktop."""
    if not (own := [each for each in steps if each.doing]):
        return None
    story = [*await earlier(api, run_id, steps, events[0].seq - 1), *events]
    is_open = isinstance(steps[-1].event, e.CallStarted | e.ApprovalRequested) and not steps[-1].result
    return Watch(
        plan=_subtasks(story) or _approved(story) or _comments(story),
        reply=reduce(replay.Reply.then, story, replay.Reply()),
        action=steps[-1] if is_open else None,
        outcome=next((each for each in reversed(own) if each.report or each.tone == "bad"), None),
        is_unrecorded=replay.is_unrecorded(steps, await api.every(Frame, filled("/runs/{}/frames", run_id))),
    )


def _subtasks(events: Sequence[e.Event]) -> Plan | None:
    ended, now, left = list[Item](), list[Item](), list[Item]()
    for event in events:
        match event:
            case e.TaskPlanned():
                left = [Item(each.task) for each in event.subtasks]
            case e.SubtaskStarted(subtask=e.Subtask(task=task)):
                now, left = [Item(task, "now")], left[1:]
            case e.SubtaskEnded():
                ended, now = ended + [Item(each.text, "failed" if event.failed else "done") for each in now], []
    items, done = (*ended, *now, *left), sum(each.state == "done" for each in ended)
    return Plan(f"{done} of {len(items)} done", items) if items else None


def _approved(events: Sequence[e.Event]) -> Plan | None:
    asked = {it.approval_id: it for it in events if isinstance(it, e.ApprovalRequested) and it.approval_kind == "plan"}
    for event in reversed(events):
        if isinstance(event, e.ApprovalDecided) and event.status == "approved" and event.approval_id in asked:
            text = (event.args or asked[event.approval_id].args).get(PLAN, "")
            return Plan(f"approved by {event.by}" if event.by else "approved", text=str(text))
    return None


def _comments(events: Sequence[e.Event]) -> Plan | None:
    """Those of the latest cell that has any."""
    for event in reversed(events):
        if isinstance(event, e.CellStarted) and (items := planned(event.code)[0]):
            return Plan(f"from cell {event.cell}", tuple(map(Item, items)))
    return None
