"""One thread's tabs, and all that happens in them unasked: pop-ups, dialogs, downloads and requests."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import BrowserContext, Dialog, Download, Error, Page, Request

from stepwell_browser.proxy import is_listed
from stepwell_browser.reading import Hidden, Reader
from stepwell_browser.traffic import AWAITED, KEPT, Outstanding, Traffic, changes
from stepwell_protocol.browser import Page as Wanted
from stepwell_protocol.browser import Reply
from stepwell_protocol.screens import Picture
from stepwell_protocol.sites import address_of, spelled
from stepwell_screens.changes import Restless
from stepwell_screens.elements import Refusal, Screen
from stepwell_screens.stagnation import Stagnation
from stepwell_screens.targets import Refs

MOST_TABS = 10


@dataclass
class News(Traffic):
    """What has happened since the present call began."""

    alerts: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    """Hosts."""
    downloads: list[Download] = field(default_factory=list)
    turned_away: str = ""
    """As `barred`, where no request has shown it."""

    @property
    def barred(self) -> str:
        """The URL that a tab was kept from going to."""
        return next((each.url for each in self.loads if _host(each.url) in self.blocked), self.turned_away)


class Session:
    lost = "The browser has crashed or been closed, and what was entered in the page is lost. Open its URL again."

    def __init__(self, context: BrowserContext, wanted: Wanted, close: Callable[[], Awaitable[None]]) -> None:
        self.id, self.context, self.wanted, self.close = secrets.token_hex(8), context, wanted, close
        self.refs, self.hidden, self.stagnation = Refs(wanted.state.refs), Hidden(), Stagnation()
        self.reader = Reader(self.hidden, lambda url: is_listed(self.wanted.reach, url))
        self.tabs: list[Page] = []
        self.own: set[Page] = set()
        """The tabs that it has opened, which alone it may close."""
        self.current: Page | None = None
        self.broken: dict[Page, str] = {}
        self.dialog: Dialog | None = None
        self.interrupted = asyncio.Event()
        """A dialog has opened, or a tab or the whole browser has died."""
        self.is_gone = False
        self.last_url = ""
        """Of a site's page, and not of Chromium's own for an error."""
        self.news = News()
        self.seen = Screen()
        """As the last call left it."""
        self.restless, self.outstanding = Restless(), Outstanding()
        self.pointer: tuple[Page, float, float] | None = None
        """Where it was left."""
        self.picture: Picture | None = None
        self.sign_in = wanted.state.sign_in
        self.replies: dict[str, Reply] = {}
        self.used_at = time.monotonic()
        for page in context.pages:
            self._adopt(page, own=False)
        context.on("page", self._adopt)
        context.on("dialog", self._asked)
        context.on("request", self._requested)
        context.on("response", lambda response: self._answered(response.request, response.status))
        context.on("requestfinished", lambda request: self.news.pending.discard(request))
        context.on("requestfailed", self._failed)
        context.on("close", lambda _: self.lose())

    @property
    def tab(self) -> Page:
        """The current one, if it can be worked in."""
        if self.current is None:
            step = "Ask the user to share one in the side panel." if self.wanted.shared else "Open a URL first."
            raise Refusal(f"No tab is open. {step}", "LookupError")
        if fault := self.broken.get(self.current):
            raise Refusal(fault, "ConnectionError")
        if self.current.url.startswith("http") and not is_listed(self.wanted.reach, self.current.url):
            raise blocked(self.current.url, self.wanted, "This tab is at")
        return self.current

    @property
    def url(self) -> str:
        return self.hidden(self.current.url) if self.current else ""

    def lose(self) -> None:
        self.is_gone = True
        self.interrupted.set()

    def block(self, host: str) -> None:
        if host not in self.news.blocked and len(self.news.blocked) < KEPT:
            self.news.blocked.append(host)

    async def read(self) -> Screen:
        screen = await self.reader.read(tab := self.tab)
        self.last_url = tab.url if tab.url.startswith("http") else self.last_url
        if len(self.tabs) > 1:
            screen.notes.append(f"Tab {self.tabs.index(self.tab) + 1} of {len(self.tabs)}.")
        return screen

    async def arrivals(self) -> None:
        """Waits for the tabs that are known to be on their way."""

    async def new_tab(self) -> Page:
        if len(self.tabs) >= MOST_TABS:
            raise Refusal(f"{MOST_TABS} tabs are open, which is the most. Close one first.")
        self.current = page = await self.context.new_page()
        return page

    def _adopt(self, page: Page, own: bool = True) -> None:
        if len(self.tabs) >= MOST_TABS and not self.wanted.shared:
            self._later(page.close())
            return
        self.tabs.append(page)
        self.own |= {page} if own else set()
        self.current = page
        page.on("close", self._closed)
        page.on("crash", self._crashed)
        page.on("download", lambda download: self.news.downloads.append(download))

    def _closed(self, page: Page) -> None:
        self.tabs.remove(page)
        self.own.discard(page)
        self.broken.pop(page, None)
        if self.dialog and self.dialog.page is page:
            self.dialog = None
        if self.current is page:
            self.current = self.tabs[-1] if self.tabs else None

    def _crashed(self, page: Page) -> None:
        self.broken[page] = "The tab has crashed, and what was entered in it is lost. Open its URL again."
        if page is self.current:
            self.interrupted.set()

    def _asked(self, dialog: Dialog) -> None:
        if dialog.type == "alert":
            self.news.alerts = [*self.news.alerts, self.hidden(dialog.message)][-KEPT:]
            self._later(dialog.accept())
        elif self.dialog:
            self._later(dialog.dismiss())
        else:
            self.dialog = dialog
            self.interrupted.set()

    def _requested(self, request: Request) -> None:
        if _is_of_a_tab(request):
            self.news.loads = [*self.news.loads, request][-KEPT:]
        if address_of(request.url) and not is_listed(self.wanted.reach, request.url):
            self.block(host := _host(request.url))
            self.news.kept_back = host if changes(request) else self.news.kept_back
        elif request.resource_type in AWAITED:
            self.news.pending.add(request)

    def _answered(self, request: Request, status: int) -> None:
        self.news.answered(request, status)
        if request.resource_type == "document":
            self.news.pending.discard(request)

    def _failed(self, request: Request) -> None:
        if "ABORTED" not in (request.failure or ""):
            self.news.answered(request, 0)
        self.news.pending.discard(request)

    def _later(self, work: Awaitable[None]) -> None:
        asyncio.ensure_future(work).add_done_callback(lambda task: task.cancelled() or task.exception())


def blocked(url: str, wanted: Wanted, lead: str = "Blocked:") -> Refusal:
    sites = ", ".join(wanted.reach.sites[:10])
    step = f"Stay on {sites}, or tell the user that the host must be added to `allow`."
    return Refusal(f"{lead} {_host(url) or url}, which this browser may not reach. {step}", "PermissionError")


def _host(url: str) -> str:
    return spelled(*address) if (address := address_of(url)) else ""


def _is_of_a_tab(request: Request) -> bool:
    if not request.is_navigation_request():
        return False
    # A pop-up's first request has no frame yet.
    with suppress(Error):
        return request.frame.parent_frame is None
    return True
