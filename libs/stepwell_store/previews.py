"""Calls that a person decides ahead. Each is bound to its tool and arguments, is used once, and ends with its cell."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import bindparam, delete, insert, select, update

from stepwell_protocol.events import CellPreviewed
from stepwell_protocol.runs import Preview
from stepwell_store.journal import Journal
from stepwell_store.tables import approvals, foreseen, runs
from stepwell_store.transaction import Row, Tx

_PAST = -1
"""The cell of a call that has been skipped. Its row stays until the run ends."""

_insert = insert(foreseen)
_attach = update(approvals).where(
    approvals.c.id == bindparam("approval"), approvals.c.status == "pending", approvals.c.preview.is_(None)
)
_its = foreseen.c.approval_id == bindparam("approval")
_one = _its & (foreseen.c.number == bindparam("item"))
_of_approval, _decide, _use = select(foreseen).where(_its), update(foreseen).where(_one), delete(foreseen).where(_one)
_note = update(runs).where(runs.c.id == bindparam("run"))
_note_first = _note.where(runs.c.previewed_cell.is_(None))
_decided = (
    select(foreseen)
    .where(foreseen.c.run_id == bindparam("run"), foreseen.c.cell == bindparam("cell"))
    .where(foreseen.c.accepted.is_not(None))
    .order_by(foreseen.c.call)
)
_of_tool = _decided.where(foreseen.c.tool == bindparam("tool"))
_same = _of_tool.where(foreseen.c.issued == bindparam("issued"))
_left_out = _of_tool.where(~foreseen.c.accepted).limit(1)
_ever_left_out = (
    select(foreseen)
    .where(foreseen.c.run_id == bindparam("run"), foreseen.c.tool == bindparam("tool"))
    .where(foreseen.c.issued == bindparam("issued"), ~foreseen.c.accepted)
    .limit(1)
)
_forget = delete(foreseen).where(foreseen.c.run_id == bindparam("run"))
_forget_void = _forget.where(
    foreseen.c.accepted.is_(None) | (foreseen.c.accepted & (foreseen.c.cell != bindparam("now_in")))
)


def attach(
    journal: Journal, cell: int, approval_id: str, preview: Preview, bound: Sequence[Mapping[str, object]]
) -> None:
    """Once, and only while the request waits. `bound` has a row for each call that is yet to be issued."""
    tx = journal.tx
    if tx.change(_attach, approval=approval_id, preview=preview.model_dump_json()):
        tx.change(_forget_void, run=journal.run["id"], now_in=cell)
        tx.change(_note, run=journal.run["id"], previewed_cell=cell)
        tx.change_all(
            _insert, [{"approval_id": approval_id, "run_id": journal.run["id"], "cell": cell, **row} for row in bound]
        )
        journal.append(CellPreviewed(cell=cell, approval_id=approval_id, preview=preview))


def decide(tx: Tx, approval_id: str, accepted: Collection[int]) -> None:
    """The calls with other numbers are left out."""
    if rows := tx.rows(_of_approval, approval=approval_id):
        said = [{"approval": approval_id, "item": row.number, "accepted": row.number in accepted} for row in rows]
        tx.change_all(_decide, said)


def decided(tx: Tx, run_id: str, cell: int) -> list[Row]:
    """Those that are yet to be used."""
    return tx.rows(_decided, run=run_id, cell=cell)


def use(tx: Tx, run_id: str, cell: int, call: int, tool: str, issued: str) -> Row | None:
    """What was decided for this very call, which no other call will then find."""
    rows = tx.rows(_same, run=run_id, cell=cell, tool=tool, issued=issued)
    if found := next((row for row in rows if row.call == call), rows[0] if rows else None):
        tx.change(_use, approval=found.approval_id, item=found.number)
    return found


def leaves_out(tx: Tx, run_id: str, cell: int, tool: str) -> bool:
    """Whether a call to this tool was left out, and has not come."""
    return bool(tx.first(_left_out, run=run_id, cell=cell, tool=tool))


def note_skipped(tx: Tx, run_id: str, approval_id: str, call: int, tool: str, issued: str) -> None:
    its = {"run_id": run_id, "cell": _PAST, "call": call, "tool": tool, "issued": issued, "accepted": False}
    tx.change(_insert, approval_id=approval_id, number=-call, **its)
    # A request with no preview can be skipped too.
    tx.change(_note_first, run=run_id, previewed_cell=_PAST)


def was_left_out(tx: Tx, run_id: str, tool: str, issued: str) -> bool:
    """Whether this very call was, in any cell of the run."""
    return bool(tx.first(_ever_left_out, run=run_id, tool=tool, issued=issued))


def forget(tx: Tx, run_id: str) -> None:
    tx.change(_forget, run=run_id)
