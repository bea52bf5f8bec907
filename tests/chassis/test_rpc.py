import asyncio
from typing import Protocol

import pytest

from stepwell_protocol.errors import Conflict, Outage
from tests.outside import closed_port
from tests.sources.conftest import server
from tests.sources.wire import SILENCE, reply

__all__ = ["server"]

rpc = pytest.importorskip("stepwell_chassis.rpc", reason="needs the `cluster` extra")


class Adder(Protocol):
    async def add(self, first: int, second: int = 1) -> int: ...


@pytest.fixture
async def adder(server, monkeypatch):
    monkeypatch.setattr(rpc, "SILENT_SECONDS", 0.3)
    peer = rpc.Peer("adder", [closed_port(), server.url], "token")
    yield peer.speaking(Adder)
    await peer.aclose()


async def test_a_call_goes_to_a_replica_that_is_up_and_its_error_keeps_its_class(adder, server):
    server.routes["/rpc/add"] = reply(200, 3)
    assert ([await adder.add(2) for _ in range(8)], server.seen[0].body) == ([3] * 8, b'{"first":2,"second":1}')
    server.routes["/rpc/add"] = reply(409, {"code": "conflict", "detail": "Busy."})
    with pytest.raises(Conflict, match="Busy"):
        await adder.add(2)


async def test_a_service_that_refuses_connections_for_a_moment_gets_the_call_once(monkeypatch):
    monkeypatch.setattr(rpc, "ROUTING_SECONDS", 4)
    url, calls = closed_port(), []
    peer = rpc.Peer("adder", [url], "token")
    call = asyncio.create_task(peer.speaking(Adder).add(2))
    with pytest.raises(Outage, match="no connection"):
        await peer.check()

    async def answer(reader, writer):
        calls.append(await reader.readuntil(b"}"))
        writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n3")
        writer.close()

    assert not (await asyncio.wait([call], timeout=0.05))[0]
    async with await asyncio.start_server(answer, "127.0.0.1", int(url.rpartition(":")[2])):
        assert (await call, len(calls)) == (3, 1)
    monkeypatch.setattr(rpc, "ROUTING_SECONDS", 0.1)
    with pytest.raises(Outage, match="no connection"):
        await peer.speaking(Adder).add(2)
    await peer.aclose()


async def test_a_slow_call_is_waited_for_until_its_replica_goes_silent(adder, server):
    probed = asyncio.Queue()
    server.routes = {"/rpc/add": SILENCE, "/healthz": lambda seen: probed.put_nowait(seen) or reply(200, {})}
    call = asyncio.create_task(adder.add(2))
    for _ in range(5):
        await probed.get()
    assert not call.done()
    server.routes["/healthz"] = SILENCE
    with pytest.raises(Outage, match="not answering"):
        await call
    assert [each.path for each in server.seen].count("/rpc/add") == 1
