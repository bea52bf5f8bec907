"""One ingestion, from its claim to the one commit in which its document replaces the last."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from stepwell_chassis.platform import PlatformFile
from stepwell_chassis.points import reached
from stepwell_chassis.tasks import to_the_end
from stepwell_knowledge import chunking
from stepwell_knowledge.embedding import Embedding
from stepwell_knowledge.fetching import fetch
from stepwell_knowledge.parsing.parser import SUFFIXES, Parser
from stepwell_knowledge.settings import Setup
from stepwell_knowledge.upkeep import Upkeep, gist, vectors_of
from stepwell_protocol.base import storable
from stepwell_protocol.errors import ModelUnavailable, Outage, StepwellError, Unavailable, Unreadable
from stepwell_protocol.files import MEGABYTE, sha256
from stepwell_protocol.knowledge import too_large
from stepwell_search.postings import packed
from stepwell_store import documents, indexing, ingestions
from stepwell_store.database import Database
from stepwell_store.transaction import Row, Tx

BEAT_SECONDS = 0.5
PAUSE_SECONDS = 2
"""Before a job that has met an outage is tried again."""
MOST_CHUNKS = 100_000


@dataclass
class Ingesting:
    database: Database
    setup: Setup
    platform: PlatformFile
    embedding: Embedding
    upkeep: Upkeep
    parser: Parser
    job: Row
    """Claimed."""

    def __post_init__(self) -> None:
        self._progress: dict[str, object] = {}

    async def run(self) -> None:
        """Cancelling leaves a served job to another process, and calls any other off."""
        job, work = self.job, self._take_in if self.job.path else self._embed_again
        try:
            await self._under_lease(work)
        except BaseException as error:
            ending: Callable[[Tx], None] = partial(ingestions.release, lease=job)
            if isinstance(error, Outage):
                ending = partial(ingestions.release, lease=job, pause=PAUSE_SECONDS)
            elif isinstance(error, Exception):
                ending = partial(ingestions.fail, lease=job, cause=self._cause(error))
            elif not job.served:
                ending = partial(ingestions.drop, lease=job)
            with suppress(Unavailable):
                await to_the_end(self.database.transact(ending))
            if isinstance(error, Outage) or not isinstance(error, Exception):
                raise

    async def _under_lease(self, work: Callable[[], Awaitable[None]]) -> None:
        """The work stops once its job has been deleted, or taken over."""
        working = asyncio.ensure_future(work())
        try:
            while not (await asyncio.wait([working], timeout=BEAT_SECONDS))[0]:
                with suppress(Unavailable):
                    if not await self.database.transact(lambda tx: ingestions.renew(tx, self.job, **self._progress)):
                        return
            working.result()
        finally:
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)

    async def _take_in(self) -> None:
        job, filename = self.job, documents.filename_of(self.job.path)
        content, password = await self.database.read(partial(ingestions.given, row=job))
        suffix = ""
        if job.url:
            self._at("fetching", 0, 0)
            permits = self.platform.tenant(job.tenant_id) if job.served else None
            content, suffix = await fetch(job.url, job.path, self.setup.megabytes, permits)
        if content is None or len(content) > self.setup.megabytes * MEGABYTE:
            raise too_large(job.path, self.setup.megabytes)
        digest = await asyncio.to_thread(sha256, content)
        if not await self.database.transact(partial(self._goes_on, digest=digest)):
            return
        self._at("reading", 0, 0)
        named = filename + suffix * (suffix in SUFFIXES and PurePosixPath(filename).suffix.lower() not in SUFFIXES)
        try:
            parsed = await self.parser.parse(named, content, password, partial(self._at, "reading"))
        except Unreadable as error:
            raise Unreadable(job.path + str(error).removeprefix(named)) from None
        reached("document.parsed")
        chunks = await asyncio.to_thread(chunking.chunks, parsed, PurePosixPath(filename).stem.replace("_", " "))
        if not 0 < len(chunks) <= MOST_CHUNKS:
            advice = f"has over {MOST_CHUNKS:,} chunks. Split it" if chunks else "holds no text. Check the file"
            raise Unreadable(f"{job.path}: it {advice}.")
        terms = await asyncio.to_thread(lambda: [packed(gist(each)) for each in chunks])
        embedder, vectors = "", list[bytes | None]([None] * len(chunks))
        # Keywords then find it, and a server embeds it once there is a model.
        with suppress(ModelUnavailable):
            model = await self.embedding.model()
            embedder, vectors = model.id, [*await vectors_of(model, chunks, partial(self._at, "embedding"))]
        about = {"id": job.document_id, "tenant_id": job.tenant_id, "holder": job.holder, "path": job.path}
        about |= {"filename": filename, "title": storable(parsed.title)[: chunking.LONGEST_HEADING], "sha256": digest}
        about |= {"size": len(content), "pages": parsed.pages, "embedder": embedder, "given_at": job.created_at}

        def write(tx: Tx) -> None:
            if self._goes_on(tx, digest):
                held = documents.get(tx, job.document_id)
                roles = (held.roles if held else "") if job.roles is None else job.roles
                more = {"roles": roles, "notices": json.dumps(parsed.notices), "added_at": tx.now}
                documents.put(tx, about | more, [*zip(chunks, terms, vectors, strict=True)])
                reached("document.written")

        self._at("storing", 0, 0)
        await self.database.transact(write, "sync")
        reached("document.committed")
        with suppress(Unavailable):
            await self.upkeep.tidy()
        await self.database.transact(partial(ingestions.end, lease=job, status="done"))

    async def _embed_again(self) -> None:
        model, whose = await self.embedding.model(), {"tenant": self.job.tenant_id, "holder": self.job.holder}
        stale = await self.database.read(partial(indexing.stale, model=model.id, **whose))
        await self.database.transact(partial(indexing.lose, **whose))
        for at, document_id in enumerate(stale):
            self._at("embedding", at, len(stale))
            await self.upkeep.embed_again(document_id, model)
        self._at("indexing", 0, 0)
        await self.upkeep.tidy()
        await self.database.transact(partial(ingestions.end, lease=self.job, status="done"))

    def _goes_on(self, tx: Tx, digest: str) -> bool:
        """False if the job is no longer this process's, or is skipped here."""
        if not ingestions.renew(tx, self.job):
            return False
        if needless := ingestions.is_needless(tx, self.job, digest):
            ingestions.end(tx, self.job, "skipped")
        return not needless

    def _at(self, stage: str, done: int, total: int) -> None:
        self._progress = {"stage": stage, "done": done, "total": total}

    def _cause(self, error: Exception) -> str:
        if isinstance(error, StepwellError):
            return str(error)
        level = logging.ERROR if self.job.served else logging.DEBUG
        logging.getLogger("stepwell").log(level, "%s met a fault", self.job.id, exc_info=error)
        return f"Stepwell met a fault of its own ({type(error).__name__}). Please report it."
