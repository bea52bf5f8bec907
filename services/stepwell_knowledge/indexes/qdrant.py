"""Qdrant, over REST. A point is a chunk's id and vector, with its shelf as the only payload."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar
from uuid import UUID

from qdrant_client import AsyncQdrantClient, models
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from stepwell_knowledge.indexes import SHELF, IndexUnavailable, collection
from stepwell_knowledge.settings import Address
from stepwell_protocol.errors import BadConfig
from stepwell_search.postings import Scores

READ_SECONDS = 3
"""A search waits for this, and can do without."""
WRITE_SECONDS = 20

T = TypeVar("T")


class QdrantIndex:
    name = "qdrant"

    def __init__(self, address: Address) -> None:
        if address.key and not (address.key.isascii() and address.key.isprintable()):
            raise BadConfig("STEPWELL_QDRANT_KEY holds a character that no header can. Copy it again.")
        self._client = AsyncQdrantClient(
            url=address.url,
            # An address with no port then means 80 or 443, as it does everywhere else.
            port=None,
            timeout=WRITE_SECONDS,
            check_compatibility=False,
            # As `api_key` it would bring a warning, though plain HTTP is usual within a cluster.
            metadata={"api-key": address.key} if address.key else {},
        )
        self._made: set[str] = set()

    async def is_empty(self, model: str) -> bool:
        async with _asking(READ_SECONDS):
            page = await self._if_there(model, self._client.scroll(collection(model), limit=1, with_payload=False))
            return not (page and page[0])

    async def put(self, model: str, shelf: str, ids: Sequence[str], vectors: Scores) -> None:
        points = models.Batch(ids=_uuids(ids), vectors=vectors.tolist(), payloads=[{SHELF: shelf}] * len(ids))
        upsert = partial(self._client.upsert, collection(model), points)
        async with _asking(WRITE_SECONDS):
            if model not in self._made or await self._if_there(model, upsert()) is None:
                await self._make(model, vectors.shape[1])
                await upsert()

    async def remove(self, model: str, ids: Sequence[str]) -> None:
        points = models.PointIdsList(points=_uuids(ids))
        async with _asking(WRITE_SECONDS):
            await self._if_there(model, self._client.delete(collection(model), points))

    async def nearest(self, model: str, shelves: Sequence[str], asked: Scores, count: int) -> list[str]:
        only = models.Filter(must=[models.FieldCondition(key=SHELF, match=models.MatchAny(any=[*shelves]))])
        queries = [models.QueryRequest(query=row, filter=only, limit=count) for row in asked.tolist()]
        async with _asking(READ_SECONDS):
            answers = await self._if_there(model, self._client.query_batch_points(collection(model), queries))
            return [UUID(str(point.id)).hex for answer in answers or () for point in answer.points]

    async def aclose(self) -> None:
        await self._client.close()

    async def _make(self, model: str, width: int) -> None:
        client, name = self._client, collection(model)
        if not await client.collection_exists(name):
            try:
                await client.create_collection(name, models.VectorParams(size=width, distance=models.Distance.COSINE))
            except UnexpectedResponse:
                # Another replica may have been first.
                if not await client.collection_exists(name):
                    raise
        # Also where it exists, since its maker may have died before this step.
        by_shelf = models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True)
        await client.create_payload_index(name, SHELF, by_shelf)
        self._made.add(model)

    async def _if_there(self, model: str, request: Awaitable[T]) -> T | None:
        """None if the model has no collection."""
        try:
            return await request
        except UnexpectedResponse as error:
            if error.status_code != 404:
                raise
        # Raises if that 404 was some other server's, which must not pass for a deletion.
        await self._client.collection_exists(collection(model))
        self._made.discard(model)
        return None


def _uuids(ids: Sequence[str]) -> list[models.ExtendedPointId]:
    return [str(UUID(each)) for each in ids]


@asynccontextmanager
async def _asking(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except Exception as error:  # noqa: BLE001 - the client's errors share no other base
        raise IndexUnavailable(f"Qdrant {_fault(error)}") from None


def _fault(error: Exception) -> str:
    """Never in the server's words, or the client's, which may repeat a header."""
    if isinstance(error, UnexpectedResponse):
        if error.status_code in (401, 403):
            return f"refuses the key ({error.status_code}). Set STEPWELL_QDRANT_KEY to one that may read and write."
        return f"answers {error.status_code}. Check STEPWELL_QDRANT_URL, and read that server's log."
    cause = error.source if isinstance(error, ResponseHandlingException) else error
    return f"gives no answer ({type(cause).__name__}). Check that it runs, at STEPWELL_QDRANT_URL."
