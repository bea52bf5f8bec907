"""The actions that only change what is in view."""

import asyncio
import re
import time
from contextlib import suppress
from urllib.parse import urljoin

from playwright.async_api import Error, Page
from playwright.async_api import TimeoutError as TooSlow

from stepwell_browser.aiming import Aimed
from stepwell_browser.proxy import is_listed
from stepwell_browser.session import blocked
from stepwell_browser.steps import Step
from stepwell_protocol.base import Json
from stepwell_protocol.sites import address_of
from stepwell_protocol.wording import short
from stepwell_screens.elements import Refusal, Screen, Verdict, loosely
from stepwell_screens.targets import resolve

ALIVE_SECONDS = 3
_FILE = re.compile(r"\.(html?|php|aspx?|jsp|pdf|csv|json|txt|xlsx?)$")


async def open_url(step: Step) -> Json:
    session, given = step.session, str(step.args.get("url") or step.session.wanted.start_url or "").strip()
    shown = (session.current.url if session.current else "", session.last_url, session.wanted.start_url or "")
    url = _absolute(given, next((each for each in shown if each.startswith("http")), ""), session.wanted.reach.sites)
    if not is_listed(session.wanted.reach, url):
        raise blocked(url, session.wanted)
    tab = await _fit_tab(step)
    try:
        await tab.goto(url, wait_until="commit", timeout=step.left)
    except TooSlow:
        session.broken[tab] = "This tab's last page never came. Open a URL again."
        raise Refusal(
            f"{short(url, 200)} gave no reply in time. Try again later, or tell the user.", "TimeoutError"
        ) from None
    except Error as error:
        if session.is_gone or tab.is_closed():
            raise
        await asyncio.sleep(0.1)
        if not (session.news.barred or session.news.downloads or "Download is starting" in str(error)):
            cause = found[0] if (found := re.search(r"ERR_\w+", str(error))) else "it was interrupted"
            raise Refusal(
                f"{short(url, 200)} cannot be opened ({cause}). Check the URL, or try later.", "ConnectionError"
            ) from None
    result = await step.report(whole=True)
    if session.news.barred:
        raise blocked(session.news.barred, session.wanted, "It leads to")
    return result


async def back(step: Step) -> Json:
    step.aimed = Aimed(await _shown(step))
    if (tab := step.session.current) is None:
        raise Refusal("No tab is open. Open a URL first.", "LookupError")
    was = tab.url
    with suppress(Error):
        await tab.go_back(wait_until="commit", timeout=step.left)
    if tab.url == "about:blank" != was:
        # Until it has loaded, Chromium may refuse to leave it.
        await step.settle()
        await tab.go_forward(wait_until="commit", timeout=step.left)

    async def judge(after: Screen) -> Verdict | None:
        return ("failed", "There is no earlier page.") if tab.url == was else None

    return await step.report(judge, whole=True)


async def scroll(step: Step) -> Json:
    session, way, target = step.session, step.args.get("direction") or "down", step.args.get("target")
    step.aimed = aimed = Aimed(screen := await session.read())
    if target:
        aimed.element = resolve(screen, session.refs, target, lambda each: "scrolls" in each.note)
        document, key = session.reader.place(aimed.element)
    else:
        document, key = await session.reader.document(session.tab.main_frame), ""
    was, now, end = await document.ask("scroll", key, way, step.args.get("pixels"))

    async def judge(after: Screen) -> Verdict:
        return ("verified", f"It is at {now} of {end} pixels.") if now != was else ("failed", "It goes no further.")

    return await step.report(judge)


async def wait(step: Step) -> Json:
    # A model often writes wait(2).
    args = step.args if isinstance(step.args.get("text", ""), str) else {"seconds": step.args["text"]}
    session, text, gone = step.session, loosely(args.get("text") or ""), bool(args.get("gone"))
    seconds = min(args.get("seconds") or (10 if text else 1), step.order.seconds * 0.6)
    step.aimed, deadline = Aimed(await session.read()), time.monotonic() + seconds

    def is_so(screen: Screen) -> bool:
        shown = " ".join(f"{it.name} {it.value or ''}" for it in screen.elements if it.role != "option" or it.acts)
        return bool(text) and (text in loosely(shown)) != gone

    screen = step.aimed.screen
    while not is_so(screen) and time.monotonic() < deadline:
        await asyncio.sleep(min(0.1, seconds))
        screen = await session.read() if text else screen

    async def judge(after: Screen) -> Verdict | None:
        if is_so(screen) or is_so(after):
            return "verified", "It has gone." if gone else "It is there."
        return ("failed", f"After {seconds:g} s it is {'still' if gone else 'not'} there.") if text else None

    return await step.report(judge)


async def tabs(step: Step) -> Json:
    session = step.session
    chosen = {name: step.args[name] for name in ("switch", "close") if step.args.get(name) is not None}
    if beyond := [number for number in chosen.values() if not 1 <= number <= len(session.tabs)]:
        raise Refusal(f"There is no tab {beyond[0]}: {len(session.tabs)} are open. List them first.", "LookupError")
    picked = {name: session.tabs[int(number) - 1] for name, number in chosen.items()}
    if "close" in picked and picked["close"] not in session.own:
        raise Refusal("That tab is the user's own. Leave it open.", "PermissionError")
    if tab := picked.get("switch"):
        session.current = tab
        await tab.bring_to_front()
    if tab := picked.get("close"):
        await tab.close()
    return [
        {"tab": at, "title": await _title(step, it), "url": session.hidden(it.url), "current": it is session.current}
        for at, it in enumerate(session.tabs, 1)
    ]


def _absolute(given: str, here: str, sites: tuple[str, ...]) -> str:
    """`about.html` is a path, and `shop.example.com` a host."""
    first = re.split("[/?#]", given)[0].lower()
    is_host = bool(re.fullmatch(r"localhost|[\w.-]+:\d+|[\w-]+(\.[\w-]+)+", first)) and not _FILE.search(first)
    if is_host or any(first == each.partition(":")[0] for each in sites):
        is_plain = re.fullmatch(r"(localhost|[0-9.]+)(:\d+)?", first) or here.startswith(f"http://{first}/")
        url = f"{'http' if is_plain else 'https'}://{given}"
    elif given and here and ":" not in first:
        url = urljoin(here, given)
    else:
        url = given
    if not (re.match("(?i)https?://", url) and address_of(url)) or re.match(r"[^/]*//[^/?#]*[@\\]", url):
        step = "Give one that begins with http:// or https://, and has no password in it."
        raise Refusal(f"{short(given, 100)!r} is no URL of a web page. {step}", "ValueError")
    return url


async def _fit_tab(step: Step) -> Page:
    """One that has crashed, hangs or holds a dialog is replaced, unless it is the user's."""
    session, tab = step.session, step.session.current
    if tab is None or step.args.get("new_tab"):
        return await session.new_tab()
    if tab not in session.broken and not session.dialog:
        with suppress(TimeoutError, Error):
            await asyncio.wait_for(tab.evaluate("0"), ALIVE_SECONDS)
            return tab
    if tab in session.own:
        await tab.close()
    return await session.new_tab()


async def _shown(step: Step) -> Screen:
    with suppress(Refusal):
        return await step.session.read()
    return Screen()


async def _title(step: Step, tab: Page) -> str:
    with suppress(TimeoutError, Error):
        if is_listed(step.session.wanted.reach, tab.url):
            return short(step.session.hidden(await asyncio.wait_for(tab.title(), 1)), 200)
    return ""
