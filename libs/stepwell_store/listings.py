"""Pages of a tenant's runs, threads and approvals."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import ClauseElement, Double, Select, Table, Text, bindparam, exists, select, tuple_

from stepwell_store import teams
from stepwell_store.approvals import IN_TIME
from stepwell_store.escalations import as_of
from stepwell_store.tables import approvals, runs
from stepwell_store.transaction import Row, Tx


@dataclass(frozen=True)
class Window:
    limit: int
    after: tuple[float, str] | None = None
    """The time and id of the last row of the page before."""


_later = runs.alias("later")
_same_thread = (_later.c.tenant_id == runs.c.tenant_id) & (_later.c.thread_id == runs.c.thread_id)
_title = select(_later.c.task).where(_same_thread, _later.c.position == 1).scalar_subquery().label("title")
_runs = select(runs).where(runs.c.erased_at.is_(None), runs.c.learns_from.is_(None))
_on_top = _runs.where(teams.ON_TOP)
_threads = _on_top.add_columns(_title).where(~exists().where(_same_thread, _later.c.position > runs.c.position))
_approvals = select(approvals).where(approvals.c.status == "pending", IN_TIME)
_team_approvals = _approvals.where(approvals.c.run_id.in_(teams.WITH_THOSE_BELOW))
_of_thread = _runs.where(runs.c.tenant_id == bindparam("tenant"), runs.c.thread_id == bindparam("thread")).order_by(
    runs.c.position
)


def of_runs(tx: Tx, window: Window, **equal: str | None) -> list[Row]:
    """Newest first, of those whose columns are as in `equal`. A column that is given as None may be anything.

    Delegated runs are among them only where an `agent` is named.
    """
    return _page(tx, _runs if equal.get("agent") else _on_top, runs, window, equal)


def of_threads(tx: Tx, window: Window, **equal: str | None) -> list[Row]:
    """The latest run of each, with its first task as `title`."""
    return _page(tx, _threads, runs, window, equal)


def of_approvals(tx: Tx, window: Window, run_id: str | None = None, **equal: str | None) -> list[Row]:
    """Those that can still be decided, oldest first. A run's are also those of the runs below it."""
    rows, team = (_team_approvals, teams.under(run_id)) if run_id else (_approvals, {})
    return [as_of(row, tx.now) for row in _page(tx, rows, approvals, window, equal, now=tx.now, **team)]


def in_thread(tx: Tx, tenant: str, thread_id: str) -> list[Row]:
    return tx.rows(_of_thread, tenant=tenant, thread=thread_id)


def _page(
    tx: Tx, rows: "Select[*tuple[Any, ...]]", table: Table, window: Window, equal: dict[str, str | None], **more: object
) -> list[Row]:
    given = {name: value for name, value in equal.items() if value is not None}
    after = dict(zip(("after_time", "after_id"), window.after or (), strict=False))
    return tx.rows(_paged(rows, table, tuple(given), bool(after)), n=window.limit, **given, **after, **more)


@cache
def _paged(rows: "Select[*tuple[Any, ...]]", table: Table, columns: tuple[str, ...], continued: bool) -> ClauseElement:
    key = tuple_(table.c.created_at, table.c.id)
    last = tuple_(bindparam("after_time", type_=Double), bindparam("after_id", type_=Text))
    rows = rows.where(*(table.c[name] == bindparam(name) for name in columns)).limit(bindparam("n"))
    if table is approvals:
        return rows.where(*[key > last] * continued).order_by(table.c.created_at, table.c.id)
    return rows.where(*[key < last] * continued).order_by(table.c.created_at.desc(), table.c.id.desc())
