"""What a page's requests say of an action."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import Error, Request

from stepwell_screens.elements import Refusal, Verdict

AWAITED = ("document", "xhr", "fetch", "script")
KEPT = 20
PATIENCE_SECONDS = 3
_UNKNOWN = (0, 500, 502, 504)


class InDoubt(Exception):
    """The action may or may not have taken effect."""


@dataclass
class Traffic:
    """Since the present call began."""

    pending: set[Request] = field(default_factory=set)
    loads: list[Request] = field(default_factory=list)
    """The requests for tabs' pages."""
    statuses: dict[Request, int] = field(default_factory=dict)
    """Of each of those, and of each request to change something. 0 stands for no reply."""
    kept_back: str = ""
    """The host of a request to change something that was blocked."""

    def answered(self, request: Request, status: int) -> None:
        if request in self.pending and (changes(request) or request in self.loads) and len(self.statuses) < 5 * KEPT:
            self.statuses.setdefault(request, status)

    @property
    def has_changed(self) -> bool:
        """The site has accepted a request to change something."""
        return any(changes(request) and 0 < status < 400 for request, status in self.statuses.items())

    @property
    def unanswered(self) -> list[Request]:
        return [each for each in self.pending if changes(each) and each not in self.statuses]

    def verdict(self, *, writes: bool) -> Verdict | None:
        """None where nothing is amiss. Raises `InDoubt`."""
        faults = [(request, status) for request, status in self.statuses.items() if not 0 < status < 400]
        for request, status in faults:
            # Beside one that was accepted, a script's request that fails is more likely a report than the deed.
            if writes and changes(request) and status in _UNKNOWN and (request in self.loads or not self.has_changed):
                raise InDoubt(f"its request was sent, and the site {_said(status)}")
        for request, status in faults[:1]:
            if "CACHE_MISS" in (request.failure or ""):
                return "failed", "That page was the answer to a form, which is not sent again. Open a URL."
            if self.has_changed:
                return "unverified", f"The site took one request, and {_said(status)} to another. Do not repeat this."
            if writes or request in self.loads:
                return "failed", f"The site {_said(status)}."
        if self.unanswered and writes:
            return "unverified", "The page still waits for its site. Wait, and do not repeat this."
        return None


class Outstanding:
    """The writes whose requests had no reply by the end of their calls."""

    def __init__(self) -> None:
        self._by_aim: dict[str, list[Request]] = {}

    def note(self, aim: str, requests: list[Request]) -> None:
        if requests:
            self._by_aim = dict([*self._by_aim.items(), (aim, requests)][-KEPT:])

    async def check(self, aim: str) -> None:
        """Before the same write is made again. Raises `Refusal` or `InDoubt`."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                statuses = [await _status(each) for each in self._by_aim.get(aim, ())]
        except TimeoutError:
            raise Refusal(
                "This was done before, and still waits for its site. Wait, and look.", "TimeoutError"
            ) from None
        self._by_aim.pop(aim, None)
        if unknown := [each for each in statuses if each in _UNKNOWN]:
            raise InDoubt(f"it was not made again, but was made before, and the site then {_said(unknown[0])}")


def changes(request: Request) -> bool:
    return request.method not in ("GET", "HEAD", "OPTIONS") and request.resource_type in AWAITED


async def _status(request: Request) -> int:
    with suppress(Error):
        return response.status if (response := await request.response()) else 0
    return 0


def _said(status: int) -> str:
    return f"answered {status}" if status else "gave no reply"
