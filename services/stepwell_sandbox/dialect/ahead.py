"""Rewrites a cell to run ahead for a preview, where a call that is not made returns `UNKNOWN`.

The cell may keep, print or pass on such a result, and stops where it would look at it. A look that this misses makes
the preview wrong, but lets nothing through: an acceptance is bound to a call's exact arguments.
"""

import ast
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias, cast

from stepwell_protocol.sandbox import UNKNOWN
from stepwell_sandbox.dialect.build import call
from stepwell_sandbox.dialect.checks import FINAL_ANSWER
from stepwell_sandbox.dialect.scopes import BUILTIN, FUNCTIONS, TOOL, Scopes
from stepwell_sandbox.dialect.statements import Rewriter

Look: TypeAlias = Literal["whole", "within", "searched"]
"""The guest function that checks it."""

_CHECKABLE = (
    ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Await, ast.IfExp, ast.BoolOp, ast.NamedExpr, ast.JoinedStr,
)  # fmt: skip
_PASS_ON = (TOOL, "asyncio.", "logging.", "pprint.", "json.dumps", *(BUILTIN + n for n in ("print", "str", "repr")))
_ARRANGE = {BUILTIN + name for name in ("dict", "enumerate", "iter", "len", "list", "next", "reversed", "tuple", "zip")}
_KEEPING = {"append", "extend", "format", "insert", "setdefault", "update"}
_PICKING = {"copy", "get", "items", "keys", "pop", "values"}


class Wary(Rewriter):
    def __init__(self, scopes: Scopes, guarded: set[str], traits: set[str], *, has_earlier_code: bool) -> None:
        super().__init__(scopes, guarded, traits)
        self._looks: dict[ast.AST, tuple[Look, int]] = {}
        tree = cast(ast.Module, scopes.module.node)
        calling = _last_calling(tree, scopes, has_earlier_code)
        for index, statement in enumerate(tree.body):
            for node in ast.walk(statement):
                for part, look in _looks(node, scopes):
                    # Line 0 says that no call can follow.
                    self._note(part, look, part.lineno if index <= calling else 0)

    def visit(self, node: ast.AST) -> Any:
        rewritten = super().visit(node)
        if found := self._looks.get(node):
            return call(f"ahead.{found[0]}", rewritten, UNKNOWN, ast.Constant(found[1]))
        return rewritten

    def _note(self, node: ast.expr, look: Look, line: int) -> None:
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) if look != "whole":
                for item in items:
                    self._note(item, look, line)
            case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item) | ast.Starred(value=item) if look != "whole":
                self._note(item, look, line)
            case _ if isinstance(node, _CHECKABLE) and not self.scopes.meaning(node) and not self._is_changed(node):
                self._looks.setdefault(node, (look, line))

    def _is_changed(self, node: ast.AST) -> bool:
        """It is a target, or part of that of a `+=`, which is rewritten by its shape."""
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            return True
        statement = self.scopes.enclosing(node, (ast.stmt,))
        return isinstance(statement, ast.AugAssign) and node in ast.walk(statement.target)


def _looks(node: ast.AST, scopes: Scopes) -> Iterator[tuple[ast.expr, Look]]:
    """The parts of `node` whose values decide what it does."""
    whole: list[ast.expr] = []
    match node:
        case ast.If(test=one) | ast.While(test=one) | ast.IfExp(test=one) | ast.Assert(test=one):
            whole = [one]
        case ast.For(iter=one) | ast.AsyncFor(iter=one) | ast.UnaryOp(operand=one) | ast.Starred(value=one):
            whole = [one]
        case ast.Attribute(value=one) if not node.attr.startswith("__"):
            whole = [one]
        case ast.Assign(targets=[ast.Tuple() | ast.List()], value=one) | ast.AugAssign(value=one):
            whole = [one]
        case ast.comprehension():
            whole = [node.iter, *node.ifs]
        case ast.Subscript():
            whole = [node.value, node.slice]
        case ast.BoolOp():
            whole = node.values[:-1]
        case ast.BinOp():
            whole = [node.left, node.right]
        case ast.Match():
            yield node.subject, "within"
        case ast.Compare():
            yield node.left, "within"
            for operator, right in zip(node.ops, node.comparators, strict=True):
                yield right, "searched" if isinstance(operator, ast.In | ast.NotIn) else "within"
        case ast.Call():
            yield from _looks_of_call(node, scopes)
    yield from ((each, "whole") for each in whole)


def _looks_of_call(node: ast.Call, scopes: Scopes) -> Iterator[tuple[ast.expr, Look]]:
    function, meaning = node.func, scopes.meaning(node.func)
    method = function.attr if isinstance(function, ast.Attribute) and not meaning else ""
    is_own = isinstance(function, ast.Name) and not meaning and scopes.owner(function)
    if meaning.startswith(_PASS_ON) or method in _KEEPING or is_own:
        return
    if isinstance(function, ast.Attribute) and method and method not in _PICKING:
        yield function.value, "searched"
    for given in (*node.args, *(keyword.value for keyword in node.keywords)):
        yield given, "whole" if meaning in _ARRANGE else "within"


def _last_calling(tree: ast.Module, scopes: Scopes, has_earlier_code: bool) -> int:
    """The index of the last statement that may call a tool."""
    answer = TOOL + FINAL_ANSWER.name
    tools = {name for name, meaning in scopes.meanings.items() if meaning.startswith(TOOL) and meaning != answer}
    put_off = (*FUNCTIONS, ast.GeneratorExp)
    is_indirect = has_earlier_code or any(not scopes.is_called(n) or scopes.enclosing(n, put_off) for n in tools)
    own = {name for name, nodes in scopes.module.bound.items() if not isinstance(nodes[0], ast.Name | ast.alias)}

    def may_call(node: ast.AST) -> bool:
        match node:
            case ast.Name():
                return node in tools or (is_indirect and node.id in own)
            case ast.Call(func=function) if is_indirect:
                return not scopes.meaning(function) and getattr(function, "attr", "") not in _KEEPING | _PICKING
        return isinstance(node, ast.Await) or (is_indirect and isinstance(node, ast.For))

    return max((at for at, each in enumerate(tree.body) if any(map(may_call, ast.walk(each)))), default=-1)
