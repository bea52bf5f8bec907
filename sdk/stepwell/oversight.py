"""The audit trail and the kill switch: the same methods on an `Agent` and on a client."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from datetime import datetime
from typing import TYPE_CHECKING, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from stepwell_protocol.errors import BadInput

if TYPE_CHECKING:
    from stepwell_protocol.audit import AuditEntry, AuditQuery, NewStop, Scope, Stop, StopKind, StopSet, Verification

M = TypeVar("M", bound=BaseModel)


class Overseer(Protocol):
    """A home on this machine, or a server."""

    def entries(self, query: AuditQuery) -> AsyncGenerator[AuditEntry, None]: ...

    async def verify(self, scope: Scope) -> Verification: ...

    async def in_force(self) -> list[Stop]: ...

    async def set(self, wanted: NewStop) -> StopSet: ...

    async def lift(self, wanted: NewStop) -> Stop: ...


class Oversight(ABC):
    @abstractmethod
    async def _overseer(self) -> Overseer: ...

    async def audit(
        self,
        *,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        run_id: str | None = None,
        agent: str | None = None,
        user: str | None = None,
        newest_first: bool = False,
        redact_pii: bool = False,
    ) -> AsyncGenerator[AuditEntry, None]:
        """Who asked, who decided and why, for each call and change in the tenant. A time with no zone is in UTC."""
        from stepwell_protocol.audit import AuditQuery

        which = {"since": since, "until": until, "run_id": run_id, "agent": agent, "user": user}
        query = _given(AuditQuery, **which, newest_first=newest_first, redact_pii=redact_pii)
        async with aclosing((await self._overseer()).entries(query)) as entries:
            async for entry in entries:
                yield entry

    async def verify_audit(self, *, heads: Sequence[str] = (), all_tenants: bool = False) -> Verification:
        """Check that nothing stored has been changed. `heads` are those of an earlier verification."""
        from stepwell_protocol.audit import Scope

        return await (await self._overseer()).verify(_given(Scope, heads=heads, all_tenants=all_tenants))

    async def stops(self) -> list[Stop]:
        """The kill switches that are on, oldest first."""
        return await (await self._overseer()).in_force()

    async def set_stop(self, kind: StopKind, name: str | None = None, *, reason: str = "") -> StopSet:
        """Stop a tool (by name or glob), an agent or the tenant at once. See `warning`, in case it matches nothing."""
        from stepwell_protocol.audit import NewStop

        return await (await self._overseer()).set(_given(NewStop, kind=kind, name=name, reason=reason))

    async def lift_stop(self, kind: StopKind, name: str | None = None, *, reason: str = "") -> Stop:
        """Name it as it was set. Runs that it has stopped can then be resumed."""
        from stepwell_protocol.audit import NewStop

        return await (await self._overseer()).lift(_given(NewStop, kind=kind, name=name, reason=reason))


def _given(message: type[M], **fields: object) -> M:
    try:
        return message.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        said = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if fault["type"] == "string_pattern_mismatch":
            said = (
                "give a head as a verification has shown it"
                if "heads" in fault["loc"]
                else "it has a control character"
            )
        place = f"`{fault['loc'][0]}` is wrong: " if fault["loc"] else "That cannot be done: "
        raise BadInput(f"{place}{said}.") from None
