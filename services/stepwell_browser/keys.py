"""Keys as models spell them, and as Playwright does."""

import re
from dataclasses import dataclass
from typing import Self

from stepwell_screens.elements import Refusal

_MODIFIERS = {
    **dict.fromkeys(("ctrl", "control", "cmd", "command", "meta", "controlormeta"), "ControlOrMeta"),
    **dict.fromkeys(("alt", "option"), "Alt"),
    "shift": "Shift",
}
_MOVING = ("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown", "Home", "End", "Tab")
_NAMED = {each.lower(): each for each in (*_MOVING, "Enter", "Escape", "Backspace", "Delete", "Insert", "Space")}
_NAMED |= {each.removeprefix("Arrow").lower(): each for each in _MOVING[:4]} | {f"f{n}": f"F{n}" for n in range(1, 13)}
_NAMED |= {"return": "Enter", "\n": "Enter", "esc": "Escape", "del": "Delete", " ": "Space", "\t": "Tab"}


@dataclass(frozen=True)
class Chord:
    held: tuple[str, ...]
    key: str

    @classmethod
    def of(cls, given: str) -> Self:
        *held, key = [each.strip() for each in re.split(r"\+(?!$)", given)] if len(given) > 1 else [given]
        key = _NAMED.get(re.sub(r"(?<=\w)[ _-](?=\w)", "", key).lower(), key)
        if key not in _NAMED.values() and not re.fullmatch("[!-~]", key):
            raise Refusal(
                f"{given[:40]!r} is no key. Give one such as Enter, ArrowDown or Control+A, or type text.", "ValueError"
            )
        made = cls(
            modifiers(held), key.lower() if held and "shift" not in map(str.lower, held) and len(key) == 1 else key
        )
        # All threads share one, and in a person's own browser it is theirs.
        copies = "ControlOrMeta" in made.held and key.lower() in ("c", "x", "v", "insert")
        if copies or ("Shift" in made.held and key in ("Insert", "Delete")):
            raise Refusal("There is no clipboard. Read the text with a look, and type it.", "PermissionError")
        return made

    def __str__(self) -> str:
        return "+".join([*self.held, self.key])

    @property
    def moves(self) -> bool:
        return self.key in _MOVING

    @property
    def selects(self) -> bool:
        return ("Shift" in self.held and self.moves) or str(self) == "ControlOrMeta+a"


def modifiers(given: list[str]) -> tuple[str, ...]:
    if unknown := [each for each in given if each.lower() not in _MODIFIERS]:
        raise Refusal(f"{unknown[0][:40]!r} cannot be held. Choose from Control, Shift and Alt.", "ValueError")
    return tuple(dict.fromkeys(_MODIFIERS[each.lower()] for each in given))
