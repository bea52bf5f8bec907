"""Reads an answer as a value of a JSON Schema."""

import re
from collections.abc import Iterator
from contextlib import suppress

from stepwell_protocol.base import Json, json_of
from stepwell_protocol.schema import answer_validator

_FENCED = re.compile(r"```[ \t]*(?:json)?\s*(.*?)```", re.DOTALL | re.IGNORECASE)


def fitting(schema: Json, answer: Json) -> Json:
    """The answer, or the JSON that it spells, if that fits. Raises `ValueError` with the faults."""
    validator, readings = answer_validator(schema), [*_spelled(answer), answer]
    for each in readings:
        if validator.is_valid(each):
            return each
    faults = [
        f"{'.'.join(map(str, each.instance_path)) or 'the whole'}: {each.message[-200:]}"
        for each, _ in zip(validator.iter_errors(readings[0]), range(8), strict=False)
    ]
    raise ValueError(f"it does not fit the schema ({'; '.join(faults)})")


def _spelled(answer: Json) -> Iterator[Json]:
    """The JSON that is all of a text, or is in its one fence."""
    if isinstance(answer, str):
        fenced = _FENCED.findall(answer)
        for text in (answer, *(fenced if len(fenced) == 1 else ())):
            with suppress(ValueError):
                yield json_of(text)
