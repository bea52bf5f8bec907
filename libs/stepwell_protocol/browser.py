"""The browser service's side of a call."""

from contextlib import AbstractAsyncContextManager
from typing import Literal, Protocol, TypeAlias

from pydantic import Field

from stepwell_protocol.base import Json, Message
from stepwell_protocol.errors import SourceUnavailable
from stepwell_protocol.replicas import Line
from stepwell_protocol.screens import Outcome, Picture

Action: TypeAlias = Literal[
    "open", "look", "click", "type", "select", "press", "hover", "scroll", "drag", "wait", "back", "tabs", "dialog",
    "upload", "download", "screenshot", "table",
]  # fmt: skip

WRITES: tuple[Action, ...] = ("click", "type", "select", "press", "drag", "dialog", "upload", "download")
"""Each is aimed before it meets the gate, and is in doubt if it breaks off."""
LARGEST_FILE = 45 * 2**20


class BrowserUnavailable(SourceUnavailable):
    """No page can be had now, and nothing was sent to one."""

    code = "browser_unavailable"


class Reach(Message):
    """Where a page's requests may go."""

    sites: tuple[str, ...]
    networks: tuple[str, ...] | None = None
    """The private ranges in which a listed name may lie. None is any, as for a local config."""
    proxy: str | None = Field(default=None, repr=False)


class PageState(Message):
    """What the registry stores of a page, and gives back with the next call."""

    session: str = ""
    """Another whenever the page has had to be made anew, and empty where there is none."""
    url: str = ""
    refs: int = 0
    """How many references have been given out. None is given twice."""
    sign_in: str | None = Field(default=None, repr=False)
    """In a reply, only if it has changed."""


class Page(Message):
    thread: str
    """The id of the thread's workspace, which is another once the thread has been erased."""
    key: str
    """Tells apart the pages of one thread's agents and apps."""
    shared: bool = False
    """It is a tab of the user's own browser, and no other may stand in for that."""
    state: PageState = PageState()
    reach: Reach
    start_url: str | None = None
    idle_seconds: float = 900
    look_tokens: int = 2500
    keeps_sign_in: bool = False
    records: bool = False
    takes_files: bool = False


class Password(Message):
    value: str = Field(repr=False)
    sites: tuple[str, ...]
    any_field: bool = False


class Order(Message):
    page: Page
    id: str
    """The call's. A read that comes twice is made once."""
    action: Action
    args: dict[str, Json]
    seconds: float
    expected: str = ""
    """For a write: the `what` or the `print` of its aim. It is not made on anything else."""
    password: Password | None = None
    hidden: tuple[str, ...] = Field(default=(), repr=False)
    """All of the app's secrets, which a page may show without their having been typed into it."""
    files: dict[str, bytes] = Field(default_factory=dict)


class Reply(Outcome):
    state: PageState | None
    """None where it is as it was."""
    files: dict[str, bytes] = Field(default_factory=dict)
    """Downloads, by their names."""


class Browser(Protocol):
    async def prepare(self, launch: bool = False) -> str:
        """Raise unless pages can be had. With `launch`, it tries, and says what it has started."""

    async def aim(self, order: Order, pictured: bool = False) -> Reply:
        """Find what a write would act on, and do nothing to it."""

    async def perform(self, order: Order) -> Reply:
        """Raises only where nothing was done."""

    async def picture(self, thread: str) -> Picture | None:
        """The page that the thread has used last, as it is now. This does not keep it from going idle."""


class Browsers(Browser, Protocol):
    def link(self, thread: str) -> AbstractAsyncContextManager[Line]:
        """While it is open, the thread's pages are the tabs that the extension at its other end shares."""
