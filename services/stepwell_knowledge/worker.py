"""Takes up ingestions by itself: when it is woken, and when it finds one that was lost or left."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from stepwell_chassis.service_settings import Settings
from stepwell_knowledge.service import KnowledgeService
from stepwell_protocol.errors import ModelUnavailable, Outage, StepwellError

SWEEP_SECONDS = 2
UPKEEP_SECONDS = 10

_log = logging.getLogger("stepwell")


class Worker:
    """A few files at once. The rest stay in the database, for this replica or another."""

    def __init__(self, service: KnowledgeService, settings: Settings) -> None:
        self._service, self._taken, self._said = service, set[str](), ""
        self._woken = asyncio.Event()
        steps = [self._keep_up, *[self._take_one] * settings.count("INGESTIONS", 2)]
        self._tasks = [asyncio.create_task(self._repeat(step)) for step in steps]

    def wake(self, ingestion_id: str) -> None:
        """It is the database that says whose turn it is."""
        self._woken.set()

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _take_one(self) -> None:
        self._woken.clear()
        if job := next((each for each in await self._service.due() if each not in self._taken), None):
            self._taken.add(job)
            try:
                await self._service.ingest(job)
            finally:
                self._taken.remove(job)
        else:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), SWEEP_SECONDS)

    async def _keep_up(self) -> None:
        await asyncio.sleep(UPKEEP_SECONDS)
        # Each search says that there is no model.
        with suppress(ModelUnavailable):
            await self._service.keep_up()
        self._said = ""

    async def _repeat(self, step: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await step()
                continue
            except StepwellError as error:
                # An outage is for readiness to report.
                if not isinstance(error, Outage) and self._said != str(error):
                    _log.warning("%s", error)
                    self._said = str(error)
            except Exception:  # noqa: BLE001 - one fault must not stop the other documents
                _log.exception("The knowledge worker met a fault")
            await asyncio.sleep(SWEEP_SECONDS)
