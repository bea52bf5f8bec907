"""Who is signed in to the console. A row opens only to whoever has its secret, of which it keeps a hash."""

import secrets

from sqlalchemy import bindparam, delete, insert, select, update

from stepwell_store import sealing
from stepwell_store.tables import sessions
from stepwell_store.transaction import Tx

_its = sessions.c.id == bindparam("session")
_get = select(sessions.c.body).where(_its, sessions.c.expires_at > bindparam("now"))
_lock = _get.with_for_update()
_insert, _delete, _update = insert(sessions), delete(sessions).where(_its), update(sessions).where(_its)
_expired = delete(sessions).where(sessions.c.expires_at <= bindparam("now"))
_claim = _update.where(sessions.c.renewing_until < bindparam("now"))


def add(tx: Tx, body: str, seconds: float, prefix: str = "") -> str:
    """Returns its secret."""
    secret = prefix + secrets.token_urlsafe(32)
    tx.change(_expired, now=tx.now)
    row = {"body": sealing.sealed(tx, body, "session", secret), "expires_at": tx.now + seconds, "renewing_until": 0}
    tx.change(_insert, id=_id(tx, secret), **row)
    return secret


def get(tx: Tx, secret: str, *, lock: bool = False) -> str | None:
    row = tx.first(_lock if lock else _get, session=_id(tx, secret), now=tx.now)
    return sealing.opened(tx, row.body, "session", secret) if row else None


def change(tx: Tx, secret: str, body: str) -> None:
    tx.change(_update, session=_id(tx, secret), body=sealing.sealed(tx, body, "session", secret), renewing_until=0)


def claim(tx: Tx, secret: str, seconds: float) -> bool:
    """The right to renew it, until it is changed. An issuer may take a refresh token only once."""
    return bool(tx.change(_claim, session=_id(tx, secret), now=tx.now, renewing_until=tx.now + seconds))


def remove(tx: Tx, secret: str) -> None:
    tx.change(_delete, session=_id(tx, secret))


def _id(tx: Tx, secret: str) -> str:
    return tx.sign("session id", secret)
