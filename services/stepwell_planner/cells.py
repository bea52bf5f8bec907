"""Runs a run's cells, each from wherever its journal ends."""

from dataclasses import dataclass, field
from functools import partial

from stepwell_planner import images, replay
from stepwell_planner.calls import Calls, ReplayMismatch
from stepwell_planner.history import Cell, CellLog
from stepwell_planner.holding import Holding
from stepwell_planner.previews import Lookahead
from stepwell_protocol.events import ClockRead
from stepwell_protocol.registry import DESCRIBE_TOOL, FIND_TOOLS, Aborted, Denied, Parked, Registry
from stepwell_protocol.sandbox import Cell as RunningCell
from stepwell_protocol.sandbox import CellRequest, Ended, Sandbox, SandboxLost, StaleState, Wave
from stepwell_protocol.tools import Raised, Returned
from stepwell_store.snapshots import Snapshot

LOSSES = 3
"""How often a cell's interpreter may die before the run gives up for now."""


@dataclass
class Finished:
    ended: Ended
    log: CellLog
    """As it was when the cell was taken up, unless a person was asked."""
    denials: list[str] = field(default_factory=list)
    found: list[str] = field(default_factory=list)
    """What `find_tools` returned."""
    described: list[str] = field(default_factory=list)
    pictures: list[images.Found] = field(default_factory=list)


@dataclass
class _Waiting:
    approvals: dict[int, str]
    """By the number of each parked call."""
    dump: Snapshot
    previewable: bool


class Cells:
    def __init__(self, run: Holding, registry: Registry, sandbox: Sandbox) -> None:
        self._run, self._registry, self._sandbox = run, registry, sandbox
        self._calls = Calls(registry, run.version, run.lease, run.history, run.usage.calls)

    async def run(self, cell: Cell, *, fresh: bool) -> Finished | Aborted | None:
        """None when the run has parked. A `fresh` cell has nothing in the journal but its start."""
        losses = 0
        while True:
            log = CellLog() if fresh else await self._run.database.read(partial(CellLog.load, cell=cell))
            try:
                async with self._sandbox.open(await self._request(cell, log)) as running:
                    reached = await self._drive(cell, log, running)
                if not isinstance(reached, _Waiting):
                    return reached
                if await self._park(cell, log, reached):
                    return None
            except StaleState:
                if not self._run.forget_snapshots():
                    raise
            except SandboxLost:
                if (losses := losses + 1) == LOSSES:
                    raise
            fresh = False

    async def _park(self, cell: Cell, log: CellLog, waiting: _Waiting) -> bool:
        """False if somebody has decided in the meantime. The cell then goes on from its dump."""
        run = self._run
        if waiting.previewable and run.version.config.asking.preview:
            lookahead = Lookahead(run, self._registry, cell, waiting.approvals)
            await lookahead.propose(self._sandbox, await self._from_start(cell, log))
        run.parked = waiting.dump
        return await run.park([*waiting.approvals.values()], waiting.dump)

    async def _from_start(self, cell: Cell, log: CellLog) -> CellRequest:
        run, limits = self._run, self._run.version.config.limits
        state = await replay.state_after(run.history.kept, run.snapshot, limits, run.database, self._sandbox)
        if state is not None:
            # Kept, so that a cell which is refused does not make the next one replay the thread again.
            run.snapshot = Snapshot(run.history.kept[-1].run_id, run.history.kept[-1].number, False, state)
        return self._with(cell, log, state)

    def _with(self, cell: Cell, log: CellLog, state: bytes | None) -> CellRequest:
        version = self._run.version
        return replay.request(cell, log, version.config.limits, state).model_copy(update={"tenant": version.tenant})

    async def _request(self, cell: Cell, log: CellLog) -> CellRequest:
        run = self._run
        if run.parked and (run.parked.run_id, run.parked.cell) == (cell.run_id, cell.number):
            return self._with(cell, log, run.parked.state)
        request = await self._from_start(cell, log)
        if log.issued:
            return request
        # It has made no call yet, so it is still to be checked against the tools' schemas.
        known = {each.name: each for each in await self._registry.signatures(run.version, [*cell.tools])}
        tools = [now if (now := known.get(was.name)) and now.params == was.params else was for was in request.tools]
        return request.model_copy(update={"tools": tuple(tools)})

    async def _drive(self, cell: Cell, log: CellLog, running: RunningCell) -> Finished | Aborted | _Waiting:
        last, denials, found, described = 0, [], [], []
        # A cell that goes on from a dump does not ask for its earlier results again.
        pictures = {number: images.within(result) for number, result in log.results.items()}
        step = await running.start()
        while isinstance(step, Wave):
            if step.clock:
                await self._run.append(ClockRead(cell=cell.number, readings=step.clock))
            calls, last = step.calls, step.calls[-1].number
            results = await self._calls.answer(cell.number, calls, log)
            if aborted := next((each for each in results if isinstance(each, Aborted)), None):
                return aborted
            if waits := {c.number: r.approval_id for c, r in zip(calls, results, strict=True) if isinstance(r, Parked)}:
                # After a denial, no call follows.
                goes_on = all(
                    each.previewable if isinstance(each, Parked) else each.kind != "denied" for each in results
                )
                return _Waiting(waits, Snapshot(cell.run_id, cell.number, True, await running.dump()), goes_on)
            for call, result in zip(calls, results, strict=True):
                pictures[call.number] = images.within(result)
                if isinstance(result, Denied):
                    denials.append(f"{call.tool} was denied: {result.reason}")
                elif call.tool == FIND_TOOLS and isinstance(result, Returned):
                    found += result.value
                elif call.tool == DESCRIBE_TOOL and isinstance(result, Returned):
                    described.append(result.value)
            answers = [each for each in results if isinstance(each, Returned | Raised)]
            step = await (running.stop() if denials else running.answer(answers))
        if last < max(log.issued, default=0):
            if step.outcome == "limit":
                raise SandboxLost(f"Cell {cell.number} hit a limit while it was being replayed. {step.error}")
            raise ReplayMismatch(
                cell.run_id, cell.number, f"it made {len(log.issued)} calls, and now ends after {last}"
            )
        in_order = [each for number in sorted(pictures) for each in pictures[number]]
        if log.asked:
            log = await self._run.database.read(partial(CellLog.load, cell=cell))
        return Finished(step, log, denials, found, described, in_order)
