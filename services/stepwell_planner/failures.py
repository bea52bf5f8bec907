"""The one taxonomy of a cell's failures, and what each calls for."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from stepwell_planner.cell_logs import Cell
from stepwell_planner.cells import Finished
from stepwell_planner.history import History
from stepwell_protocol.base import digest
from stepwell_protocol.events import Failure
from stepwell_protocol.registry import is_slip

Remedy: TypeAlias = Literal["retry", "replan", "stop"]

RETRIES: dict[Failure, int] = {"slip": 2, "outage": 1, "rejected": 1, "limit": 0, "denied": 0, "stuck": 0}
"""How often in a row each is worth another try of the same way."""
MOST_STUCK = 5
MOST_IN_A_ROW = 10


class Failures:
    """For the cells that one process runs of a run."""

    def __init__(self, history: History) -> None:
        self._history, self._first = history, history.turns[:1]
        self._seen: set[str] = set()

    def of(self, cell: Cell, finished: Finished) -> Failure | None:
        ended = finished.ended
        # What has left the conversation may be read again.
        if self._first != (first := self._history.turns[:1]):
            self._seen, self._first = set(), first
        if ended.outcome == "answered":
            return None
        # Other words for the same calls are no progress. Waiting for something to change is.
        doing = finished.asked or re.sub(r"(?m)^\s*#.*|\s", "", cell.code)
        mark = digest([doing, ended.output, ended.error, [each.model_dump() for each in ended.variables]])
        if (mark in self._seen and not cell.waits) or finished.sights.stuck:
            return "stuck"
        self._seen.add(mark)
        match ended.outcome:
            case "ok":
                return None
            case "limit":
                return "limit"
            case "stopped":
                return "slip" if all(map(is_slip, finished.denials)) else "denied"
        if (raised := finished.raised) and raised.message[:80] in (ended.error or ""):
            return "rejected" if raised.blame == "call" else "outage"
        return "slip"


def remedy(in_a_row: Sequence[Failure]) -> Remedy | None:
    if not in_a_row:
        return None
    if len(in_a_row) >= MOST_IN_A_ROW or in_a_row.count("stuck") >= MOST_STUCK:
        return "stop"
    return "retry" if len(in_a_row) <= RETRIES[in_a_row[-1]] else "replan"


def given_up(in_a_row: Sequence[Failure], last: str | None) -> str:
    said = f" The last error: {last.splitlines()[0][:300]}" if last else ""
    return f"The model is stuck: {len(in_a_row)} cells in a row failed or brought nothing new.{said}"
