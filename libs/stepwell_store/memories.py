"""What each agent remembers of each user, and the guidelines that all its users share."""

import secrets
from collections.abc import Collection
from datetime import UTC, datetime

from sqlalchemy import bindparam, delete, insert, select, update

from stepwell_protocol.memory import Memory, MemoryKind
from stepwell_protocol.runs import Version
from stepwell_protocol.tools import Mark
from stepwell_store.tables import memories, runs
from stepwell_store.transaction import Row, Tx

KEPT = 200
"""Of each kind, for one user of one agent. The oldest go first."""

_tenants = memories.c.tenant_id == bindparam("tenant")
_users = memories.c.user_id == bindparam("user")
_one = memories.c.id == bindparam("memory")
_all = select(memories).where(_tenants, memories.c.keeper == bindparam("whose"))
_all = _all.order_by(memories.c.updated_at.desc(), memories.c.id)
_of_user = _all.where(_users | memories.c.user_id.is_(None))
_others = _all.where(memories.c.sharing != "own")
_get = select(memories).where(_one)
_lock = _get.with_for_update()
_insert, _update, _delete = insert(memories), update(memories).where(_one), delete(memories).where(_one)
_forget_run = delete(memories).where(memories.c.run_id == bindparam("run"))
_forget_user = delete(memories).where(_tenants, _users)
_unlearnt = select(runs.c.id).where(
    runs.c.learns_from.is_not(None), ~runs.c.served, (runs.c.status == "queued") | (runs.c.status == "running")
)
_unlearnt = _unlearnt.order_by(runs.c.created_at).limit(20)


def of_user(tx: Tx, agent: Version, user: str) -> list[Memory]:
    """Theirs, and the shared ones. Newest first."""
    return [_view(row, agent) for row in tx.rows(_of_user, tenant=agent.tenant, whose=agent.keeper, user=user)]


def beyond_their_users(tx: Tx, agent: Version) -> list[Memory]:
    """Those that are shared, or proposed for that."""
    return [_view(row, agent) for row in tx.rows(_others, tenant=agent.tenant, whose=agent.keeper)]


def get(tx: Tx, agent: Version, memory_id: str) -> Memory | None:
    """In a transaction that writes, this locks it."""
    row = tx.first(_lock if tx.writing else _get, memory=memory_id)
    return _view(row, agent) if row and (row.tenant_id, row.keeper) == (agent.tenant, agent.keeper) else None


def add(
    tx: Tx,
    agent: Version,
    user: str,
    kind: MemoryKind,
    text: str,
    marks: Collection[Mark] = (),
    run_id: str | None = None,
) -> Memory:
    """One that says the same is only made the newest, and keeps its marks. A fact that a person adds becomes theirs."""
    known = [each for each in of_user(tx, agent, user) if each.kind == kind]
    if same := next((each for each in known if _gist(each.text) == _gist(text)), None):
        confirmed = {"run_id": None, "text": text} if kind == "fact" and not run_id else {}
        return same if same.sharing == "shared" else change(tx, agent, same.id, **confirmed)
    for old in [each for each in known if each.sharing == "own"][KEPT - 1 :]:
        remove(tx, old.id)
    own = {"id": f"mem_{secrets.token_hex(8)}", "kind": kind, "text": text, "marks": " ".join(sorted(marks))}
    whose = {"tenant_id": agent.tenant, "keeper": agent.keeper, "user_id": user, "run_id": run_id}
    tx.change(_insert, **own, **whose, sharing="own", updated_at=tx.now)
    return _view(tx.first(_get, memory=own["id"]), agent)


def change(tx: Tx, agent: Version, memory_id: str, **columns: object) -> Memory:
    tx.change(_update, memory=memory_id, updated_at=tx.now, **columns)
    return _view(tx.first(_get, memory=columns.get("id", memory_id)), agent)


def remove(tx: Tx, memory_id: str) -> None:
    tx.change(_delete, memory=memory_id)


def forget_run(tx: Tx, run_id: str) -> None:
    tx.change(_forget_run, run=run_id)


def forget_user(tx: Tx, tenant: str, user: str) -> int:
    return tx.change(_forget_user, tenant=tenant, user=user)


def unlearnt(tx: Tx) -> list[str]:
    """The unfinished runs that write to memory, and that no server carries on."""
    return [row.id for row in tx.rows(_unlearnt)]


def _gist(text: str) -> list[str]:
    return text.casefold().rstrip(".").split()


def _view(row: Row, agent: Version) -> Memory:
    own = {name: getattr(row, name) for name in ("id", "kind", "text", "sharing", "approved_by", "run_id")}
    when = datetime.fromtimestamp(row.updated_at, UTC)
    return Memory(**own, agent=agent.config.name, user=row.user_id, marks=row.marks.split(), updated_at=when)
