"""Typing, and pressing keys."""

import re

from playwright.async_api import ElementHandle

from stepwell_browser.inputs import verdicts
from stepwell_browser.keys import Chord
from stepwell_browser.steps import Step
from stepwell_protocol.base import Json
from stepwell_protocol.wording import short
from stepwell_screens.elements import Element, Refusal, Screen, Verdict

KEY_BY_KEY = 120
"""Characters. A longer text is put in at once."""

TEXTUAL = ("text", "textarea", "editor", "search", "email", "url", "tel", "password")
_FORMS = {"date": "2026-01-31", "time": "13:45", "month": "2026-01", "week": "2026-W05", "color": "#ff8800"}
_FORMS |= {"datetime-local": "2026-01-31T13:45", "number": "12.5", "range": "a number within its range"}


async def type_into(step: Step) -> Json:
    element, reader, text = step.target, step.session.reader, str(step.args.get("text", ""))
    handle, kind = await reader.handle(element), await reader.ask("kind", element)
    text = _fitted(kind, text)
    if password := step.order.password:
        step.sent = True
        is_there = await reader.ask("giveSecret", element, password.value)
    elif kind not in TEXTUAL and not await reader.ask("takes", element, text):
        form = f"Write it as {_FORMS[kind]}." if kind in _FORMS else "Click it, and press keys."
        raise Refusal(f"{element.label} does not take {short(text, 60)!r}. {form}", "ValueError")
    else:
        await enter(step, handle, kind, text)
        is_there = "password" in element.states and await reader.ask("holds", element, text)
    if submits := step.args.get("submit"):
        objection = await reader.ask("objection", element)
        await handle.press("Enter", timeout=step.left)

    async def judge(after: Screen) -> Verdict | None:
        if submits:
            return verdicts.of_form(step, after, objection)
        if (now := after.get(element.key)) is None:
            return None
        if "password" in now.states:
            return ("verified", "It is filled.") if is_there else ("failed", "The field has not taken it.")
        return verdicts.of_text(step, after, now, text)

    if submits:
        step.typed = element.key
    return await step.report(judge)


async def press(step: Step) -> Json:
    chord, times, element = Chord.of(step.args["key"]), int(step.args.get("times") or 1), step.aimed.element
    if times > 1 and not (chord.moves or chord.key in ("Backspace", "Delete")):
        raise Refusal("Only a key that moves or erases is repeated. Press this one once in each call.", "ValueError")
    if element and step.args.get("target"):
        await (await step.session.reader.handle(element)).focus()
        if not _has_focus(await step.session.read(), element):
            raise Refusal(f"{element.label} takes no keys. Click it, and then press with no target.", "ValueError")
    step.sent = True
    for _ in range(times):
        await step.session.tab.keyboard.press(str(chord))

    async def judge(after: Screen) -> Verdict | None:
        now = after.focused
        if now and chord.moves and not (element and now.key == element.key):
            return "verified", f"{now.label} has the focus."
        return await verdicts.of_selection(step, now) if chord.selects else None

    return await step.report(judge)


async def enter(step: Step, handle: ElementHandle, kind: str, text: str) -> None:
    """White space is never a key: one that reached a button, had the focus moved, would press that."""
    keyboard, text = step.session.tab.keyboard, _fitted(kind, text)
    step.sent = True
    if kind not in TEXTUAL or len(text) > KEY_BY_KEY or "\n" in text:
        await handle.fill(text, timeout=step.left)
        return
    await handle.fill("", timeout=step.left)
    for piece in re.findall(r"[!-~]+|[^!-~]+", text):
        await (keyboard.type if re.match("[!-~]", piece) else keyboard.insert_text)(piece)


def _fitted(kind: str, text: str) -> str:
    """In a field of one line, Chromium takes a line break for Enter, and sends the form."""
    lines = re.split(r"\r\n?|\n", text)
    return "\n".join(lines) if kind in ("textarea", "editor") else " ".join(filter(None, lines))


def _has_focus(screen: Screen, element: Element) -> bool:
    now = screen.focused
    return bool(now and any(each.key == element.key for each in (now, *screen.above(now))))
