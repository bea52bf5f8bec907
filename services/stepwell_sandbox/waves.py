"""Decides what a waiting cell gets next. Nothing here depends on real time, so a replay takes the same turns."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, cast, get_args

from pydantic_monty import ExcType, ExternalSettledResult

from stepwell_protocol.base import Json, storable
from stepwell_protocol.tools import Call, Paging, Raised, Returned
from stepwell_sandbox import pages
from stepwell_sandbox.dialect.offered import ADDED_ERRORS
from stepwell_sandbox.listing import MARK
from stepwell_sandbox.state import Namespace, Progress

DEEPEST = 100
NOTHING: ExternalSettledResult = {"return_value": None}
_NOT_CATCHABLE = {"BaseException", "SystemExit", "KeyboardInterrupt", "StopIteration"}
_ERRORS = {name.rpartition(".")[2]: name for name in get_args(ExcType) if name not in _NOT_CATCHABLE}
_ERRORS["IOError"] = "OSError"


def bind(tool: str, params: Sequence[str], aliases: dict[str, str], args: Sequence[Json], named: Json) -> Json:
    """The arguments by parameter name. Unknown names are the gate's to refuse, as a replay has no schema."""
    if len(args) > len(params):
        raise TypeError(f"{tool}() takes at most {len(params)} positional arguments but {len(args)} were given")
    bound = dict(zip(params, args, strict=False))
    for given, value in named.items():
        name = given if given in params else aliases.get(given, given)
        if name in bound:
            raise TypeError(f"{tool}() got multiple values for argument '{name}'")
        bound[name] = value
    return bound


def decoded(text: str) -> Json:
    """What a cell hands out. Raises ValueError if it is nested too deep for the journal to read back."""
    level = [value := json.loads(text)]
    for _ in range(DEEPEST):
        level = [item for each in level if isinstance(each, list | dict) for item in _items(each)]
        if not level:
            return value
    raise ValueError(f"this value is nested over {DEEPEST} levels deep. Flatten it.")


def _items(value: list[Json] | dict[str, Json]) -> Iterable[Json]:
    return value.values() if isinstance(value, dict) else value


def issue(progress: Progress, namespace: Namespace, call_id: int, tool: str, arguments: str) -> None:
    args, named = decoded(arguments)
    bound = bind(tool, *namespace.tools[tool], args, named)
    progress.issued += 1
    progress.calls.append((call_id, {"number": progress.issued, "tool": tool, "args": bound}))


def wave(progress: Progress) -> tuple[Call, ...]:
    return tuple(Call(**call) for _, call in progress.calls)


def settle(progress: Progress, namespace: Namespace, results: Sequence[Returned | Raised]) -> None:
    """The calls for lists' next pages are left as the next wave."""
    if len(results) != len(progress.calls):
        raise ValueError(f"The wave has {len(progress.calls)} calls, but {len(results)} results were given.")
    calls, progress.calls = progress.calls, []
    for (call_id, call), result in zip(calls, results, strict=True):
        paging = namespace.paging.get(call["tool"])
        due = pages.settle(progress, call_id, call, Paging(**paging), result) if paging else result
        if isinstance(due, dict):
            progress.issued += 1
            progress.calls.append((call_id, call | {"number": progress.issued, "args": due}))
        else:
            progress.ready.append((call_id, _external(due)))


def take(progress: Progress, call_id: int) -> ExternalSettledResult:
    at = [id_ for id_, _ in progress.ready].index(call_id)
    return cast(ExternalSettledResult, progress.ready.pop(at)[1])


def wake(progress: Progress, ticket: str) -> None:
    progress.ready.append((progress.parked.pop(ticket), NOTHING))


def next_timers(progress: Progress, pending: Sequence[int]) -> float | None:
    """Make the earliest sleepers ready, and say how long they have yet to sleep. None if no task sleeps."""
    waiting = set(pending)
    timers = [(due, id_) for due, id_ in progress.timers if id_ in waiting]
    if not timers:
        return None
    first = max(min(timers)[0], progress.slept)
    progress.ready += [(id_, NOTHING) for due, id_ in timers if due <= first]
    progress.timers = [(due, id_) for due, id_ in timers if due > first]
    return first - progress.slept


def _external(result: Returned | Raised) -> ExternalSettledResult:
    if isinstance(result, Returned):
        return {"return_value": result.value}
    message = storable(result.message)
    if result.type in ADDED_ERRORS:
        return {"exc_type": cast(Any, ADDED_ERRORS[result.type]), "message": f"{MARK}{result.type}{MARK}{message}"}
    return {"exc_type": _ERRORS.get(result.type, "RuntimeError"), "message": message}
