"""One action, from the screen before it to the report of what it did."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from playwright.async_api import Error

from stepwell_browser.aiming import Aimed, fits
from stepwell_browser.session import Session, blocked
from stepwell_browser.traffic import InDoubt
from stepwell_protocol.base import Json, digest
from stepwell_protocol.browser import LARGEST_FILE, WRITES, Order
from stepwell_protocol.screens import Status
from stepwell_protocol.wording import short
from stepwell_screens import outline
from stepwell_screens.changes import between, fingerprint
from stepwell_screens.elements import Element, Screen, Verdict
from stepwell_screens.targets import lasting_name

Judge: TypeAlias = Callable[[Screen], Awaitable[Verdict | None]]
"""Reads an action's own effect from the screen after it. None leaves it to whether anything has changed."""

CALM_MS, RESTLESS_MS = 60, 900
REQUEST_SECONDS = 3
"""How long a page's own requests are waited for. The one for a tab's page gets all of the call's time."""
SECOND_LOOK_SECONDS = 0.45
POP_UP_SECONDS = 3


def saying(status: Status, why: str) -> Judge:
    """For an action whose outcome is known before the screen is read."""

    async def judge(after: Screen) -> Verdict:
        return status, why

    return judge


class Step:
    def __init__(self, session: Session, order: Order) -> None:
        self.session, self.order, self.args = session, order, order.args
        self.deadline = time.monotonic() + order.seconds * 0.8
        self.aimed = Aimed(Screen())
        self.sent = False
        """Input may have reached the page."""
        self.hovered: Screen | None = None
        """As it was with the pointer in place, before that was pressed."""
        self.typed = ""
        """The key of a field whose new text is no sign that Enter has done anything."""
        self.files: dict[str, bytes] = {}
        self._tab = session.current

    @property
    def target(self) -> Element:
        assert self.aimed.element
        return self.aimed.element

    @property
    def left(self) -> float:
        """In milliseconds, as Playwright takes it."""
        return max(self.deadline - time.monotonic(), 0.05) * 1000

    async def report(self, judge: Judge | None = None, *, whole: bool = False) -> Json:
        """With `whole`, it shows the page, and not how that has changed."""
        session, before = self.session, self.aimed.screen
        restless = session.restless.since(session.seen, before)
        for last in (False, True):
            await self.settle()
            await session.arrivals()
            if barred := session.news.barred:
                return await self._barred(barred)
            after = await self._screen()
            amiss = session.news.verdict(writes=self.order.action in WRITES)
            verdict = amiss or (judge and await judge(after)) or self._by_changes(after, restless)
            if verdict[0] == "verified" or last:
                break
            await asyncio.sleep(SECOND_LOOK_SECONDS)
        await self.take_downloads()
        is_new = whole or not any(after.get(each.key) for each in (*before.elements[:50], *before.elements[-50:]))
        if is_new and session.current:
            shown = outline.look(after, session.refs, session.wanted.look_tokens)
        else:
            since = session.seen if session.seen.url == before.url else before
            shown = "\n".join(between(since, after).lines(after, session.refs, session.wanted.look_tokens // 3))
        session.seen = after
        return self.result(verdict, shown)

    def result(self, verdict: Verdict, shown: str = "") -> Json:
        session, news, aimed = self.session, self.session.news, self.aimed
        notes = [f"The page said: {short(' '.join(each.split()), 300)}" for each in news.alerts]
        notes += [f"Requests to {', '.join(news.blocked[:5])} were blocked."] * bool(news.blocked and not news.barred)
        found = {"status": verdict[0], "why": verdict[1], "url": session.url}
        found["changes"] = "\n".join(filter(None, [*notes, shown]))
        for name, element in (("target", aimed.element), ("to", aimed.end)):
            if element and self.args.get(name):
                found[name] = lasting_name(aimed.screen, element, fits(self.order.action)) or ""
        if self.order.action in WRITES or self.order.action in ("open", "back"):
            action = digest([self.order.action, self.args | {"target": found.get("target") or self.args.get("target")}])
            if stuck := session.stagnation.note(action, fingerprint(session.seen), verified=verdict[0] == "verified"):
                found["stuck"] = stuck
        return found

    async def settle(self) -> None:
        session, news = self.session, self.session.news
        patience = time.monotonic() + REQUEST_SECONDS
        await asyncio.sleep(CALM_MS / 2000)
        while session.current and not news.barred:
            loading = [each for each in news.loads if each in news.pending]
            if time.monotonic() > self.deadline and loading and self.order.action in WRITES:
                raise InDoubt(f"the site gave no reply within {self.order.seconds * 0.8:g} s")
            if time.monotonic() > (self.deadline if loading else min(patience, self.deadline)):
                return
            if news.pending:
                await asyncio.sleep(0.02)
                continue
            with suppress(Error):
                if news.loads:
                    await session.tab.wait_for_load_state("domcontentloaded", timeout=self.left)
                element = self.aimed.element
                frames = {session.tab.main_frame}
                with suppress(KeyError):
                    frames |= {session.reader.place(element)[0].frame} if element else set()
                documents = [await session.reader.document(each) for each in frames if not each.is_detached()]
                await asyncio.gather(*(each.ask("rest", CALM_MS, RESTLESS_MS) for each in documents))
                if not news.pending:
                    return
            await asyncio.sleep(0.02)

    def keep(self, name: str, content: bytes) -> None:
        name = re.sub(r"[/\\\x00-\x1f\x7f-\x9f]", "_", self.session.hidden(name)).strip(". ")
        self.files[name[-60:] or "download"] = content

    async def take_downloads(self) -> None:
        for download in self.session.news.downloads:
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(self.left / 1000):
                    if self.session.wanted.takes_files and not await download.failure():
                        path = Path(await download.path())
                        if path.stat().st_size <= LARGEST_FILE:
                            self.keep(download.suggested_filename, await asyncio.to_thread(path.read_bytes))
            with suppress(Error):
                await download.cancel()
                await download.delete()

    async def _screen(self) -> Screen:
        """Of the tab that is current once it has been read."""
        while tab := self.session.current:
            screen = await self.session.read()
            if self.session.current is tab:
                return screen
            await self.settle()
        return Screen()

    async def _barred(self, url: str) -> Json:
        """Chromium shows an error in that tab. If it is a pop-up, it is of no use."""
        session = self.session
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(POP_UP_SECONDS):
                while not (tab := session.current) or not tab.url.startswith("chrome-error"):
                    await asyncio.sleep(0.02)
                if self._tab and tab is not self._tab and tab in session.own:
                    await tab.close()
                    session.current = self._tab if self._tab in session.tabs else session.current
        if session.news.has_changed:
            lead = "The site took the request, so do not repeat this. It then led to"
            return self.result(("unverified", str(blocked(url, session.wanted, lead))))
        return self.result(("failed", str(blocked(url, session.wanted, "It led to"))))

    def _by_changes(self, after: Screen, restless: set[str]) -> Verdict:
        session, before = self.session, self.aimed.screen
        if session.news.downloads:
            unkept = "" if session.wanted.takes_files else " This agent has no workspace to keep it in."
            return "verified", f"A download has begun.{unkept}"
        if session.current is not self._tab and self.order.action != "open":
            is_open = self._tab in session.tabs
            return "verified", "A new tab has opened, and is the current one." if is_open else "The tab has closed."
        if after.url != before.url or session.news.loads:
            return "verified", "The page has loaded." if session.news.loads else "The address has changed."
        if (host := session.news.kept_back) and not session.news.has_changed:
            return "unverified", f"The page's request to {host} was blocked. See whether this needed it."
        typed = (now := after.get(self.typed)) and now.value == str(self.args.get("text", now.value))
        idle = restless | ({self.typed} if typed else set())
        if session.news.alerts or between(self.hovered or before, after).tell(idle):
            return "verified", "The page has changed."
        if typed or (self.hovered and between(before, after).tell(idle)):
            cause = "the text in the field" if typed else "what the pointer brings up"
            return "unverified", f"Only {cause} has changed. It may still have had its effect."
        return "unverified", "Nothing on the page has changed. It may still have had its effect."
