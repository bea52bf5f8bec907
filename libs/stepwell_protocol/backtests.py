"""What a draft's gate would have made of past calls."""

from datetime import datetime
from typing import Literal, TypeAlias

from stepwell_protocol.base import Json, Message

Ruled: TypeAlias = Literal["allow", "ask", "deny"]

USUAL_RUNS = 500
MOST_RUNS = 5000
MOST_LISTED = 1000


class ChangedCall(Message):
    run_id: str
    cell: int
    call: int
    at: datetime
    tool: str
    args: dict[str, Json]
    before: Ruled
    """What the gate said then, whatever a person went on to decide."""
    after: Ruled
    before_reason: str = ""
    after_reason: str = ""


class ChangeCount(Message):
    tool: str
    before: Ruled
    after: Ruled
    calls: int


class Backtest(Message):
    agent: str
    runs: int
    more_runs: bool
    """The limit left older ones out."""
    calls: int
    """Those that were compared."""
    skipped: int
    """Calls to functions that a program gave to the SDK, whose labels are not in a config."""
    changed: int
    counts: tuple[ChangeCount, ...]
    """Largest first."""
    changes: tuple[ChangedCall, ...]
    """The newest 1,000 at most, oldest first."""
