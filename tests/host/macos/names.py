"""Looks up each framework name in a syntax tree. Run as a module, it counts the adapter's."""

import ast
import io
import queue
import re
import threading
from collections import Counter
from pathlib import Path

from PIL.Image import Image

from stepwell_host import desktop
from tests.host.macos import declared
from tests.host.macos.metadata import framework, source_of

ADAPTER = Path(desktop.__file__).parent / "macos"
MODULES = {"AppKit": "AppKit", "Quartz": "Quartz", "AX": "HIServices", "ScreenCaptureKit": "ScreenCaptureKit"}
MODULES |= {"objc": "objc"}
_PYTHON = (str, bytes, int, list, dict, set, Path, re.Pattern, re.Match, io.BytesIO, queue.SimpleQueue, Image)
_PYTHON += (threading.Thread, desktop.Box)


def sources():
    return {each.name: each.read_text() for each in sorted(ADAPTER.glob("*.py"))}


class Check:
    """A method call that is not plainly Python's is taken for a selector, so an unknown one is a problem."""

    def __init__(self, texts):
        self.problems, self.passed = [], set()
        trees = {name: ast.parse(text) for name, text in texts.items()}
        own = {node.name for tree in trees.values() for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        self._python = own | {name for kind in _PYTHON for name in dir(kind)}
        for self._file, tree in trees.items():
            self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
            self._imported = {
                (node.asname or node.name).partition(".")[0] for node in ast.walk(tree) if isinstance(node, ast.alias)
            }
            for node in ast.walk(tree):
                self._visit(node)

    def _visit(self, node):
        parent = self._parents.get(node)
        call = parent if isinstance(parent, ast.Call) and parent.func is node else None
        match node:
            case ast.alias(name=name, asname=other) if name in (*MODULES, *MODULES.values()):
                if other or getattr(parent, "module", None) != "stepwell_host.macos.frameworks":
                    self._fail(node, f"{name} must come from frameworks.py, under its own name")
            case ast.ImportFrom(module=name) if name in MODULES.values():
                self._fail(node, f"{name} must come from frameworks.py, under its own name")
            case ast.Name(id=name, ctx=ast.Load()) if name in MODULES and not isinstance(parent, ast.Attribute):
                self._fail(node, f"{name} is passed around, so its names cannot be followed")
            case ast.Attribute(value=ast.Name(id=module)) if module in MODULES:
                self._global(node, framework(MODULES[module]), call)
            case ast.Attribute(value=ast.Name(id=name) | ast.Attribute(value=ast.Name(id=name))) if (
                name in self._imported and name not in MODULES
            ):
                pass
            case ast.Attribute(attr=name) if call and name in declared.C_FUNCTIONS:
                self._counted(call, "C function", "declared", name, *(declared.C_FUNCTIONS[name],) * 2)
            case ast.Attribute() if call:
                self._selector(node, call)
            case ast.Constant(value=str(text)) if re.fullmatch(r"([a-z]\w*:)+", text):
                if source := source_of(text):
                    self.passed.add(("selector", source, text))
                else:
                    self._fail(node, f"no class has the selector {text}")

    def _global(self, node, known, call):
        name = node.attr
        if name in known.functions and call:
            self._counted(call, "function", "metadata", name, *known.functions[name])
            for n in known.outputs.get(name, ()):
                if n < len(call.args) and ast.unparse(call.args[n]) != "None":
                    self._fail(node, f"argument {n + 1} of {name} is a result, and must be None")
        elif name in known.constants and not call:
            self.passed.add(("constant", "metadata", name))
        elif (name in known.classes or name in declared.SELECTORS) and not call:
            self.passed.add(("class", "metadata" if name in known.classes else "declared", name))
        else:
            self._fail(node, f"{node.value.id} has no {'function' if call else 'constant or class'} {name}")

    def _selector(self, node, call):
        selector, kind, of_class = node.attr.replace("_", ":"), None, False
        match node.value:
            case ast.Attribute(value=ast.Name(id=module), attr=name) if module in MODULES:
                kind, of_class = name, True
            case ast.Call(func=ast.Attribute(attr="alloc", value=ast.Attribute(attr=name))):
                kind = name
        source, takes = source_of(selector, kind, of_class), selector.count(":")
        # Where both have the name, as with `title`, the count tells them apart.
        if not kind and node.attr in self._python and (source != "declared" or len(call.args) != takes):
            return
        if source:
            self._counted(call, "selector", source, selector, takes, takes)
        else:
            self._fail(node, f"{kind or 'no class'} {'lacks' if kind else 'has'} the selector {selector}")

    def _counted(self, call, what, source, name, fewest, most):
        if call.keywords or any(isinstance(each, ast.Starred) for each in call.args):
            self._fail(call, f"the arguments of {name} cannot be counted")
        elif not fewest <= len(call.args) <= most:
            self._fail(call, f"{name} takes {fewest} arguments, not {len(call.args)}")
        else:
            self.passed.add((what, source, name))

    def _fail(self, node, why):
        self.problems.append(f"{self._file}:{node.lineno}: {why}")


if __name__ == "__main__":
    check = Check(sources())
    for (what, source), number in sorted(Counter(each[:2] for each in check.passed).items()):
        print(f"{number:4} {what} ({source})")
    print(*check.problems, sep="\n")
