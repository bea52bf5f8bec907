"""A team: a run, and all that it has delegated. Only its root is ever woken, and carries the others on.

A transaction that locks several of its runs takes them from the root down.
"""

from sqlalchemy import ColumnElement, bindparam, func, select, tuple_

from stepwell_protocol.runs import Usage
from stepwell_protocol.teams import line_of, root_of
from stepwell_store.tables import events, runs
from stepwell_store.transaction import Row, Tx

_SUMS = [name for name in Usage.model_fields if name != "cost_usd"]

_team = runs.c.root_id == bindparam("root")
BELOW: ColumnElement[bool] = _team & runs.c.id.like(bindparam("below"))
"""The runs under one. It takes the values of `under`."""
ON_TOP: ColumnElement[bool] = (runs.c.root_id.is_(None) | (runs.c.root_id == runs.c.id)) & runs.c.learns_from.is_(None)
WITH_THOSE_BELOW = select(runs.c.id).where(BELOW | (runs.c.id == bindparam("run")))

_below = select(runs.c.id, runs.c.status, runs.c.resumable, runs.c.thread_id).where(BELOW)
_below = _below.order_by(runs.c.created_at, runs.c.id)
_usage = select(
    *(func.sum(runs.c[name]).label(name) for name in _SUMS),
    func.sum(runs.c.cost_usd).label("cost_usd"),
    func.count().filter(runs.c.cost_usd.is_(None), runs.c.model_calls > 0).label("unpriced"),
).where(BELOW | (runs.c.id == bindparam("run")))
_ended = events.alias()
_remote = (
    select(events.c.run_id, events.c.cell, events.c.call)
    .join_from(events, runs)
    .where(_team, events.c.kind == "call.accepted")
    .where(
        tuple_(events.c.cell, events.c.call).not_in(
            select(_ended.c.cell, _ended.c.call).where(_ended.c.run_id == runs.c.id, _ended.c.kind == "call.finished")
        )
    )
)


def under(run_id: str) -> dict[str, str]:
    return {"root": root_of(run_id), "below": f"{run_id}-%", "run": run_id}


def below(tx: Tx, run_id: str) -> list[Row]:
    """Oldest first, and so each after its parent."""
    return tx.rows(_below, **under(run_id))


def children(rows: list[Row], run_id: str) -> list[str]:
    return [row.id for row in rows if line_of(row.id)[-1] == run_id]


def usage(tx: Tx, run_id: str) -> Usage:
    """Of the run and those below it."""
    [row] = tx.rows(_usage, **under(run_id))
    cost = None if row.unpriced or row.cost_usd is None else round(row.cost_usd, 12)
    return Usage(**{name: int(getattr(row, name)) for name in _SUMS}, cost_usd=cost)


def spent(tx: Tx, run_id: str) -> dict[str, float]:
    """The same by a budget's units. Replies of unknown cost count for no money."""
    [row] = tx.rows(_usage, **under(run_id))
    tokens = int(row.prompt_tokens + row.completion_tokens)
    return {"units": int(row.cost_units), "tokens": tokens, "usd": row.cost_usd or 0}


def remote_calls(tx: Tx, root_id: str) -> list[Row]:
    """The places of the team's calls that a remote agent has taken on, and that have no result."""
    return tx.rows(_remote, root=root_id)
