"""Reads a team's journals as one."""

from typing import Protocol

from stepwell_protocol.events import CallStarted, Event


class Journals(Protocol):
    async def events(self, run_id: str) -> list[Event]: ...


async def team_events(journals: Journals, run_id: str) -> list[Event]:
    """A run's, with each sub-agent's where that was given its task."""
    found = []
    for event in await journals.events(run_id):
        found.append(event)
        if isinstance(event, CallStarted) and event.child:
            found += await team_events(journals, event.child)
    return found
