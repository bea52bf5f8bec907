"""The browser service."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from weakref import WeakValueDictionary

from playwright.async_api import Error

from stepwell_browser import calls
from stepwell_browser.chromium import Chromium
from stepwell_browser.links import Links
from stepwell_browser.proxy import Proxy
from stepwell_browser.session import Session
from stepwell_browser.sharing import SharedSession
from stepwell_browser.traffic import InDoubt
from stepwell_chassis.telemetry import metrics
from stepwell_chassis.telemetry.metrics import Gauges, Meter
from stepwell_protocol.browser import WRITES, BrowserUnavailable, Order, Page, PageState, Reply
from stepwell_protocol.replicas import LINKED, Held, Line
from stepwell_protocol.screens import Picture
from stepwell_protocol.tools import Raised
from stepwell_screens.elements import Refusal

REPLIES_KEPT = 8


class BrowserService:
    def __init__(self, env: Mapping[str, str], capacity: int, meter: Meter) -> None:
        self._chromium, self._capacity, self._meter = Chromium(env), capacity, meter
        self._links = Links()
        self._sessions: dict[tuple[str, str], Session] = {}
        self._proxies: dict[Session, Proxy] = {}
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._opening = 0
        self._sweeper: asyncio.Task[None] | None = None

    async def prepare(self, launch: bool = False) -> str:
        return f"Chromium {(await self._chromium.started()).version}" if launch else ""

    async def check(self) -> None:
        """For readiness. It starts nothing."""
        self._chromium.program  # noqa: B018 - it raises

    async def aim(self, order: Order, pictured: bool = False) -> Reply:
        async def work(session: Session) -> Reply:
            aim, picture = await calls.aim(session, order, pictured)
            return Reply(state=_state(session), aim=aim, picture=picture)

        return await self._in_turn(order, work)

    async def perform(self, order: Order) -> Reply:
        async def work(session: Session) -> Reply:
            if order.action not in WRITES and order.id in session.replies:
                return session.replies[order.id]
            if proxy := self._proxies.get(session):
                proxy.is_writing = order.action in WRITES
            try:
                value, files = await calls.perform(session, order)
            except InDoubt as doubt:
                return Reply(state=_state(session), doubt=str(doubt), picture=session.picture)
            finally:
                if proxy:
                    proxy.is_writing = False
                self._meter.record(metrics.BROWSER_BLOCKED, len(session.news.blocked))
            picture, sign_in = await calls.recorded(session, order), await _sign_in(session, order)
            reply = Reply(state=_state(session, sign_in), value=value, files=files, picture=picture)
            if order.action in ("open", "back", "scroll", "tabs"):
                session.replies = dict([*session.replies.items(), (order.id, reply)][-REPLIES_KEPT:])
            return reply

        return await self._in_turn(order, work)

    async def picture(self, thread: str) -> Picture | None:
        own = [
            (session.used_at, key)
            for key, session in self._sessions.items()
            if key[0] == thread and not session.is_gone
        ]
        if not own:
            return None
        session, turn = self._sessions[max(own)[1]], self._turns.setdefault(max(own)[1], asyncio.Lock())
        if turn.locked():
            return session.picture
        async with turn:
            return await calls.current(session)

    async def holds(self, key: str) -> Held:
        ids = [each.id for (thread, _), each in self._sessions.items() if thread == key]
        has_room = len(self._sessions) + self._opening < self._capacity
        return Held(ids=(*ids, *[LINKED] * self._links.has(key)), has_room=has_room)

    @asynccontextmanager
    async def link(self, thread: str) -> AsyncIterator[Line]:
        async with self._links.open(thread) as line:
            yield line

    async def gauges(self) -> Gauges:
        kinds = Counter("shared" if each.wanted.shared else "own" for each in self._sessions.values())
        pages: dict[tuple[str, ...], float] = {(kind,): kinds[kind] for kind in ("own", "shared")}
        return {metrics.BROWSER_PAGES: pages, metrics.BROWSER_CAPACITY: {(): self._capacity}}

    async def aclose(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        await asyncio.gather(*map(self._close, [*self._sessions]))
        await self._chromium.aclose()

    async def _in_turn(self, order: Order, work: Callable[[Session], Awaitable[Reply]]) -> Reply:
        key = order.page.thread, order.page.key
        async with self._turns.setdefault(key, asyncio.Lock()):
            try:
                return await work(await self._session(key, order))
            except Refusal as refusal:
                state = _state(session) if (session := self._sessions.get(key)) else None
                return Reply(state=state, error=Raised(message=str(refusal), type=refusal.type))
            finally:
                if session := self._sessions.get(key):
                    session.used_at = time.monotonic()

    async def _session(self, key: tuple[str, str], order: Order) -> Session:
        wanted, session = order.page, self._sessions.get(key)
        crashed = bool(session and session.is_gone)
        # Another replica has had the thread in between, or it has gone over to the user's own tabs.
        is_outdated = session and (
            wanted.state.session not in ("", session.id) or wanted.shared != session.wanted.shared
        )
        if session and (crashed or is_outdated):
            self._meter.record(metrics.BROWSER_CLOSED, 1, "crashed" if crashed and not wanted.shared else "replaced")
            await self._close(key)
            session = None
        if session is None and wanted.state.session and order.action != "open" and not wanted.shared:
            why = "its browser has crashed" if crashed else "it was idle for too long, or its browser was restarted"
            raise Refusal(
                f"The page is gone, since {why}. This call was not made, and what was entered there is lost. "
                f"Open {wanted.state.url or 'it'} again, and look before you go on.",
                "ConnectionError",
            )
        session = self._sessions[key] = session or await self._open(wanted)
        session.wanted = wanted
        session.hidden.add([*order.hidden, *([order.password.value] if order.password else [])])
        self._sweeper = (
            self._sweeper if self._sweeper and not self._sweeper.done() else asyncio.create_task(self._sweep())
        )
        if isinstance(session, SharedSession):
            await session.follow()
        else:
            self._proxies[session].limit(wanted.reach)
        if wanted.start_url and not (session.tabs or wanted.state.session or wanted.shared or order.action == "open"):
            await calls.perform(session, order.model_copy(update={"action": "open", "args": {}}))
        return session

    async def _open(self, wanted: Page) -> Session:
        if len(self._sessions) + self._opening >= self._capacity:
            raise Refusal(
                f"The browser has {self._capacity} threads' pages open, which is the most. Try later, or have the "
                "operator raise STEPWELL_PAGES.",
                "ConnectionError",
            )
        self._opening += 1
        try:
            return await (self._links.session(wanted) if wanted.shared else self._own(wanted))
        finally:
            self._opening -= 1

    async def _own(self, wanted: Page) -> Session:
        proxy = Proxy(wanted.reach)
        try:
            context = await self._chromium.context(await proxy.start(), json.loads(wanted.state.sign_in or "null"))
        except BaseException as error:
            await proxy.aclose()
            if isinstance(error, Error):
                raise BrowserUnavailable("Chromium has ended as a page was being made. Resume the run.") from None
            raise
        self._proxies[session := Session(context, wanted, context.close)] = proxy
        proxy.on_blocked = session.block
        count = partial(self._meter.record, metrics.BROWSER_CLOSED, 1, "crashed")
        context.on("page", lambda tab: tab.on("crash", lambda _: count()))
        return session

    async def _close(self, key: tuple[str, str]) -> None:
        if session := self._sessions.pop(key, None):
            with suppress(Exception):
                await asyncio.wait_for(session.close(), 10)
            if proxy := self._proxies.pop(session, None):
                await proxy.aclose()

    async def _sweep(self) -> None:
        """For as long as there are pages."""
        while self._sessions or self._opening:
            await asyncio.sleep(min([5, *(each.wanted.idle_seconds / 4 for each in self._sessions.values())]))
            for key, session in [*self._sessions.items()]:
                turn = self._turns.setdefault(key, asyncio.Lock())
                is_let_go = session.wanted.shared and session.is_gone
                is_idle = time.monotonic() - session.used_at > session.wanted.idle_seconds
                if not turn.locked() and self._sessions.get(key) is session and (is_idle or is_let_go):
                    async with turn:
                        self._meter.record(metrics.BROWSER_CLOSED, 1, "idle")
                        await self._close(key)
            if not (self._sessions or self._opening):
                await self._chromium.rest()


def _state(session: Session, sign_in: str | None = None) -> PageState:
    """A page that has been lost stays known, so that every call is told so until one opens another."""
    was = session.wanted.state
    if session.current is None:
        return was.model_copy(update={"refs": session.refs.given, "sign_in": None})
    return PageState(session=session.id, url=session.url or was.url, refs=session.refs.given, sign_in=sign_in)


async def _sign_in(session: Session, order: Order) -> str | None:
    if not order.page.keeps_sign_in or order.page.shared or session.dialog or order.action in ("table", "screenshot"):
        return None
    with suppress(Error, TimeoutError):
        now = json.dumps(await asyncio.wait_for(session.context.storage_state(), 5), sort_keys=True)
        if now != session.sign_in:
            session.sign_in = now
            return now
    return None
