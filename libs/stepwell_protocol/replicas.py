"""How a replica says what it holds, and a line to it that stays open."""

from collections.abc import AsyncIterator
from typing import Protocol

from stepwell_protocol.base import Message


class Held(Message):
    ids: tuple[str, ...]
    has_room: bool


class Holder(Protocol):
    async def holds(self, key: str) -> Held:
        """What this replica has under that key."""


class Line(Protocol):
    """Text messages, both ways. Reading ends when the other side has gone."""

    async def send(self, text: str) -> None: ...

    def __aiter__(self) -> AsyncIterator[str]: ...
