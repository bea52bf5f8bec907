"""A run's screenshots."""

from datetime import UTC, datetime

from sqlalchemy import bindparam, delete, func, insert, select

from stepwell_protocol.screens import Frame, Picture
from stepwell_store.journal import Journal
from stepwell_store.tables import frames
from stepwell_store.transaction import Tx

KEPT = 500
"""The latest of a run. Those that a person was shown all stay."""

_its = frames.c.run_id == bindparam("run")
_last = select(func.max(frames.c.number).label("number")).where(_its)
_listing = select(*frames.c["number", "cell", "call", "kind", "url", "title", "at"]).where(_its).order_by("number")
_jpeg = select(frames.c.jpeg).where(_its, frames.c.number == bindparam("frame"))
_insert = insert(frames)
_thin = delete(frames).where(_its, frames.c.number == bindparam("frame"), frames.c.kind == "after")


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


def jpeg(tx: Tx, run_id: str, number: int) -> bytes | None:
    row = tx.first(_jpeg, run=run_id, frame=number)
    return bytes(row.jpeg) if row else None
