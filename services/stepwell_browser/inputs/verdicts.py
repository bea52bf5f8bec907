"""What the screen after an action says of it, where more can be told than that something has changed."""

import re
from decimal import Decimal

from stepwell_browser.steps import Step
from stepwell_protocol.wording import counted, short
from stepwell_screens.changes import between
from stepwell_screens.elements import Element, Screen, Verdict, loosely

MOST_BOXES = 12
"""Over which a code is spread, one character in each."""

_TICKS = {"checked", "unchecked", "mixed"}
_GROUPING = re.compile(r"[\s()/]|(?<=[\w) ])-|,(?=\d{3}(?!\d))")
_AMOUNT = re.compile(r"[$€£¥]?(-?\d+\.\d+|-?[1-9]\d*)[%€]?")


def of_tick(was: Element, now: Element) -> Verdict | None:
    if not (before := _TICKS.intersection(was.states)):
        return None
    [state] = _TICKS.intersection(now.states) or before
    is_done = {state} != before or (was.role == "radio" and state == "checked")
    return ("verified", f"It is {state}.") if is_done else ("failed", f"It is still {state}.")


def of_form(step: Step, after: Screen, objection: str | None) -> Verdict | None:
    """`objection` is the browser's, from before the action, and None if that would send no form."""
    invalid = [each for each in after.elements if "invalid" in each.states]
    if objection is None or not invalid:
        return None
    if objection and not step.session.news.loads:
        return "failed", f"The form was not sent. {step.session.hidden(objection)}"
    # A page may also mark the fields that it has emptied after a success.
    return "unverified", f"The page marks {invalid[0].label} as invalid. Read what it says before you repeat this."


def of_text(step: Step, after: Screen, now: Element, text: str) -> Verdict:
    value, wanted = now.value or "", step.session.hidden(text)
    if value == wanted:
        return "verified", "It holds the text."
    boxes = [it.value or "" for it in after.elements[after.place(now) :][:MOST_BOXES] if it.role == now.role]
    if _is_formatted(wanted, value) or (len(value) == 1 and "".join(boxes).startswith(wanted) and wanted):
        return "verified", f"It holds the text, as {short(value, 80)!r}."
    changes = between(step.aimed.screen, after)
    fresh = (each for each in (*changes.new, *(it for _, it in changes.changed)) if each.key != now.key)
    # A code editor, a terminal or a list of tags takes the text out of its field.
    first = loosely(wanted.partition("\n")[0])
    if len(value) <= 1 and first and any(first in loosely(each.name) for each in fresh):
        return "verified", "The page shows the text."
    return "failed", f"It holds {short(value, 200)!r}."


async def of_selection(step: Step, element: Element | None) -> Verdict | None:
    reader = step.session.reader
    document = reader.place(element)[0] if element else await reader.document(step.session.tab.main_frame)
    count = 0 if step.session.news.loads else int(await document.ask("selected"))
    return ("verified", f"The selection has {counted(count, 'character')}.") if count else None


def _is_formatted(wanted: str, value: str) -> bool:
    """A field may group digits or change the case. One that drops a sign, a point or a line has changed the meaning."""
    if len([*filter(None, wanted.splitlines())]) != len([*filter(None, value.splitlines())]):
        return False
    ours, theirs = (_GROUPING.sub("", each.casefold()) for each in (wanted, value))
    amounts = [Decimal(found[1]) for each in (ours, theirs) if (found := _AMOUNT.fullmatch(each))]
    return bool(ours) and (ours == theirs or (len(amounts) == 2 and amounts[0] == amounts[1]))
