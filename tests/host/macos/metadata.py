"""What pyobjc's wheels for macOS say of the frameworks. Nothing of macOS is needed to read that."""

import ast
import builtins
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from unittest.mock import Mock

import pytest

from tests.host.macos import declared

WHEELS = Path(__file__).parents[3] / ".pyobjc"
needs_wheels = pytest.mark.skipif(not (WHEELS / "objc").is_dir(), reason="needs pyobjc's wheels for macOS in .pyobjc/")
_COCOA = ("AppKit", "Foundation", "CoreFoundation")
PACKAGES = {
    "AppKit": _COCOA,
    "Quartz": ("Quartz/CoreGraphics", *_COCOA),
    "HIServices": ("HIServices", *_COCOA),
    "ScreenCaptureKit": ("ScreenCaptureKit", "Foundation", "CoreFoundation"),
    "objc": (),
}
"""Each module also has the names of those that it is built on."""


@dataclass
class Framework:
    functions: dict = field(default_factory=dict)
    """The fewest and the most arguments of each."""
    outputs: dict = field(default_factory=dict)
    """Which arguments of each are results, and must be passed as None."""
    constants: dict = field(default_factory=dict)
    """With its value or, where only macOS has that, its name."""
    classes: dict = field(default_factory=dict)
    """With the selectors that are described."""


@cache
def framework(module):
    whole = Framework(functions=_objc_functions() if module == "objc" else {})
    for package in reversed(PACKAGES[module]):
        part = _package(package)
        whole.functions |= part.functions
        whole.outputs |= part.outputs
        whole.constants |= part.constants
        whole.classes |= {name: whole.classes.get(name, set()) | each for name, each in part.classes.items()}
    return whole


def source_of(selector, kind=None, of_class=False):
    """`metadata`, `declared` or None. With no class, that of any will do."""
    family = kind and (kind, declared.INHERITS.get(kind), "NSObject")
    for module in ("AppKit", "ScreenCaptureKit"):
        classes = framework(module).classes
        # Those of every protocol are filed under NSObject, which says nothing of who answers them.
        if any(selector in classes.get(each, ()) for each in family or classes if each != "NSObject"):
            return "metadata"
    spelled = "+" * of_class + selector
    listed = any(spelled in declared.SELECTORS.get(each, "").split() for each in family or declared.SELECTORS)
    return "declared" if listed else None


def count(encoding):
    """How many types an Objective-C type encoding holds."""
    while (flat := re.sub(r"\{[^{}]*\}|\[[^][]*\]|\([^()]*\)", "i", encoding)) != encoding:
        encoding = flat
    return len(re.findall(r"[\^rnNoORV]*(?:@\?|\D)", encoding))


@cache
def _package(package):
    found, objc = Framework(classes=defaultdict(set)), Mock(arch="arm64")
    objc.registerMetaDataForSelector = lambda kind, selector, _: found.classes[kind.decode()].add(selector.decode())
    objc.registerNewKeywordsFromSelector = lambda kind, selector: found.classes[kind].add(selector.decode())
    imports = {"__import__": lambda name, *rest: objc if name == "objc" else __import__(name, *rest)}
    said = {"__builtins__": vars(builtins) | imports}
    exec((WHEELS / package / "_metadata.py").read_text(), said)
    for name, (encoding, *rest) in said.get("functions", {}).items():
        notes, fixed = rest[1] if len(rest) > 1 else {}, count(encoding.decode()) - 1
        found.functions[name] = fixed, float("inf") if notes.get("variadic") else fixed
        found.outputs[name] = [n for n, each in notes.get("arguments", {}).items() if each.get("type_modifier") == "o"]
    # Those that are wrapped by hand give their arguments in a docstring.
    for library in (WHEELS / package).glob("*.so"):
        for name, given in re.findall(rb"\0(\w+)\(/, ([^)\0]*)\) ->", library.read_bytes()):
            found.functions[name.decode()] = (given.count(b",") + 1,) * 2
    found.constants = {name: name for name in re.findall(r"\$(\w+)", said["constants"])}
    for name, value in re.findall(r"\$(\w+)@([^$]+)", said["enums"]):
        with suppress(ValueError):
            found.constants[name] = int(value)
    found.constants |= {name: value for name, value in said["misc"].items() if isinstance(value, str | int | float)}
    known = found.constants
    found.constants = {name: known[to] for name, to in said.get("aliases", {}).items() if to in known} | known
    return found


def _objc_functions():
    tree = ast.parse((WHEELS / "objc" / "__init__.py").read_text())
    return {
        kind.name: (len(each.args.args) - 1,) * 2
        for kind in tree.body
        if isinstance(kind, ast.ClassDef)
        for each in kind.body
        if isinstance(each, ast.FunctionDef) and each.name == "__init__"
    }
