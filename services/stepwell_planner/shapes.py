"""The shape of a result that has no schema. It holds types and plain keys, and so may be shown in another thread."""

import re
from collections.abc import Sequence

from stepwell_protocol.base import Json

LONGEST = 700
LOOKED_AT = 50

_KEY = re.compile(r"[_@$]{0,2}[A-Za-z][a-z]*(?:[_-][A-Za-z][a-z]*|[A-Z][a-z]*){0,4}_?[0-9]{0,3}")


def shape_of(values: Sequence[Json]) -> str:
    """Of one tool's results. Empty where they hold no mapping, and so have nothing to teach."""
    for depth, width in ((4, 30), (3, 20), (2, 12), (1, 12)):
        if len(shape := _shape(values[:LOOKED_AT], depth, width)) <= LONGEST:
            break
    return shape if "{" in shape or "dict[" in shape else ""


def _shape(values: Sequence[Json], depth: int, width: int) -> str:
    shapes = []
    for kind in dict.fromkeys(map(type, values)):
        own: list[Json] = [each for each in values if type(each) is kind]
        if kind is list:
            items = [item for each in own for item in each[:LOOKED_AT]][:LOOKED_AT]
            shapes.append(
                f"list[{_shape(items, depth - (list in map(type, items)), width)}]" if items and depth else "list"
            )
        else:
            shapes.append(_mapping(own, depth, width) if kind is dict else kind.__name__.replace("NoneType", "None"))
    return " | ".join(shapes)


def _mapping(mappings: Sequence[dict[str, Json]], depth: int, width: int) -> str:
    keys = list(dict.fromkeys(key for each in mappings for key in each))
    if not keys or not depth:
        return "dict"
    named = [key for key in keys if len(key) <= 32 and _KEY.fullmatch(key)]
    # Such keys are data.
    if len(named) * 2 <= len(keys):
        inner = [value for each in mappings for value in each.values()][:LOOKED_AT]
        return f"dict[str, {_shape(inner, depth - 1, width)}]"
    fields = []
    for key in named[:width]:
        values = [each[key] for each in mappings if key in each]
        fields.append(f'"{key}"{"?" * (len(values) < len(mappings))}: {_shape(values, depth - 1, width)}')
    return "{" + ", ".join(fields + ["..."] * (len(fields) < len(keys))) + "}"
