"""The actions that use the pointer or the keys."""

import asyncio
import mimetypes
import re
from base64 import b64decode
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from playwright.async_api import ElementHandle, Error, FilePayload

from stepwell_browser import aiming
from stepwell_browser.aiming import as_list
from stepwell_browser.keys import Chord, modifiers
from stepwell_browser.steps import Step, Verdict
from stepwell_protocol.base import Json
from stepwell_protocol.browser import LARGEST_FILE
from stepwell_protocol.wording import short
from stepwell_screens.elements import FIELDS, Element, Refusal, Screen
from stepwell_screens.targets import loosely

KEY_BY_KEY = 120
"""Characters. A longer text is put in at once."""
STEADY_MS = 2500
LARGEST = LARGEST_FILE // 2**20
_TEXTUAL = ("text", "textarea", "search", "email", "url", "tel", "password")
_FORMS = {"date": "2026-01-31", "time": "13:45", "month": "2026-01", "week": "2026-W05", "color": "#ff8800"}
_FORMS |= {"datetime-local": "2026-01-31T13:45", "number": "12.5", "range": "a number within its range"}


async def click(step: Step) -> Json:
    element, args = _target(step), step.args
    held: Any = [*modifiers(as_list(args.get("hold") or []))]
    document, key = step.session.reader.place(element)
    pressed = next((each for each in (element, *step.aimed.others) if each.role == "button"), None)
    objection = await document.ask("objection", step.session.reader.place(pressed)[1]) if pressed and key else ""
    await _click(step, element, button=args.get("button") or "left", click_count=args.get("count") or 1, modifiers=held)

    async def judge(after: Screen) -> Verdict | None:
        now, ticks = after.get(element.key), {"checked", "unchecked", "mixed"}
        if objection and now and not step.session.news.loads and any("invalid" in it.states for it in after.elements):
            return "failed", f"The form was not sent. {step.session.hidden(objection)}"
        if now and (was := ticks & {*element.states}) and (args.get("count") or 1) == 1 and not args.get("button"):
            [state] = ticks & {*now.states} or was
            is_done = {state} != was or (element.role == "radio" and state == "checked")
            return ("verified", f"It is {state}.") if is_done else ("failed", f"It is still {state}.")
        return ("verified", "It has the focus.") if now and now.role in FIELDS and "focused" in now.states else None

    return await step.report(judge)


async def hover(step: Step) -> Json:
    handle, position = await _steady(step, _target(step))
    await handle.hover(position=position, timeout=step.left)
    return await step.report()


async def type_into(step: Step) -> Json:
    element, password, text = _target(step), step.order.password, str(step.args.get("text", ""))
    document, key = step.session.reader.place(element)
    handle, kind = await document.handle("element", key), await document.ask("kind", key)
    if password:
        step.sent = True
        is_there = await document.ask("giveSecret", key, password.value)
    elif kind not in _TEXTUAL and not await document.ask("takes", key, text):
        form = f"Write it as {_FORMS[kind]}." if kind in _FORMS else "Click it, and press keys."
        raise Refusal(f"{element.label} does not take {short(text, 60)!r}. {form}", "ValueError")
    else:
        await _enter(step, handle, kind, text)
        is_there = "password" in element.states and await document.ask("holds", key, text)
    if step.args.get("submit"):
        objection = await document.ask("objection", key)
        await handle.press("Enter", timeout=step.left)

    async def judge(after: Screen) -> Verdict | None:
        now = after.get(element.key)
        if step.args.get("submit"):
            is_held = objection and now and not step.session.news.loads
            return ("failed", f"The form was not sent. {step.session.hidden(objection)}") if is_held else None
        if now is None:
            return None
        if "password" in now.states:
            return ("verified", "It is filled.") if is_there else ("failed", "The field has not taken it.")
        if (value := now.value or "") == (wanted := step.session.hidden(text)):
            return "verified", "It holds the text."
        # A field may format a number as it is typed, or hand the rest on to the next.
        spread = "".join(it.value or "" for it in after.elements[after.place(now) :][:12] if it.role == now.role)
        if _letters(wanted) and _letters(wanted) in (
            _letters(value),
            _letters(spread)[: len(wanted) * (len(value) == 1)],
        ):
            return "verified", f"It holds the text, as {short(value, 80)!r}."
        return "failed", f"It holds {short(value, 200)!r}."

    return await step.report(judge)


async def press(step: Step) -> Json:
    chord, times, element = Chord.of(step.args["key"]), int(step.args.get("times") or 1), step.aimed.element
    if times > 1 and not (chord.moves or chord.key in ("Backspace", "Delete")):
        raise Refusal("Only a key that moves or erases is repeated. Press this one once in each call.", "ValueError")
    if element and step.args.get("target"):
        await (await _handle(step, element)).focus()
        if not _has_focus(await step.session.read(), element):
            raise Refusal(f"{element.label} takes no keys. Click it, and then press with no target.", "ValueError")
    step.sent = True
    for _ in range(times):
        await step.session.tab.keyboard.press(str(chord))

    async def judge(after: Screen) -> Verdict | None:
        moved = (now := after.focused) and element and now.key != element.key
        return ("verified", f"{now.label} has the focus.") if now and chord.moves and (moved or not element) else None

    return await step.report(judge)


