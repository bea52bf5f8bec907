"""`stepwell serve`: the public API and every service in one process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache

from fastapi import FastAPI

from stepwell.embedded import Embedded
from stepwell_chassis import web
from stepwell_chassis.service_settings import Settings
from stepwell_gateway.agents import Agents
from stepwell_gateway.app import create_app
from stepwell_gateway.parts import Parts
from stepwell_gateway.routes.context import Gateway
from stepwell_knowledge.worker import Worker as KnowledgeWorker
from stepwell_planner.worker import Worker
from stepwell_protocol.errors import StepwellError
from stepwell_protocol.knowledge import INGESTION
from stepwell_protocol.runs import Version
from stepwell_store.settings import Follower

WATCH_SECONDS = 1


@asynccontextmanager
async def serving(
    stack: Embedded, token: str, own: Callable[[], Version] | None, settings: Settings, *, passing: bool = False
) -> AsyncIterator[FastAPI]:
    """`own` reads the operator's config, which is published now and whenever it changes.

    A `passing` server carries on only the work that it is given. The rest may be for another, with other permits.
    It leaves `stack` open.
    """
    follower = Follower(stack.database, stack.access.platform)
    parts = Parts(
        stack.database,
        stack.feed,
        stack.owner,
        stack.registry,
        stack.approvals,
        stack.knowledge,
        stack.browser,
        stack.bridge,
        stack.access.platform,
        token,
        lambda: stack.inspector,
        follower,
        settings.addresses(),
        does_chores=not passing,
    )
    async with AsyncExitStack() as closing:
        if not passing:
            closing.push_async_callback(stack.aclose)
        await follower.look()
        follower.start(closing)
        app = create_app(parts)
        if own:
            await _publish(stack, app.state.gateway.agents, first := own())
            closing.callback(asyncio.create_task(_watch(stack, app.state.gateway.agents, own, first)).cancel)
        worker = Worker(stack.planner, stack.database, settings.count("RUNS", 1000), sweeps=not passing)
        closing.push_async_callback(worker.aclose)

        @cache
        def reader() -> KnowledgeWorker:
            closing.push_async_callback((made := KnowledgeWorker(stack.knowledge, settings)).aclose)
            return made

        def wake(job: str) -> None:
            if job.startswith(INGESTION):
                reader().wake(job)
            elif not passing or job in made_here:
                worker.wake(job)

        made_here: set[str] = set()
        if passing:
            stack.feed.created = made_here.add
        else:
            reader()
        app.state.readings.add(worker.gauges, stack.sandbox.gauges, stack.approvals.gauges, stack.knowledge.gauges)
        app.state.readings.add(stack.browser.gauges, stack.bridge.gauges)
        stack.feed.wake = wake
        stack.sandbox.warm()
        yield app


class Passing:
    """A server on loopback for the person at this terminal, which ends with their command."""

    def __init__(self, stack: Embedded, settings: Settings, token: str) -> None:
        self._serving, self.closing = serving(stack, token, None, settings, passing=True), AsyncExitStack()

    async def open(self, port: int = 0) -> tuple[str, str]:
        """Its address, and the token of a link."""
        listener = self.closing.enter_context(web.listen("127.0.0.1", port, "--port"))
        app = await self.closing.enter_async_context(self._serving)
        await self.closing.enter_async_context(web.beside(app, listener))
        return f"http://127.0.0.1:{listener.getsockname()[1]}", await operator_link(app)

    async def aclose(self) -> None:
        await self.closing.aclose()


async def operator_link(app: FastAPI) -> str:
    gateway: Gateway = app.state.gateway
    return (await gateway.sessions.link(await gateway.identities.caller(gateway.parts.admin_token, None))).token


async def _publish(stack: Embedded, agents: Agents, version: Version) -> None:
    if version.config.model:
        stack.lineup(version)
    await stack.registry.pin(version)
    await agents.publish_file(version)


async def _watch(stack: Embedded, agents: Agents, own: Callable[[], Version], known: Version) -> None:
    said = ""
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        try:
            if (version := own()).id != known.id:
                await _publish(stack, agents, version)
                known = version
            said = ""
        except StepwellError as error:
            if said != (said := str(error)):
                logging.getLogger("stepwell").warning("The edited config is not published: %s", said)
