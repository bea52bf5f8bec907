"""Makes a call that the gate has allowed, and tries again where that is safe."""

import asyncio
import math
import time
from typing import Literal

from stepwell_chassis.http import backoff
from stepwell_chassis.telemetry import metrics
from stepwell_chassis.telemetry.scope import current, measure
from stepwell_protocol.base import Json, plain
from stepwell_protocol.sources import OutsideConfig
from stepwell_protocol.tools import Raised, Returned
from stepwell_registry.catalog import Entry
from stepwell_registry.rulings import InDoubt, Send
from stepwell_registry.sources import CallFailed, CallInDoubt, Trouble

TRIES = 3
SPARE_LEVELS = 20

_BLAME: dict[Trouble, Literal["call", "outage"]] = {
    "rejected": "call",
    "unauthorized": "call",
    "not_permitted": "call",
    "unavailable": "outage",
}


async def dispatch(entry: Entry, send: Send, *, key: str, seconds: float) -> Returned | Raised | InDoubt:
    """What came of the call, as plain JSON that may still hold secrets."""
    began = time.monotonic()
    outcome, kind = await _with_retries(entry, send, key, seconds)
    measure(metrics.CALL_SECONDS, time.monotonic() - began, entry.tool.name)
    if kind and (scope := current()):
        measure(metrics.CALL_ERRORS, 1, scope.tenant, entry.tool.name, kind)
    return outcome


async def _with_retries(
    entry: Entry, send: Send, key: str, seconds: float
) -> tuple[Returned | Raised | InDoubt, Trouble | None]:
    tool, link = entry.tool, entry.link
    breaker = link.app.breaker if link and isinstance(link.app.config, OutsideConfig) else None
    if breaker and (left := breaker.wait()):
        cause = f"Not sent: {tool.app} is down, and will be tried again in {math.ceil(left)} s."
        unsent = Raised(message=cause, type="ConnectionError", blame="outage")
        return InDoubt(cause) if send.doubted else unsent, "breaker_open"
    doubted = send.doubted
    for attempt in range(1, TRIES + 1):
        if link:
            link.use(2 * seconds)
        try:
            value = await _attempt(entry, send.args, key if tool.idempotent or tool.delegates else None, seconds)
        except (CallFailed, CallInDoubt) as error:
            failure = error
        else:
            if breaker:
                breaker.record(down=False)
            return Returned(value=value), None
        doubted |= isinstance(failure, CallInDoubt)
        safe = not doubted if tool.delegates else tool.risk == "read" or tool.idempotent
        if not (safe and failure.passing) or failure.wait > seconds or attempt == TRIES:
            break
        await asyncio.sleep(failure.wait + backoff(attempt))
    if breaker:
        breaker.record(down=failure.down)
    # Once an attempt is in doubt, a later failure does not show that the write never happened.
    if doubted and (tool.risk != "read" or tool.delegates):
        return InDoubt(str(failure)), failure.trouble
    advice = f" The server asks to wait {math.ceil(failure.wait)} s." if failure.wait else ""
    blame = "outage" if failure.passing else _BLAME.get(failure.trouble)
    return Raised(message=f"{failure}{advice}", type=failure.type, blame=blame), failure.trouble


async def _attempt(entry: Entry, args: dict[str, Json], key: str | None, seconds: float) -> Json:
    try:
        async with asyncio.timeout(seconds):
            return _with_room(await entry.call(args, key=key, seconds=seconds))
    except (CallFailed, CallInDoubt):
        raise
    except TimeoutError:
        limit = "its timeout" if entry.tool.delegates else "limits.call_seconds"
        raise CallInDoubt(f"no reply within {seconds:g} s ({limit})", trouble="timeout") from None
    except Exception as error:  # noqa: BLE001 - a fault in a source says nothing about what it had sent by then
        raise CallInDoubt(f"{type(error).__name__}: {error}", down=False, passing=False) from None


def _with_room(value: object) -> Json:
    """`value` as plain JSON. Raises ValueError unless it will still parse inside the messages that carry it."""
    for _ in range(SPARE_LEVELS):
        value = [value]
    found = plain(value)
    for _ in range(SPARE_LEVELS):
        [found] = found
    return found
