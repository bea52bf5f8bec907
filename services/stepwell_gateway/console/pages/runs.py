"""The list of runs, and one run step by step."""

from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import Depends, Query, Response

from stepwell_gateway.console import cards, conversations, downloads, replay, timeline, watching
from stepwell_gateway.console.doors import filled
from stepwell_gateway.console.visits import Visit, Visitor, new_router, or_fault
from stepwell_protocol.api import AgentInfo, Name, Progress
from stepwell_protocol.chat import ChatMessage
from stepwell_protocol.events import Event
from stepwell_protocol.runs import Run
from stepwell_protocol.screens import Frame
from stepwell_protocol.wording import as_text

RUNS, EVENTS = 50, 400
"""On a page."""
EXPORTED = 10_000

router = new_router()


@dataclass(frozen=True)
class Filters:
    q: str = ""
    agent: str = ""
    status: str = ""
    user: str = ""
    thread_id: str = ""
    since: str = ""
    until: str = ""

    @property
    def asked(self) -> dict[str, str]:
        """A day counts whole at both ends."""
        until = f"{self.until}T23:59:59.999999" if len(self.until) == len("2000-01-01") else self.until
        return {name: value.strip() for name, value in asdict(self).items()} | {"until": until}


@router.get("/runs")
async def listing(visit: Visitor, filters: Annotated[Filters, Depends()], cursor: str = "") -> Response:
    page, fault = await or_fault(visit.api.page(Run, "/runs", limit=RUNS, cursor=cursor, **filters.asked))
    names = [each.name for each in await visit.api.every(AgentInfo, "/agents")]
    agents = sorted({*names, *(each.agent for each in (page.items if page else ())), filters.agent} - {""})
    return visit.show("runs.html", page=page, fault=fault, filters=asdict(filters), agents=agents, cursor=cursor)


@router.get("/runs.csv")
async def export(visit: Visitor, filters: Annotated[Filters, Depends()]) -> Response:
    header = "run started agent user status task answer error model_calls tokens calls cost_usd"
    return downloads.table(
        "runs.csv", header.split(), map(_row, await visit.api.every(Run, "/runs", EXPORTED, **filters.asked))
    )


@router.get("/runs/{run_id}")
async def one(visit: Visitor, run_id: Name, step: Annotated[int, Query(ge=1)] = 1) -> Response:
    """`step` is an event's `seq`. It chooses the page of the timeline too, and the screen of the replay."""
    api, path, backwards = visit.api, filled("/runs/{}", run_id), "back" in visit.request.query_params
    total = (progress := await api.get(Progress, f"{path}/progress")).events
    run, start = await api.get(Run, path), (min(step, total) - 1) // EVENTS * EVENTS
    events = await api.events(f"{path}/journal", after=max(start - 1, 0), limit=EVENTS + bool(start))
    steps = timeline.steps(events[1:], events[0]) if start else timeline.steps(events)
    [last] = events[-1:] if events[-1].seq >= total else await api.events(f"{path}/journal", after=total - 1, limit=1)
    at = _nearest(steps, step, backwards=backwards)
    has_screen = progress.has_screen or any(each.doing for each in steps)
    frames = await api.every(Frame, f"{path}/frames") if has_screen else []
    shots = replay.shots(steps, frames, await watching.earlier(api, run_id, steps, start))
    is_watched = has_screen and run.status not in ("done", "failed", "cancelled")
    pictured = [each.step for each in shots.values()]
    prompt, prompt_fault = await _prompt(visit, path, steps[at].event) if steps else (None, "")
    agent = next((each for each in await api.every(AgentInfo, "/agents") if each.name == run.agent), None)
    return visit.show(
        "run.html",
        run=run,
        agent=agent,
        steps=steps,
        at=at,
        work=await conversations.work_of(visit, run_id, watched=True) if is_watched else None,
        is_unrecorded=replay.is_unrecorded(steps, frames),
        shots=shots,
        shown=pictured[_nearest(pictured, step, backwards=backwards)].event.seq if shots else None,
        span={"first": start + 1, "last": min(start + EVENTS, total), "total": total, "size": EVENTS},
        last=last,
        prompt=prompt,
        prompt_fault=prompt_fault,
        cards=await cards.of(visit, cards.foremost(run.approvals), [run]),
        folder=await conversations.folder_of(visit, run.thread_id),
    )


def _nearest(steps: list[timeline.Step], seq: int, *, backwards: bool) -> int:
    """Not every event is a step."""
    earlier = sum(each.event.seq < seq + backwards for each in steps)
    return max(min(earlier - backwards, len(steps) - 1), 0)


async def _prompt(visit: Visit, path: str, event: Event) -> tuple[list[ChatMessage] | None, str]:
    if event.kind != "model.replied":
        return None, ""
    return await or_fault(visit.api.every(ChatMessage, f"{path}/prompts/{event.seq}"))


def _row(run: Run) -> list[object]:
    usage, answer = run.usage, "" if run.answer is None else as_text(run.answer)
    used = [usage.model_calls, usage.prompt_tokens + usage.completion_tokens, usage.calls, usage.cost_usd]
    started = run.created_at.isoformat(timespec="seconds")
    return [run.run_id, started, run.agent, run.user, run.status, run.task, answer, run.error, *used]
