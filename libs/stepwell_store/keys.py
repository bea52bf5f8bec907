"""API keys. Only their hashes are here."""

from datetime import UTC, datetime

from sqlalchemy import bindparam, insert, select, update

from stepwell_protocol.api import Identity, Key
from stepwell_protocol.base import Json, digest
from stepwell_store import changes
from stepwell_store.tables import api_keys
from stepwell_store.transaction import Row, Tx

_insert = insert(api_keys)
_by_hash = select(api_keys).where(api_keys.c.hash == bindparam("hash"), api_keys.c.revoked_at.is_(None))
_by_id = select(api_keys).where(api_keys.c.id == bindparam("key"))
_revoke = update(api_keys).where(api_keys.c.id == bindparam("key"), api_keys.c.revoked_at.is_(None))
_of_tenant = (
    select(api_keys)
    .where(api_keys.c.tenant_id == bindparam("tenant"), api_keys.c.id > bindparam("after"))
    .order_by(api_keys.c.id)
    .limit(bindparam("n"))
)


def add(tx: Tx, key_id: str, hashed: str, identity: Identity, by: str) -> None:
    about: dict[str, Json] = {"key_id": key_id, "user": identity.user, "roles": identity.roles}
    changes.record(tx, identity.tenant, "key.issued", by, digest=digest(hashed), **about)
    row = {"tenant_id": identity.tenant, "user_id": identity.user, "roles": " ".join(identity.roles)}
    tx.change(_insert, id=key_id, hash=hashed, created_at=tx.now, **row)


def find(tx: Tx, hashed: str) -> Key | None:
    """Unless it is revoked."""
    return _view(row) if (row := tx.first(_by_hash, hash=hashed)) else None


def get(tx: Tx, key_id: str) -> Key | None:
    return _view(row) if (row := tx.first(_by_id, key=key_id)) else None


def revoke(tx: Tx, key: Key, by: str) -> None:
    if tx.change(_revoke, key=key.id, revoked_at=tx.now):
        changes.record(tx, key.tenant, "key.revoked", by, key_id=key.id, user=key.user)


def of_tenant(tx: Tx, tenant: str, after: str, limit: int) -> list[Key]:
    return [_view(row) for row in tx.rows(_of_tenant, tenant=tenant, after=after, n=limit)]


def _view(row: Row) -> Key:
    return Key(
        id=row.id,
        tenant=row.tenant_id,
        user=row.user_id,
        roles=row.roles.split(),
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        revoked_at=row.revoked_at and datetime.fromtimestamp(row.revoked_at, UTC),
    )
