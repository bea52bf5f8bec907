"""Which tools a rule in the config means."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from stepwell_protocol.routines import PREFIX
from stepwell_protocol.tools import Tool


def is_named(tool: Tool, pattern: str) -> bool:
    """By its name, a glob over that, or one of its other names. These mean the same anywhere in a config."""
    return pattern in tool.other_names or fnmatchcase(tool.name, pattern)


def is_exactly(tool: Tool, pattern: str) -> bool:
    return pattern in (tool.name, *tool.other_names, tool.operation_id) or _route(pattern) == (tool.method, tool.path)


def is_selected(tool: Tool, pattern: str) -> bool:
    """Within its own app, a tool also goes by its operation id, as `GET /path`, as `/path` and as `tag:NAME`."""
    if is_exactly(tool, pattern) or is_named(tool, pattern):
        return True
    if pattern.lower().startswith("tag:"):
        return any(fnmatchcase(tag.lower(), pattern[4:].strip().lower()) for tag in tool.tags)
    if route := _route(pattern):
        return bool(tool.path) and route[0] in ("", "*", tool.method) and fnmatchcase(tool.path or "", route[1])
    return bool(tool.operation_id) and fnmatchcase(tool.operation_id or "", pattern)


def misses(pattern: str, tools: Iterable[Tool]) -> bool:
    """Whether a rule with it is a mistake. A routine may be yet to come, or be retired."""
    return pattern != "*" and not pattern.startswith(PREFIX) and not any(is_selected(tool, pattern) for tool in tools)


def unmatched(place: str, pattern: str, tools: Iterable[Tool]) -> str:
    names = [tool.name for tool in tools]
    near = difflib.get_close_matches(pattern, names, 3, 0.5) or names[:5]
    advice = f"Did you mean {' or '.join(near)}?" if near else "Remove it."
    return f"{place} names {pattern}, which matches no tool. {advice}"


def with_cuga_names(tools: Sequence[Tool]) -> list[Tool]:
    """CUGA names a tool after its operation id, or after the start of its path where no other has that start."""
    starts = Counter(map(_start, tools))
    real = {tool.name for tool in tools}
    named = []
    for tool in tools:
        operations = [tool.operation_id, _start(tool) if starts[_start(tool)] == 1 else None]
        names = dict.fromkeys(_cuga(f"{tool.app}_{each}") for each in operations if each)
        named.append(replace(tool, other_names=tuple(name for name in names if name not in real)))
    return named


def _start(tool: Tool) -> str:
    return (tool.path or "").strip("/").partition("/")[0]


def _cuga(name: str) -> str:
    return re.sub(r"[ /.\-{}:?&=%_]+", "_", name.lower()).strip("_")


def _route(pattern: str) -> tuple[str, str] | None:
    found = re.fullmatch(r"(?:([A-Za-z]+|\*) +)?(/.*)", pattern.strip()) if "/" in pattern else None
    return ((found[1] or "").upper(), found[2]) if found else None
