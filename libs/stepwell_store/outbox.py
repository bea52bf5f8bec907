"""Webhooks that are yet to be delivered. A row only points at its news: the message is made when it is sent."""

from collections.abc import Callable, Iterable

from sqlalchemy import bindparam, delete, func, insert, select, update

from stepwell_store.tables import events, outbox, runs
from stepwell_store.transaction import Row, Tx

UNROUTED = ""
"""In place of a webhook's name, until a gateway has looked up which ones the tenant has."""

_insert = insert(outbox)
_is_due = outbox.c.due_at <= bindparam("now")
_waiting = select(outbox.c.tenant_id, outbox.c.webhook).where(_is_due).distinct()
_due = (
    select(outbox, events.c.data, runs.c.thread_id, runs.c.agent, runs.c.user_id)
    .add_columns(func.coalesce(events.c.kind, outbox.c.notice).label("kind"))
    .add_columns(func.coalesce(events.c.at, outbox.c.noticed_at).label("at"))
    .join_from(outbox, runs, runs.c.id == outbox.c.run_id)
    .outerjoin(events, (events.c.run_id == outbox.c.run_id) & (events.c.seq == outbox.c.seq))
    .where(outbox.c.tenant_id == bindparam("tenant"), outbox.c.webhook == bindparam("name"), _is_due)
    .order_by(outbox.c.due_at, func.coalesce(events.c.at, outbox.c.noticed_at))
    .limit(bindparam("n"))
    .with_for_update(skip_locked=True, of=outbox)
)
# `attempts` fences off a replica that has overrun its claim.
_one = (
    outbox.c.run_id == bindparam("run"),
    outbox.c.seq == bindparam("event"),
    outbox.c.webhook == bindparam("name"),
    outbox.c.attempts == bindparam("seen"),
)
_update, _delete = update(outbox).where(*_one), delete(outbox).where(*_one)


def add(
    tx: Tx,
    tenant: str,
    run_id: str,
    seq: int,
    webhook: str = UNROUTED,
    notice: str | None = None,
    at: float | None = None,
) -> None:
    about = {"run_id": run_id, "seq": seq, "notice": notice, "noticed_at": at}
    tx.change(_insert, tenant_id=tenant, webhook=webhook, attempts=0, due_at=tx.now, **about)


def own_name(version_id: str, name: str) -> str:
    """For a webhook that an agent's own file names."""
    return f"{version_id}/{name}"


def split(webhook: str) -> tuple[str, str]:
    """The id of the version that names it, which is empty for a tenant's; and its name."""
    version_id, _, name = webhook.rpartition("/")
    return version_id, name


def waiting(tx: Tx) -> list[tuple[str, str]]:
    """Each tenant and webhook for which something is due."""
    return [(row.tenant_id, row.webhook) for row in tx.rows(_waiting, now=tx.now)]


def route(tx: Tx, tenant: str, webhooks: Callable[[str, str], Iterable[str]], limit: int) -> int:
    """Give each new event a row for each of the `webhooks` that want its kind and agent. Returns how many."""
    rows = tx.rows(_due, tenant=tenant, name=UNROUTED, now=tx.now, n=limit)
    for row in rows:
        for name in webhooks(row.kind, row.agent):
            add(tx, tenant, row.run_id, row.seq, name, row.notice, row.noticed_at)
    tx.change_all(_delete, [_key(row) for row in rows])
    return len(rows)


def claim(tx: Tx, tenant: str, webhook: str, limit: int, seconds: float) -> list[Row]:
    """Those that are due, each with its event, and with this attempt counted. For `seconds`, nobody else gets them."""
    rows = tx.rows(_due, tenant=tenant, name=webhook, now=tx.now, n=limit)
    tx.change_all(_update, [_key(row) | {"attempts": row.attempts + 1, "due_at": tx.now + seconds} for row in rows])
    return [row._replace(attempts=row.attempts + 1) for row in rows]


def put_off(tx: Tx, row: Row, seconds: float) -> None:
    tx.change(_update, **_key(row), due_at=tx.now + seconds)


def remove(tx: Tx, *rows: Row) -> None:
    tx.change_all(_delete, [_key(row) for row in rows])


def _key(row: Row) -> dict[str, object]:
    return {"run": row.run_id, "event": row.seq, "name": row.webhook, "seen": row.attempts}
