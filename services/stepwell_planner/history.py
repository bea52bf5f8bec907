"""A thread as its journals tell it. The planner keeps no other state."""

from dataclasses import dataclass, field
from typing import Literal, Self

from stepwell_planner import images, prompts
from stepwell_protocol.base import Json, digest
from stepwell_protocol.chat import ChatMessage, Echo
from stepwell_protocol.events import (
    AnswerHeld,
    ApprovalDecided,
    ApprovalRequested,
    CallEvent,
    CallFinished,
    CallSkipped,
    CallStarted,
    CellEnded,
    CellStarted,
    ClockRead,
    Event,
    GateEvent,
    ModelReplied,
    ModelTold,
    PolicyMatched,
    RunBriefed,
    RunCreated,
    RunEnded,
)
from stepwell_protocol.images import Image
from stepwell_protocol.sandbox import CellOutcome
from stepwell_protocol.tools import Call, Raised, Returned
from stepwell_store import journal, runs
from stepwell_store.transaction import Row, Tx

SUCCEEDED = ("ok", "answered")

# Not the calls, whose results can be large, and which only a replay needs.
_KINDS = ("run.created", "run.briefed", "model.told", "model.replied", "cell.started", "cell.ended", "run.ended")
_POLICY_KINDS = ("policy.matched", "answer.held")


@dataclass
class Cell:
    run_id: str
    number: int
    code: str
    tools: dict[str, tuple[str, ...]]
    aliases: dict[str, dict[str, str]]
    seed: str
    outcome: CellOutcome | None = None


@dataclass
class CellLog:
    """What the journal holds of one cell's calls, by their numbers."""

    clock: list[float] = field(default_factory=list)
    issued: dict[int, tuple[str, str]] = field(default_factory=dict)
    sent: dict[int, CallStarted] = field(default_factory=dict)
    results: dict[int, Returned | Raised] = field(default_factory=dict)
    edited: set[int] = field(default_factory=set)
    skipped: list[CallSkipped] = field(default_factory=list)
    asked: bool = False
    lowest: int = 0
    """Of the numbers of its previews' reads, which are no part of the cell."""

    @classmethod
    def load(cls, tx: Tx, cell: Cell) -> Self:
        log = cls()
        for event in journal.read_cell(tx, cell.run_id, cell.number):
            if isinstance(event, CallEvent) and event.call < 0:
                log.lowest = min(log.lowest, event.call)
                continue
            if isinstance(event, GateEvent):
                log.issued[event.call] = (event.tool, event.issued)
            match event:
                case ClockRead():
                    log.clock += event.readings
                case CallStarted():
                    log.sent[event.call] = event
                case CallFinished():
                    log.results[event.call] = event.outcome
                case CallSkipped():
                    log.results[event.call] = event.outcome
                    log.skipped.append(event)
                case ApprovalRequested():
                    log.asked = True
                case ApprovalDecided(args=dict()):
                    log.edited.add(event.call)
        return log

    @property
    def writes(self) -> list[CallStarted]:
        """Those that took effect, or may have."""
        sent = sorted(self.sent.items())
        return [
            call for number, call in sent if call.risk != "read" and not isinstance(self.results.get(number), Raised)
        ]


class History:
    created: RunCreated

    def __init__(self) -> None:
        self.system = ""
        self.kept: list[Cell] = []
        """The thread's cells whose variables last, oldest first."""
        self.cells: list[Cell] = []
        """This run's cells. All that follows is about this run too."""
        self.briefed = False
        self.setbacks = 0
        self.unusable = 0
        """Replies in a row that were neither a cell nor an answer."""
        self.loose_writes: list[CallStarted] = []
        """Made by cells that then failed."""
        self.held: AnswerHeld | None = None
        self.formatter: str | None = None
        """The id of the policy that the held answer is to fit."""
        self._turns: list[ChatMessage] = []

    @classmethod
    def load(cls, tx: Tx, run: Row) -> Self:
        history = cls()
        for run_id in [*runs.earlier(tx, run), run.id]:
            events = journal.read(tx, run_id, _KINDS + _POLICY_KINDS)
            for event in events:
                history.apply(event)
            # Of a task that the model never saw, or has finished, there is nothing to tell it.
            begun = history.briefed and not history.held
            if begun and run_id != run.id and isinstance(last := events[-1], RunEnded) and last.status != "done":
                log = CellLog.load(tx, history.open_cell) if history.open_cell else CellLog()
                done = [write for write in log.writes if write.call in log.results]
                doubted = [write for write in log.writes if write.call not in log.results]
                history._say("user", prompts.unfinished(last, done, doubted))
        for cell in history.cells:
            if cell.outcome and cell.outcome not in SUCCEEDED:
                history.loose_writes += CellLog.load(tx, cell).writes
        return history

    def apply(self, event: Event) -> None:
        match event:
            case RunCreated():
                self.created, self.cells, self.briefed, self.setbacks, self.unusable = event, [], False, 0, 0
                self.held = self.formatter = None
            case AnswerHeld():
                self.held = event
            case PolicyMatched(effect="format"):
                self.formatter = event.policy_id
            case RunBriefed():
                self.system, self.briefed = event.system or self.system, True
                self._say("user", event.message, self.created.images)
            case ModelTold():
                self._say("user", event.message)
            case ModelReplied(purpose=None):
                self._say("assistant", event.text or "(no reply)", echo=event.echo)
                self.unusable = self.unusable + 1 if event.feedback else 0
                if event.feedback:
                    self._say("user", event.feedback)
                    self.setbacks += 1
            case CellStarted():
                seed = f"{self.created.seed}:{event.cell}"
                self.cells.append(Cell(event.run_id, event.cell, event.code, event.tools, event.aliases, seed))
            case CellEnded():
                self.cells[-1].outcome = event.outcome
                self.kept += self.cells[-1:] * event.kept
                self.setbacks = 0 if event.outcome in SUCCEEDED and not self.repeats_itself else self.setbacks + 1
                self._say("user", event.feedback, event.images)
            case RunEnded():
                self.unusable = 0

    @property
    def messages(self) -> list[ChatMessage]:
        return [ChatMessage(role="system", content=self.system), *images.newest(self._turns, self.created.images)]

    @property
    def open_cell(self) -> Cell | None:
        return self.cells[-1] if self.cells and self.cells[-1].outcome is None else None

    @property
    def repeats_itself(self) -> bool:
        return any(cell.code == self.cells[-1].code for cell in self.cells[:-1])

    def is_repeat(self, call: Call) -> bool:
        """Whether a cell that then failed has already made this write."""
        same_tool = [write for write in self.loose_writes if write.tool == call.tool]
        issued = digest(call.args) if same_tool else ""
        return any(write.issued == issued or _given(write.args) == _given(call.args) for write in same_tool)

    def _say(
        self, role: Literal["user", "assistant"], content: str, shown: tuple[Image, ...] = (), echo: Echo | None = None
    ) -> None:
        last = self._turns[-1] if self._turns else None
        # Some chat templates insist that the two sides take turns.
        if last and last.role == role:
            content, shown = f"{self._turns.pop().content}\n\n{content}", last.images + shown
        answers = role == "user" and last and last.echo and last.echo.calls
        self._turns.append(ChatMessage(role="tool" if answers else role, content=content, images=shown, echo=echo))


def _given(args: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in args.items() if value is not None}