async def select(step: Step) -> Json:
    element, wanted = _target(step), [*map(str, as_list(step.args["option"]))]
    if not element.note.startswith("options:"):
        return await _choose(step, element, wanted)
    document, key = step.session.reader.place(element)
    options = [(step.session.hidden(label), value, off) for label, value, off in await document.ask("values", key)]
    if len(wanted) != 1 and element.role != "listbox":
        raise Refusal(f"{element.label} takes one option. Give just one.", "ValueError")
    chosen = sorted({_index(options, each) for each in wanted})
    step.sent = True
    await (await document.handle("element", key)).select_option(index=chosen, force=True, timeout=step.left)

    async def judge(after: Screen) -> Verdict | None:
        if (now := after.get(element.key)) is None:
            return None
        is_so = now.value == ", ".join(options[at][0] for at in chosen)
        return ("verified", "It is selected.") if is_so else ("failed", f"It shows {short(now.value or '', 200)!r}.")

    return await step.report(judge)


async def drag(step: Step) -> Json:
    element, end, mouse = _target(step), step.aimed.end, step.session.tab.mouse
    dx, dy = step.args.get("dx") or 0, step.args.get("dy") or 0
    if not (end or dx or dy):
        raise Refusal("Say where to: give `to`, or `dx` and `dy`.", "ValueError")
    handle, position = await _steady(step, element)
    await handle.hover(position=position, timeout=step.left)
    x, y = await _where(step, element, step.aimed.spot["at"])
    step.sent = True
    await mouse.down()
    try:
        to = await _centre(step, end) if end else (x, y)
        await mouse.move(to[0] + dx, to[1] + dy, steps=8)
        # A page learns of a drag from one move, and of its place from the next.
        await mouse.move(to[0] + dx, to[1] + dy)
    finally:
        await mouse.up()

    async def judge(after: Screen) -> Verdict | None:
        now = after.get(element.key)
        same_view = all(it.box == was.box for it in after.elements[:1] if (was := step.aimed.screen.get(it.key)))
        return ("verified", "It has moved.") if now and now.box != element.box and same_view else None

    return await step.report(judge)


async def upload(step: Step) -> Json:
    element = _target(step)
    given = [
        FilePayload(
            name=path.rpartition("/")[2],
            mimeType=mimetypes.guess_type(path)[0] or "application/octet-stream",
            buffer=data,
        )
        for path, data in step.order.files.items()
    ]
    if element.role == "file":
        handle = await _handle(step, element)
        if len(given) > 1 and await handle.get_attribute("multiple") is None:
            raise Refusal(f"{element.label} takes one file. Give just one.", "ValueError")
        step.sent = True
        await handle.set_input_files(given, timeout=step.left)
    else:
        opened = asyncio.ensure_future(step.session.tab.wait_for_event("filechooser", timeout=step.left))
        try:
            await _click(step, element)
            chooser = await asyncio.wait_for(opened, 3)
        except TimeoutError:
            return await step.report(lambda after: _said("failed", "It was clicked, and asked for no file."))
        finally:
            opened.cancel()
        await chooser.set_files(given if chooser.is_multiple() else given[:1], timeout=step.left)

    async def judge(after: Screen) -> Verdict | None:
        holds = any(each.role == "file" and given[0]["name"] in (each.value or "") for each in after.elements)
        return ("verified", "The field holds it. The form may still have to be sent.") if holds else None

    return await step.report(judge)


async def download(step: Step) -> Json:
    element, session = _target(step), step.session
    if session.wanted.shared:
        return await _fetch(step, element)
    await _click(step, element)
    while not (session.news.downloads or session.news.barred) and step.left > step.order.seconds * 400:
        await asyncio.sleep(0.05)
        if session.news.loads and not session.news.pending and session.url != step.aimed.screen.url:
            break
    await step.take_downloads()
    began, session.news.downloads = session.news.downloads, []
    why = f"It broke off, or is over {LARGEST} MB." if began else "It was clicked, and no download began."
    return await step.report(lambda after: _said("verified", "It is saved.") if step.files else _said("failed", why))


async def dialog(step: Step) -> Json:
    session, accepts = step.session, step.args.get("accept", True)
    assert session.dialog
    asking, session.dialog, step.sent = session.dialog, None, True
    await (asking.accept(step.args.get("text") or asking.default_value) if accepts else asking.dismiss())
    return await step.report(lambda after: _said("verified", f"It is {'accepted' if accepts else 'dismissed'}."))


async def _said(*verdict: Any) -> Verdict:
    return verdict


