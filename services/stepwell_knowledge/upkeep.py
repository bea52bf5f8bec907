"""Gives chunks their vectors, and keeps an index outside the process in step with the database."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from stepwell_knowledge.embedding import BATCH, Embedding, Model
from stepwell_knowledge.indexes import Index
from stepwell_protocol.errors import ModelUnavailable
from stepwell_search.vectors import unpacked
from stepwell_store import documents, indexing
from stepwell_store.database import Database
from stepwell_store.documents import Chunk
from stepwell_store.transaction import Row, Tx

PUT_AT_ONCE = 256


async def vectors_of(model: Model, chunks: Sequence[Chunk], progress: Callable[[int, int], None]) -> list[bytes]:
    found: list[bytes] = []
    for at in range(0, len(chunks), BATCH):
        progress(at, len(chunks))
        rows = await model.embed([gist(each) for each in chunks[at : at + BATCH]])
        found += [row.astype("<f4").tobytes() for row in rows]
    return found


def gist(chunk: Chunk | Row) -> str:
    """What a model reads of it."""
    return f"{chunk.context}\n{chunk.text}"


class Upkeep:
    def __init__(self, database: Database, embedding: Embedding, index: Index | None) -> None:
        self._database, self._embedding, self._index = database, embedding, index
        self._tidying = asyncio.Lock()

    async def embed_again(self, document_id: str, model: Model) -> None:
        """From its stored chunks. If it is replaced or deleted meanwhile, that stands."""
        row, stored = await self._read(document_id)
        if row is None or row.embedder == model.id:
            return
        chunks = [Chunk(each.text, each.page, each.section, each.context) for each in stored]
        vectors = await vectors_of(model, chunks, lambda done, total: None)
        parts = [*zip(chunks, (bytes(each.terms) for each in stored), vectors, strict=True)]

        def write(tx: Tx) -> None:
            if (now := documents.get(tx, document_id)) and now.edition == row.edition:
                documents.put(tx, now._asdict() | {"embedder": model.id}, parts)

        await self._database.transact(write)

    async def embed_the_rest(self) -> None:
        """The documents that came while there was no model."""
        while some := await self._database.read(indexing.unembedded):
            for document_id in some:
                await self.embed_again(document_id, await self._embedding.model())

    async def tidy(self) -> None:
        if (index := self._index) is None:
            return
        async with self._tidying:
            while notes := await self._database.read(partial(indexing.gone, index=index.name)):
                for note in notes:
                    await index.remove(note.embedder, [documents.chunk_id(note.edition, n) for n in range(note.chunks)])
                    await self._database.transact(partial(indexing.swept, note=note))
            try:
                model = (await self._embedding.model()).id
            except ModelUnavailable:
                return
            if await index.is_empty(model):
                await self._database.transact(partial(indexing.lose_all, model=model))
            while some := await self._database.read(partial(indexing.behind, index=index.name, model=model)):
                for document_id in some:
                    await self._put(index, document_id)

    async def _put(self, index: Index, document_id: str) -> None:
        row, stored = await self._read(document_id)

        def note(tx: Tx, indexed: bool) -> bool:
            now = documents.get(tx, document_id)
            if is_there := bool(row and now and now.edition == row.edition):
                documents.change(tx, document_id, index_name=index.name, indexed=indexed)
            elif indexed:
                # It has gone while it was being put in, perhaps after it was last swept out.
                documents.note_gone(tx, row, index.name)
            return is_there

        # The intent comes first, so that a deletion after a crash here still reaches the index.
        if row and await self._database.transact(partial(note, indexed=False)):
            for at in range(0, len(stored), PUT_AT_ONCE):
                some = stored[at : at + PUT_AT_ONCE]
                vectors = unpacked([each.vector for each in some])
                await index.put(row.embedder, row.shelf_id, [each.id for each in some], vectors)
            await self._database.transact(partial(note, indexed=True))

    async def _read(self, document_id: str) -> tuple[Row | None, list[Row]]:
        def read(tx: Tx) -> tuple[Row | None, list[Row]]:
            row = documents.get(tx, document_id)
            return row, documents.chunks_of(tx, row.edition) if row else []

        return await self._database.read(read)
