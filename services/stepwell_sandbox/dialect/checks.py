"""Refuses a cell whose names, imports or tool calls are wrong, before any of it runs."""

import ast
from collections.abc import Iterator, Mapping
from typing import TypeVar, cast

from stepwell_protocol.base import Json
from stepwell_protocol.schema import UNKNOWN, meant, problems
from stepwell_protocol.tools import Signature
from stepwell_sandbox.dialect import offered
from stepwell_sandbox.dialect.arguments import check_arguments
from stepwell_sandbox.dialect.refusal import Refusal
from stepwell_sandbox.dialect.scopes import BUILTIN, TOOL, UNDEFINED, Scopes
from stepwell_sandbox.waves import bind

_Node = TypeVar("_Node", bound=ast.AST)
FINAL_ANSWER = Signature(name="final_answer", params=("value",), aliases={"answer": "value", "result": "value"})


def each(scopes: Scopes, kind: type[_Node]) -> list[_Node]:
    return cast(list[_Node], scopes.by_type.get(kind, []))


def check(scopes: Scopes, tools: Mapping[str, Signature]) -> None:
    _check_bindings(scopes, tools)
    for node in each(scopes, ast.ImportFrom):
        if node.names[0].name == "*":
            raise Refusal(node, f"A cell cannot `import *`. Name what you need: `from {node.module} import a, b`.")
    _check_names(scopes)
    for call in each(scopes, ast.Call):
        check_arguments(call, scopes)
        if isinstance(call.func, ast.Name) and scopes.meaning(call.func).startswith(TOOL):
            _check_call(call, tools[call.func.id])
        elif isinstance(call.func, ast.Name) and isinstance(scopes.parent[call], ast.Expr):
            owner = scopes.owner(call.func)
            if owner and all(isinstance(node, ast.AsyncFunctionDef) for node in owner.bound[call.func.id]):
                name = call.func.id
                raise Refusal(call, f"`{name}` is async, so this call would do nothing. Write `await {name}(...)`.")


def _check_bindings(scopes: Scopes, tools: Mapping[str, Signature]) -> None:
    for scope in (scopes.module, *scopes.of.values()):
        for name, nodes in scope.bound.items():
            if name.startswith("_sw_"):
                raise Refusal(nodes[0], f"Names that start with `_sw_` are reserved. Rename `{name}`.")
            if name in tools and not isinstance(scope.node, ast.ClassDef):
                for node in nodes:
                    if _replaces_tool(scopes, node, name, scope is scopes.module):
                        raise Refusal(
                            node,
                            f"`{name}` is a tool that already exists. Do not define, import or assign it: "
                            f"just call `{name}(...)`.",
                        )


def _replaces_tool(scopes: Scopes, binding: ast.AST, name: str, is_global: bool) -> bool:
    if isinstance(binding, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.alias):
        return True
    value = getattr(scopes.parent[binding], "value", None)
    if isinstance(value, ast.Lambda):
        return True
    value = value.value if isinstance(value, ast.Await) else value
    if not is_global or (isinstance(value, ast.Call) and scopes.meaning(value.func) == TOOL + name):
        return False
    if name == FINAL_ANSWER.name:
        return TOOL + name not in scopes.meanings.values()
    return TOOL + name in scopes.meanings.values()


def _check_names(scopes: Scopes) -> None:
    # A cell that asks whether a name exists may name one that does not.
    asks = any(BUILTIN + name in scopes.meanings.values() for name in ("NameError", "globals", "locals"))
    for node, meaning in scopes.meanings.items():
        if meaning.startswith(UNDEFINED) and (scopes.is_called(node) or not asks):
            raise _undefined(scopes, node)
        if meaning.startswith(BUILTIN) and not _is_builtin(scopes, node):
            raise Refusal(node, f"`{node.id}` is not available in a cell. {offered.hint(node.id)}")
    for attribute in each(scopes, ast.Attribute):
        module = scopes.meaning(attribute.value)
        if module and offered.is_module(module) and not offered.has(module, attribute.attr):
            raise unavailable(attribute, f"{module}.{attribute.attr}")


