"""WebSockets and pipes as lines, and two lines joined end to end."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from starlette.websockets import WebSocket, WebSocketDisconnect

from stepwell_chassis.tasks import first_of
from stepwell_protocol.replicas import Line

if TYPE_CHECKING:
    from aiohttp import ClientWebSocketResponse

PIECE = 250_000
"""The most characters in a message of a line that leaves the platform. Its ends send a longer one in pieces."""


@dataclass(frozen=True)
class Accepted:
    socket: WebSocket

    async def send(self, text: str) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            await self.socket.send_text(text)

    async def __aiter__(self) -> AsyncIterator[str]:
        while isinstance(text := (await self.socket.receive()).get("text"), str):
            yield text


@dataclass(frozen=True)
class Dialled:
    socket: "ClientWebSocketResponse[bool]"

    async def send(self, text: str) -> None:
        with suppress(ConnectionError):
            await self.socket.send_str(text)

    async def __aiter__(self) -> AsyncIterator[str]:
        while isinstance(text := (await self.socket.receive()).data, str) and not self.socket.closed:
            yield text


@dataclass(frozen=True)
class Piped:
    """No message has a line break in it."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def send(self, text: str) -> None:
        with suppress(ConnectionError):
            self.writer.write(text.encode() + b"\n")
            await self.writer.drain()

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self.reader:
            yield line.decode()


async def join(one: Line, other: Line) -> None:
    """Until either ends."""

    async def carry(source: Line, sink: Line) -> None:
        async for text in source:
            await sink.send(text)

    with suppress(Exception):
        await first_of(carry(one, other), carry(other, one))
