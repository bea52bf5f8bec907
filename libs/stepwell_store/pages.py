"""What is known of each thread's web pages, and their saved sign-ins. The pages themselves are in a browser."""

from sqlalchemy import bindparam, delete, insert, select, update

from stepwell_protocol.browser import PageState
from stepwell_store.sealing import opened, sealed
from stepwell_store.tables import pages, sign_ins
from stepwell_store.transaction import Row, Tx

_SHARED = ""
"""The key of the row which says that a thread works in its user's own tabs."""

_its = pages.c.workspace_id == bindparam("workspace")
_one = _its & (pages.c.key == bindparam("page"))
_get, _insert, _update = select(pages).where(_one), insert(pages), update(pages).where(_one)
_any = select(pages.c.key).where(_its).limit(1)
_held = (sign_ins.c.tenant_id == bindparam("tenant")) & (sign_ins.c.holder == bindparam("whose"))
_sign_in, _keep, _renew = select(sign_ins.c.state).where(_held), insert(sign_ins), update(sign_ins).where(_held)
_erasing = delete(pages).where(_its), delete(sign_ins).where(sign_ins.c.workspace_id == bindparam("workspace"))


def state(tx: Tx, space: Row, key: str, holder: str | None) -> PageState:
    """`holder` says whose sign-in it has, if that is kept."""
    row = tx.first(_get, workspace=space.id, page=key)
    kept = tx.first(_sign_in, tenant=space.tenant_id, whose=holder) if holder else None
    sign_in = opened(tx, kept.state, "sign-in", space.tenant_id, holder) if kept and holder else None
    return PageState(**{name: getattr(row, name) for name in ("session", "url", "refs") if row}, sign_in=sign_in)


def save(tx: Tx, space: Row, key: str, now: PageState, holder: str | None = None) -> None:
    """For a workspace that is locked."""
    own = now.model_dump(exclude={"sign_in"})
    if not tx.change(_update, workspace=space.id, page=key, **own):
        tx.change(_insert, workspace_id=space.id, key=key, **own)
    if holder and now.sign_in:
        kept = {"workspace_id": space.id, "state": sealed(tx, now.sign_in, "sign-in", space.tenant_id, holder)}
        if not tx.change(_renew, tenant=space.tenant_id, whose=holder, **kept):
            tx.change(_keep, tenant_id=space.tenant_id, holder=holder, **kept)


def share(tx: Tx, space: Row) -> None:
    """For good: no other browser then stands in for the user's."""
    save(tx, space, _SHARED, PageState())


def is_shared(tx: Tx, space: Row) -> bool:
    return tx.first(_get, workspace=space.id, page=_SHARED) is not None


def has_any(tx: Tx, space: Row) -> bool:
    return tx.first(_any, workspace=space.id) is not None


def erase(tx: Tx, space: Row) -> None:
    """With a user's sign-in, if this thread was the last to change it."""
    for statement in _erasing:
        tx.change(statement, workspace=space.id)
