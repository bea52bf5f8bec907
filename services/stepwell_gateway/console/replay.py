"""A run's frames, each with the step that it belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepwell_gateway.console.timeline import Step
from stepwell_protocol.events import ApprovalRequested
from stepwell_protocol.screens import Frame


@dataclass(frozen=True)
class Shot:
    frame: Frame
    step: Step


def shots(steps: Sequence[Step], frames: Sequence[Frame]) -> dict[int, Shot]:
    """By the `seq` of their steps. A call may ask or be sent twice, and each frame has the time of its own event."""
    taken = {(each.cell, each.call, each.kind, each.at): each for each in frames}
    found = {}
    for step in steps:
        event = step.event if isinstance(step.event, ApprovalRequested) else step.result
        if (
            event
            and event.at
            and (frame := taken.get((event.cell, event.call, "after" if step.result else "asked", event.at)))
        ):
            found[step.event.seq] = Shot(frame, step)
    return found
