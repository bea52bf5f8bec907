"""An agent's documents on a server."""

import os
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from stepwell.client.wire import Query, Wire, content, read, step
from stepwell.knowledge import Collected, Knowledge
from stepwell_chassis.service_settings import Settings
from stepwell_protocol.base import storable
from stepwell_protocol.knowledge import DOCUMENT_MEGABYTES, PASSWORD_HEADER, Document, Found, Ingestion, Scope

_ROOT = "/v1/knowledge"
# To send one of these twice does no harm.
_REPEATABLE = {"Idempotency-Key": "any"}


class ServedKnowledge(Knowledge):
    _at_once = 4

    def __init__(
        self, wire: Wire, agent: Callable[[], Awaitable[str]], folder: Path | None = None, *, draft: bool = False
    ) -> None:
        super().__init__()
        self._wire, self._agent, self._folder, self._draft = wire, agent, folder, draft

    async def _open(self, scope: Scope | None, thread_id: str | None) -> Collected:
        whose = {"agent": await self._agent(), "scope": scope, "thread_id": thread_id}
        return _Served(self._wire, {**whose, "draft": self._draft})

    async def _locale(self) -> tuple[Path, int]:
        return self._folder or Path.cwd(), Settings(os.environ).count("DOCUMENT_MEGABYTES", DOCUMENT_MEGABYTES)


@dataclass(frozen=True)
class _Served:
    wire: Wire
    whose: Query

    async def add(self, path: str, data: bytes, password: str | None, roles: Collection[str] | None, /) -> Ingestion:
        query = {**self.whose, "roles": None if roles is None else ",".join(roles)}
        headers = _REPEATABLE | ({PASSWORD_HEADER: quote(storable(password))} if password else {})
        return read(Ingestion, content(await self.wire.send("PUT", _at(path), query=query, body=data, headers=headers)))

    async def fetch(self, url: str, password: str | None, roles: Collection[str] | None) -> Ingestion:
        body = {**self.whose, "url": url, "password": password, "roles": roles and [*roles]}
        return await self.wire.post(Ingestion, f"{_ROOT}/urls", body, _REPEATABLE)

    async def reindex(self) -> Ingestion:
        return await self.wire.post(Ingestion, f"{_ROOT}/reindex", self.whose, _REPEATABLE)

    async def ingestion(self, ingestion_id: str) -> Ingestion:
        return await self.wire.get(Ingestion, f"{_ROOT}/ingestions/{step(ingestion_id, 'an id')}", self.whose)

    async def cancel(self, ingestion_id: str) -> Ingestion:
        path = f"{_ROOT}/ingestions/{step(ingestion_id, 'an id')}/cancel"
        return read(Ingestion, content(await self.wire.send("POST", path, query=self.whose, headers=_REPEATABLE)))

    async def ingestions(self) -> list[Ingestion]:
        return [read(Ingestion, each) async for each in self.wire.items(f"{_ROOT}/ingestions", self._whole)]

    async def documents(self) -> list[Document]:
        return [read(Document, each) async for each in self.wire.items(_ROOT, self._whole)]

    async def search(self, query: str, limit: int) -> Found:
        return await self.wire.post(
            Found, f"{_ROOT}/search", {**self.whose, "query": query, "limit": limit}, _REPEATABLE
        )

    async def delete(self, name: str) -> Document:
        return read(Document, content(await self.wire.send("DELETE", _at(name), query=self.whose)))

    @property
    def _whole(self) -> Query:
        return {**self.whose, "limit": 1000}


def _at(path: str) -> str:
    return f"{_ROOT}/documents/{step(path, 'the path of a document')}"
