"""`agent.knowledge`, with dicts for results, as CUGA's gives."""

from typing import Any

from stepwell.knowledge import Knowledge
from stepwell_protocol.base import Json, plain


class PlainKnowledge:
    def __init__(self, own: Knowledge) -> None:
        self._own = own

    async def ingest(self, file_path: str, scope: Any = "agent", thread_id: str | None = None) -> Json:
        return plain((await self._own.ingest(file_path, scope=scope, thread_id=thread_id))[-1])

    async def search(self, query: str, scope: Any = "agent", limit: int = 10, thread_id: str | None = None) -> Json:
        return plain(await self._own.search(query, limit=limit, scope=scope, thread_id=thread_id))

    async def list_documents(self, scope: Any = "agent", thread_id: str | None = None) -> Json:
        return plain(await self._own.list_documents(scope=scope, thread_id=thread_id))
