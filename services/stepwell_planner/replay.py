"""Rebuilds a thread's interpreter: from its snapshot where there is one, and from the journal where there is not."""

from functools import partial

from stepwell_planner.calls import ReplayMismatch, check
from stepwell_planner.cell_logs import Cell, CellLog
from stepwell_protocol.config import Limits
from stepwell_protocol.sandbox import CellRequest, Sandbox, Wave
from stepwell_store.database import Database
from stepwell_store.snapshots import Snapshot

# What once finished within its limits must not fail because the machine is now busier, or the limits lower.
_LEEWAY = 4


def request(cell: Cell, log: CellLog, limits: Limits, state: bytes | None) -> CellRequest:
    """The request that runs `cell` again, as it ran before."""
    return CellRequest(
        code=cell.code,
        tools=cell.tools,
        variables=cell.given,
        seed=cell.seed,
        clock=tuple(log.clock),
        state=state,
        seconds=limits.cell_seconds,
        megabytes=limits.cell_megabytes,
        output_chars=limits.output_chars,
    )


async def state_after(
    kept: list[Cell], snapshot: Snapshot | None, limits: Limits, database: Database, sandbox: Sandbox
) -> bytes | None:
    """The interpreter as the `kept` cells left it. No call is made."""
    places = [(cell.run_id, cell.number) for cell in kept]
    state = None
    if snapshot and (snapshot.run_id, snapshot.cell) in places:
        state, kept = snapshot.state, kept[places.index((snapshot.run_id, snapshot.cell)) + 1 :]
    for cell in kept:
        log = await database.read(partial(CellLog.load, cell=cell))
        roomy = {
            name: max(getattr(limits, name), getattr(Limits(), name)) * _LEEWAY
            for name in ("cell_seconds", "cell_megabytes")
        }
        state = await _replay(cell, log, request(cell, log, limits.model_copy(update=roomy), state), sandbox)
    return state


async def _replay(cell: Cell, log: CellLog, again: CellRequest, sandbox: Sandbox) -> bytes:
    last = 0
    async with sandbox.open(again) as running:
        step = await running.start()
        while isinstance(step, Wave):
            check(step.calls, log, cell.run_id, cell.number)
            last = step.calls[-1].number
            results = [log.results[call.number] for call in step.calls if call.number in log.results]
            step = await (running.answer(results) if len(results) == len(step.calls) else running.stop())
    if step.state is None or step.outcome != cell.outcome or last != max(log.issued, default=0):
        was = f"{cell.outcome} after {len(log.issued)} calls"
        raise ReplayMismatch(cell.run_id, cell.number, f"it ended {was}, and now {step.outcome} after {last}")
    return step.state