def _is_builtin(scopes: Scopes, node: ast.Name) -> bool:
    if node.id == "globals":
        # Outside a function, `locals()` says as well whether a name exists.
        asked = isinstance(scopes.parent[scopes.parent[node]], ast.Compare)
        return asked and scopes.is_called(node) and scopes.reads[node] is scopes.module
    if node.id == "super":
        return scopes.is_called(node) and isinstance(scopes.parent[scopes.parent[node]], ast.Attribute)
    return node.id in offered.NATIVE_BUILTINS or node.id in offered.NATIVE_ERRORS or node.id in offered.GUEST_BUILTINS


def unavailable(node: ast.AST, path: str) -> Refusal:
    return Refusal(node, f"`{path}` is not available in a cell. {offered.hint(path)}")


def _undefined(scopes: Scopes, node: ast.Name) -> Refusal:
    error = f"NameError: name '{node.id}' is not defined."
    homes = {"datetime": "datetime", "date": "datetime", "timedelta": "datetime", "timezone": "datetime"}
    homes |= {"Counter": "collections", "defaultdict": "collections", "Decimal": "decimal"}
    if node.id in homes:
        return Refusal(node, f"{error} Write `from {homes[node.id]} import {node.id}` first.")
    if node.id in ("true", "false", "null"):
        return Refusal(node, f"{error} Python spells these `True`, `False` and `None`.")
    parent = scopes.parent[node]
    if isinstance(parent, ast.Attribute) and scopes.is_called(parent):
        advice = "Tools are plain functions, with no object before them."
        return Refusal(node, f"{error} Define it first. {advice}", unknown=f"{node.id}.{parent.attr}")
    if scopes.is_called(node):
        return Refusal(node, f"{error} Call only your tools, and functions that you define.", unknown=node.id)
    return Refusal(node, f"{error} Assign it first.")


def _check_call(call: ast.Call, tool: Signature) -> None:
    usage = f"Call it as `{tool.name}({', '.join(tool.params)})`."
    starred = [index for index, arg in enumerate(call.args) if isinstance(arg, ast.Starred)]
    positional = [_literal(arg) for arg in call.args[: min(starred, default=None)]]
    named = {keyword.arg: _literal(keyword.value) for keyword in call.keywords if keyword.arg}
    try:
        args = bind(tool.name, tool.params, tool.aliases, positional, named)
    except TypeError as error:
        raise Refusal(call, f"TypeError: {error}. {usage}") from None
    schema = tool.parameters
    if tool is FINAL_ANSWER or (schema and not _takes_any_name(schema)):
        for name in args:
            if name not in tool.params:
                fault = f"TypeError: {tool.name}() got an unexpected keyword argument '{name}'."
                raise Refusal(call, f"{fault}{meant(schema or {}, name)} {usage}")
    if schema:
        if starred or len(named) < len(call.keywords):
            args = dict.fromkeys(schema.get("required", ()), UNKNOWN) | args
        if found := problems(schema, args):
            raise Refusal(call, f"Wrong arguments for {tool.name}(): {'; '.join(found)}. {usage}")


def _takes_any_name(schema: Json) -> bool:
    extra = schema.get("additionalProperties")
    return "patternProperties" in schema or (extra is not False if extra is not None else "properties" not in schema)


def _literal(node: ast.expr) -> Json:
    match node:
        case ast.Constant(value=None | bool() | str() as value):
            return value
        case ast.Constant(value=int() | float() as number) if abs(number) < 1 << 63:
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)) if number < 1 << 63:
            return -number
        case ast.List(elts=items) | ast.Tuple(elts=items) if not any(isinstance(i, ast.Starred) for i in items):
            return [_literal(item) for item in items]
        case ast.Dict() if len(keys := list(_text_keys(node))) == len(node.keys):
            return dict(zip(keys, map(_literal, node.values), strict=True))
    return UNKNOWN


def _text_keys(node: ast.Dict) -> Iterator[str]:
    return (key.value for key in node.keys if isinstance(key, ast.Constant) and isinstance(key.value, str))
