"""The kill switch. It is read in each intent's transaction, so it holds from its commit on, in every process."""

from sqlalchemy import bindparam, select

from stepwell_store.tables import stops
from stepwell_store.transaction import Row, Tx

_of_tenant = select(stops).where(stops.c.tenant_id == bindparam("tenant")).order_by(stops.c.created_at)


def of_tenant(tx: Tx, tenant: str) -> list[Row]:
    """A row's `kind` is `tool`, with a pattern as its `name`; `agent`; or `tenant`, with no name."""
    return tx.rows(_of_tenant, tenant=tenant)


def of_agent(found: list[Row], agent: str) -> Row | None:
    """The one that stops all that this agent does."""
    return next((row for row in found if row.kind == "tenant" or (row.kind, row.name) == ("agent", agent)), None)


def in_words(stop: Row) -> str:
    what = "this tenant" if stop.kind == "tenant" else f"the {stop.kind} {stop.name}"
    return f"{stop.author} has stopped {what}" + (f" ({stop.reason})" if stop.reason else "")
