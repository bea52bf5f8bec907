"""What a vector index outside the process has yet to be told, and which model a vector is from."""

from sqlalchemy import bindparam, delete, insert, select, update

from stepwell_store.tables import documents, facts, unindexed
from stepwell_store.transaction import Row, Tx

_AT_ONCE = 200

_gone = select(unindexed).where(unindexed.c.index_name == bindparam("index")).limit(_AT_ONCE)
_swept = delete(unindexed).where(unindexed.c.id == bindparam("note"))
_of_model = documents.c.embedder == bindparam("model")
_behind = (
    select(documents.c.id)
    .where(_of_model, ~documents.c.indexed | (documents.c.index_name != bindparam("index")))
    .limit(_AT_ONCE)
)
_held = (documents.c.tenant_id == bindparam("tenant")) & (documents.c.holder == bindparam("whose"))
_lost = update(documents).where(documents.c.indexed).values(indexed=False)
_lost_of_model, _lost_of_holder = _lost.where(_of_model), _lost.where(_held)
_any, _any_gone = (select(table.c.id).limit(1) for table in (documents, unindexed))
_unembedded = select(documents.c.id).where(documents.c.embedder == "").limit(_AT_ONCE)
_stale = select(documents.c.id).where(_held, ~_of_model).order_by(documents.c.id)
_models, _add_model = select(facts).where(facts.c.name.like("embedder %")).order_by(facts.c.name), insert(facts)


def has_any(tx: Tx) -> bool:
    return bool(tx.first(_any)) or has_gone(tx)


def has_gone(tx: Tx) -> bool:
    return bool(tx.first(_any_gone))


def gone(tx: Tx, index: str) -> list[Row]:
    return tx.rows(_gone, index=index)


def swept(tx: Tx, note: Row) -> None:
    tx.change(_swept, note=note.id)


def behind(tx: Tx, index: str, model: str) -> list[str]:
    """Some of the documents that belong in the index, and are not there."""
    return [row.id for row in tx.rows(_behind, index=index, model=model)]


def lose_all(tx: Tx, model: str) -> None:
    tx.change(_lost_of_model, model=model)


def lose(tx: Tx, tenant: str, holder: str) -> None:
    tx.change(_lost_of_holder, tenant=tenant, whose=holder)


def unembedded(tx: Tx) -> list[str]:
    """Some of the documents that came while there was no model."""
    return [row.id for row in tx.rows(_unembedded)]


def stale(tx: Tx, tenant: str, holder: str, model: str) -> list[str]:
    return [row.id for row in tx.rows(_stale, tenant=tenant, whose=holder, model=model)]


def models(tx: Tx) -> dict[str, str]:
    """For each model that an endpoint has served, the vector that it gives for one fixed text."""
    return {row.name.removeprefix("embedder "): row.value for row in tx.rows(_models)}


def add_model(tx: Tx, model: str, vector: str) -> None:
    tx.change(_add_model, name=f"embedder {model}", value=vector)
