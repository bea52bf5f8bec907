"""The calls that a run has made, with those of its sub-agents."""

from dataclasses import dataclass

from stepwell_evals.cases import Call
from stepwell_protocol.base import Json
from stepwell_protocol.events import CallDenied, CallFinished, CallStarted, Event
from stepwell_protocol.registry import ASK_USER, DESCRIBE_TOOL, FIND_TOOLS


@dataclass(frozen=True)
class Made:
    call: Call
    is_write: bool
    result: Json


def succeeded(events: list[Event]) -> list[Made]:
    """Without the reads of previews, delegations to local agents, and the tools that every agent has."""
    started = {(it.run_id, it.cell, it.call): it for it in events if isinstance(it, CallStarted) and it.call > 0}
    return [
        Made(Call(tool=start.tool, args=start.args), start.risk != "read", end.result)
        for end in events
        if isinstance(end, CallFinished)
        and not end.error_type
        and end.tool not in (ASK_USER, DESCRIBE_TOOL, FIND_TOOLS)
        and (start := started.get((end.run_id, end.cell, end.call)))
        and not start.child
    ]


def held_back(events: list[Event]) -> list[Call]:
    """The writes that were denied only because the run is read-only."""
    return [Call(tool=it.tool, args=it.args) for it in events if isinstance(it, CallDenied) and it.rule == "read_only"]
