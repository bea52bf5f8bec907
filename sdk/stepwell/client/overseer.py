"""The audit trail and the kill switch of a server."""

from collections.abc import AsyncGenerator

from stepwell.client.wire import Wire, content, read
from stepwell_protocol.audit import MOST_BREAKS, AuditEntry, AuditQuery, NewStop, Scope, Stop, StopSet, Verification


class ServerOverseer:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire

    async def entries(self, query: AuditQuery) -> AsyncGenerator[AuditEntry, None]:
        async for item in self._wire.items("/v1/audit", query.model_dump(mode="json") | {"limit": 500}):
            yield read(AuditEntry, item)

    async def verify(self, scope: Scope) -> Verification:
        found = Verification()
        while True:
            # It changes nothing, so it is safe to send again.
            again, query = {"Idempotency-Key": "verify"}, {"cursor": found.next_cursor}
            reply = await self._wire.send("POST", "/v1/audit/verify", query=query, body=scope, headers=again)
            found = found.followed_by(read(Verification, content(reply)))
            if not found.next_cursor or len(found.breaks) == MOST_BREAKS:
                return found.model_copy(update={"next_cursor": None})

    async def in_force(self) -> list[Stop]:
        return [read(Stop, item) async for item in self._wire.items("/v1/stops")]

    async def set(self, wanted: NewStop) -> StopSet:
        return await self._wire.post(StopSet, "/v1/stops", wanted)

    async def lift(self, wanted: NewStop) -> Stop:
        return await self._wire.post(Stop, "/v1/stops/lift", wanted)
