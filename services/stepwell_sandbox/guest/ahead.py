# mypy: ignore-errors
"""Stops a cell that runs ahead where it would look at a result that is not known."""

from stepwell_sandbox.guest import core


def whole(value, unknown, line):
    if isinstance(value, str) and unknown in value:
        core.ask("unknown", line)
    return value


def within(value, unknown, line):
    is_collection = isinstance(value, (list, tuple, dict, set, frozenset)) or core.kind(value) == "dict_values"
    whole(repr(value) if is_collection else value, unknown, line)
    return value


def searched(value, unknown, line):
    """A search of a dict or a set must stay as quick as it is."""
    return (whole if isinstance(value, (dict, set, frozenset)) else within)(value, unknown, line)
