"""The extensions that are linked to this process, and the sessions in their tabs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from playwright.async_api import Error, Playwright, async_playwright

from stepwell_browser.link import Link, Replaced
from stepwell_browser.relay import GONE, Relay
from stepwell_browser.sharing import UNSHARED, SharedSession
from stepwell_protocol.browser import Page
from stepwell_protocol.replicas import Line
from stepwell_screens.elements import Refusal

GRACE_SECONDS = 2
"""For an extension whose link has dropped to come back."""


class Links:
    def __init__(self) -> None:
        self._links: dict[str, Link] = {}
        self._opened = asyncio.Event()

    def has(self, thread: str) -> bool:
        return thread in self._links

    @asynccontextmanager
    async def open(self, thread: str) -> AsyncIterator[Line]:
        older, link = self._links.get(thread), Link()
        self._links[thread] = link
        self._opened.set()
        try:
            if older:
                await older.end(Replaced("This conversation has been taken up in another browser. Go on there."))
            yield link
        finally:
            if self._links.get(thread) is link:
                del self._links[thread]
            await link.end()

    async def session(self, wanted: Page) -> SharedSession:
        """It takes the place of any other in those tabs."""
        taking = _Taking(relay := Relay(await self._link(wanted.thread)))
        try:
            return await taking.session(wanted)
        except BaseException as error:
            # A driver that has died raises no error of Playwright's own.
            is_lost = isinstance(error, Error) or (relay.has_ended and type(error) is Exception)
            await taking.aclose()
            if is_lost:
                raise Refusal(GONE, "ConnectionError") from None
            raise

    async def _link(self, thread: str) -> Link:
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                while thread not in self._links:
                    self._opened.clear()
                    await self._opened.wait()
                return self._links[thread]
        raise Refusal(UNSHARED, "ConnectionError")


class _Taking:
    """Each has a driver of its own: one message of the wrong form ends a driver, and all pages that it serves."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._driver: Playwright | None = None
        self._closing: asyncio.Task[None] | None = None

    async def session(self, wanted: Page) -> SharedSession:
        url = await self._relay.start()
        self._driver = await async_playwright().start()
        browser = await self._driver.chromium.connect_over_cdp(url, no_defaults=True)
        return SharedSession(browser.contexts[0], wanted, self.aclose, self._relay)

    async def aclose(self) -> None:
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        await self._relay.aclose()
        if self._driver:
            with suppress(Exception):
                await asyncio.wait_for(self._driver.stop(), 10)
