"""Vector indexes outside the process. One holds ids, shelves and vectors and no text, and only proposes candidates."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Protocol

from stepwell_knowledge.settings import Setup
from stepwell_protocol.errors import MissingExtra, Unavailable
from stepwell_search.postings import Scores

SHELF = "shelf"
"""The one field that is stored beside a vector."""


class IndexUnavailable(Unavailable):
    code = "index_unavailable"


class Index(Protocol):
    """Each `model` has a collection of its own. Any method may raise `IndexUnavailable`."""

    name: str
    """Tells it from another that the same database may have used."""

    async def is_empty(self, model: str) -> bool:
        """True only when that is certain."""

    async def put(self, model: str, shelf: str, ids: Sequence[str], vectors: Scores) -> None: ...

    async def remove(self, model: str, ids: Sequence[str]) -> None: ...

    async def nearest(self, model: str, shelves: Sequence[str], asked: Scores, count: int) -> list[str]:
        """The ids of the `count` chunks on those shelves that are nearest to each of the vectors."""

    async def aclose(self) -> None: ...


def index_of(setup: Setup) -> Index | None:
    """None where the vectors are kept in the process."""
    if setup.vector_store:
        if not find_spec("langchain_core"):
            raise MissingExtra("langchain", "STEPWELL_VECTOR_STORE")
        from stepwell_knowledge.indexes.langchain import LangChainIndex

        return LangChainIndex(setup.vector_store)
    if setup.qdrant:
        if not find_spec("qdrant_client"):
            raise MissingExtra("knowledge", "STEPWELL_QDRANT_URL")
        from stepwell_knowledge.indexes.qdrant import QdrantIndex

        return QdrantIndex(setup.qdrant)
    return None


def collection(model: str) -> str:
    """A name that every store takes."""
    return f"Stepwell_{model}"
