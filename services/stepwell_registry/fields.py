"""Dotted paths such as `body.to`, in a schema and in a value. A path passes through lists without naming them."""

from collections.abc import Iterator, Sequence

from stepwell_protocol.base import Json, Schema

_WITHIN = ("allOf", "anyOf", "oneOf")


def steps_of(path: str) -> list[str]:
    """`items[].id`, `items.*.id` and `[*].id` are read as people mean them."""
    return [step for step in path.replace("[*]", "").replace("[]", "").split(".") if step not in ("", "*")]


def listed_at(root: Schema, steps: Sequence[str]) -> list[str]:
    """The fields that `root` has under `steps`. Empty where it does not say, or expressly allows others."""
    level = forms_at(root, steps)
    if any(each.get("additionalProperties", False) is not False or "patternProperties" in each for each in level):
        return []
    return list(dict.fromkeys(name for each in level for name in each.get("properties", ())))


def forms_at(root: Schema, steps: Sequence[str]) -> list[Schema]:
    level = list(forms(root, root, set()))
    for step in steps:
        inner = [each["properties"][step] for each in level if step in each.get("properties", ())]
        level = [form for each in inner for form in forms(each, root, set())]
    return level


def forms(schema: Json, root: Schema, seen: set[str]) -> Iterator[Schema]:
    if isinstance(schema, dict):
        yield schema
        inner = [schema.get("items"), *(each for key in _WITHIN for each in schema.get(key, ()))]
        if (reference := schema.get("$ref")) and reference not in seen:
            seen.add(reference)
            inner.append(root.get("$defs", {}).get(reference.removeprefix("#/$defs/")))
        for each in inner:
            yield from forms(each, root, seen)


def parts_at(value: Json, steps: Sequence[str], *, warily: bool = False) -> Iterator[Json]:
    """`warily` also finds what a server may take for that field: its name in another case, or text for fields."""
    if not steps:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from parts_at(item, steps, warily=warily)
    elif isinstance(value, dict):
        # A field's own name may hold dots.
        for end in range(1, len(steps) + 1):
            name = ".".join(steps[:end])
            for key in [key for key in value if _is_spelling(key, name)] if warily else [name] * (name in value):
                yield from parts_at(value[key], steps[end:], warily=warily)
    elif warily:
        yield value


def _is_spelling(key: str, name: str) -> bool:
    return name.casefold() in (key.casefold(), key.partition("[")[0].casefold())