def _target(step: Step) -> Element:
    assert step.aimed.element
    return step.aimed.element


async def _handle(step: Step, element: Element) -> ElementHandle:
    document, key = step.session.reader.place(element)
    return await document.handle("element", key)


async def _steady(step: Step, element: Element) -> tuple[ElementHandle, Any]:
    """What the aim landed on, once that is at rest and no frame above hides it."""
    handle = await step.session.reader.place(element)[0].handle("aimed")
    position: Any = dict(zip("xy", step.aimed.spot["position"], strict=True))
    try:
        await handle.hover(position=position, trial=True, timeout=min(STEADY_MS, step.left))
    except Error as error:
        if step.session.is_gone or step.session.tab.is_closed():
            raise
        how = "is covered" if "intercepts" in str(error) else "keeps moving, or has gone"
        raise Refusal(f"{element.label} {how}. Look again, and dismiss what is in its way.") from None
    return handle, position


async def _click(step: Step, element: Element, **how: Any) -> None:
    handle, position = await _steady(step, element)
    step.sent = True
    await handle.click(position=position, no_wait_after=True, timeout=step.left, **how)


async def _enter(step: Step, handle: ElementHandle, kind: str, text: str) -> None:
    """White space is never a key: one that reached a button, had the focus moved, would press that."""
    keyboard = step.session.tab.keyboard
    step.sent = True
    if kind not in _TEXTUAL or len(text) > KEY_BY_KEY:
        return await handle.fill(text, timeout=step.left)
    await handle.fill("", timeout=step.left)
    for piece in re.findall(r"[!-~]+|[^!-~]+", text):
        await (keyboard.type if re.match("[!-~]", piece) else keyboard.insert_text)(piece)
    return None


async def _choose(step: Step, element: Element, wanted: list[str]) -> Json:
    """In a list that the page draws itself."""
    session, missing = step.session, list[str]()
    for name in wanted:
        screen = await session.read()
        if not (option := _option(screen, element, name)):
            step.aimed.spot = await aiming.reach(session, element)
            await _click(step, element)
            await step.settle()
            option = _option(screen := await session.read(), element, name)
        if option is None:
            missing.append(name)
            break
        with suppress(Refusal):
            step.aimed.spot = await aiming.reach(session, option)
            await _click(step, option)

    async def judge(after: Screen) -> Verdict | None:
        if missing:
            return "failed", f"It is open, and has no option {short(missing[0], 80)!r}."
        now = after.get(element.key)
        shows = now and all(loosely(each) in loosely(f"{now.name} {now.value} {now.note}") for each in wanted)
        return ("verified", "It is selected.") if shows else None

    return await step.report(judge)


def _option(screen: Screen, holder: Element, name: str) -> Element | None:
    choices = [each for each in screen.elements if each.role in ("option", "menuitem", "treeitem") and each.acts]
    found = [each for each in choices if loosely(each.name) == loosely(name)]
    inside = [each for each in found if any(it.key == holder.key for it in screen.above(each))]
    return inside[0] if inside else found[0] if len(found) == 1 else None


def _index(options: list[tuple[str, str, bool]], wanted: str) -> int:
    for same in (lambda it: it[0] == wanted, lambda it: loosely(it[0]) == loosely(wanted), lambda it: it[1] == wanted):
        if found := [at for at, each in enumerate(options) if same(each) and not each[2]]:
            return found[0]
    like = [label for label, _, off in options if loosely(wanted) in loosely(label) and not off]
    listed = " | ".join((like or [label for label, _, off in options if not off])[:20])
    raise Refusal(f"There is no option {short(wanted, 80)!r}. Choose from: {short(listed, 600)}", "LookupError")


async def _where(step: Step, element: Element, at: list[float]) -> tuple[float, float]:
    """From a point in its frame to one in the tab."""
    frame = step.session.reader.place(element)[0].frame
    if frame.parent_frame is None:
        return at[0], at[1]
    await step.session.read()
    left, top = step.session.reader.place(element)[0].origin
    return at[0] + left, at[1] + top


async def _centre(step: Step, element: Element) -> tuple[float, float]:
    """What is being dragged may cover it."""
    document, key = step.session.reader.place(element)
    return await _where(step, element, await document.ask("centre", key))


async def _fetch(step: Step, link: Element) -> Json:
    """A download in a person's own browser would go to their disk."""
    if link.role != "link":
        raise Refusal("In the user's own tab, only a link can be saved to the workspace. Ask the user for the file.")
    document, key = step.session.reader.place(link)
    step.sent = True
    name, data = await document.ask("fetched", key, LARGEST * 2**20)
    if data is not None:
        step.keep(unquote(name), b64decode(data))
    return step.result(("verified", "It is saved.") if step.files else ("failed", f"It cannot be fetched: {name}"))


def _has_focus(screen: Screen, element: Element) -> bool:
    now = screen.focused
    return bool(now and any(each.key == element.key for each in (now, *screen.above(now))))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
