"""What the results of tools with no schema have looked like."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Select, bindparam, select

from stepwell_protocol.events import ShapesLearned
from stepwell_store import journal, runs
from stepwell_store.tables import events
from stepwell_store.tables import runs as table
from stepwell_store.transaction import Tx

RUNS, READ = 200, 10
"""How many of a user's newest runs are looked through, and how many of those that have learned something are read."""


def _learners(user: ColumnElement[bool]) -> Select[str]:
    whose = (table.c.tenant_id == bindparam("tenant")) & user
    first = table.alias()
    began = select(first.c.created_at).where(
        first.c.tenant_id == bindparam("tenant"), first.c.thread_id == bindparam("thread"), first.c.position == 1
    )
    before = select(*table.c["id", "agent", "created_at"]).where(whose, table.c.created_at < began.scalar_subquery())
    last = before.order_by(table.c.created_at.desc()).limit(RUNS).subquery()
    learned = select(events.c.seq).where(events.c.run_id == last.c.id, events.c.kind == "shapes.learned").exists()
    return select(last.c.id).where(last.c.agent == bindparam("agent"), learned).order_by(last.c.created_at.desc())


_of_user = _learners(table.c.user_id == bindparam("user")).limit(READ)
_of_nobody = _learners(table.c.user_id.is_(None)).limit(READ)


def recalled(tx: Tx, run_id: str, tools: Collection[str]) -> dict[str, str]:
    """From the journals of the same agent and user, so that it goes when they are erased.

    They are those from before the thread began, so that its prompt only grows.
    """
    run, found = runs.get(tx, run_id), dict[str, str]()
    whose = {"tenant": run.tenant_id, "agent": run.agent, "thread": run.thread_id}
    for row in reversed(tx.rows(_of_user, **whose, user=run.user_id) if run.user_id else tx.rows(_of_nobody, **whose)):
        for event in journal.read(tx, row.id, ("shapes.learned",)):
            found |= event.shapes if isinstance(event, ShapesLearned) else {}
    return {name: found[name] for name in tools if name in found}
