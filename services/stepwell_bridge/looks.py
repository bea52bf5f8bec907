"""The calls that only read a desktop."""

import asyncio
import time
from base64 import b64encode

from stepwell_bridge import finding
from stepwell_bridge.desk import Desk
from stepwell_bridge.pixels import SEEN
from stepwell_bridge.views import Sighting, has, middle
from stepwell_protocol.base import Json
from stepwell_protocol.bridge import Task
from stepwell_screens import outline
from stepwell_screens.elements import Box, loosely

MOST_MARKS = 100
USUAL_WAIT_SECONDS = 10
EYE_SECONDS = 1
"""How often a wait reads the picture too."""


async def look(desk: Desk, task: Task) -> Json:
    args, within = task.args, None
    if target := args.get("target"):
        found = await finding.find(desk, task, target, lambda each: not each.acts, or_window=True)
        window = found.element and found.sighting.window_of(found.element)
        desk.window, within = window.id if window else found.sighting.view.window, None if window else found.element
    sighting = await desk.observe(follow=not target, by_eye=bool(args.get("ocr")))
    _shown(desk, sighting)
    desk.read_by_eye |= {desk.window} if args.get("ocr") else set()
    if not sighting.view.windows:
        return f"# {await finding.no_window(desk)}"
    return outline.look(
        sighting.screen,
        desk.refs,
        task.config.look_tokens,
        within=within and sighting.screen.get(within.key),
        page=int(args.get("page") or 1),
        search=str(args.get("search") or ""),
        detail=bool(args.get("detail")),
    )


async def screenshot(desk: Desk, task: Task) -> Json:
    _shown(desk, sighting := await desk.observe(frame=True))
    screen, whole = sighting.screen, Box(0, 0, *sighting.view.size)
    own = [it for it in screen.elements if (it.acts or it.key.startswith(SEEN)) and has(whole, *middle(it.box))]
    marked = {desk.refs.show(screen, each): each for each in own[: MOST_MARKS * task.args.get("marks", True)]}
    taken = await desk.drawn(sighting, {ref: each.box for ref, each in marked.items()})
    lines = [*screen.notes, *(f"{ref} {each.label}" for ref, each in marked.items())]
    return {"content_type": "image/jpeg", "base64": b64encode(taken.jpeg).decode(), "marks": "\n".join(lines)}


async def clipboard(desk: Desk, task: Task) -> Json:
    return await desk.clipboard()


async def wait_for(desk: Desk, task: Task) -> Json:
    text, gone = loosely(str(task.args.get("text", ""))), bool(task.args.get("gone"))
    seconds = min(task.args.get("seconds") or (USUAL_WAIT_SECONDS if text else 1), task.seconds)
    end, eyed_at, by_eye = time.monotonic() + seconds, time.monotonic(), gone
    await asyncio.sleep(0 if text else seconds)
    while True:
        sighting = await desk.observe(by_eye=by_eye)
        there = any(text in loosely(it) for each in sighting.screen.elements for it in (each.name, each.value or ""))
        if (is_so := there != gone or not text) or time.monotonic() > end:
            break
        await asyncio.sleep(0.1)
        if by_eye := gone or time.monotonic() - eyed_at > EYE_SECONDS:
            eyed_at = time.monotonic()
    _shown(desk, sighting)
    desk.read_by_eye |= {desk.window} if by_eye and there and not gone else set()
    how = "The time is over." if not text else "It is there." if there else "It is not there."
    return {
        "status": "verified" if is_so else "failed",
        "why": how if is_so else f"After {seconds:g} s: {how.lower()}",
        "window": sighting.screen.title,
        "changes": outline.look(sighting.screen, desk.refs, task.config.look_tokens),
    }


def _shown(desk: Desk, sighting: Sighting) -> None:
    desk.seen, desk.window = sighting.screen, sighting.view.window
