"""A Python function's signature as JSON Schema, and JSON arguments as the values that it expects."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from stepwell_protocol.base import Json, Schema
from stepwell_protocol.errors import BadConfig
from stepwell_registry.sources import CallFailed

KEY = "idempotency_key"

_SECTION = re.compile(r"^\s*(?:(?:Args|Arguments|Parameters|Raises|Examples?):?\s*$|:param )", re.MULTILINE)


class Parameters:
    """`original` is `fn` without any `partial` around it. A parameter named `idempotency_key` is ours to fill."""

    def __init__(self, fn: Callable[..., object], original: Any, name: str, *, keyed: bool) -> None:
        try:
            signature = inspect.signature(fn)
        except ValueError as error:
            raise BadConfig(f"The tool {name} has no signature to read. Wrap it in a function of your own.") from error
        doc = inspect.getdoc(original) or ""
        names = getattr(inspect.unwrap(original), "__globals__", None) or vars(inspect.getmodule(original) or inspect)
        # What a `partial` has bound is its author's choice, and may be a credential.
        bound = fn.keywords if isinstance(fn, partial) else {}
        self.summary = _SECTION.split(doc)[0].strip()
        self.schema: Schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
        self._offered: dict[str, tuple[inspect.Parameter, TypeAdapter[Any]]] = {}
        self._takes_key = False
        for each in signature.parameters.values():
            if each.kind is each.VAR_KEYWORD:
                self.schema["additionalProperties"] = not bound
            elif each.name == KEY and (keyed or each.default is not each.empty):
                self._takes_key = True
            elif each.kind is not each.VAR_POSITIONAL and each.name not in bound:
                self._offer(each, _resolved(each.annotation, names), doc, name)
        self.returns: Schema | None = None
        with suppress(PydanticUserError):
            self.returns = TypeAdapter(_resolved(signature.return_annotation, names)).json_schema(mode="serialization")

    def bind(self, args: dict[str, Json], key: str | None) -> tuple[list[object], dict[str, object]]:
        positional: list[object] = []
        named: dict[str, object] = {name: value for name, value in args.items() if name != KEY or not self._takes_key}
        for name, (parameter, adapter) in self._offered.items():
            if name in args:
                named[name] = _converted(name, adapter, args[name])
            elif isinstance(parameter.default, FieldInfo):
                named[name] = parameter.default.get_default(call_default_factory=True, validated_data={})
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(named.pop(name, parameter.default))
        return positional, named | ({KEY: key} if self._takes_key and key else {})

    def _offer(self, parameter: inspect.Parameter, annotation: Any, doc: str, tool: str) -> None:
        name, default = parameter.name, parameter.default
        required = default.is_required() if isinstance(default, FieldInfo) else default is parameter.empty
        try:
            adapter = TypeAdapter[Any](Annotated[annotation, default] if isinstance(default, FieldInfo) else annotation)
            schema = adapter.json_schema(ref_template=f"#/$defs/{name}.{{model}}")
        except PydanticUserError as error:
            if not required:
                return
            raise BadConfig(
                f"A model cannot supply the parameter `{name}` of {tool}, as its type has no JSON form. "
                "Bind it with functools.partial, or give it a default."
            ) from error
        for model, definition in schema.pop("$defs", {}).items():
            self.schema.setdefault("$defs", {})[f"{name}.{model}"] = definition
        notes = [each for each in getattr(annotation, "__metadata__", ()) if isinstance(each, str)]
        notes += re.findall(rf"^\s*(?::param )?{name}(?: \(.*?\))?: *(\S.*)", doc, re.MULTILINE)
        if notes:
            schema.setdefault("description", notes[0])
        # Not a string default, which may have come from the environment and be a secret.
        if isinstance(default, int | float) or default in schema.get("enum", ()):
            schema["default"] = default
        self.schema["properties"][name] = schema
        self.schema["required"] += [name] * required
        self._offered[name] = (parameter, adapter)


def _resolved(annotation: object, names: dict[str, Any]) -> Any:
    """One annotation that cannot be resolved, as under `TYPE_CHECKING`, leaves the others their types."""
    if isinstance(annotation, str):
        try:
            return _resolved(eval(annotation, dict(names)), names)
        except (NameError, AttributeError, TypeError, SyntaxError):
            return Any
    return Any if annotation is inspect.Parameter.empty else annotation


def _converted(name: str, adapter: TypeAdapter[Any], value: Json) -> object:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, (name, *each['loc'])))}: {each['msg']}" for each in error.errors()[:5]]
        raise CallFailed("; ".join(faults), type="ValueError") from error


def object_of(required: int, **properties: Schema) -> Schema:
    """So many of the first are `required`."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties][:required],
        "additionalProperties": False,
    }
