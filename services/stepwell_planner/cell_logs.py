"""A cell, and its calls, as the journal holds them."""

from dataclasses import dataclass, field
from typing import Self

from stepwell_protocol.base import Json
from stepwell_protocol.events import (
    ApprovalDecided,
    ApprovalRequested,
    CallEvent,
    CallFinished,
    CallSkipped,
    CallStarted,
    CallWithheld,
    CellStarted,
    ClockRead,
    GateEvent,
)
from stepwell_protocol.sandbox import CellOutcome
from stepwell_protocol.tools import Raised, Returned, Signature
from stepwell_store import journal
from stepwell_store.transaction import Tx

SUCCEEDED = ("ok", "answered")


@dataclass
class Cell:
    run_id: str
    number: int
    code: str
    tools: tuple[Signature, ...]
    seed: str
    given: dict[str, Json]
    """The variables that are set before it."""
    outcome: CellOutcome | None = None

    @classmethod
    def of(cls, started: CellStarted, seed: str, given: dict[str, Json]) -> Self:
        tools = tuple(
            Signature(
                name=name,
                params=params,
                aliases=started.aliases.get(name, {}),
                paging=started.paging.get(name),
                delegates=name in started.delegating,
            )
            for name, params in started.tools.items()
        )
        return cls(started.run_id, started.cell, started.code, tools, f"{seed}:{started.cell}", given)

    @property
    def waits(self) -> bool:
        """It may ask the same again for good reason."""
        return "sleep(" in self.code


@dataclass
class CellLog:
    """What the journal holds of one cell's calls, by their numbers."""

    clock: list[float] = field(default_factory=list)
    issued: dict[int, tuple[str, str]] = field(default_factory=dict)
    sent: dict[int, CallStarted] = field(default_factory=dict)
    results: dict[int, Returned | Raised] = field(default_factory=dict)
    finished: dict[int, CallFinished] = field(default_factory=dict)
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
                    log.results[event.call], log.finished[event.call] = event.outcome, event
                case CallWithheld():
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
        return [call for number, call in sorted(self.sent.items()) if call.may_have_written(self.finished.get(number))]
