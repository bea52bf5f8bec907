"""A call as a span, from the gate to its result."""

from collections.abc import Awaitable, Callable

from stepwell_chassis.telemetry.scope import Telemetry, span, trace_of
from stepwell_protocol.registry import CallRequest, CallResult, Delegated, Denied, Parked, Unmade
from stepwell_protocol.runs import Version
from stepwell_protocol.teams import call_id
from stepwell_protocol.tools import Raised, Returned, Tool


async def observed(
    call: Callable[[], Awaitable[CallResult]],
    telemetry: Telemetry,
    version: Version,
    request: CallRequest,
    tool: Tool | None,
) -> CallResult:
    name, run_id = request.call.tool, request.lease.run_id
    about = {
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id(run_id, request.cell, request.call.number),
        "gen_ai.tool.type": "extension",
        "stepwell.risk": tool.risk if tool else None,
    }
    with (
        telemetry.about(run_id, version.tenant, version.config.name, trace=trace_of(run_id, request.trace)),
        span("tool", name, about) as traced,
    ):
        traced.content("input", request.call.args, "gen_ai.tool.call.arguments")
        result, outcome = await call(), "aborted"
        match result:
            case Returned():
                outcome = "skipped" if result.skipped else "ok"
                traced.content("output", result.value, "gen_ai.tool.call.result")
            case Raised():
                outcome = "error"
                traced.fail(result.type, result.message)
            case Denied():
                traced.fail(outcome := "denied", result.reason)
            case Unmade():
                outcome = "unmade"
            case Delegated():
                outcome = "delegated"
            case Parked():
                outcome = "waiting"
                traced.set({"stepwell.approval.id": result.approval_id})
        traced.set({"stepwell.outcome": outcome})
        return result
