"""The sandbox's side of a cell: it runs until it needs calls made, and the planner answers."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Annotated, Literal, Protocol, TypeAlias

from pydantic import Field

from stepwell_protocol.base import Json, Message
from stepwell_protocol.errors import StepwellError, Unavailable
from stepwell_protocol.sections import added
from stepwell_protocol.tools import Call, Raised, Returned, Signature

CellOutcome: TypeAlias = Literal["ok", "answered", "error", "refused", "stopped", "limit"]

UNKNOWN = "the-result-of-a-call-not-yet-made"
"""What a cell that runs `ahead` is given for it."""


class CellRequest(Message):
    """The same request with the same results makes the same calls, from a dump or from a replay."""

    code: str
    tenant: str = ""
    """Whose share of the workers it takes."""
    tools: tuple[Signature, ...] = ()
    """The tools that `code` names. Functions from earlier cells keep the tools that they named."""
    variables: dict[str, Json] = added({})
    """They are set before the code runs."""
    seed: str = ""
    """Decides all that is random in the cell."""
    clock: tuple[float, ...] = ()
    """The cell's journaled clock readings from its start. They are served, and sleeps skipped, until they run out."""
    state: bytes | None = None
    """An earlier cell's `Ended.state`, or a `Cell.dump()` of this very cell."""
    seconds: float = 30
    """For computing and sleeping. Time spent waiting for calls is not counted."""
    megabytes: int = 256
    output_chars: int = 4000
    ahead: bool = False
    """For a preview. The cell does not sleep, and is `stopped` where it would look at `UNKNOWN`."""


class Wave(Message):
    """The calls that the cell now waits for. They may run side by side, and are answered together."""

    kind: Literal["wave"] = "wave"
    calls: tuple[Call, ...]
    clock: tuple[float, ...] = ()
    """Readings that are new since the last step. They must be journaled before the calls are."""


class Variable(Message):
    name: str
    type: str
    size: int | None = None
    preview: str


class Listing(Message):
    """How far a cell has read a list that comes in pages."""

    tool: str
    position: str
    pages: int
    items: int
    next: Json = None
    """The `position` of the next page, if one is known to remain."""
    size: Json = None
    """What the cell asked for."""


class Ended(Message):
    kind: Literal["ended"] = "ended"
    outcome: CellOutcome
    output: str = ""
    """What the cell printed, then the value of its last expression, cut to `output_chars`."""
    error: str | None = None
    """Written for the model, with the line of its own code. A refusal says what to write instead."""
    unknown: str | None = None
    """The undefined name that the cell was refused for calling, so that the planner can suggest tools."""
    answer: Json = None
    variables: tuple[Variable, ...] = ()
    """Those that this cell set."""
    listings: tuple[Listing, ...] = added(())
    state: bytes | None = None
    """None when nothing of the cell is kept: it was refused, or left the interpreter unusable."""
    clock: tuple[float, ...] = ()


class CellOrder(Message):
    """What follows a `CellRequest` on the wire."""

    kind: Literal["answer", "stop", "dump"]
    results: tuple[Annotated[Returned | Raised, Field(discriminator="kind")], ...] = ()


class CellReply(Message):
    step: Annotated[Wave | Ended, Field(discriminator="kind")] | None = None
    dump: bytes | None = None
    error: tuple[str, str] | None = None
    """Its code and its message."""


class StaleState(StepwellError):
    """This sandbox cannot load the given state. Rebuild it from the journal."""

    code, status = "stale_state", 409


class SandboxLost(Unavailable):
    """The interpreter died, or could not be started. The cell may be replayed."""

    code = "sandbox_lost"


class Cell(Protocol):
    async def start(self) -> Wave | Ended:
        """Check the code and run it. From a dump of this cell, give again the wave that it was waiting for."""

    async def answer(self, results: Sequence[Returned | Raised]) -> Wave | Ended:
        """Deliver one result for each call of the wave, in order."""

    async def stop(self) -> Ended:
        """End the cell instead of answering the wave. Its code cannot prevent that, and makes no more calls."""

    async def dump(self) -> bytes:
        """The cell as it waits for its wave."""


class Sandbox(Protocol):
    def open(self, request: CellRequest) -> AbstractAsyncContextManager[Cell]:
        """Leaving the context abandons the cell and frees its worker."""
