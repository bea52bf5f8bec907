"""Keys, by the names that every adapter takes."""

from typing import TypeAlias

from stepwell_host.faults import Fault

Chord: TypeAlias = tuple[str, ...]
"""Modifiers in the order of `MODIFIERS`, and then at most one other key."""

MODIFIERS = ("ctrl", "alt", "shift", "meta")
"""`meta` is the Windows, Command or Super key, and `alt` is Option."""
NAMED = (
    *("enter", "tab", "escape", "space", "backspace", "delete", "insert", "home", "end", "pageup", "pagedown"),
    *("up", "down", "left", "right", "menu", "printscreen", "plus"),
    *(f"f{number}" for number in range(1, 25)),
)
"""Any other key is the one character that it types, in lower case."""


def chord(text: str) -> Chord:
    """From `ctrl+shift+s`."""
    keys = [each.strip() for each in text.lower().split("+")]
    others = [each for each in keys if each not in MODIFIERS]
    if len(others) > 1 or not all(each in NAMED or (len(each) == 1 and each.isprintable()) for each in others):
        raise Fault("bad_command", f"{text!r} is no key or chord. Write it as in ctrl+shift+s.")
    return (*(each for each in MODIFIERS if each in keys), *others)
