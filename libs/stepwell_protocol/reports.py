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

    @classmethod
    def of(cls, result: Json) -> Self | None:
        """None for the result of any other call."""
        result = {"url": result.get("window")} | result if isinstance(result, dict) else result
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
    named = [f'{it.role} "{short(it.name, 120)}"' if it.name else it.role for it in firsts.values()]
    return one_line(", ".join(named[:MOST_NAMED] + [f"and {len(named) - MOST_NAMED} more"] * (len(named) > MOST_NAMED)))
