"""Finds the approval policy that a call falls under. Its condition is CEL: no side effects, and it always ends."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from stepwell_protocol.base import Json, Schema
from stepwell_protocol.errors import BadConfig
from stepwell_protocol.tools import Tool
from stepwell_registry.fields import listed_at
from stepwell_registry.selection import is_selected

if TYPE_CHECKING:
    from stepwell_protocol.policies import ToolApproval

GROUP = 10
"""Conditions that are first tried as one. Starting an evaluation costs ten times what a comparison does."""
CUGA_SDK_APP, SDK_APP = "runtime_tools", "python"

_STRING = re.compile(r'"(?:\\.|[^"\\])*"|' + r"'(?:\\.|[^'\\])*'|//.*")
_PATH = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*\b(?!\())+")
_BUILT_IN = ("args", "tool")


def own_app(name: str) -> str:
    return SDK_APP if name == CUGA_SDK_APP else name


def covers(policy: ToolApproval, tool: Tool) -> bool:
    apps = [*map(own_app, policy.required_apps)]
    return tool.app in apps or "*" in apps or any(is_selected(tool, pattern) for pattern in policy.required_tools)


class Conditions:
    """Those of one tool. A policy whose condition does not fit the tool's parameters raises `BadConfig`."""

    def __init__(self, tool: Tool, policies: Sequence[ToolApproval]) -> None:
        self._tool, self._params = tool, dict.fromkeys(tool.parameters.get("properties", ()))
        own = sorted((each for each in policies if covers(each, tool)), key=lambda each: -each.priority)
        self._otherwise = next((each for each in own if not each.condition), None)
        if any(each.condition for each in own):
            self._env = _environment(self._params)
        compiled = [(each, self._compiled(each)) for each in own if each.condition]
        before = compiled[: own.index(self._otherwise) if self._otherwise else None]
        groups = [before[at : at + GROUP] for at in range(0, len(before), GROUP)]
        self._groups = [(self._together([policy for policy, _ in group]), group) for group in groups]

    def first(self, args: dict[str, Json]) -> tuple[ToolApproval | None, str]:
        """The policy of highest priority whose condition is not false, and the cause if that could not be told."""
        if self._groups:
            given = self._env.Activation({"args": args, "tool": self._tool.name} | self._params | args)
            for together, group in self._groups:
                if _value(together, given) is not False:
                    for policy, program in group:
                        if (value := _value(program, given)) is not False:
                            return policy, "" if value is True else _plainly(value)
        return self._otherwise, ""

    def _together(self, policies: Sequence[ToolApproval]) -> Any:
        try:
            return self._env.compile(" || ".join(f"({each.condition}\n)" for each in policies))
        except RuntimeError:
            # As one, they are nested too deep. Each is then tried by itself.
            return self._env.compile("true")

    def _compiled(self, policy: ToolApproval) -> Any:
        assert policy.condition
        place = f"{policy.source or 'policies'}: the condition of the policy {policy.name!r}"
        try:
            program = self._env.compile(policy.condition)
        except RuntimeError as error:
            if unknown := re.search(r"undeclared reference to '(\w+)", str(error)):
                takes = ", ".join(self._params) or "no arguments"
                raise BadConfig(
                    f"{place} uses `{unknown[1]}`, which is no function of CEL and no argument of {self._tool.name}. "
                    f"That takes {takes}. Correct it, or name other tools."
                ) from None
            raise BadConfig(
                f"{place} is not valid CEL: {_plainly(error)}. Write it as in body.amount > 500 && body.to != 'x'."
            ) from None
        if str(program.return_type()) not in ("BOOL", "DYN"):
            raise BadConfig(f"{place} gives no true or false. Write it as in body.amount > 500.")
        for path, known in _misspelt(policy.condition, self._tool.parameters):
            near = difflib.get_close_matches(path.rpartition(".")[2], known, 2) or known[:5]
            raise BadConfig(f"{place} uses `{path}`, which {self._tool.name} lacks. Did you mean {' or '.join(near)}?")
        return program


def _environment(params: dict[str, None]) -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_strings

    return cel.NewEnv(
        variables=dict.fromkeys([*_BUILT_IN, *params], cel.Type.DYN), extensions=[ext_strings.ExtStrings()]
    )


def _value(program: Any, given: Any) -> object:
    """An error is a value in CEL, but for a few."""
    try:
        return program.eval(given).value()
    except RuntimeError as error:
        return error


def _plainly(fault: object) -> str:
    if not isinstance(fault, str | RuntimeError):
        return "it gives no true or false"
    return re.sub(r"^(?:[A-Z_]+: |<input>:\d+:\d+: )+| \[[A-Z_]+\]$", "", str(fault).partition("\n")[0])[:200]


def _misspelt(condition: str, parameters: Schema) -> Iterator[tuple[str, list[str]]]:
    """Each path that leads to a field which the schema does not list, with those that it does."""
    for path in _PATH.findall(_STRING.sub("", condition)):
        steps, own = path.split("."), parameters.get("properties", {})
        steps = steps[1:] if steps[0] == "args" and "args" not in own else steps if steps[0] in own else []
        for at, step in enumerate(steps):
            if (known := listed_at(parameters, steps[:at])) and step not in known:
                yield path, known
