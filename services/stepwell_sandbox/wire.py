"""The sandbox over a WebSocket, one for each cell. Closing it abandons the cell."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import aiohttp
from fastapi import FastAPI, WebSocket, WebSocketDisconnect

from stepwell_chassis.rpc import Peer, offer
from stepwell_chassis.telemetry.scope import Telemetry
from stepwell_chassis.web import accepted, new_app
from stepwell_protocol.errors import StepwellError, rebuilt
from stepwell_protocol.files import Workspaces
from stepwell_protocol.sandbox import Cell, CellOrder, CellReply, CellRequest, Ended, Sandbox, Wave
from stepwell_protocol.tools import Raised, Returned

PATH = "/cell"


def create_app(sandbox: Sandbox, workspaces: Workspaces, token: str, telemetry: Telemetry | None = None) -> FastAPI:
    about = f"Each cell is a WebSocket at `{PATH}`; see cell-messages.schema.json."
    app = new_app("sandbox", {}, telemetry, description=about)
    offer(app, Workspaces, workspaces, token)

    @app.websocket(PATH)
    async def cell(socket: WebSocket) -> None:
        if not await accepted(socket, token):
            return
        orders: asyncio.Queue[bytes] = asyncio.Queue()
        # Reading goes on while the cell runs, so that it is stopped when its planner leaves.
        working = asyncio.create_task(_work(sandbox, orders, socket))
        try:
            async for order in socket.iter_bytes():
                orders.put_nowait(order)
        finally:
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)

    return app


async def _work(sandbox: Sandbox, orders: asyncio.Queue[bytes], socket: WebSocket) -> None:
    try:
        async with sandbox.open(CellRequest.model_validate_json(await orders.get())) as cell:
            reply = CellReply(step=await cell.start())
            while True:
                await socket.send_bytes(reply.model_dump_json().encode())
                order = CellOrder.model_validate_json(await orders.get())
                if order.kind == "dump":
                    reply = CellReply(dump=await cell.dump())
                else:
                    reply = CellReply(step=await (cell.stop() if order.kind == "stop" else cell.answer(order.results)))
    except Exception as error:  # noqa: BLE001 - raised again in the planner
        code = error.code if isinstance(error, StepwellError) else "sandbox_lost"
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.send_bytes(CellReply(error=(code, str(error))).model_dump_json().encode())


class SandboxClient:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer

    @asynccontextmanager
    async def open(self, request: CellRequest) -> AsyncIterator[Cell]:
        async with self._peer.connection(PATH) as socket:
            yield _Cell(self._peer, socket, request)


class _Cell:
    def __init__(self, peer: Peer, socket: aiohttp.ClientWebSocketResponse[bool], request: CellRequest) -> None:
        self._peer, self._socket, self._request = peer, socket, request

    async def start(self) -> Wave | Ended:
        return await self._step(self._request)

    async def answer(self, results: Sequence[Returned | Raised]) -> Wave | Ended:
        return await self._step(CellOrder(kind="answer", results=tuple(results)))

    async def stop(self) -> Ended:
        ended = await self._step(CellOrder(kind="stop"))
        assert isinstance(ended, Ended)
        return ended

    async def dump(self) -> bytes:
        return (await self._ask(CellOrder(kind="dump"))).dump or b""

    async def _step(self, order: CellOrder | CellRequest) -> Wave | Ended:
        step = (await self._ask(order)).step
        assert step is not None
        return step

    async def _ask(self, order: CellOrder | CellRequest) -> CellReply:
        try:
            await self._socket.send_bytes(order.model_dump_json().encode())
            message = await self._socket.receive()
        except (aiohttp.ClientError, ConnectionError):
            message = None
        if message is None or message.type != aiohttp.WSMsgType.BINARY:
            raise self._peer.outage("the connection broke in the middle of a cell")
        reply = CellReply.model_validate_json(message.data)
        if reply.error:
            raise rebuilt(*reply.error, 503)
        return reply
