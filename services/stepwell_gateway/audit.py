"""Reads and verifies the audit trail, in short transactions, so that runs go on meanwhile."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator
from functools import partial

from stepwell_protocol.audit import MOST_BREAKS, AuditEntry, AuditQuery, Break, Scope, Verification
from stepwell_protocol.errors import Forbidden, NotFound
from stepwell_store import runs, trail, verifying
from stepwell_store.database import Database
from stepwell_store.verifying import Place

_WRONG_KEY = (
    "Nothing in the trail bears the signature of this key, so it is not the key that the trail was written with. "
    "Restore journal.key in STEPWELL_HOME, or a cluster's STEPWELL_JOURNAL_KEY, from the database's own backup."
)


async def entries(
    database: Database, tenant: str, query: AuditQuery, after: trail.Place | None = None
) -> AsyncGenerator[tuple[trail.Place, AuditEntry], None]:
    if database.telemetry.hides_pii:
        query = query.model_copy(update={"redact_pii": True})
    if (run_id := query.run_id) and not after:
        run = await database.read(lambda tx: runs.find(tx, run_id))
        if run is None or run.tenant_id != tenant:
            raise NotFound(f"There is no run {run_id}. `stepwell runs list` shows them.")
    while True:
        found, after = await database.read(partial(trail.page, tenant=tenant, query=query, after=after))
        for each in found:
            yield each
        if after is None:
            return
        await asyncio.sleep(0)


async def verify(
    database: Database, tenant: str, scope: Scope, place: Place | None = None, seconds: float = math.inf
) -> tuple[Verification, Place | None]:
    """From `place` on, and where to go on from if the `seconds` have run out."""
    so_far, deadline, from_start = Verification(), time.monotonic() + seconds, place is None
    named = {head.partition(":")[0] for head in scope.heads} | ({place.tenant} if place else set())
    if not scope.all_tenants and named - {tenant}:
        raise Forbidden(f"A head or the cursor is of another tenant than {tenant}. Verify that tenant, or all of them.")

    async def start_after(name: str) -> Place | None:
        following = await database.read(partial(verifying.tenant_after, tenant=name))
        return Place(following) if following else None

    if from_start:
        lost = [await database.read(partial(verifying.lost_head, head=head)) for head in scope.heads]
        so_far = Verification(breaks=list(filter(None, lost)))
        place = await start_after("") if scope.all_tenants else Place(tenant)
    while place and len(so_far.breaks) < MOST_BREAKS:
        part, then = await database.read(partial(verifying.step, place=place))
        so_far = so_far.followed_by(part)
        place = then or (await start_after(place.tenant) if scope.all_tenants else None)
        if time.monotonic() >= deadline:
            break
        await asyncio.sleep(0)
    place = place if len(so_far.breaks) < MOST_BREAKS else None
    unsigned = any(each.problem in verifying.UNSIGNED for each in so_far.breaks)
    if from_start and unsigned and not (so_far.events or so_far.changes):
        return Verification(runs=so_far.runs, breaks=[Break(tenant=None, problem=_WRONG_KEY)]), None
    return so_far.model_copy(update={"ok": not (place or so_far.breaks)}), place
