"""One step, from the screen before it to the report of what it did."""

import asyncio
import time
from contextlib import suppress

from stepwell_bridge import aiming, verdicts
from stepwell_bridge.aiming import POINTED, Aimed
from stepwell_bridge.desk import Desk, Offline, done
from stepwell_bridge.links import Dropped
from stepwell_bridge.views import Sighting
from stepwell_protocol.base import Json, digest
from stepwell_protocol.bridge import Answer, Task
from stepwell_protocol.host_link import Done, Recall, Result
from stepwell_protocol.screens import Picture
from stepwell_screens import outline
from stepwell_screens.changes import between, fingerprint
from stepwell_screens.elements import Refusal, Verdict
from stepwell_screens.targets import lasting_name

PAUSE_SECONDS = 0.08
EFFECT_SECONDS = 1.5
"""How long an effect is waited for, and then how long for the window to come to rest."""
WATCHED_SECONDS = 5
TYPED_KEPT = 500
NOT_BEGUN = "host_dropped: The link was lost before the host began this, so none of it was done. Look, and try again."


async def aim(desk: Desk, task: Task, pictured: bool) -> Answer:
    aimed = await aiming.aim(desk, task)
    desk.next_click = aimed.found.click if aimed.found and task.action in POINTED else None
    return Answer(aim=aimed.aim(desk, task), picture=await _marked(desk, aimed) if pictured else None)


async def perform(desk: Desk, task: Task) -> Answer:
    try:
        aimed = await aiming.aim(desk, task)
        if task.expected not in ((now := aimed.aim(desk, task)).what, now.print):
            raise Refusal("The screen changed just as this was about to be done, so it was not. Look again.")
        is_watched, before = time.monotonic() - desk.watched_at < WATCHED_SECONDS, None
        if desk.next_click and (is_watched or task.config.record):
            desk.unshown = before = await _marked(desk, aimed)
        try:
            result = await desk.send(task.id, aimed.deed, task.seconds)
        except Dropped:
            return Answer(dropped=True)
    finally:
        desk.next_click = None
    return (await _concluded(desk, task, result, aimed)).model_copy(update={"before": before})


async def recall(desk: Desk, task: Task) -> Answer:
    try:
        result = await desk.send(task.id, Recall(), task.seconds)
    except (Dropped, Offline):
        return Answer(dropped=True)
    return await _concluded(desk, task, result, None)


async def _concluded(desk: Desk, task: Task, result: Result, aimed: Aimed | None) -> Answer:
    """With no `aimed`, the screen before it is not known."""
    if (fault := result.fault) and fault.code == "never_started":
        raise Refusal(NOT_BEGUN, "ConnectionError")
    if fault and result.begun and (fault.code in ("interrupted", "host_fault") or task.action == "shell"):
        code = "host_dropped" if fault.code == "interrupted" else fault.code
        return Answer(doubt=f"{code}: {fault.message}", picture=await _picture(desk))
    made = done(result)
    if task.action == "shell":
        return Answer(value={"exit_code": made.exit_code, "output": made.text, "errors": made.errors})
    typed = task.args.get("text") if task.action == "type" else task.args.get("keys") if task.action == "hotkey" else ""
    desk.typed = (desk.typed + str(typed))[-TYPED_KEPT:] if task.action == "type" or len(str(typed)) == 1 else ""
    at = getattr(aimed and aimed.deed, "at", None)
    desk.window = made.window or (at and at.window) or desk.window
    try:
        report = await _report(desk, task, made, aimed)
    except Refusal as error:
        verdict = verdicts.read_back(task.action, made) or ("unverified", "It was done, and its effect is not known.")
        report = {"status": verdict[0], "why": verdict[1], "window": "", "changes": f"There is no look. {error}"}
    return Answer(value=report, picture=await _picture(desk) if task.config.record else None)


async def _report(desk: Desk, task: Task, made: Done, aimed: Aimed | None) -> dict[str, Json]:
    verdict: Verdict = verdicts.read_back(task.action, made) or ("unverified", "It was done, while the link was down.")
    if task.action in ("set_clipboard", "key_up"):
        return {"status": verdict[0], "why": verdict[1], "window": desk.seen.title, "changes": ""}
    before = aimed and aimed.found and aimed.found.sighting
    verdict, after = await _settled(desk, task, made, aimed) if aimed else (verdict, await desk.observe())
    if before and before.view.window == after.view.window:
        since = (
            desk.seen if desk.seen.get(before.screen.elements[0].key) and desk.seen.url == after.screen.url else None
        )
        is_same = since and since.elements[0].key == before.screen.elements[0].key
        changes = between(since if since and is_same else before.screen, after.screen)
        shown = "\n".join(changes.lines(after.screen, desk.refs, task.config.look_tokens // 3))
    else:
        shown = outline.look(after.screen, desk.refs, task.config.look_tokens)
    desk.seen, desk.window = after.screen, after.view.window
    report = {"status": verdict[0], "why": verdict[1], "window": after.screen.title, "changes": shown}
    for name, found in (("target", aimed.found), ("to", aimed.end)) if aimed else ():
        if found and found.element and task.args.get(name):
            report[name] = lasting_name(found.sighting.screen, found.element, aiming.fits(task.action)) or ""
    if aimed and aimed.found and aimed.found.sources:
        report["found_by"] = ", ".join(aimed.found.sources)
    action = digest([task.action, task.args | {"target": report.get("target") or task.args.get("target")}])
    # What is drawn, or scrolled past, may be in no tree.
    shows = fingerprint(after.screen) + (task.id if "SSIM" in verdict[1] and not after.is_bare else "")
    if stuck := desk.stagnation.note(action, shows, verified=verdict[0] == "verified"):
        report["stuck"] = stuck
    return report


async def _settled(desk: Desk, task: Task, made: Done, aimed: Aimed) -> tuple[Verdict, Sighting]:
    """Once it has had an effect, and two looks in a row are the same."""
    before = aimed.found and aimed.found.sighting
    restless = desk.restless.since(desk.seen, before.screen) if before else set()
    # Such a name promises a dialog.
    promises = any(each.name.rstrip().endswith(("...", "…")) for each in aimed.touched[:1]) and task.action == "click"
    end, last, looks = time.monotonic() + EFFECT_SECONDS, "", 0
    while True:
        await asyncio.sleep(PAUSE_SECONDS)
        after = await desk.observe(change_besides=verdicts.unimportant(aimed))
        verdict = verdicts.judged(task.action, aimed, made, after, restless, strict=task.config.strict)
        is_awaited = promises and before and before.view.window == after.view.window
        is_still, last, looks = last == (now := fingerprint(after.screen)), now, looks + 1
        if ((verdict[0] == "verified" or made.read_back is False) and is_still and not is_awaited) or (
            time.monotonic() > end and looks > 1
        ):
            return verdict, after


async def _marked(desk: Desk, aimed: Aimed) -> Picture | None:
    if found := aimed.found:
        with suppress(Refusal):
            element = found.element or (None if desk.next_click else found.sighting.screen.focused)
            return await desk.pictured(desk.next_click, element.box if element else None, found.sighting.view.window)
    return None


async def _picture(desk: Desk) -> Picture | None:
    """A picture is no reason for a call to fail."""
    with suppress(Refusal):
        return await desk.pictured()
    return None
