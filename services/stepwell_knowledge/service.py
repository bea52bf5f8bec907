"""The knowledge service. Its parts are loaded when they are first needed, so a process with no documents has none."""

from __future__ import annotations

import asyncio
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from stepwell_chassis.platform import PlatformFile
from stepwell_chassis.service_settings import Settings
from stepwell_chassis.telemetry import metrics
from stepwell_chassis.telemetry.metrics import Gauges
from stepwell_knowledge.settings import Setup
from stepwell_protocol.errors import BadInput, MissingExtra, Unavailable
from stepwell_protocol.knowledge import LONGEST_QUERY, MOST_HITS, Found, Reader
from stepwell_store import documents, indexing, ingestions
from stepwell_store.database import Database
from stepwell_store.leases import Owner

if TYPE_CHECKING:
    from stepwell_knowledge.embedding import Embedding
    from stepwell_knowledge.parsing.parser import Parser
    from stepwell_knowledge.searching import Searching
    from stepwell_knowledge.upkeep import Upkeep


@dataclass(frozen=True)
class _Parts:
    embedding: Embedding
    upkeep: Upkeep
    searching: Searching


def need_extra() -> None:
    if not find_spec("numpy"):
        raise MissingExtra("knowledge", "Reading and searching documents")


class KnowledgeService:
    def __init__(self, database: Database, owner: Owner, platform: PlatformFile, settings: Settings) -> None:
        self._database, self._owner, self._platform, self._env = database, owner, platform, settings.env
        self.setup = Setup.of(settings)
        self._idle: list[Parser] = []
        self._closing = AsyncExitStack()
        self._parts: _Parts | None = None
        self._loading, self._has_tidied = asyncio.Lock(), False

    async def search(self, reader: Reader, query: str, limit: int) -> Found:
        if not isinstance(query, str) or not query.strip() or len(query) > LONGEST_QUERY:
            raise BadInput(f"A query is text of 1 to {LONGEST_QUERY:,} characters. Say what to look for.")
        if type(limit) is not int or not 1 <= limit <= MOST_HITS:
            raise BadInput(f"`limit` is a number from 1 to {MOST_HITS}. Correct it.")
        if self._parts is None and not await self._database.read(partial(documents.open_shelves, reader=reader)):
            return Found(items=[])
        if not self._has_tidied:
            with suppress(Unavailable):
                await self.tidy()
        began, found = time.monotonic(), await (await self._ready()).searching.search(reader, query, limit)
        kind = "degraded" if found.notices else "whole"
        self._database.telemetry.meter.record(metrics.SEARCH_SECONDS, time.monotonic() - began, kind)
        return found

    async def tidy(self) -> None:
        self._has_tidied = True
        if any((self.setup.qdrant, self.setup.vector_store)) and await self._database.read(indexing.has_any):
            await (await self._ready()).upkeep.tidy()

    async def keep_up(self) -> None:
        """All that a server does unasked."""
        await self._database.transact(ingestions.forget_old)
        await self.tidy()
        if await self._database.read(indexing.unembedded):
            await (await self._ready()).upkeep.embed_the_rest()

    async def due(self, *, served: bool = True) -> list[str]:
        """The ingestions that nobody is working on. Only a server knows what those that are `served` may fetch."""
        rows = await self._database.read(partial(ingestions.due, owner=self._owner))
        return [row.id for row in rows if served or not row.served]

    async def ingest(self, ingestion_id: str) -> None:
        """Carry it to its end, unless another process has it. A file that cannot be read fails only its own job."""
        job = await self._database.transact(partial(ingestions.claim, job=ingestion_id, owner=self._owner))
        if job is None:
            return
        try:
            parts = await self._ready()
        except BadInput as error:
            await self._database.transact(partial(ingestions.fail, lease=job, cause=str(error)))
            return
        from stepwell_knowledge.ingesting import Ingesting

        parser = self._idle.pop() if self._idle else self._new_parser()
        try:
            await Ingesting(
                self._database, self.setup, self._platform, parts.embedding, parts.upkeep, parser, job
            ).run()
        finally:
            self._idle.append(parser)

    async def gauges(self) -> Gauges:
        return await self._database.read(ingestions.gauges)

    async def aclose(self) -> None:
        await self._closing.aclose()

    async def _ready(self) -> _Parts:
        async with self._loading:
            # Their imports take seconds, which the loop cannot spare.
            self._parts = self._parts or await asyncio.to_thread(self._load)
        return self._parts

    def _load(self) -> _Parts:
        need_extra()
        from stepwell_knowledge.embedding import Embedding
        from stepwell_knowledge.indexes import index_of
        from stepwell_knowledge.searching import Searching
        from stepwell_knowledge.upkeep import Upkeep

        database, embedding = self._database, Embedding(self._database, self.setup, self._env)
        self._closing.push_async_callback(embedding.aclose)
        if index := index_of(self.setup):
            self._closing.push_async_callback(index.aclose)
        searching = Searching(database, embedding, index, self.setup.reranker)
        return _Parts(embedding, Upkeep(database, embedding, index), searching)

    def _new_parser(self) -> Parser:
        from stepwell_knowledge.parsing.parser import Parser

        setup = self.setup
        parser = Parser(seconds=setup.parse_seconds, megabytes=setup.parse_megabytes, layout_models=setup.layout_models)
        self._closing.push_async_callback(parser.aclose)
        return parser
