"""A thread, with all that a chat shows of it."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field

from stepwell_gateway.console import cards, timeline, watching
from stepwell_gateway.console.doors import Site, filled
from stepwell_gateway.console.visits import Visit, or_fault
from stepwell_protocol.api import TRIAL, AgentCard, Progress, ThreadDetail
from stepwell_protocol.base import Json
from stepwell_protocol.errors import NotFound
from stepwell_protocol.events import CellEnded, Event, RunCreated
from stepwell_protocol.files import File
from stepwell_protocol.images import Image
from stepwell_protocol.knowledge import Document, Ingestion
from stepwell_protocol.runs import Run
from stepwell_protocol.sandbox import Variable

SHOWN_TURNS = 20
SHOWN_EVENTS = 200
MOST_ROWS, MOST_COLUMNS = 500, 12

_PICTURE = re.compile(r"(?i)\.(png|jpe?g|gif|webp)$")


@dataclass(frozen=True)
class Folder:
    """A thread's files, which an answer may show or link to."""

    site: Site
    thread_id: str
    files: list[File]

    def __call__(self, path: str, as_image: bool) -> str | None:
        if all(each.path != path for each in self.files) or (as_image and not _PICTURE.search(path)):
            return None
        return self.site.url("/pictures/{}" if as_image else "/api/v1/files/{}", path, thread_id=self.thread_id)


@dataclass(frozen=True)
class Work:
    """The latest part of a run's journal."""

    steps: list[timeline.Step]
    last: int
    is_whole: bool
    has_screen: bool
    watch: watching.Watch | None = None
    """While it is unfinished, if it works on a desktop."""


@dataclass(frozen=True)
class Turn:
    run: Run
    marks: list[Event]
    """Its first event, and the end of each cell."""
    work: Work | None = None
    """While it is unfinished."""
    requests: list[cards.Card] = field(default_factory=list)

    @property
    def given(self) -> tuple[Image, ...]:
        return next((each.images for each in self.marks if isinstance(each, RunCreated)), ())

    @property
    def cells(self) -> list[CellEnded]:
        return [each for each in self.marks if isinstance(each, CellEnded)]

    @property
    def found(self) -> tuple[Image, ...]:
        """The last images that its calls returned."""
        return next((each.images for each in reversed(self.cells) if each.images), ())


@dataclass(frozen=True)
class Conversation:
    agent: str
    draft: bool
    thread_id: str
    card: AgentCard | None
    fault: str
    """Why there is no card, and so no new task."""
    is_own: bool
    turns: list[Turn]
    earlier: int
    folder: Folder
    documents: list[Document]
    reading: list[Ingestion]

    @property
    def unfinished(self) -> Run | None:
        return next((each.run for each in self.turns[-1:] if each.work), None)

    @property
    def is_begun(self) -> bool:
        return bool(self.turns or self.folder.files or self.documents or self.reading)

    @property
    def variables(self) -> list[Variable]:
        return [*{it.name: it for turn in self.turns for cell in turn.cells for it in cell.variables}.values()]


async def find(visit: Visit, thread_id: str) -> ThreadDetail | None:
    """None for one that has had no run."""
    with suppress(NotFound):
        return await visit.api.get(ThreadDetail, filled("/threads/{}", thread_id)) if thread_id else None
    return None


async def of(
    visit: Visit, agent: str, thread_id: str, thread: ThreadDetail | None, *, trial: bool = False, draft: bool = False
) -> Conversation:
    api, runs, documents, jobs = visit.api, thread.runs if thread else [], list[Document](), list[Ingestion]()
    card, fault = await or_fault(api.get(AgentCard, filled("/agents/{}", agent), draft=draft))
    if thread_id and card:
        whose = {"agent": agent, "thread_id": thread_id, "scope": "session", "draft": draft * "true"}
        documents = await api.every(Document, "/knowledge", **whose)
        jobs = (await api.page(Ingestion, "/knowledge/ingestions", limit=20, **whose)).items
    latest = {each.path: each for each in reversed(jobs)}
    shown = runs if "earlier" in visit.request.query_params else runs[-SHOWN_TURNS:]
    new_id = (TRIAL if trial else "thr_") + secrets.token_hex(8)
    return Conversation(
        agent=agent,
        draft=draft,
        thread_id=thread_id or new_id,
        card=card,
        fault=fault,
        is_own=not thread or thread.user == visit.me.user,
        turns=[await turn_of(visit, each) for each in shown],
        earlier=len(runs) - len(shown),
        folder=await folder_of(visit, thread_id) if thread_id else Folder(visit.site, new_id, []),
        documents=documents,
        reading=[each for each in latest.values() if each.status not in ("done", "skipped")],
    )


async def turn_of(visit: Visit, run: Run) -> Turn:
    journal = filled("/runs/{}/journal", run.run_id)
    marks = await visit.api.events(journal, kind=["run.created", "cell.ended"], limit=1000)
    if run.status in ("done", "failed", "cancelled"):
        return Turn(run, marks)
    # The journal first: a follower goes on from its last event, so the run must be no older than that.
    work = await work_of(visit, run.run_id, watched=True)
    run = await visit.api.get(Run, filled("/runs/{}", run.run_id))
    if run.status in ("done", "failed", "cancelled"):
        return await turn_of(visit, run)
    return Turn(run, marks, work, await cards.of(visit, cards.foremost(run.approvals), [run]))


async def work_of(visit: Visit, run_id: str, *, watched: bool = False) -> Work:
    progress = await visit.api.get(Progress, filled("/runs/{}/progress", run_id))
    start = max(progress.events - SHOWN_EVENTS, 0)
    events = await visit.api.events(filled("/runs/{}/journal", run_id), after=start, limit=SHOWN_EVENTS)
    steps = timeline.steps(events)
    watch = await watching.of(visit.api, run_id, steps, events) if watched else None
    return Work(steps, events[-1].seq, not start, progress.has_screen or bool(watch), watch)


async def folder_of(visit: Visit, thread_id: str) -> Folder:
    try:
        return Folder(visit.site, thread_id, await visit.api.every(File, "/files", thread_id=thread_id))
    except NotFound:
        return Folder(visit.site, thread_id, [])


def columns(answer: Json) -> list[str]:
    """Those of an answer that is a list of records, and is best shown as a table."""
    if not (isinstance(answer, list) and 0 < len(answer) <= MOST_ROWS and all(isinstance(it, dict) for it in answer)):
        return []
    names = [*dict.fromkeys(name for row in answer for name in row)]
    return names if len(names) <= MOST_COLUMNS else []
