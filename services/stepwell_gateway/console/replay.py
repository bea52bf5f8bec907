"""A run's actions on a screen, each with its frames and with the model's turn that it belongs to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepwell_gateway.console.desktops import is_desktop
from stepwell_gateway.console.timeline import Step
from stepwell_protocol.events import ApprovalRequested, Event, ModelReplied
from stepwell_protocol.screens import Frame

_CODE = re.compile(r"(?s)(`{3,}|~{3,}).*?(?:\1[ \t]*(?:\n|\Z)|\Z)")


@dataclass(frozen=True)
class Reply:
    """One turn of the model. Number 0 is all that comes before the first, as in a routine."""

    number: int = 0
    reasoning: str = ""
    """Its words outside the code."""

    def then(self, event: Event) -> "Reply":
        if isinstance(event, ModelReplied) and not event.purpose:
            return Reply(self.number + 1, _CODE.sub("", event.text).strip())
        return self


@dataclass(frozen=True)
class Shot:
    step: Step
    """An action, or the model's reply where its turn has none."""
    frames: tuple[Frame, ...]
    reply: Reply


def shots(steps: Sequence[Step], frames: Sequence[Frame], earlier: Sequence[Event] = ()) -> dict[int, Shot]:
    """By the `seq` of their steps. On a desktop, which may keep no frame, every action and every turn has one."""
    found = [*_all(steps, frames, earlier)]
    actions = [each for each in found if each.frames or (each.step.doing and not _only_reads(each.step))]
    busy = {each.reply.number for each in actions}
    if any(each.doing for each in steps):
        actions += [it for it in found if it.step.kind == "model" and it.reply.number not in busy]
    return dict(sorted((each.step.event.seq, each) for each in actions))


def is_unrecorded(steps: Sequence[Step], frames: Sequence[Frame]) -> bool:
    """Whether a desktop's actions have left no frame. Its config would say so, but is not for every reader."""
    has_acted = any(each.doing and each.element and each.report for each in steps)
    return has_acted and not any(each.kind != "asked" and is_desktop(each.url) for each in frames)


def _only_reads(step: Step) -> bool:
    return not (step.element or step.report or step.tone)


def _all(steps: Sequence[Step], frames: Sequence[Frame], earlier: Sequence[Event]) -> Iterator[Shot]:
    # A call may ask or be sent twice, and each frame has the time of its own event.
    taken, reply = {(each.cell, each.call, each.kind, each.at): each for each in frames}, Reply()
    for past in earlier:
        reply = reply.then(past)
    for step in steps:
        reply = reply.then(step.event)
        event = step.event if isinstance(step.event, ApprovalRequested) else step.result
        kinds = ("before", "after") if step.result else ("asked",)
        own = [taken.get((event.cell, event.call, kind, event.at)) for kind in kinds] if event else []  # type: ignore[arg-type]
        if not (isinstance(step.event, ModelReplied) and step.event.purpose):
            yield Shot(step, tuple(filter(None, own)), reply)
