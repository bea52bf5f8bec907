"""Puts edits of `platform.yaml` in the trail of each tenant that they bear on."""

import asyncio
import json
from functools import partial

from stepwell_chassis.platform import PlatformFile
from stepwell_protocol.platform import Platform
from stepwell_store import changes, erasure
from stepwell_store.database import Database
from stepwell_store.trail import fields
from stepwell_store.transaction import Tx

PAUSE_SECONDS = 1


class Edits:
    def __init__(self, database: Database, platform: PlatformFile) -> None:
        self._database, self._platform = database, platform
        self._noted: Platform | None = None

    async def step(self) -> None:
        if (platform := self._platform.written()) is not self._noted:
            for tenant in sorted({*platform.tenants, *await self._database.read(erasure.all_tenants)}):
                if await self._database.read(partial(_changed, tenant=tenant, platform=platform)):
                    await self._database.transact(partial(_note, tenant=tenant, platform=platform))
            self._noted = platform
        await asyncio.sleep(PAUSE_SECONDS)


def _note(tx: Tx, tenant: str, platform: Platform) -> None:
    # Another gateway may have seen the same edit.
    changes.lock(tx, tenant)
    if changed := _changed(tx, tenant, platform):
        changes.record(tx, tenant, "platform.changed", None, changed=changed, digests=_digests(tx, tenant, platform))


def _changed(tx: Tx, tenant: str, platform: Platform) -> list[str]:
    last = changes.last_of(tx, tenant, "platform.changed")
    was, now = fields(last and last.data).get("digests", {}), _digests(tx, tenant, platform)
    return sorted(key for key in was | now if was.get(key) != now.get(key))


def _digests(tx: Tx, tenant: str, platform: Platform) -> dict[str, str]:
    """Not the values: the tenant's admins read the trail, and the file is the operator's."""
    own = platform.tenant(tenant).model_dump(mode="json", exclude_unset=True)
    shared = platform.model_dump(mode="json", exclude_unset=True, exclude={"tenants"})
    keys = own | {f"for all tenants: {key}": value for key, value in shared.items()}
    return {key: tx.sign("platform", json.dumps(value, sort_keys=True))[:16] for key, value in keys.items()}
