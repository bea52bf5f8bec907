"""The browser service over HTTP. This needs no Playwright, so that its callers need none."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from fastapi import FastAPI

from stepwell_chassis.replicas import Replicas
from stepwell_chassis.rpc import Peer, offer, offer_lines
from stepwell_chassis.telemetry.scope import Telemetry
from stepwell_chassis.web import Check, new_app
from stepwell_protocol.browser import WRITES, Browser, Browsers, Order, Reply
from stepwell_protocol.errors import Outage, Unreached
from stepwell_protocol.replicas import LINKED, Holder, Line
from stepwell_protocol.screens import Picture


def create_app(service: Browsers, token: str, checks: dict[str, Check], telemetry: Telemetry | None = None) -> FastAPI:
    app = new_app("browser", checks, telemetry)
    offer(app, Browser, service, token)
    offer(app, Holder, service, token)
    offer_lines(app, service.link, token)
    return app


class BrowserClient:
    def __init__(self, replicas: Replicas) -> None:
        self._replicas = replicas

    async def prepare(self, launch: bool = False) -> str:
        return await _speaking(await self._replicas.holding("")).prepare(launch) if launch else ""

    async def aim(self, order: Order, pictured: bool = False) -> Reply:
        with suppress(Outage):
            return await self._ask(order, lambda browser: browser.aim(order, pictured))
        return await self._ask(order, lambda browser: browser.aim(order, pictured))

    async def perform(self, order: Order) -> Reply:
        with suppress(Unreached if order.action in WRITES else Outage):
            return await self._ask(order, lambda browser: browser.perform(order))
        return await self._ask(order, lambda browser: browser.perform(order))

    async def picture(self, thread: str) -> Picture | None:
        return await _speaking(await self._replicas.holding(thread)).picture(thread)

    @asynccontextmanager
    async def link(self, thread: str) -> AsyncIterator[Line]:
        async with (await self._replicas.holding(thread, LINKED)).line(thread) as line:
            yield line

    async def _ask(self, order: Order, send: Callable[[Browser], Awaitable[Reply]]) -> Reply:
        """A replica that has had no page to give, as when others took its last room, has done nothing."""
        page, refusals = order.page, dict[Peer, Reply]()
        wanted = LINKED if page.shared else page.state.session
        while (peer := await self._replicas.holding(page.thread, wanted)) not in refusals:
            if (reply := await send(_speaking(peer))).state or not reply.error:
                return reply
            refusals[peer] = reply
        return next(iter(refusals.values()))


def _speaking(peer: Peer) -> Browser:
    return peer.speaking(Browser)
