"""Raised, lowered and struck text, written so that 10⁶ is not read as 106."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, TypeAlias

Mark: TypeAlias = Literal["", "raised", "lowered", "struck"]

_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|[oaºª°]|TM|SM", re.IGNORECASE)


def marked(runs: Sequence[tuple[str, Mark]]) -> list[str]:
    """The text of each of a paragraph's runs. A stretch that gets a mark is moved into its first run."""
    groups = [(mark, [text for text, _ in group]) for mark, group in groupby(runs, lambda each: each[1])]
    wholes = ["", *("".join(texts) for _, texts in groups), ""]
    found: list[str] = []
    for at, (mark, texts) in enumerate(groups):
        text = _written(wholes[at][-1:], wholes[at + 1], wholes[at + 2][:1], mark)
        found += texts if text == wholes[at + 1] else [text, *[""] * (len(texts) - 1)]
    return found


def _written(before: str, text: str, after: str, mark: Mark) -> str:
    """Not in Unicode's raised digits, which a search folds back into plain ones."""
    if not mark or not (core := text.strip()):
        return text
    if mark == "struck":
        return text.replace(core, f"~~{core}~~") + " " * (after.isalnum() and text.endswith(core))
    figure, worded = re.match(r"[-+\u2212\u2013(]?\d", text), text[0].isalpha() and not _ORDINAL.fullmatch(core)
    # H2O, 1st and a note's [1] read well as they are.
    if (before.isdigit() and (figure or worded)) or (mark == "raised" and figure and before.strip()):
        power = f"({core})" if re.search(r"\w[-+\u2212/]\w", core) and core[0] != "(" else core
        text = text.replace(core, ("^" if mark == "raised" else "_") + power)
    return text + " " * (text[-1].isdigit() and after.isdigit())
