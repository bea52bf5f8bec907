"""A run's screenshots."""

from datetime import UTC, datetime

from sqlalchemy import bindparam, delete, func, insert, select

from stepwell_protocol.errors import NotFound
from stepwell_protocol.runs import Approval
from stepwell_protocol.screens import Frame, Picture
from stepwell_protocol.teams import line_of
from stepwell_store import files, pages, runs, teams
from stepwell_store.journal import Journal
from stepwell_store.tables import frames
from stepwell_store.transaction import Row, Tx

KEPT = 500
"""The latest of a run. Those that a person was shown all stay."""

_its = frames.c.run_id == bindparam("run")
_last = select(func.max(frames.c.number).label("number")).where(_its)
_listing = select(*frames.c["number", "cell", "call", "kind", "url", "title", "at"]).where(_its).order_by("number")
_pictures = select(*frames.c["jpeg", "url", "title"])
_get = _pictures.where(_its, frames.c.number == bindparam("frame"))
_latest = select(*frames.c["run_id", "number"]).where(frames.c.run_id.in_(teams.WITH_THOSE_BELOW))
_latest = _latest.order_by(frames.c.at.desc(), frames.c.number.desc()).limit(1)
_insert = insert(frames)
_thin = delete(frames).where(_its, frames.c.number == bindparam("frame"), frames.c.kind != "asked")


def add(journal: Journal, cell: int, call: int, kind: str, picture: Picture) -> int | None:
    """Its number."""
    tx, run_id = journal.tx, journal.run["id"]
    if journal.run["erased_at"]:
        return None
    number: int = (tx.rows(_last, run=run_id)[0].number or 0) + 1
    tx.change(_insert, run_id=run_id, number=number, cell=cell, call=call, kind=kind, at=tx.now, **dict(picture))
    tx.change(_thin, run=run_id, frame=number - KEPT)
    return number


def listing(tx: Tx, run_id: str) -> list[Frame]:
    rows = tx.rows(_listing, run=run_id)
    return [Frame(**row._asdict() | {"at": datetime.fromtimestamp(row.at, UTC)}) for row in rows]


def get(tx: Tx, run_id: str, number: int) -> Picture:
    if (row := tx.first(_get, run=run_id, frame=number)) is None:
        raise NotFound(f"Run {run_id} has no frame {number}. List its frames: only the latest {KEPT} are kept.")
    return Picture(jpeg=bytes(row.jpeg), url=row.url, title=row.title)


def last(tx: Tx, run_id: str) -> Picture | None:
    """Of the run, or of one below it."""
    row = tx.first(_latest, **teams.under(run_id))
    return get(tx, row.run_id, row.number) if row else None


def stage(tx: Tx, run: Row) -> Row | None:
    """The workspace of its root's thread, if that has had a page."""
    space = files.of_run(tx, runs.top(tx, run.id) if line_of(run.id) else run)
    return space if space and pages.has_any(tx, space) else None


def shown_with(tx: Tx, approval: Approval) -> Picture:
    if approval.scene is None or approval.scene.frame is None:
        raise NotFound(f"Approval {approval.id} has no screenshot. Decide it by its call and its reason.")
    return get(tx, approval.run_id, approval.scene.frame)
