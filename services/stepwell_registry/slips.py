"""Finds, before any run, what a condition's author cannot have meant. Each would let calls through unasked."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from stepwell_protocol.errors import BadConfig
from stepwell_protocol.tools import Tool
from stepwell_registry.conditions import Conditions, covers, place_of
from stepwell_registry.fields import forms_at, listed_at

if TYPE_CHECKING:
    from stepwell_protocol.policies import ToolApproval

_STRING = re.compile(r'"(?:\\.|[^"\\])*"|' + r"'(?:\\.|[^'\\])*'|//.*")
_PATH = r"(?<![\w.])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*\b(?!\())*"
_EQUAL = re.compile(rf'({_PATH})\s*(?:==|\sin\s*\[)\s*(""|-?\d|true\b|false\b)')
_WORDS = {"string": "text", "integer": "a number", "number": "a number", "boolean": "true or false"}


def slips(policies: Sequence[ToolApproval], tools: Sequence[Tool]) -> Iterator[str]:
    for policy in policies:
        if policy.condition:
            own = [tool for tool in tools if covers(policy, tool)]
            try:
                for tool in own:
                    Conditions(tool, [policy])
            except BadConfig as error:
                yield str(error)
                continue
            bare = _STRING.sub(lambda found: '""' * (found[0][0] != "/"), policy.condition)
            yield from (f"{place_of(policy)} {said}" for said in (*_misspelt(bare, own), *_never_equal(bare, own)))


def _misspelt(condition: str, tools: Sequence[Tool]) -> Iterator[str]:
    """A field that is tested with `has` need be in only one of the tools."""
    for path in dict.fromkeys(re.findall(_PATH, condition)):
        lacking = [(tool, known) for tool in tools if (known := _instead_of(path, tool))]
        is_tested = re.search(rf"\bhas\(\s*{re.escape(path)}\s*\)", condition) or any(
            path.startswith(f"{each}.") for each in re.findall(r"\bhas\(\s*([\w.]+)", condition)
        )
        if lacking and (len(lacking) == len(tools) or not is_tested):
            tool, known = lacking[0]
            near = difflib.get_close_matches(path.rpartition(".")[2], known, 2) or known[:5]
            yield f"uses `{path}`, which {tool.name} lacks. Did you mean {' or '.join(near)}?"


def _never_equal(condition: str, tools: Sequence[Tool]) -> Iterator[str]:
    """In CEL, 7 == '7' is false, and no error."""
    for path, literal in _EQUAL.findall(condition):
        given = _WORDS["string" if literal == '""' else "boolean" if literal.isalpha() else "number"]
        for tool in tools:
            named = [each["type"] for each in forms_at(tool.parameters, _steps(path, tool)) if "type" in each]
            kinds = {kind for each in named for kind in ([each] if isinstance(each, str) else each)} - {"null"}
            if kinds and kinds <= _WORDS.keys() and given not in (words := sorted({_WORDS[each] for each in kinds})):
                yield f"compares `{path}` with {given}, but in {tool.name} that is {' or '.join(words)}. Correct it."
                break


def _instead_of(path: str, tool: Tool) -> list[str]:
    """The fields that the schema lists where the path leaves it, if it does."""
    steps = _steps(path, tool)
    for at, step in enumerate(steps):
        if (known := listed_at(tool.parameters, steps[:at])) and step not in known:
            return known
    return []


def _steps(path: str, tool: Tool) -> list[str]:
    """Empty where it starts at no argument."""
    steps, own = path.split("."), tool.parameters.get("properties", {})
    return steps[1:] if steps[0] == "args" and "args" not in own else steps if steps[0] in own else []
