"""Makes one call in a session, and says what came of it whatever the page does meanwhile."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from playwright.async_api import Error
from playwright.async_api import TimeoutError as TooSlow

from stepwell_browser import aiming, inputs, looks, moves
from stepwell_browser.session import News, Session
from stepwell_browser.steps import Step
from stepwell_browser.traffic import InDoubt
from stepwell_protocol.base import Json
from stepwell_protocol.browser import WRITES, Action, Order
from stepwell_protocol.screens import Aim, Picture
from stepwell_protocol.wording import short
from stepwell_screens.elements import Refusal

T = TypeVar("T")

_ACTIONS: dict[Action, Callable[[Step], Awaitable[Json]]] = {
    "open": moves.open_url,
    "back": moves.back,
    "scroll": moves.scroll,
    "wait": moves.wait,
    "tabs": moves.tabs,
    "look": looks.look,
    "table": looks.table,
    "screenshot": looks.screenshot,
    "click": inputs.click,
    "hover": inputs.hover,
    "type": inputs.type_into,
    "select": inputs.select,
    "press": inputs.press,
    "drag": inputs.drag,
    "upload": inputs.upload,
    "download": inputs.download,
    "dialog": inputs.dialog,
}
_UNRECORDED = ("look", "table", "screenshot")
_HUNG = "The page does not respond. Wait and look again, or open its URL again, which replaces the tab."


class _Asked(Exception):
    """A dialog has stopped the page."""


async def aim(session: Session, order: Order, pictured: bool) -> tuple[Aim, Picture | None]:
    """Raises `Refusal`."""

    async def work() -> tuple[Aim, Picture | None]:
        aimed = await aiming.aim(session, order)
        if not pictured or session.dialog:
            return aimed.aim(order), session.picture if pictured else None
        return aimed.aim(order), await looks.picture(session, aimed=aimed.element)

    try:
        return await _guarded(session, order, work)
    except _Asked:
        raise Refusal(_asks(session)) from None


async def perform(session: Session, order: Order) -> tuple[Json, dict[str, bytes]]:
    """And its downloads. Raises `Refusal` or `InDoubt`."""
    step, session.news = Step(session, order), News()

    async def work() -> Json:
        if order.action in (*WRITES, "hover"):
            step.aimed = await aiming.aim(session, order)
        if order.action not in WRITES:
            return await _ACTIONS[order.action](step)
        if order.expected not in ((now := step.aimed.aim(order)).what, now.print):
            raise Refusal("The page changed just as this was about to be done, so it was not. Look again.")
        await session.outstanding.check(now.what)
        report = await _ACTIONS[order.action](step)
        session.outstanding.note(now.what, session.news.unanswered)
        return report

    try:
        return await _guarded(session, order, work), step.files
    except _Asked:
        if order.action == "look":
            return _asks(session), {}
        if step.sent or order.action in ("open", "back", "wait"):
            return step.result(("verified", "A dialog has opened."), _asks(session)), step.files
        raise Refusal(_asks(session)) from None
    except Refusal as error:
        if step.sent:
            raise InDoubt(str(error).partition(". ")[0].partition(", ")[0].lower()) from None
        raise


async def recorded(session: Session, order: Order) -> Picture | None:
    """A picture is no reason for a call to fail."""
    if order.page.records and order.action not in _UNRECORDED:
        return await current(session)
    return None


async def current(session: Session) -> Picture | None:
    with suppress(Refusal, Error, TimeoutError):
        if not session.dialog:
            session.picture = await asyncio.wait_for(looks.picture(session), looks.PICTURE_MS / 1000)
        return session.picture
    return None


async def _guarded(session: Session, order: Order, work: Callable[[], Awaitable[T]]) -> T:
    if session.dialog and order.action not in ("dialog", "open", "tabs"):
        raise _Asked
    session.interrupted.clear()
    tab = session.current
    working, interrupted = asyncio.ensure_future(work()), asyncio.ensure_future(session.interrupted.wait())
    try:
        await asyncio.wait([working, interrupted], timeout=order.seconds * 0.9, return_when=asyncio.FIRST_COMPLETED)
    finally:
        is_done = working.done()
        working.cancel()
        interrupted.cancel()
        working.add_done_callback(lambda task: task.cancelled() or task.exception())
    if is_done and not working.exception():
        return working.result()
    # When Playwright's own driver dies, no event says so.
    if is_done and "has been closed" in str(working.exception()) and tab is session.current:
        session.lose()
    raise _cause(session, working.exception() if is_done else None)


def _cause(session: Session, error: BaseException | None) -> BaseException:
    if isinstance(error, InDoubt):
        return error
    if session.is_gone:
        return Refusal(session.lost, "ConnectionError")
    if isinstance(error, Refusal):
        return error
    if session.current in session.broken and session.current:
        return Refusal(session.broken[session.current], "ConnectionError")
    if session.dialog and session.interrupted.is_set():
        return _Asked()
    if error is None or isinstance(error, TooSlow | TimeoutError):
        return Refusal(_HUNG, "TimeoutError")
    # What a page returns is not to be trusted, even in its form.
    logging.getLogger("stepwell").debug("A call to a page failed: %s", type(error).__name__)
    said = short(session.hidden(str(error)).partition("\n")[0], 200)
    return Refusal(f"The page broke off the call ({said}). Look again.")


def _asks(session: Session) -> str:
    dialog = session.dialog
    if dialog is None:
        return "A dialog came and went. Look again."
    said = "Leave the page?" if dialog.type == "beforeunload" else " ".join(session.hidden(dialog.message).split())
    kind = "prompt" if dialog.type == "prompt" else "dialog"
    return f"A {kind} asks: {short(said, 500)!r}. Answer it with the dialog tool."
