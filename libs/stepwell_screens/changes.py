"""What an action has changed on a screen."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from stepwell_protocol.base import digest
from stepwell_protocol.wording import short, tokens
from stepwell_screens.elements import Element, Screen
from stepwell_screens.outline import PIECE, said
from stepwell_screens.targets import Refs

GONE_LISTED = 5
_TIME = re.compile(
    r"\b\d{1,2}(?::\d\d){1,2}(?:\.\d+)?\b|\b\d+(?: ?/ ?\d+)? ?sec(?:ond)?s?\b"
    r"|\b\d+ ?(?:s|m|mins?|minutes?|h|hours?) (?:ago|left)\b"
)


def timeless(text: str) -> str:
    """Without what a clock or a countdown would change. It is not for a field's value."""
    return _TIME.sub("", text) if ":" in text or "sec" in text or " ago" in text or " left" in text else text


def _lasting(element: Element) -> tuple[object, ...]:
    return () if element.role == "timer" else (element.role, timeless(element.name), *element.facts[2:])


@dataclass(frozen=True)
class Changes:
    new: list[Element]
    changed: list[tuple[Element, Element]]
    gone: list[Element]
    redrawn: list[Element]
    """Made anew, just as they were. Their references are others."""
    reordered: bool

    @property
    def keys(self) -> set[str]:
        return {each.key for each in (*self.new, *self.gone, *(now for _, now in self.changed))}

    def tell(self, restless: Collection[str] = ()) -> bool:
        """Whether there is more to them than clocks, and elements that were changing by themselves."""
        altered = (now for was, now in self.changed if _lasting(was) != _lasting(now))
        # A ripple or a caret is a box that comes and goes.
        passing = (each for each in (*self.new, *self.gone) if each.role != "box")
        return self.reordered or any(each.key not in restless for each in (*passing, *altered))

    def lines(self, screen: Screen, refs: Refs, budget: int) -> list[str]:
        marked = [*(("+", each) for each in self.new), *(("~", now) for _, now in self.changed)]
        marked = sorted((each for each in marked if not each[1].quiet), key=lambda each: screen.place(each[1]))
        gone = [each for each in self.gone if not each.quiet]
        found = [f"- {each.label}" for each in gone[:GONE_LISTED]]
        found += [f"- and {len(gone) - GONE_LISTED:,} more"] * (len(gone) > GONE_LISTED)
        budget -= tokens("\n".join(found))
        for at, (mark, element) in enumerate(marked):
            if (budget := budget - tokens(text := short(said(element), PIECE)) - 8) < 0:
                found.append(f"... and {len(marked) - at:,} more. Look to see them.")
                break
            found.append(f"{mark} {refs.show(screen, element)} {text}")
        found += ["The order has changed. Look to see it."] * self.reordered
        return found + ["Some of it was redrawn. Look for new references."] * any(it.acts for it in self.redrawn)


class Restless:
    """The elements that change by themselves, and so say nothing about an action."""

    def __init__(self) -> None:
        self._times = Counter[str]()

    def since(self, left: Screen, found: Screen) -> set[str]:
        """Nothing was done between those two. What has changed so only once may have been an action's late effect."""
        now = between(left, found).keys if left.url == found.url else set()
        self._times = Counter({key: times for key, times in self._times.items() if found.get(key)}) + Counter(now)
        return now | {key for key, times in self._times.items() if times > 1}


def between(before: Screen, after: Screen) -> Changes:
    if before.elements is after.elements:
        return Changes([], [], [], [], reordered=False)
    gone = [each for each in before.elements if not after.get(each.key)]
    spare = Counter((each.facts, each.quiet) for each in gone)
    new, changed, redrawn = list[Element](), list[tuple[Element, Element]](), list[Element]()
    for now in after.elements:
        if was := before.get(now.key):
            if was.facts != now.facts:
                changed.append((was, now))
        elif spare[now.facts, now.quiet]:
            spare[now.facts, now.quiet] -= 1
            redrawn.append(now)
        else:
            new.append(now)
    lost = []
    for each in gone:
        lost += [each] * (spare[each.facts, each.quiet] > 0)
        spare[each.facts, each.quiet] -= 1
    moved = not (new or lost or changed) and [it.facts for it in before.elements] != [it.facts for it in after.elements]
    return Changes(new, changed, lost, redrawn, moved)


def fingerprint(screen: Screen) -> str:
    return digest([screen.url, repr([*map(_lasting, screen.elements)])])
