"""Where tools come from. A source knows how to make a call; whether to make it is the gate's business."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, Self, TypeAlias, runtime_checkable

from stepwell_protocol.base import Json, Message
from stepwell_protocol.tools import Tool

Trouble: TypeAlias = Literal[
    "rejected", "unauthorized", "throttled", "unavailable", "server_error", "timeout", "no_reply", "not_permitted",
    "breaker_open", "tool_error",
]  # fmt: skip
"""The kinds of failure that the metrics tell apart. Only `rejected` is put down to the call's arguments."""

_OF_ARGUMENTS = ("ValueError", "TypeError", "LookupError", "KeyError", "IndexError")


class CallFailed(Exception):
    """The call was not sent, or the tool said for certain that it failed."""

    def __init__(
        self, message: str, *, type: str = "RuntimeError", passing: bool = False, busy: bool = False, wait: float = 0
    ) -> None:
        super().__init__(message)
        self.type = type
        """The built-in exception that the cell sees."""
        self.passing = passing
        """The same call may work in a moment: no connection, 429 or 503."""
        self.down = passing and not busy
        """The whole source is at fault, and not this call or its pace."""
        self.wait = wait
        """The seconds that the server asks for before another try."""
        lasting: Trouble = "rejected" if type in _OF_ARGUMENTS else "tool_error"
        self.trouble: Trouble = "throttled" if busy else "unavailable" if passing else lasting

    def counted_as(self, trouble: Trouble) -> Self:
        self.trouble = trouble
        return self


class CallRefused(CallFailed):
    """The operator has not permitted where it would go."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"Not sent: {cause}")
        self.trouble = "not_permitted"


class CallInDoubt(Exception):
    """The call may have reached the tool, and nothing says whether it took effect."""

    type, wait = "RuntimeError", 0.0

    def __init__(self, message: str, *, down: bool = True, passing: bool = True, trouble: Trouble = "no_reply") -> None:
        super().__init__(message)
        self.down, self.passing, self.trouble = down, passing, trouble


class Source(Protocol):
    @property
    def tools(self) -> Sequence[Tool]:
        """The same object for as long as the tools are the same."""

    async def call(self, tool: Tool, args: dict[str, Json], *, key: str | None, seconds: float) -> Json:
        """Make the call once. `args` have passed the tool's schema; `key` is its idempotency key, if it has one.

        The caller cancels the call after `seconds` and counts that as in doubt, so a source that is still unable to
        send gives up earlier, with `CallFailed`.
        """

    async def check(self, seconds: float) -> None:
        """Raise `CallFailed` or `CallInDoubt` unless the source answers now. It calls no tool."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True)
class RemoteTask:
    id: str
    context_id: str
    reply: str | None = None
    """A person's answer, to pass on."""
    cancel: str = ""
    """Why it is to be stopped, unless it has ended."""


class RemoteStep(Message):
    """How a remote agent's task stands. It is `unknown` after a look that has failed."""

    state: Literal["unknown", "working", "waiting", "done", "failed", "refused"] = "unknown"
    value: Json = None
    text: str = ""
    task_id: str = ""
    context_id: str = ""


@runtime_checkable
class Following(Protocol):
    """A source whose `call` returns a `RemoteStep`."""

    async def follow(self, task: RemoteTask) -> RemoteStep: ...


@dataclass(frozen=True)
class Absent:
    """Stands in where a tool is offered that cannot be called."""

    why: str
    tools: Sequence[Tool] = ()

    async def call(self, tool: Tool, args: dict[str, Json], *, key: str | None, seconds: float) -> Json:
        raise CallFailed(f"Not sent: {self.why}", type="ConnectionError").counted_as("unavailable")

    async def check(self, seconds: float) -> None:
        raise CallFailed(self.why)

    async def aclose(self) -> None:
        """Nothing is open."""
