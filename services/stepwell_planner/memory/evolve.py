"""An Evolve server in place of our own guidelines. Its calls pass the gate like any other."""

import asyncio
import json
import re

from stepwell_chassis.telemetry.scope import trace_here
from stepwell_planner.history import History
from stepwell_planner.holding import Holding
from stepwell_protocol.base import Json, digest
from stepwell_protocol.errors import Unavailable
from stepwell_protocol.memory import GET_GUIDELINES, SAVE_TRAJECTORY
from stepwell_protocol.registry import CallRequest, Registry
from stepwell_protocol.tools import Call, Returned

RECALL_SECONDS = 5


async def guidelines(run: Holding, registry: Registry) -> list[str]:
    """As a read for a preview is made: only if nobody need be asked."""
    async with asyncio.timeout(RECALL_SECONDS):
        value = await _call(run, registry, -1, GET_GUIDELINES, {"task": run.history.created.task})
    text = value.get("result") if isinstance(value, dict) else value
    # Its heading repeats the task.
    text = str(text or "").replace(run.history.created.task, "", 1)
    return [
        " ".join(each.split()) for each in re.split(r"(?m)^(?:\d+\.|-) ", re.sub(r"(?m)^#.*", "", text)) if each.strip()
    ]


async def save(run: Holding, registry: Registry, past: History) -> None:
    turns = [
        {"role": "assistant" if each.role == "assistant" else "user", "content": each.content}
        for each in past.own_turns
    ]
    await _call(
        run, registry, 1, SAVE_TRAJECTORY, {"trajectory_data": json.dumps(turns), "task_id": past.created.run_id}
    )


async def _call(run: Holding, registry: Registry, number: int, tool: str, args: dict[str, Json]) -> Json:
    version, app = run.version, run.version.config.evolve or ""
    # Evolve does not filter by `user_id`. Only a namespace keeps one user's guidelines from another.
    namespace = f"stepwell_{digest([version.tenant, version.keeper, run.history.created.by])}"
    call = Call(number=number, tool=f"{app.replace('-', '_')}_{tool}", args=args | {"namespace_id": namespace})
    request = CallRequest(lease=run.lease, cell=0, call=call, trace=trace_here(), ahead=number < 0)
    if not isinstance(result := await registry.call(version, request), Returned):
        raise Unavailable(f"{call.tool} gave no result ({result.kind}). See: stepwell runs show {run.lease.run_id}")
    return result.value
