"""The operator's stored settings, and how each process comes to apply them. Their secrets are sealed."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import Self

from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, delete, insert, select

from stepwell_chassis.platform import PlatformFile
from stepwell_chassis.secrets import ENV, STORED
from stepwell_protocol.base import digest
from stepwell_protocol.errors import Outage
from stepwell_protocol.models import ModelConfig
from stepwell_protocol.permits import DEFAULT_MODEL, Permits, Secret
from stepwell_protocol.settings import Stored
from stepwell_store import sealing
from stepwell_store.database import Database
from stepwell_store.tables import settings
from stepwell_store.transaction import Row, Tx

LOOK_SECONDS = 1
MODEL_KEY = "(model)"
"""Among the secrets. No other can have this name."""

_its = settings.c.tenant_id == bindparam("tenant")
_all, _insert = select(settings).order_by(settings.c.tenant_id), insert(settings)
_get, _delete = select(settings).where(_its), delete(settings).where(_its)


def get(tx: Tx, tenant: str) -> tuple[Stored, dict[str, str]]:
    """With its sealed secrets, by name."""
    return _read(row) if (row := tx.first(_get, tenant=tenant)) else (Stored(), {})


def seal(tx: Tx, tenant: str, name: str, value: str) -> str:
    return sealing.sealed(tx, value, "setting", tenant, name)


def put(tx: Tx, tenant: str, stored: Stored, sealed: dict[str, str]) -> None:
    """Under the tenant's lock. Secrets that `stored` does not name are dropped."""
    used = {*stored.secrets, *[MODEL_KEY] * bool(stored.model and stored.model.has_key)}
    kept = to_json({name: each for name, each in sealed.items() if name in used}).decode()
    tx.change(_delete, tenant=tenant)
    tx.change(_insert, tenant_id=tenant, body=stored.model_dump_json(), secrets=kept)


@dataclass
class Follower:
    """Keeps `platform` in step with what is stored."""

    database: Database
    platform: PlatformFile
    _rows: list[Row] | None = None
    _reading: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def look(self) -> None:
        # One at a time, or an older reading could be applied last.
        async with self._reading:
            if found := await self.database.read(self._if_changed):
                self._rows, permits, variables = found
                self.platform.extend(permits, variables)

    def start(self, closing: AsyncExitStack) -> Self:
        """Until the first look, work that needs a permit waits."""
        if self._rows is None:
            self.platform.extend(None)
        closing.callback(asyncio.create_task(self._follow()).cancel)
        return self

    async def _follow(self) -> None:
        while True:
            try:
                with suppress(Outage):
                    await self.look()
            except Exception:
                logging.getLogger("stepwell").exception("The stored settings cannot be read")
            await asyncio.sleep(LOOK_SECONDS)

    def _if_changed(self, tx: Tx) -> tuple[list[Row], dict[str, Permits], dict[str, str]] | None:
        if (rows := tx.rows(_all)) == self._rows:
            return None
        variables: dict[str, str] = {}
        return rows, {row.tenant_id: _permits(tx, row, variables) for row in rows}, variables


def _read(row: Row) -> tuple[Stored, dict[str, str]]:
    return Stored.model_validate_json(row.body), from_json(row.secrets)


def _permits(tx: Tx, row: Row, variables: dict[str, str]) -> Permits:
    stored, sealed = _read(row)

    def reference(name: str) -> str:
        # Another for each value, so that whatever was opened with the old one is opened again.
        variable = STORED + digest(sealed[name])[:16]
        variables[variable] = sealing.opened(tx, sealed[name], "setting", row.tenant_id, name) or ""
        return ENV + variable

    models = {}
    if model := stored.model:
        key = reference(MODEL_KEY) if model.has_key else None
        models[DEFAULT_MODEL] = ModelConfig(name=model.name, base_url=model.base_url, prices=model.prices, api_key=key)
    secrets = {name: Secret(value=reference(name), hosts=hosts) for name, hosts in stored.secrets.items()}
    return Permits(hosts=stored.hosts, secrets=secrets, models=dict(models))
