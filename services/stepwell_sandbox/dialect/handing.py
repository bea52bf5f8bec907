"""What a cell's own code says of the calls that delegate, or that give a list in pages."""

import ast
from collections.abc import Iterator, Mapping

from stepwell_protocol.tools import Signature


def pass_by_name(tree: ast.Module, tools: Mapping[str, Signature]) -> None:
    """`variables=["rows"]` becomes `variables={"rows": rows}`, so that the gate sees what is handed over."""
    for call, _ in _calls(tree, {name: each for name, each in tools.items() if each.delegates}):
        call.args[1:2] = map(_with_values, call.args[1:2])
        for keyword in call.keywords:
            if keyword.arg == "variables":
                keyword.value = _with_values(keyword.value)


def paged_by_hand(tree: ast.Module, tools: Mapping[str, Signature]) -> set[str]:
    """Code that asks for a second page must not find all of them in the first."""
    found = set()
    for call, tool in _calls(tree, {name: each for name, each in tools.items() if each.paging}):
        named = [tool.aliases.get(each.arg, each.arg) if each.arg else None for each in call.keywords]
        if tool.paging and {tool.paging.position, None} & {*named, *tool.params[: len(call.args)]}:
            found.add(tool.name)
    return found


def _calls(tree: ast.Module, tools: Mapping[str, Signature]) -> Iterator[tuple[ast.Call, Signature]]:
    for node in ast.walk(tree) if tools else ():
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in tools:
            yield node, tools[node.func.id]


def _with_values(given: ast.expr) -> ast.expr:
    listed = given.elts if isinstance(given, ast.List | ast.Tuple | ast.Set) else [given]
    names = [
        each.id if isinstance(each, ast.Name) and each is not given else getattr(each, "value", None) for each in listed
    ]
    if not all(isinstance(name, str) and name.isidentifier() for name in names):
        return given
    made = ast.Dict([*map(ast.Constant, names)], [ast.Name(str(name), ast.Load()) for name in names])
    for node in ast.walk(made):
        ast.copy_location(node, given)
    return made
