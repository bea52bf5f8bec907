"""How a replica says what it holds, and a line to it that stays open."""

from collections.abc import AsyncIterator
from typing import Literal, Protocol, Self

from stepwell_protocol.base import Message
from stepwell_protocol.errors import StepwellError

LINKED = "linked"
"""Among the ids that a replica holds under a key, if an extension or a host is linked to it there."""


class Held(Message):
    ids: tuple[str, ...]
    has_room: bool


class Holder(Protocol):
    async def holds(self, key: str) -> Held:
        """What this replica has under that key."""


class Refused(Message):
    """The last message of a line that is ended for a reason."""

    kind: Literal["refused"] = "refused"
    status: int
    code: str
    detail: str

    @classmethod
    def of(cls, error: StepwellError) -> Self:
        return cls(status=error.status, code=error.code, detail=str(error))


class Line(Protocol):
    """Text messages, both ways. Reading ends when the other side has gone."""

    async def send(self, text: str) -> None: ...

    def __aiter__(self) -> AsyncIterator[str]: ...
