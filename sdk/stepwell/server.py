"""`stepwell serve`: the public API and every service in one process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import FastAPI

from stepwell.embedded import Embedded
from stepwell_chassis.service_settings import Settings
from stepwell_gateway.agents import Agents
from stepwell_gateway.app import create_app
from stepwell_gateway.parts import Parts
from stepwell_knowledge.worker import Worker as KnowledgeWorker
from stepwell_planner.worker import Worker
from stepwell_protocol.errors import StepwellError
from stepwell_protocol.knowledge import INGESTION
from stepwell_protocol.runs import Version

WATCH_SECONDS = 1


@asynccontextmanager
async def serving(
    stack: Embedded, token: str, own: Callable[[], Version] | None, settings: Settings
) -> AsyncIterator[FastAPI]:
    """`own` reads the operator's config, which is published now and whenever it changes."""
    parts = Parts(
        stack.database,
        stack.feed,
        stack.owner,
        stack.registry,
        stack.approvals,
        stack.knowledge,
        stack.access.platform,
        token,
    )
    async with AsyncExitStack() as closing:
        closing.push_async_callback(stack.aclose)
        app = create_app(parts)
        if own:
            await _publish(stack, app.state.gateway.agents, first := own())
            closing.callback(asyncio.create_task(_watch(stack, app.state.gateway.agents, own, first)).cancel)
        worker = Worker(stack.planner, stack.database, settings.count("RUNS", 1000))
        closing.push_async_callback(worker.aclose)
        closing.push_async_callback((reader := KnowledgeWorker(stack.knowledge, settings)).aclose)
        app.state.readings.add(worker.gauges, stack.sandbox.gauges, stack.approvals.gauges, stack.knowledge.gauges)
        stack.feed.wake = lambda job: (reader if job.startswith(INGESTION) else worker).wake(job)
        stack.sandbox.warm()
        yield app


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
