"""Sets and lifts the kill switch. The gate and the planner obey it."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from difflib import get_close_matches

from stepwell_protocol.audit import NewStop, Stop, StopSet
from stepwell_protocol.errors import Forbidden, NotFound, StepwellError
from stepwell_protocol.registry import Registry
from stepwell_protocol.runs import OPERATOR, Version
from stepwell_store import agents, stops
from stepwell_store.database import Database
from stepwell_store.transaction import Row, Tx

LOOKING_SECONDS = 10


class Stops:
    def __init__(self, database: Database, registry: Registry, tenant: str, by: str, *, as_operator: bool) -> None:
        self._database, self._registry, self._tenant = database, registry, tenant
        self._by, self._as_operator = by, as_operator

    async def in_force(self) -> list[Stop]:
        """Oldest first."""
        return [_view(row) for row in await self._database.read(lambda tx: stops.of_tenant(tx, self._tenant))]

    async def set(self, wanted: NewStop, own: Sequence[Version] = ()) -> StopSet:
        """It holds before its name is looked up, in the published agents and in `own`: an app may be hanging."""
        name = (wanted.name or "").strip()

        def write(tx: Tx) -> Stop:
            self._existing(tx, wanted)
            return _view(stops.put(tx, self._tenant, wanted.kind, name, self._by, wanted.reason))

        stop = await self._database.transact(write, "sync")
        try:
            async with asyncio.timeout(LOOKING_SECONDS):
                matches, known = await self._matches(stop, own)
        except (StepwellError, TimeoutError) as error:
            why = str(error) or "An app does not answer."
            return StopSet(
                **dict(stop), matches=[], warning=f"It is in force, but its name could not be checked. {why}"
            )
        near = " or ".join(get_close_matches(name, known, 3, 0.5))
        unknown = f"no known {stop.kind} matches {name}" if name else f"the tenant {stop.tenant} has no agent"
        warning = f"It is in force, but {unknown}. " + (f"Did you mean {near}?" if near else "Check the name.")
        return StopSet(**dict(stop), matches=matches, warning=None if matches else warning)

    async def lift(self, wanted: NewStop) -> Stop:
        def write(tx: Tx) -> Stop:
            if (stop := self._existing(tx, wanted)) is None:
                others = ", ".join(stops.target(row) for row in stops.of_tenant(tx, self._tenant)) or "nothing"
                raise NotFound(f"There is no stop of {stops.target(wanted)}. Stopped in {self._tenant}: {others}.")
            stops.lift(tx, stop, self._by, wanted.reason)
            return _view(stop)

        return await self._database.transact(write, "sync")

    def _existing(self, tx: Tx, wanted: NewStop) -> Row | None:
        stop = stops.get(tx, self._tenant, wanted.kind, (wanted.name or "").strip())
        if stop and stop.author == OPERATOR and not self._as_operator:
            raise Forbidden(f"The operator has stopped {stops.target(stop)}, and only the operator changes that.")
        return stop

    async def _matches(self, stop: Stop, own: Sequence[Version]) -> tuple[list[str], list[str]]:
        """What it names, and all that it could have named."""
        names = sorted(
            {*await self._database.read(lambda tx: agents.names(tx, stop.tenant)), *(each.config.name for each in own)}
        )
        if stop.kind != "tool":
            return [each for each in names if stop.name in (None, each)], names
        live = await self._database.read(lambda tx: [agents.live_version(tx, stop.tenant, each) for each in names])
        found, known, faults = set[str](), set[str](), []
        for version in (*own, *filter(None, live)):
            try:
                found.update(await self._registry.selected(version, stop.name or ""))
                known.update(() if found else await self._registry.selected(version, "*"))
            except StepwellError as error:
                faults.append(error)
        if faults and not found:
            raise faults[0]
        return sorted(found), sorted(known)


def _view(row: Row) -> Stop:
    at = datetime.fromtimestamp(row.created_at, UTC)
    return Stop(
        tenant=row.tenant_id, kind=row.kind, name=row.name or None, by=row.author, reason=row.reason, created_at=at
    )
