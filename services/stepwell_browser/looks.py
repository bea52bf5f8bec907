"""The calls that only read a page: as lines, as a table, and as a picture."""

import asyncio
from base64 import b64encode
from collections.abc import Mapping

from stepwell_browser.session import Session
from stepwell_browser.steps import Step
from stepwell_protocol.base import Json
from stepwell_protocol.screens import Picture
from stepwell_screens import marks, outline, tables
from stepwell_screens.elements import Box, Element, Refusal, Screen
from stepwell_screens.targets import resolve

MOST_MARKS = 100
PICTURE_MS = 5000
_HOLDERS = ("table", "form", "dialog", "group", "frame", "region", "combobox", "listbox", "navigation", "graphic")


async def look(step: Step) -> Json:
    session, args = step.session, step.args
    session.seen = screen = await session.read()
    within = (
        resolve(screen, session.refs, it, lambda each: each.role in _HOLDERS) if (it := args.get("target")) else None
    )
    how = {"page": int(args.get("page") or 1), "search": args.get("search") or "", "detail": bool(args.get("detail"))}
    return outline.look(screen, session.refs, session.wanted.look_tokens, within=within, **how)  # type: ignore[arg-type]


async def table(step: Step) -> Json:
    session, screen = step.session, await step.session.read()
    found = resolve(screen, session.refs, step.args.get("target") or "table", lambda each: each.role == "table")
    line = (found, *screen.above(found), *screen.below(found))
    # A heading is as good as a caption.
    after = screen.elements[screen.place(found) :][:5] if found.role == "heading" else ()
    if (whole := next((each for each in (*line, *after) if each.role == "table"), None)) is None:
        raise Refusal(f"{found.label} is no table, and is in none. Look, and name one.", "LookupError")
    return tables.rows_of(screen, whole, partial=bool(step.args.get("partial")))


async def screenshot(step: Step) -> Json:
    session, marked, lines = step.session, dict[str, Box](), list[str]()
    if step.args.get("marks", True):
        session.seen = screen = await session.read()
        width, height = await session.tab.evaluate("[innerWidth, innerHeight]")
        in_view = [it for it in screen.elements if it.acts and 0 <= it.box.x < width and 0 <= it.box.y < height]
        for element in in_view[:MOST_MARKS]:
            marked[ref := session.refs.show(screen, element)] = element.box
            lines.append(f"{ref} {element.label}")
    taken = await picture(session, marked)
    return {"content_type": "image/jpeg", "base64": b64encode(taken.jpeg).decode(), "marks": "\n".join(lines)}


async def picture(session: Session, marked: Mapping[str, Box] = {}, aimed: Element | None = None) -> Picture:
    """A secret is blanked where it was just before, and where it is just after."""
    tab = session.tab
    is_wary = bool(session.hidden) or session.wanted.shared
    before = await session.read() if is_wary or aimed else Screen()
    jpeg = await tab.screenshot(type="jpeg", quality=marks.QUALITY, scale="css", caret="initial", timeout=PICTURE_MS)
    after = await session.read() if is_wary else before
    blanks = [each.box for screen in (before, after) for each in _secret(screen)]
    if {*map(tuple, blanks[: len(blanks) // 2])} != {*map(tuple, blanks[len(blanks) // 2 :])}:
        # It was on its way from one place to another.
        top, bottom = min(each.y for each in blanks), max(each.y + each.height for each in blanks)
        blanks.append(Box(0, top, 10**5, bottom - top))
    box = now.box if aimed and (now := before.get(aimed.key)) else None
    if blanks or marked or box:
        width = await tab.evaluate("innerWidth")
        jpeg = await asyncio.to_thread(marks.drawn, jpeg, width, blanks, marked, box)
    return Picture(jpeg=jpeg, url=session.url, title=(before.title or session.seen.title)[:200])


def _secret(screen: Screen) -> list[Element]:
    """The smallest elements that show one."""
    found = [each for each in screen.elements if each.secret]
    holding = {it.key for each in found if each.box.width for it in screen.above(each)}
    return [each for each in found if each.key not in holding]
