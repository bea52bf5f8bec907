"""The kill switch. It is read in each intent's transaction, so it holds from its commit on, in every process."""

from collections.abc import Collection

from sqlalchemy import bindparam, delete, func, insert, select

from stepwell_chassis.redaction import without_secrets
from stepwell_chassis.telemetry import metrics
from stepwell_chassis.telemetry.metrics import Gauges
from stepwell_store import changes
from stepwell_store.tables import stops
from stepwell_store.transaction import Row, Tx

_of_tenant = select(stops).where(stops.c.tenant_id == bindparam("tenant")).order_by(stops.c.created_at)
_one = [stops.c.tenant_id == bindparam("tenant"), stops.c.kind == bindparam("kind"), stops.c.name == bindparam("name")]
_get, _insert, _delete = select(stops).where(*_one), insert(stops), delete(stops).where(*_one)
_counted = select(stops.c.tenant_id, stops.c.kind, func.count().label("n")).group_by(stops.c.tenant_id, stops.c.kind)


def get(tx: Tx, tenant: str, kind: str, name: str) -> Row | None:
    """No other stop of the tenant is set or lifted until the transaction ends."""
    changes.lock(tx, tenant)
    return tx.first(_get, tenant=tenant, kind=kind, name=name)


def put(tx: Tx, tenant: str, kind: str, name: str, by: str, reason: str) -> Row:
    """In the place of any by that name."""
    _record(tx, tenant, "stop.set", kind, name, by, reason)
    tx.change(_delete, tenant=tenant, kind=kind, name=name)
    # Models are told the reason.
    said = {"author": by, "reason": without_secrets(reason), "created_at": tx.now}
    tx.change(_insert, tenant_id=tenant, kind=kind, name=name, **said)
    return get(tx, tenant, kind, name)


def lift(tx: Tx, stop: Row, by: str, reason: str) -> None:
    tenant, kind, name = stop.tenant_id, stop.kind, stop.name
    _record(tx, tenant, "stop.lifted", kind, name, by, reason)
    tx.change(_delete, tenant=tenant, kind=kind, name=name)


def gauges(tx: Tx) -> Gauges:
    return {metrics.STOPS: {(row.tenant_id, row.kind): row.n for row in tx.rows(_counted)}}


def of_tenant(tx: Tx, tenant: str) -> list[Row]:
    """A row's `kind` is `tool`, with a pattern as its `name`; `agent`; or `tenant`, with no name."""
    return tx.rows(_of_tenant, tenant=tenant)


def of_agent(found: list[Row], names: Collection[str]) -> Row | None:
    """The one that stops all that an agent does. `names` are its own, and those of the agents that it works for."""
    return next((row for row in found if row.kind == "tenant" or (row.kind == "agent" and row.name in names)), None)


def in_words(stop: Row) -> str:
    return f"{stop.author} has stopped {target(stop)}" + (f" ({stop.reason})" if stop.reason else "")


def target(stop: Row) -> str:
    return "this tenant" if stop.kind == "tenant" else f"the {stop.kind} {stop.name}"


def _record(tx: Tx, tenant: str, change: changes.Kind, kind: str, name: str, by: str, reason: str) -> None:
    agent = name if kind == "agent" else None
    changes.record(tx, tenant, change, by, agent=agent, reason=reason, target=kind, name=name or None)
