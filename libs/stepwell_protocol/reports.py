"""An action on a screen, as people are told of it."""

from collections.abc import Sequence
from typing import Self, get_args

from stepwell_protocol.base import Json, Message
from stepwell_protocol.screens import Status, Touched
from stepwell_protocol.wording import one_line, short

MOST_NAMED = 3


class Report(Message):
    """What an action returns."""

    status: Status
    why: str
    url: str
    """On a desktop, the window's title."""
    changes: str
    found_by: str = ""
    """On a desktop, where its target was not named in the tree: the sources that agreed on it."""

    @classmethod
    def of(cls, result: Json) -> Self | None:
        """None for the result of any other call."""
        result = {"url": result.get("window"), "found_by": ""} | result if isinstance(result, dict) else result
        if not (isinstance(result, dict) and all(isinstance(result.get(name), str) for name in cls.model_fields)):
            return None
        return (
            cls(**{name: result[name] for name in cls.model_fields}) if result["status"] in get_args(Status) else None
        )


def elements(touched: Sequence[Touched]) -> str:
    """As in `textbox "Name", button "Pay"`."""
    firsts: dict[str, Touched] = {}
    for each in touched:
        # A button's own text is no other element to a reader.
        firsts.setdefault(each.name or each.role, each)
    named = [*map(_named, firsts.values())]
    if [(each.role, each.site) for each in firsts.values()] == [("keys", ""), ("window", "")]:
        named = [" in ".join(named)]
    return one_line(", ".join(named[:MOST_NAMED] + [f"and {len(named) - MOST_NAMED} more"] * (len(named) > MOST_NAMED)))


def _named(element: Touched) -> str:
    """A desktop has roles for what is no element, and those are put in words."""
    name = short(element.name, 120)
    match "" if element.site else element.role:
        case "keys" | "release":
            keys = [each.capitalize() for each in name.split("+")]
            return f"the key{'s' * (len(keys) > 1)} {'+'.join(keys)}"
        case "app":
            return f"the app {name}"
        case "shell" | "clipboard":
            return f"the {element.role}"
        case "over":
            return f'"{name}"' if name else "an element with no name"
        case "dialog" if name:
            return f'the dialog that says "{name}"'
    return f'{element.role} "{name}"' if name else element.role
