"""Checks a call's arguments against its tool's schema: at the gate, and in a cell's code before it runs."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

from stepwell_protocol.base import Json, Schema, plain
from stepwell_protocol.errors import BadInput
from stepwell_protocol.tools import Signature

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

UNKNOWN = "\x00not known until the cell runs\x00"
"""Stands for a part of the arguments that is no literal. Only what would be wrong for any value there is a problem."""

LONGEST_OUTPUT_SCHEMA = 50_000

_SHAPE = ("type", "required", "additionalProperties")
_validators: dict[int, tuple[Schema, Validator]] = {}


def problems(schema: Schema, args: dict[str, Json], *, partial: bool = True) -> list[str]:
    """What is wrong with `args`, a line for each fault. With `partial` off, `UNKNOWN` is a string like any other."""
    errors = _validator(schema).iter_errors(without_blanks(schema, args))
    return [_describe(found, schema) for error in errors for found in _causes(error, partial)][:8]


def meant(schema: Schema, name: str) -> str:
    """For a name that is not where it was given: a question to add to the error, if another is near."""
    import difflib

    def bare(text: str) -> str:
        return text.replace("_", "").replace("-", "").lower()

    known = dict(reversed([(bare(path[-1]), path) for path in _paths(schema, schema, ())]))
    near = difflib.get_close_matches(bare(name), known, 1, 0.7) or [
        each for each in known if len(name) > 1 and each.endswith(bare(name))
    ]
    return f" Did you mean `{'.'.join(known[near[0]])}`?" if near else ""


def _paths(schema: Json, root: Schema, path: tuple[str, ...], hops: int = 0) -> list[tuple[str, ...]]:
    """Of the names in a schema, the nearest first."""
    if not isinstance(schema, dict) or hops > 4:
        return []
    same = [root.get("$defs", {}).get(str(schema.get("$ref")).removeprefix("#/$defs/")), schema.get("items")]
    same += [each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ())]
    own = schema.get("properties", {})
    found = [(*path, name) for name in own] + [at for each in same for at in _paths(each, root, path, hops + 1)]
    inner = own.items() if len(path) < 2 else ()
    return found + [at for name, each in inner for at in _paths(each, root, (*path, name), hops + 1)]


def fitted(tool: Signature, given: dict[str, Json]) -> dict[str, Json]:
    """A person's arguments, who may use the source's own names for them. Raises `BadInput` unless they fit."""
    named = {key if key in tool.params else tool.aliases.get(key, key): value for key, value in given.items()}
    faults = problems(tool.parameters or {}, named, partial=False)
    if faults := faults + ["one is given under two names"] * (len(named) < len(given)):
        takes = ", ".join(tool.params) or "none"
        raise BadInput(f"These arguments do not fit {tool.name}: {'; '.join(faults)}. It takes: {takes}.")
    return named


def without_blanks(schema: Schema, args: dict[str, Json]) -> dict[str, Json]:
    """`args` without the optional ones that are None, except where the tool gives None a meaning."""
    optional = {name for name, value in args.items() if value is None} - set(schema.get("required", ()))
    if not optional:
        return args
    blank = optional & {error.instance_path[0] for error in _validator(schema).iter_errors(args) if error.instance_path}
    return {name: value for name, value in args.items() if name not in blank}


def _validator(schema: Schema) -> Validator:
    # Keyed by identity, since hashing a large schema would cost more than the check. The entry keeps the id taken.
    if (known := _validators.get(id(schema))) is None:
        from jsonschema_rs import Draft202012Validator

        if len(_validators) >= 2048:
            _validators.clear()
        known = _validators[id(schema)] = (schema, Draft202012Validator(schema, retriever=_no_fetching))
    return known[1]


def answer_validator(schema: Json) -> Validator:
    """For a formatter's schema. Raises `ValueError` if that is none, or refers to another document."""
    from jsonschema_rs import FancyRegexOptions, validator_for

    if not isinstance(schema, dict):
        raise ValueError('it should be a JSON Schema, as in {"type": "object"}')
    try:
        patterns = FancyRegexOptions(backtrack_limit=10_000)
        return validator_for(schema, retriever=_no_fetching, validate_formats=True, pattern_options=patterns)
    except ValueError as error:
        raise ValueError(f"it is not a usable JSON Schema ({str(error).splitlines()[0][:300]})") from None


def output_schema(schema: Json) -> Schema:
    """One that a caller has given for the answer."""
    try:
        if len(json.dumps(schema)) > LONGEST_OUTPUT_SCHEMA:
            raise ValueError(f"it is over {LONGEST_OUTPUT_SCHEMA} characters")
        answer_validator(schema)
    except (ValueError, TypeError) as error:
        raise BadInput(f"The schema of the answer will not do: {error}. Correct it.") from None
    return dict(plain(schema))


def _no_fetching(uri: str) -> NoReturn:
    raise ValueError(f"a schema may not refer to {uri}")


def _causes(error: ValidationError, partial: bool) -> Iterator[ValidationError]:
    """The errors worth telling: within a choice of schemas, those of the one choice that had the right type."""
    if choices := getattr(error.kind, "context", None):
        each = [[cause for inner in choice for cause in _causes(inner, partial)] for choice in choices]
        if not all(each):
            # One choice may yet fit, or, for `oneOf`, several do.
            if not (partial and _holds_unknown(error.instance)):
                yield error
            return
        near = [causes for causes in each if not any(_wrong_type(cause, error) for cause in causes)]
        yield from near[0] if len(near) == 1 else each[0] if not near and len(each) <= 2 else [error]
    elif not partial or not _holds_unknown(error.instance) or _wrong_shape(error):
        yield error


def _wrong_shape(error: ValidationError) -> bool:
    """Whether the error stands whatever the unknown parts turn out to be."""
    conditional = {"then", "else"} & set(error.schema_path)
    return error.instance != UNKNOWN and error.kind.name in _SHAPE and not conditional


def _wrong_type(cause: ValidationError, error: ValidationError) -> bool:
    return cause.kind.name == "type" and cause.instance_path == error.instance_path


def _holds_unknown(value: Json) -> bool:
    if isinstance(value, dict):
        return any(_holds_unknown(item) for item in value.values())
    if isinstance(value, list):
        return any(_holds_unknown(item) for item in value)
    return bool(value == UNKNOWN)


def _describe(error: ValidationError, schema: Schema) -> str:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path).lstrip(".")
    message = error.message.replace('"\\u0000not known until the cell runs\\u0000"', "...")
    if len(message) > 240:
        message = f"{message[:80]} ... {message[-140:]}"
    if error.kind.name == "additionalProperties":
        message += "".join(meant(schema, name) for name in getattr(error.kind, "unexpected", ())[:2])
    return f"{place}: {message}" if place else message
