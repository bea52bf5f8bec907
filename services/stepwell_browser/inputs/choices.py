"""Choosing in a list, and answering a dialog."""

import asyncio
import time
from collections.abc import Sequence

from stepwell_browser import aiming
from stepwell_browser.inputs.keyboard import TEXTUAL, enter
from stepwell_browser.inputs.pointer import click_on
from stepwell_browser.steps import Step, saying
from stepwell_protocol.base import Json
from stepwell_protocol.wording import short
from stepwell_screens.elements import Element, Refusal, Screen, Verdict, loosely

SUGGESTION_SECONDS = 1.5
"""For a field that waits before it searches."""

_OPTIONS = ("option", "menuitem", "treeitem")


async def select(step: Step) -> Json:
    element, chosen = step.target, step.aimed.options
    if not chosen:
        return await _in_drawn_list(step, [*map(str, aiming.as_list(step.args["option"]))])
    handle = await step.session.reader.handle(element)
    step.sent = True
    await handle.select_option(index=[*chosen], force=True, timeout=step.left)

    async def judge(after: Screen) -> Verdict | None:
        if (now := after.get(element.key)) is None:
            return None
        is_so = now.value == ", ".join(chosen.values())
        return ("verified", "It is selected.") if is_so else ("failed", f"It shows {short(now.value or '', 200)!r}.")

    return await step.report(judge)


async def dialog(step: Step) -> Json:
    session, accepts = step.session, step.args.get("accept", True)
    assert session.dialog
    asking, session.dialog, step.sent = session.dialog, None, True
    await (asking.accept(step.args.get("text") or asking.default_value) if accepts else asking.dismiss())
    return await step.report(saying("verified", f"It is {'accepted' if accepts else 'dismissed'}."))


async def _in_drawn_list(step: Step, wanted: list[str]) -> Json:
    element = step.target
    for name in wanted:
        try:
            await _choose(step, name)
        except Refusal as refusal:
            if not step.sent:
                raise
            return await step.report(saying("failed", str(refusal)))
    # One that takes several stays open, and often behind a backdrop that covers the page.
    await step.settle()
    if (now := (await step.session.read()).get(element.key)) and "expanded" in now.states:
        step.sent = True
        await step.session.tab.keyboard.press("Escape")

    async def judge(after: Screen) -> Verdict | None:
        now = after.get(element.key)
        around = after.elements[max(after.place(now) - 2 * len(wanted), 0) : after.place(now)] if now else ()
        shown = [f"{now.name} {now.value} {now.note}", *(it.name for it in around if it.role == "text")] if now else []
        shown += [each.name for each in after.elements if each.role in _OPTIONS and "selected" in each.states]
        is_so = all(any(loosely(name) in loosely(each) for each in shown) for name in wanted)
        return ("verified", "It is selected.") if is_so else None

    return await step.report(judge)


async def _choose(step: Step, name: str) -> None:
    session, element = step.session, step.target
    screen = await session.read() if step.sent else step.aimed.screen
    if not (option := _named(_offered(step, screen), name)):
        if "expanded" not in (screen.get(element.key) or element).states:
            step.aimed.spot = await aiming.reach(session, element)
            await click_on(step, element)
            await step.settle()
        offered = _offered(step, screen := await session.read())
        if not (option := _named(offered, name) or await _suggested(step, name)):
            listed = short(" | ".join(dict.fromkeys(each.name for each in offered[:20])), 600)
            then = f"Choose from: {listed}" if listed else "Look, and click the option."
            raise Refusal(f"It offers no option {short(name, 80)!r}. {then}", "LookupError")
    # A click would take it off again.
    if {"selected", "checked"} & {*option.states} and len(aiming.as_list(step.args["option"])) > 1:
        return
    step.aimed.spot = await aiming.reach(session, option)
    _check_plain(await session.read(), option, step.aimed.spot["keys"])
    await click_on(step, option)


def _check_plain(screen: Screen, option: Element, keys: list[str]) -> None:
    """The aim knew only its name, so a click on it must set off nothing that has another."""
    inner = {each.key for each in screen.below(option) if each.acts} if screen.get(option.key) else set()
    others = [it for it in aiming.landed(screen, option, keys) if it.key in inner and it.role != "checkbox"]
    if any(each.name != option.name for each in others) or (option.role in ("button", "link") and option.note):
        raise Refusal(f"{option.label} is more than an option. Look, and click what you mean.")


async def _suggested(step: Step, name: str) -> Element | None:
    """A list that is long, or comes from the site, offers only what fits the text in its field."""
    reader, field = step.session.reader, (await step.session.read()).focused
    is_its_own = field and (field.key == step.target.key or not step.aimed.screen.get(field.key))
    if not (field and is_its_own) or "readonly" in field.states or await reader.ask("kind", field) not in TEXTUAL:
        return None
    await enter(step, await reader.handle(field), "text", name)
    deadline = time.monotonic() + SUGGESTION_SECONDS
    while True:
        await step.settle()
        if (option := _named(_offered(step, await step.session.read()), name)) or time.monotonic() > deadline:
            return option
        await asyncio.sleep(0.1)


def _offered(step: Step, screen: Screen) -> Sequence[Element]:
    """The options in it, or else those that have come since the call began, or else all, if it was open by then."""
    holder, before = screen.get(step.target.key), step.aimed.screen
    options = [each for each in screen.elements if each.role in _OPTIONS and each.acts and each.name]
    inside = {each.key for each in screen.below(holder)} if holder else set()
    new = [it for it in screen.elements if it.name and not before.get(it.key) and it.value is None and not it.quiet]
    return (
        [each for each in options if each.key in inside]
        or [each for each in options if not before.get(each.key)]
        or (options if holder and ("expanded" in holder.states or not new) else [])
        or [each for each in new if each.acts]
        or [each for each in new if each.role == "text"]
    )


def _named(offered: Sequence[Element], name: str) -> Element | None:
    found = [each for each in offered if loosely(each.name) == loosely(name) and "disabled" not in each.states]
    return next((each for each in found if each.name == name), found[0] if found else None)
