"""Files, into a page and out of it."""

import asyncio
import mimetypes
from base64 import b64decode
from urllib.parse import unquote

from playwright.async_api import FilePayload

from stepwell_browser.inputs.pointer import click_on
from stepwell_browser.steps import Step, saying
from stepwell_protocol.base import Json
from stepwell_protocol.browser import LARGEST_FILE
from stepwell_screens.elements import Element, Refusal, Screen, Verdict

CHOOSER_SECONDS = 3


async def upload(step: Step) -> Json:
    element, given = step.target, [_payload(path, data) for path, data in step.order.files.items()]
    if element.role == "file":
        handle = await step.session.reader.handle(element)
        if len(given) > 1 and await handle.get_attribute("multiple") is None:
            raise Refusal(f"{element.label} takes one file. Give just one.", "ValueError")
        step.sent = True
        await handle.set_input_files(given, timeout=step.left)
    else:
        opened = asyncio.ensure_future(step.session.tab.wait_for_event("filechooser", timeout=step.left))
        try:
            await click_on(step, element)
            chooser = await asyncio.wait_for(opened, CHOOSER_SECONDS)
        except TimeoutError:
            return await step.report(saying("failed", "It was clicked, and asked for no file."))
        finally:
            opened.cancel()
        await chooser.set_files(given if chooser.is_multiple() else given[:1], timeout=step.left)

    async def judge(after: Screen) -> Verdict | None:
        holds = any(each.role == "file" and given[0]["name"] in (each.value or "") for each in after.elements)
        return ("verified", "The field holds it. The form may still have to be sent.") if holds else None

    return await step.report(judge)


async def download(step: Step) -> Json:
    session, news = step.session, step.session.news
    if session.wanted.shared:
        return await _fetch(step, step.target)
    await click_on(step, step.target)
    # Half of the call's time is left for the file itself.
    while not (news.downloads or news.barred) and step.left > step.order.seconds * 400:
        await asyncio.sleep(0.05)
        if news.loads and not news.pending and session.url != step.aimed.screen.url:
            break
    await step.take_downloads()
    began, news.downloads = news.downloads, []
    why = f"It broke off, or is over {LARGEST_FILE // 2**20} MB." if began else "It was clicked, and no download began."
    return await step.report(saying("verified", "It is saved.") if step.files else saying("failed", why))


def _payload(path: str, data: bytes) -> FilePayload:
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return FilePayload(name=path.rpartition("/")[2], mimeType=kind, buffer=data)


async def _fetch(step: Step, link: Element) -> Json:
    """A download in a person's own browser would go to their disk."""
    if link.role != "link":
        raise Refusal("In the user's own tab, only a link can be saved to the workspace. Ask the user for the file.")
    step.sent = True
    name, data = await step.session.reader.ask("fetched", link, LARGEST_FILE)
    if data is not None:
        step.keep(unquote(name), b64decode(data))
    return step.result(("verified", "It is saved.") if step.files else ("failed", f"It cannot be fetched: {name}"))
