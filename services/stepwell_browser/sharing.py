"""A session in the tabs that a user shares."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import BrowserContext, Dialog, Error, Page
from pydantic import ValidationError

from stepwell_browser.link import Attached, Barred, Detached, Event, Released, Said
from stepwell_browser.relay import GONE, Relay
from stepwell_browser.session import Session, blocked
from stepwell_protocol.base import Message
from stepwell_protocol.browser import Page as Wanted
from stepwell_protocol.sites import address_of, spelled
from stepwell_protocol.wording import short
from stepwell_screens.elements import Refusal

ARRIVAL_SECONDS = 5
UNSHARED = "No tab is shared. Ask the user to share one in the side panel."


class _Whereabouts(Message):
    """The shared tab that the user was in last."""

    move: int
    """Another each time that the user has gone to one."""
    tab: str | None = None
    """None where the extension does not hold it, since its `origin` is not listed or Chrome has a `fault`."""
    origin: str = ""
    fault: str = ""


class SharedSession(Session):
    lost = GONE

    def __init__(
        self, context: BrowserContext, wanted: Wanted, close: Callable[[], Awaitable[None]], relay: Relay
    ) -> None:
        self._relay, self._where = relay, _Whereabouts(move=-1)
        self._pages: dict[str, Page] = {}
        self._announced = 0
        """How many pop-ups pages have asked for, that the extension has yet to report."""
        self._coming: set[str] = set()
        """The tabs that it has reported, and that are not ready."""
        self._changed = asyncio.Event()
        super().__init__(context, wanted, close)
        context.on("dialogclosed", self._answered_by_user)
        relay.on_news = self._hear

    @property
    def tab(self) -> Page:
        if self.current is None and self._where.fault:
            said = f"Chrome does not let this tab be used ({short(self._where.fault, 200)})."
            raise Refusal(f"{said} Ask the user to reload it, or to share another.", "ConnectionError")
        if self.current is None and self._where.origin:
            raise blocked(self._where.origin, self.wanted, "The shared tab is at")
        return super().tab

    async def follow(self) -> None:
        """Takes hold of what is shared now. A shared tab that the user has gone to becomes the current one."""
        try:
            where = _Whereabouts.model_validate(await self._relay.ask("follow", sites=self.wanted.reach.sites))
        except ValidationError:
            raise Refusal(UNSHARED, "ConnectionError") from None
        await self.arrivals()
        if where.tab and not await self._until(lambda: where.tab in self._pages):
            step = "Ask the user to close any dialog in it, or to reload it."
            raise Refusal(f"The shared tab does not respond. {step}", "TimeoutError")
        if where != self._where or self.current is None:
            self._where, self.current = where, self._pages.get(where.tab or "")

    async def arrivals(self) -> None:
        """An extension takes hold of a pop-up only once that has its page, and one that Chrome blocks never comes."""
        if not await self._until(lambda: not (self._announced or self._coming)):
            self._announced = 0
            self._coming.clear()

    def _adopt(self, page: Page, own: bool = True) -> None:
        current = self.current
        super()._adopt(page, own=False)
        self.current = current
        self._later(self._place(page))

    async def _place(self, page: Page) -> None:
        about = await (await self.context.new_cdp_session(page)).send("Target.getTargetInfo")
        attached = self._relay.tabs[about["targetInfo"]["targetId"]]
        if attached.origin != "user":
            self.own.add(page)
        if attached.origin == "opened":
            self.current = page
            with suppress(Error):
                await page.wait_for_load_state("domcontentloaded", timeout=ARRIVAL_SECONDS * 500)
        if attached.tab in self._relay.tabs:
            self._pages[attached.tab] = page
        self._coming.discard(attached.tab)
        self._changed.set()

    def _hear(self, said: Said) -> None:
        match said:
            case Event(method="Page.windowOpen"):
                self._announced += 1
            case Attached():
                self._coming.add(said.tab)
                self._announced = max(self._announced - 1, 0)
            case Barred() if address := address_of(said.url):
                self.block(spelled(*address))
                self.news.turned_away = said.url
            case Detached():
                self._coming.discard(said.tab)
                # What was under way in it has an outcome that nobody will see.
                if (page := self._pages.pop(said.tab, None)) and page is self.current and not said.closed:
                    self._relay.end()
            case Released():
                self.lose()
                self._later(self.close())
        self._changed.set()

    def _answered_by_user(self, dialog: Dialog) -> None:
        if self.dialog and self.dialog.page is dialog.page:
            self.dialog = None

    async def _until(self, holds: Callable[[], bool]) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(ARRIVAL_SECONDS):
                while not (holds() or self.is_gone):
                    self._changed.clear()
                    await self._changed.wait()
        if self.is_gone:
            raise Refusal(GONE, "ConnectionError")
        return holds()
