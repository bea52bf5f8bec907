"""The token with which a run acts for its user. It is sealed with a key that the database lacks."""

import base64
import os
from typing import TYPE_CHECKING

from sqlalchemy import bindparam, select, update

from stepwell_protocol.teams import root_of
from stepwell_store.tables import runs
from stepwell_store.transaction import Tx

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12

_get = select(runs.c.caller_token).where(runs.c.id == bindparam("run"))
_set = update(runs).where(runs.c.id == bindparam("run"))


def keep(tx: Tx, run_id: str, token: str) -> None:
    """Until the run ends."""
    nonce = os.urandom(_NONCE_BYTES)
    sealed = nonce + _cipher(tx, run_id).encrypt(nonce, token.encode(), None)
    tx.change(_set, run=run_id, caller_token=base64.b64encode(sealed).decode())


def get(tx: Tx, run_id: str) -> str | None:
    """One that was sealed for another run, or with another key, is as good as absent. A team has its root's."""
    from cryptography.exceptions import InvalidTag

    run_id = root_of(run_id)
    if not (row := tx.first(_get, run=run_id)) or not row.caller_token:
        return None
    try:
        sealed = base64.b64decode(row.caller_token)
        return _cipher(tx, run_id).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None).decode()
    except (InvalidTag, ValueError):
        return None


def _cipher(tx: Tx, run_id: str) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(bytes.fromhex(tx.sign("caller token", run_id)))
