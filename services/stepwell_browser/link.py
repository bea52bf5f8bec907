"""One extension's link: what is asked of it, and what it says. Any user may be at its other end."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import count
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, TypeAdapter

from stepwell_chassis.lines import PIECE
from stepwell_protocol.base import Json, Message
from stepwell_protocol.browser import LARGEST_FILE
from stepwell_protocol.errors import BadInput, Conflict, StepwellError
from stepwell_protocol.replicas import Refused

LONGEST = LARGEST_FILE * 3 // 2
"""Characters in a message, which may hold a download."""
MORE = "+"
"""Begins each piece of a message but the last."""


class Answer(Message):
    kind: Literal["answer"]
    id: int
    result: dict[str, Json] = Field(default_factory=dict)
    error: str | None = None


class Event(Message):
    """Of the DevTools protocol."""

    kind: Literal["event"]
    tab: str
    session: str | None = None
    """Of a frame or a worker that has a process of its own."""
    method: str
    params: dict[str, Json]


class Attached(Message):
    kind: Literal["attached"]
    tab: str
    """Its target's id."""
    origin: Literal["user", "agent", "opened"]
    """Who has opened it. `opened` is for one that the agent, or a page, has opened just now."""


class Detached(Message):
    kind: Literal["detached"]
    tab: str
    closed: bool
    """Otherwise it is only out of reach."""


class Barred(Message):
    """A tab was kept from going there."""

    kind: Literal["barred"]
    url: str


class Released(Message):
    """The extension has let go of all tabs."""

    kind: Literal["released"]


Said: TypeAlias = Answer | Event | Attached | Detached | Barred | Released


class _Heard(Message):
    hold: int
    """Which of the times that the tabs were taken it belongs to."""
    said: Annotated[Said, Field(discriminator="kind")]


_HEARD = TypeAdapter(_Heard)


class Replaced(Conflict):
    code = "replaced"


class Link:
    """A `Line` to the gateway. One listener at a time holds its tabs."""

    def __init__(self) -> None:
        self.has_ended = False
        self._outgoing: asyncio.Queue[str | None] = asyncio.Queue()
        self._pieces: list[str] = []
        self._length = 0
        self._holds, self._hold = count(1), 0
        self._listener: Callable[[Said], Awaitable[None]] | None = None
        self._put({"kind": "linked"})

    async def send(self, text: str) -> None:
        self._pieces.append(text.removeprefix(MORE))
        self._length += len(text)
        if self._length > LONGEST:
            return await self.end(BadInput(f"A page has sent over {LONGEST // 2**20} MB at once."))
        if text.startswith(MORE) or self.has_ended:
            return None
        whole, self._pieces, self._length = "".join(self._pieces), [], 0
        try:
            # Unlike pydantic's parser, this takes half of a surrogate pair, which a page's text may hold.
            heard = _HEARD.validate_python(json.loads(whole))
        except (ValueError, RecursionError):
            return await self.end(BadInput("The extension and the server do not fit. Install this server's extension."))
        if self._listener and heard.hold == self._hold:
            await self._listener(heard.said)
        return None

    async def __aiter__(self) -> AsyncIterator[str]:
        while (text := await self._outgoing.get()) is not None:
            yield text

    async def hold(self, listener: Callable[[Said], Awaitable[None]]) -> int:
        """Whoever has held the tabs is told that they are gone."""
        await self._release()
        self._listener, self._hold = listener, next(self._holds)
        return self._hold

    def ask(self, hold: int, kind: str, **more: Json) -> None:
        self._put({"kind": kind, "hold": hold} | more)

    async def end(self, why: StepwellError | None = None) -> None:
        if why:
            self._put(Refused.of(why).model_dump())
        self.has_ended = True
        self._pieces.clear()
        self._outgoing.put_nowait(None)
        await self._release()

    async def _release(self) -> None:
        listener, self._listener = self._listener, None
        if listener:
            await listener(Released(kind="released"))

    def _put(self, message: Json) -> None:
        text = "" if self.has_ended else json.dumps(message, separators=(",", ":"))
        for start in range(0, len(text), PIECE):
            self._outgoing.put_nowait(MORE * (start + PIECE < len(text)) + text[start : start + PIECE])
