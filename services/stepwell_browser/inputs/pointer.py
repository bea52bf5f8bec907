"""Clicking, hovering and dragging."""

from typing import Any

from playwright.async_api import ElementHandle, Error

from stepwell_browser.aiming import as_list
from stepwell_browser.inputs import verdicts
from stepwell_browser.keys import modifiers
from stepwell_browser.steps import Step
from stepwell_protocol.base import Json
from stepwell_screens.elements import FIELDS, Element, Refusal, Screen, Verdict

STEADY_MS = 2500
QUICKLY_READ = 3000
"""Elements. A page with no more is read again once the pointer is there, to tell a click's effect from a hover's."""
DRAG_MOVES = 8


async def click(step: Step) -> Json:
    element, args, count = step.target, step.args, step.args.get("count") or 1
    held: Any = [*modifiers(as_list(args.get("hold") or []))]
    pressed = next((each for each in (element, *step.aimed.others) if each.role == "button" and each.key), None)
    objection = await step.session.reader.ask("objection", pressed) if pressed else None
    await click_on(step, element, button=args.get("button") or "left", click_count=count, modifiers=held)

    async def judge(after: Screen) -> Verdict | None:
        if (now := after.get(element.key)) is None or objection is not None:
            return verdicts.of_form(step, after, objection)
        if count == 1 and args.get("button") != "right" and (ticked := verdicts.of_tick(element, now)):
            return ticked
        if count == 3 and (selected := await verdicts.of_selection(step, element)):
            return selected
        return ("verified", "It has the focus.") if now.role in FIELDS and "focused" in now.states else None

    return await step.report(judge)


async def hover(step: Step) -> Json:
    handle, position = await _steady(step, step.target)
    await handle.hover(position=position, timeout=step.left)
    return await step.report()


async def drag(step: Step) -> Json:
    element, end, mouse, reader = step.target, step.aimed.end, step.session.tab.mouse, step.session.reader
    dx, dy = step.args.get("dx") or 0, step.args.get("dy") or 0
    handle, position = await _ready(step, element)
    await handle.hover(position=position, timeout=step.left)
    x, y = await _in_tab(step, element, step.aimed.spot["at"])
    step.sent = True
    await mouse.down()
    try:
        x, y = await _in_tab(step, end, await reader.ask("centre", end)) if end else (x, y)
        await mouse.move(x + dx, y + dy, steps=DRAG_MOVES)
        # A page learns of a drag from one move, and of its place from the next.
        await mouse.move(x + dx, y + dy)
        step.session.pointer = step.session.tab, x + dx, y + dy
    finally:
        await mouse.up()

    async def judge(after: Screen) -> Verdict | None:
        now = after.get(element.key)
        same_view = all(it.box == was.box for it in after.elements[:1] if (was := step.aimed.screen.get(it.key)))
        if now and now.box != element.box and same_view:
            return "verified", "It has moved."
        # A drag that nothing takes up only selects the text on its way.
        is_for_text = now and not end and step.args.get("x") is not None
        return await verdicts.of_selection(step, element) if is_for_text else None

    return await step.report(judge)


async def click_on(step: Step, element: Element, **how: Any) -> None:
    """At the spot that was last aimed at."""
    handle, position = await _ready(step, element)
    step.sent = True
    await handle.click(position=position, no_wait_after=True, timeout=step.left, **how)


async def _steady(step: Step, element: Element) -> tuple[ElementHandle, Any]:
    """What the aim landed on, once that is at rest and no frame above hides it. The pointer is then there."""
    session, document = step.session, step.session.reader.place(element)[0]
    handle = await document.handle("aimed")
    # A hand moves before it has left. A menu that has opened under the pointer may wait for just that.
    if session.pointer and session.pointer[0] is session.tab:
        await session.tab.mouse.move(*session.pointer[1:])
    (left, top), (x, y) = document.origin, step.aimed.spot["at"]
    session.pointer = session.tab, left + x, top + y
    position: Any = dict(zip("xy", step.aimed.spot["position"], strict=True))
    try:
        await handle.hover(position=position, trial=True, timeout=min(STEADY_MS, step.left))
    except Error as error:
        if session.is_gone or session.tab.is_closed():
            raise
        how = "is covered" if "intercepts" in str(error) else "keeps moving, or has gone"
        raise Refusal(f"{element.label} {how}. Look again, and dismiss what is in its way.") from None
    return handle, position


async def _ready(step: Step, element: Element) -> tuple[ElementHandle, Any]:
    """For a press, which must not land on a control that was not there to be aimed at."""
    found = await _steady(step, element)
    if not step.sent and len(step.aimed.screen.elements) <= QUICKLY_READ:
        step.hovered = await step.session.read()
    if await step.session.reader.place(element)[0].ask("isCrowded"):
        raise Refusal(f"The pointer has brought up a control over {element.label}. Look, or try again.")
    return found


async def _in_tab(step: Step, element: Element, at: list[float]) -> tuple[float, float]:
    """From a point in its frame to one in the tab."""
    if step.session.reader.place(element)[0].frame.parent_frame is None:
        return at[0], at[1]
    await step.session.read()
    left, top = step.session.reader.place(element)[0].origin
    return at[0] + left, at[1] + top
