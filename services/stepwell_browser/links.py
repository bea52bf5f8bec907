"""The extensions that are linked to this process, and the sessions in their tabs."""

from contextlib import AbstractAsyncContextManager

from stepwell_browser.chromium import Chromium
from stepwell_browser.session import Session
from stepwell_protocol.browser import BrowserUnavailable, Page
from stepwell_protocol.replicas import Line
from stepwell_screens.elements import Refusal


class Links:
    def __init__(self, chromium: Chromium) -> None:
        self._chromium = chromium

    def has(self, thread: str) -> bool:
        return False

    def open(self, thread: str) -> AbstractAsyncContextManager[Line]:
        raise BrowserUnavailable("This release takes no extension.")

    async def session(self, wanted: Page) -> Session:
        raise Refusal("No tab is shared. Ask the user to share one in the side panel.", "ConnectionError")

    async def follow(self, session: Session) -> None:
        """Before each call: the tab that the user is in becomes the current one."""
