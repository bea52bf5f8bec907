"""Carries served runs on by itself: those that it is woken for, and those that the sweeper finds."""

import asyncio
import logging
from contextlib import suppress
from contextvars import Context
from functools import partial

from stepwell_chassis.telemetry import metrics
from stepwell_chassis.telemetry.metrics import Gauges
from stepwell_protocol.errors import Conflict, LeaseLost, NotFound, Outage
from stepwell_protocol.runs import Planner
from stepwell_store import wakes
from stepwell_store.database import Database

SWEEP_SECONDS = 1
SWEPT_AT_ONCE = 200

_log = logging.getLogger("stepwell")


class Worker:
    """At most `capacity` runs at once. The rest stay in the database, for this replica or another."""

    def __init__(self, planner: Planner, database: Database, capacity: int, *, sweeps: bool = True) -> None:
        self._planner, self._database, self._capacity = planner, database, capacity
        self._running: dict[str, asyncio.Task[None]] = {}
        self._again: set[str] = set()
        self._room = asyncio.Event()
        self._room.set()
        self._closed = False
        self._sweepers = [asyncio.create_task(self._sweep())] if sweeps else []

    @property
    def in_flight(self) -> int:
        return len(self._running)

    async def gauges(self) -> Gauges:
        return {metrics.RUNS_HELD: {(): self.in_flight}, metrics.RUNS_CAPACITY: {(): self._capacity}}

    def wake(self, run_id: str) -> None:
        if run_id in self._running:
            # It may be about to park, without having seen the news.
            self._again.add(run_id)
        elif self._room.is_set() and not self._closed:
            # Not in the context of the request or the run that woke it.
            self._running[run_id] = asyncio.create_task(self._advance(run_id), context=Context())
            if self.in_flight >= self._capacity:
                self._room.clear()

    async def take(self, run_id: str) -> None:
        """`wake`, once there is room. Waiting for that leaves the queue's other messages to other replicas."""
        while not self._room.is_set():
            await self._room.wait()
        self.wake(run_id)

    async def aclose(self) -> None:
        """Hand every run back, each once its write in flight has its result."""
        self._closed = True
        tasks = [*self._sweepers, *self._running.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _advance(self, run_id: str) -> None:
        try:
            # These mean that the run needs nothing from this process.
            with suppress(Conflict, NotFound, LeaseLost):
                await self._planner.advance(run_id, woken=True)
        except Outage as error:
            _log.warning("%s will go on later: %s", run_id, error, extra={"fields": {"run_id": run_id}})
        except Exception:  # noqa: BLE001 - one fault must not stop the other runs
            _log.exception("%s met a fault", run_id, extra={"fields": {"run_id": run_id}})
        finally:
            del self._running[run_id]
            self._room.set()
            if run_id in self._again:
                self._again.remove(run_id)
                self.wake(run_id)

    async def _sweep(self) -> None:
        """Needs only the database, so it makes up for a lost message, and for a queue that has stalled."""
        while True:
            due: list[str] = []
            if (room := min(self._capacity - self.in_flight, SWEPT_AT_ONCE)) > 0:
                try:
                    due = await self._database.transact(partial(wakes.take_due, limit=room))
                except Outage:
                    pass
                except Exception:  # noqa: BLE001 - one fault must not stop the other runs
                    _log.exception("The sweeper met a fault")
            for run_id in due:
                self.wake(run_id)
            await asyncio.sleep(SWEEP_SECONDS / 10 if len(due) == SWEPT_AT_ONCE else SWEEP_SECONDS)
