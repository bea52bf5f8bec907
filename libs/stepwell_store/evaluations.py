"""Each agent's cases, and the evaluations that a server carries out. One that is under way has a lease."""

import secrets

from sqlalchemy import bindparam, delete, insert, select, update

from stepwell_store.tables import cases, evaluations, trials
from stepwell_store.transaction import Row, Tx

LEASE_SECONDS = 15

_of_agent = (cases.c.tenant_id == bindparam("tenant")) & (cases.c.agent == bindparam("name"))
_cases, _add_cases, _set_cases = select(cases).where(_of_agent), insert(cases), update(cases).where(_of_agent)
_its, _running = evaluations.c.id == bindparam("evaluation"), evaluations.c.status == "running"
_insert, _get, _delete = insert(evaluations), select(evaluations).where(_its), delete(evaluations).where(_its)
_lock = _get.with_for_update()
_free = _running & (evaluations.c.lease_until < bindparam("now"))
_due = select(evaluations.c.id).where(_free).order_by(evaluations.c.created_at).limit(bindparam("n"))
_under_way = select(evaluations.c.id).where(_running, evaluations.c.tenant_id == bindparam("tenant"))
_claim = update(evaluations).where(_its, _free)
_held = update(evaluations).where(_its, _running, evaluations.c.owner == bindparam("holder"))
_end = update(evaluations).where(_its, _running)
_of_evaluation = trials.c.evaluation_id == bindparam("evaluation")
_trials = select(trials.c.body).where(_of_evaluation).order_by(trials.c.number)
_add_trial, _delete_trials = insert(trials), delete(trials).where(_of_evaluation)


def cases_of(tx: Tx, tenant: str, agent: str) -> tuple[str, int]:
    """As their author wrote them, and their revision."""
    row = tx.first(_cases, tenant=tenant, name=agent)
    return (row.text, row.revision) if row else ("", 0)


def save_cases(tx: Tx, tenant: str, agent: str, text: str) -> int:
    """Under the agent's lock."""
    revision = cases_of(tx, tenant, agent)[1] + 1
    if not tx.change(_set_cases, tenant=tenant, name=agent, text=text, revision=revision):
        tx.change(_add_cases, tenant_id=tenant, agent=agent, text=text, revision=revision)
    return revision


def add(tx: Tx, tenant: str, agent: str, user: str, plan: str) -> Row:
    new = {"id": f"evl_{secrets.token_hex(8)}", "status": "running", "done": 0, "lease_until": 0, "created_at": tx.now}
    tx.change(_insert, tenant_id=tenant, agent=agent, user_id=user, plan=plan, **new)
    return tx.rows(_get, evaluation=new["id"])[0]


def get(tx: Tx, evaluation_id: str) -> Row | None:
    """In a transaction that writes, this locks it."""
    return tx.first(_lock if tx.writing else _get, evaluation=evaluation_id)


def trials_of(tx: Tx, evaluation_id: str) -> list[str]:
    """Without those whose threads have been erased."""
    return [row.body for row in tx.rows(_trials, evaluation=evaluation_id)]


def under_way(tx: Tx, tenant: str) -> int:
    return len(tx.rows(_under_way, tenant=tenant))


def due(tx: Tx, limit: int) -> list[str]:
    return [row.id for row in tx.rows(_due, now=tx.now, n=limit)]


def claim(tx: Tx, evaluation_id: str, owner: str) -> Row | None:
    taken = tx.change(_claim, evaluation=evaluation_id, now=tx.now, owner=owner, lease_until=tx.now + LEASE_SECONDS)
    return get(tx, evaluation_id) if taken else None


def renew(tx: Tx, evaluation_id: str, owner: str, seconds: float = LEASE_SECONDS) -> bool:
    """False once it has ended, or is another's."""
    return bool(tx.change(_held, evaluation=evaluation_id, holder=owner, lease_until=tx.now + seconds))


def add_trial(tx: Tx, row: Row, owner: str, number: int, thread_id: str, body: str) -> bool:
    """`number` is from 1. False as for `renew`."""
    if held := tx.change(_held, evaluation=row.id, holder=owner, done=number):
        whose = {"evaluation_id": row.id, "tenant_id": row.tenant_id, "thread_id": thread_id}
        tx.change(_add_trial, **whose, number=number, body=body)
    return bool(held)


def end(tx: Tx, evaluation_id: str, status: str, error: str | None = None) -> None:
    """One that is over stays as it is."""
    tx.change(_end, evaluation=evaluation_id, status=status, error=error)


def remove(tx: Tx, evaluation_id: str) -> None:
    tx.change(_delete, evaluation=evaluation_id)
    tx.change(_delete_trials, evaluation=evaluation_id)
