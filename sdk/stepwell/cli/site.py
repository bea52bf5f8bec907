"""Where a command acts: on this machine, or on a server."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Protocol, TypeAlias

from stepwell_protocol.base import Json
from stepwell_protocol.errors import Unavailable
from stepwell_protocol.events import CallStarted, Event
from stepwell_protocol.files import Readiness
from stepwell_protocol.images import Image
from stepwell_protocol.registry import AppHealth, Change, ToolDetail, ToolInfo
from stepwell_protocol.runs import Approval, Run

Watcher: TypeAlias = Callable[[Event], None]
Check: TypeAlias = Callable[[str, Callable[[], Coroutine[Any, Any, str]]], bool]
"""Runs a probe, reports it under a name, and says whether it passed."""


class Site(Protocol):
    runs_by_itself: bool
    """Whether a run goes on with no command to carry it."""
    caveat: str | None
    """What to say before giving this agent a task."""

    async def introduction(self) -> str:
        """The agent in a few words, once it is known to be usable."""

    async def start(self, task: str, thread_id: str | None, images: Sequence[Image] = (), **more: Json) -> str:
        """Returns the run's id. `more` are `variables` and `output`."""

    async def start_call(self, name: str, args: dict[str, Json]) -> str: ...

    async def start_routine(self, name: str, args: dict[str, Json], thread_id: str | None) -> Run: ...

    async def advance(self, run_id: str, watcher: Watcher | None) -> Run:
        """Until the run ends or parks."""

    async def resume(self, run_id: str, watcher: Watcher | None) -> Run:
        """`advance`, for a run that this command did not start."""

    async def run(self, run_id: str) -> Run: ...

    async def runs(self, limit: int) -> list[Run]: ...

    async def events(self, run_id: str) -> list[Event]: ...

    async def cancel(self, run_id: str) -> Run: ...

    async def pending(self) -> list[Approval]: ...

    async def approval(self, approval_id: str) -> Approval: ...

    async def decide(self, approval_id: str, **decision: Json) -> Approval:
        """`decision` has the fields of `Decision`."""

    async def may_decide(self, approval: Approval) -> bool:
        """For this caller, while it waits."""

    async def tools(self) -> list[ToolInfo]: ...

    async def search(self, query: str, limit: int) -> list[ToolInfo]: ...

    async def describe(self, name: str, part: str) -> ToolDetail: ...

    async def check(self) -> list[AppHealth]: ...

    async def accept(self, names: Sequence[str]) -> list[Change]: ...

    def examine(self, check: Check) -> bool:
        """Put each part to `check`. False if the fault is in what the user gave."""

    async def aclose(self) -> None: ...


async def health(app: AppHealth) -> str:
    """A probe of an app that has been tried."""
    if not app.ok:
        raise Unavailable(app.error)
    changed = f"; {len(app.changes)} changed, as `stepwell tools check` shows" if app.changes else ""
    return f"{app.tools} tools{changed}"


def confinement(found: Readiness) -> str:
    """A probe of a workspace that has been tried."""
    if found.unmet:
        raise Unavailable(
            " ".join(f"The skill {skill} lacks its packages: {why}" for skill, why in found.unmet.items())
        )
    return f"ran {' and '.join(found.runtimes)}. Blocked: {'; '.join(found.blocked)}."


async def team_events(site: Site, run_id: str) -> list[Event]:
    """A run's, with each sub-agent's where that was given its task."""
    found = []
    for event in await site.events(run_id):
        found.append(event)
        if isinstance(event, CallStarted) and event.child:
            found += await team_events(site, event.child)
    return found
