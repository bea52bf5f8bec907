"""An agent's documents, and the knowledge service's side of searching them."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Annotated, Literal, Protocol, TypeAlias

from pydantic import BeforeValidator, Field

from stepwell_protocol.base import Message
from stepwell_protocol.errors import Unreadable
from stepwell_protocol.sections import Count, Section, UserRole

KNOWLEDGE = "knowledge"
"""The app of its tools."""
SEARCH, READ, LIST = "knowledge_search", "knowledge_read", "knowledge_list"
INGESTION = "ing_"
"""How the id of one begins."""
USUAL_HITS, MOST_HITS = 10, 100
LONGEST_QUERY = 20_000
DOCUMENT_MEGABYTES = 100
"""Unless STEPWELL_DOCUMENT_MEGABYTES says otherwise."""
PASSWORD_HEADER = "Stepwell-Document-Password"

Scope: TypeAlias = Literal["agent", "session"]
IngestionStatus: TypeAlias = Literal["queued", "running", "done", "skipped", "failed"]

ENABLED = BeforeValidator(lambda value: {"enabled": value} if isinstance(value, bool) else value)


def too_large(name: str, megabytes: int) -> Unreadable:
    return Unreadable(f"{name}: it is over {megabytes} MB. Split it, or raise STEPWELL_DOCUMENT_MEGABYTES.")


class KnowledgeConfig(Section):
    enabled: bool = True
    """False keeps the documents from the agent's runs. They can still be added and searched."""
    results: Annotated[Count, Field(le=20)] = 5
    """The passages that a search gives a model which asks for no other number."""
    private: bool = False
    """What is read from the documents marks the thread private."""


class Document(Message):
    id: str
    """The same for every version of the file."""
    path: str
    """What it is known by. Adding another file under this path replaces it."""
    filename: str
    title: str
    scope: Scope
    thread_id: str | None
    roles: tuple[UserRole, ...]
    """The only ones that can find it, besides admins. With none, all can."""
    size: int
    sha256: str
    pages: int | None
    chunks: int
    notices: tuple[str, ...]
    """What could not be read of it."""
    added_at: datetime


class Ingestion(Message):
    """The job of taking one file in, or of embedding documents again."""

    id: str
    path: str
    """Empty where documents are embedded again."""
    status: IngestionStatus
    """It is `skipped` where the very same file is there already, or a newer one."""
    stage: str = ""
    done: int = 0
    total: int = 0
    """Of the stage: pages, chunks or documents."""
    error: str | None = None
    document: Document | None = None
    created_at: datetime

    @property
    def is_over(self) -> bool:
        return self.status not in ("queued", "running")


class Passage(Message):
    document_id: str
    path: str
    filename: str
    page: int | None = None
    """From 1. In a presentation it is the slide."""
    section: str | None = None
    """The heading above it. In a workbook it is the sheet."""
    text: str

    @property
    def name(self) -> str:
        """With its folder, which may be all that tells it from another."""
        return self.filename if "://" in self.path else "/".join(filter(None, self.path.split("/")[-2:]))

    @property
    def citation(self) -> str:
        """How an answer names it."""
        place = f"{'slide' if self.filename.lower().endswith('.pptx') else 'page'} {self.page}" if self.page else None
        where = place or (self.section or "")[:60]
        return "[" + " ".join(", ".join(filter(None, [self.name, where])).split()).translate(_ROUND) + "]"


_ROUND = str.maketrans("[]", "()")


class Hit(Passage):
    score: float
    """Above 0 and at most 1. It ranks the hits of one search, and means nothing beside another's."""


class Found(Message):
    items: list[Hit]
    """Best first."""
    notices: tuple[str, ...] = ()
    """Why the search was not as good as it could be."""


class Reader(Message):
    """Whose documents are meant, and who asks."""

    tenant: str
    keeper: str | None
    """That of the agent's `Version`, unless only a thread's are meant."""
    thread_id: str | None = None
    roles: tuple[UserRole, ...] | None = None
    """None reads them all."""

    def may_read(self, roles: Collection[str]) -> bool:
        return self.roles is None or not roles or not {"admin", *roles}.isdisjoint(self.roles)


class Knowledge(Protocol):
    async def search(self, reader: Reader, query: str, limit: int) -> Found:
        """Only what the database holds for `reader` at this moment is ever returned."""

    async def tidy(self) -> None:
        """Take deleted documents out of the index, and put in those that it lacks."""


class Deferred:
    """The service that `made` gives, which is first asked for when it is first needed."""

    def __init__(self, made: Callable[[], Knowledge]) -> None:
        self._made = made

    async def search(self, reader: Reader, query: str, limit: int) -> Found:
        return await self._made().search(reader, query, limit)

    async def tidy(self) -> None:
        await self._made().tidy()
