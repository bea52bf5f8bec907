"""Runs a copy of a parked cell ahead, making no write, to find the calls that would follow."""

import asyncio
import json
import logging
from collections import defaultdict
from collections.abc import Mapping

from stepwell_chassis.telemetry.scope import span, trace_here
from stepwell_planner.calls import SIDE_BY_SIDE, check
from stepwell_planner.cell_logs import Cell, CellLog
from stepwell_planner.holding import Holding
from stepwell_protocol.base import digest
from stepwell_protocol.errors import LeaseLost
from stepwell_protocol.registry import Aborted, CallRequest, CallResult, Denied, Proposal, Registry, Unmade
from stepwell_protocol.sandbox import UNKNOWN, CellRequest, Ended, Sandbox, Wave
from stepwell_protocol.tools import Call, Raised, Returned
from stepwell_store import previews
from stepwell_store.transaction import Tx

MOST_CALLS = 2000
MOST_READS = 1000
MOST_CHARACTERS = 2_000_000
SECONDS = 60


class _Unfinished(Exception):
    """Its message says why more calls may follow."""


class Lookahead:
    def __init__(self, run: Holding, registry: Registry, cell: Cell, waiting: Mapping[int, str]) -> None:
        """`waiting` has the approval of each parked call, by its number."""
        self._run, self._registry, self._cell, self._waiting = run, registry, cell, waiting
        self._listed: list[Call] = []
        self._characters = 0
        self._decided: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
        """Whether each call that an earlier preview has settled was accepted."""
        self._asked: dict[tuple[str, str], asyncio.Task[CallResult]] = {}
        """So that a loop which waits for a write to show does not hammer its API."""
        self._reads = self._lowest = 0
        self._slots = asyncio.Semaphore(SIDE_BY_SIDE)

    async def propose(self, sandbox: Sandbox, request: CellRequest) -> None:
        """`request` runs the cell from its start. Whatever goes wrong in the copy only cuts the list short."""
        unfinished = ""
        with span("step", "preview", {"stepwell.cell": self._cell.number}):
            try:
                async with asyncio.timeout(SECONDS):
                    await self._look(sandbox, request.model_copy(update={"ahead": True}))
            except _Unfinished as why:
                unfinished = str(why)
            except TimeoutError:
                unfinished = f"looking ahead took over {SECONDS} seconds"
            except LeaseLost:
                raise
            except Exception:
                logging.getLogger("stepwell").debug("A preview was cut short", exc_info=True)
                unfinished = "the code could not be run further ahead"
            finally:
                for task in self._asked.values():
                    task.cancel()
                await asyncio.gather(*self._asked.values(), return_exceptions=True)
            if self._listed and self._listed[0].number in self._waiting and (unfinished or self._listed[1:]):
                found = {"calls": tuple(self._listed), "waiting": self._waiting, "unfinished": unfinished}
                proposal = Proposal.model_validate(found | {"lease": self._run.lease, "cell": self._cell.number})
                await self._registry.propose(self._run.version, proposal)

    async def _look(self, sandbox: Sandbox, request: CellRequest) -> None:
        log = await self._run.database.read(self._load)
        async with sandbox.open(request.model_copy(update={"clock": tuple(log.clock)})) as copy:
            step = await copy.start()
            while isinstance(step, Wave):
                check(step.calls, log, self._cell.run_id, self._cell.number)
                for call in step.calls:
                    if call.number not in log.issued and not _uses_unknown(call):
                        self._ask(call)
                step = await copy.answer([await self._answer(call, log) for call in step.calls])
        if why := _cut_short(step):
            raise _Unfinished(why)

    def _load(self, tx: Tx) -> CellLog:
        self._decided.clear()
        for row in previews.decided(tx, self._cell.run_id, self._cell.number):
            self._decided[row.tool, row.issued].append(row.accepted)
        log = CellLog.load(tx, self._cell)
        self._lowest = log.lowest
        return log

    def _ask(self, call: Call) -> None:
        async def ahead(number: int) -> CallResult:
            async with self._slots:
                if self._reads >= MOST_READS:
                    raise _Unfinished(f"the code goes on to make over {MOST_READS} reads")
                place = {"lease": self._run.lease, "cell": self._cell.number, "trace": trace_here()}
                read = CallRequest.model_validate(place | {"call": dict(call) | {"number": number}, "ahead": True})
                result = await self._registry.call(self._run.version, read)
                self._reads += not isinstance(result, Unmade)
                return result

        if (key := _key(call)) not in self._asked:
            self._lowest -= 1
            self._asked[key] = asyncio.create_task(ahead(self._lowest))

    async def _answer(self, call: Call, log: CellLog) -> Returned | Raised:
        if call.number in log.results:
            return log.results[call.number]
        if call.number not in self._waiting:
            if _uses_unknown(call):
                raise _Unfinished(f"the next call, to {call.tool}, takes the result of a call that is not yet made")
            if decided := self._decided.get(_key(call)):
                return Returned(value=UNKNOWN if decided.pop(0) else None)
            self._ask(call)
            match await self._asked[_key(call)]:
                case Returned() | Raised() as result:
                    return result
                case Denied(reason=reason):
                    raise _Unfinished(f"the next call, to {call.tool}, would be denied: {reason}")
                case Aborted():
                    raise _Unfinished("the run is being cancelled")
        self._characters += len(json.dumps(call.args))
        if len(self._listed) == MOST_CALLS or (self._listed and self._characters > MOST_CHARACTERS):
            raise _Unfinished(f"the list is full at {len(self._listed)} calls")
        self._listed.append(call)
        return Returned(value=UNKNOWN)


def _key(call: Call) -> tuple[str, str]:
    return call.tool, digest(call.args)


def _uses_unknown(call: Call) -> bool:
    return UNKNOWN in json.dumps(call.args).lower()


def _cut_short(ended: Ended) -> str:
    if ended.outcome in ("ok", "answered", "stopped"):
        return ended.error or ""
    return "the code would reach one of its limits" if ended.outcome == "limit" else "the code would then fail"
