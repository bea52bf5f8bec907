"""Finds the approval policies that a call falls under. A condition is CEL: it has no side effects, and ends."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from stepwell_protocol.base import Json
from stepwell_protocol.errors import BadConfig
from stepwell_protocol.schema import without_blanks
from stepwell_protocol.tools import Tool
from stepwell_registry.selection import is_selected

if TYPE_CHECKING:
    from stepwell_protocol.policies import ToolApproval

GROUP = 10
"""Conditions that are first tried as one. Starting an evaluation costs ten times what a comparison does."""
CUGA_SDK_APP, SDK_APP = "runtime_tools", "python"

_ACROSS_NUMBERS = re.compile(
    r"no matching overload for '_(?:[<>]=?|[=!]=)_' applied to '\((?:double, int|int, double)\)"
)
_BUILT_IN = ("args", "tool")


def own_app(name: str) -> str:
    return SDK_APP if name == CUGA_SDK_APP else name


def covers(policy: ToolApproval, tool: Tool) -> bool:
    apps = [*map(own_app, policy.required_apps)]
    return tool.app in apps or "*" in apps or any(is_selected(tool, pattern) for pattern in policy.required_tools)


class Conditions:
    """Those of one tool. A policy whose condition does not compile for the tool's parameters raises `BadConfig`."""

    def __init__(self, tool: Tool, policies: Sequence[ToolApproval]) -> None:
        self._tool, self._params = tool, tool.parameters.get("properties", {})
        self._defaults = {
            name: its["default"] for name, its in self._params.items() if isinstance(its, dict) and "default" in its
        }
        own = [each for each in policies if covers(each, tool)]
        self._always = [(each, "") for each in own if not each.condition]
        if any(each.condition for each in own):
            self._env = _environment(self._params)
        compiled = [(each, self._compiled(each)) for each in own if each.condition]
        groups = [compiled[at : at + GROUP] for at in range(0, len(compiled), GROUP)]
        self._groups = [(self._together([policy for policy, _ in group]), group) for group in groups]

    def met(self, args: dict[str, Json]) -> list[tuple[ToolApproval, str]]:
        """Each policy whose condition is not false, by priority, with the cause where that could not be told."""
        found = [*self._always]
        if self._groups:
            # What the tool will go by. An argument with no default stays unbound, and a look at it is an error.
            args = without_blanks(self._tool.parameters, args)
            given = self._env.Activation({"args": args, "tool": self._tool.name} | self._defaults | args)
            for together, group in self._groups:
                if _value(together, given) is not False:
                    for policy, program in group:
                        if (value := _value(program, given)) is not False:
                            found.append((policy, "" if value is True else _plainly(value)))
        return sorted(found, key=lambda each: -each[0].priority)

    def _together(self, policies: Sequence[ToolApproval]) -> Any:
        try:
            return self._program(" || ".join(f"({each.condition}\n)" for each in policies))
        except RuntimeError:
            # As one, they are nested too deep. Each is then tried by itself.
            return self._env.compile("true")

    def _program(self, source: str) -> Any:
        try:
            return self._env.compile(source)
        except RuntimeError as error:
            # CEL compares a whole number with a decimal. Only its checker, which cannot be told so here, objects.
            if not 0 < len(_ACROSS_NUMBERS.findall(str(error))) == str(error).count("ERROR: <input>"):
                raise
            return self._env.compile(source, disable_check=True)

    def _compiled(self, policy: ToolApproval) -> Any:
        assert policy.condition
        place = place_of(policy)
        try:
            program = self._program(policy.condition)
        except RuntimeError as error:
            if unknown := re.search(r"undeclared reference to '(\w+)", str(error)):
                takes = ", ".join(self._params) or "no arguments"
                raise BadConfig(
                    f"{place} uses `{unknown[1]}`, which is no function of CEL and no argument of {self._tool.name}. "
                    f"That takes {takes}. Correct it, or name other tools."
                ) from None
            mixes = "double" in (said := _plainly(error)) and "int" in said
            example = "double(body.amount) * 1.2 > 500" if mixes else "body.amount > 500 && body.to != 'x'"
            raise BadConfig(f"{place} is not valid CEL: {said}. Write it as in {example}.") from None
        if str(program.return_type()) not in ("BOOL", "DYN"):
            raise BadConfig(f"{place} gives no true or false. Write it as in body.amount > 500.")
        return program


def place_of(policy: ToolApproval) -> str:
    return f"{policy.source or 'policies'}: the condition of the policy {policy.name!r}"


def _environment(params: Iterable[str]) -> Any:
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
