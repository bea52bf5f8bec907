"""The token with which a run acts for its user."""

from sqlalchemy import bindparam, select, update

from stepwell_protocol.teams import root_of
from stepwell_store.sealing import opened, sealed
from stepwell_store.tables import runs
from stepwell_store.transaction import Tx

_get = select(runs.c.caller_token).where(runs.c.id == bindparam("run"))
_set = update(runs).where(runs.c.id == bindparam("run"))


def keep(tx: Tx, run_id: str, token: str) -> None:
    """Until the run ends."""
    tx.change(_set, run=run_id, caller_token=sealed(tx, token, "caller token", run_id))


def get(tx: Tx, run_id: str) -> str | None:
    """A team has its root's."""
    row = tx.first(_get, run=(run_id := root_of(run_id)))
    return opened(tx, row and row.caller_token, "caller token", run_id)
