"""The jobs that take documents in. A row holds its file until the job is over, so any process can take it up."""

import secrets
from datetime import UTC, datetime

from sqlalchemy import bindparam, delete, func, insert, null, select, update

from stepwell_chassis.telemetry import metrics
from stepwell_chassis.telemetry.metrics import Gauges
from stepwell_protocol.base import storable
from stepwell_protocol.errors import NotFound, Throttled
from stepwell_protocol.knowledge import INGESTION, Ingestion, IngestionStatus, Reader
from stepwell_store import documents
from stepwell_store.leases import LEASE_SECONDS, Owner
from stepwell_store.sealing import opened, sealed
from stepwell_store.tables import ingestions
from stepwell_store.transaction import Row, Tx

MOST_WAITING = 1000
"""For each tenant."""
ATTEMPTS = 3
KEPT_SECONDS = 7 * 86_400

_light = select(*(column for column in ingestions.c if column.name != "content"))
_its, _open = ingestions.c.id == bindparam("job"), ingestions.c.ended_at.is_(None)
_held = _its & _open & (ingestions.c.attempts == bindparam("attempt"))
_get, _insert, _update = _light.where(_its), insert(ingestions), update(ingestions).where(_held)
_lock, _content, _drop = (
    _get.with_for_update(),
    select(ingestions.c.content).where(_its),
    delete(ingestions).where(_held),
)
_end = _update.values(content=null(), password=null(), url=null(), owner=null(), stage="", done=0, total=0)
_listed = _light.where(documents.owned(ingestions)).order_by(ingestions.c.created_at.desc(), ingestions.c.id)
_listed = _listed.limit(MOST_WAITING)
# Somebody waits for a thread's document, and an agent's may be one of thousands.
_unfinished = _light.where(_open).order_by(ingestions.c.holder.like("agent %"), ingestions.c.created_at).limit(200)
_last_open = _light.where(_open, ingestions.c.document_id == bindparam("document"))
_last_open = _last_open.order_by(ingestions.c.created_at.desc()).limit(1)
_counts = select(ingestions.c.tenant_id, func.count().label("n")).where(_open).group_by(ingestions.c.tenant_id)
_waiting = _counts.where(ingestions.c.tenant_id == bindparam("tenant"))
_old = delete(ingestions).where(ingestions.c.ended_at < bindparam("before"))


def add(tx: Tx, tenant: str, holder: str, path: str, *, served: bool, password: str | None, **more: object) -> Row:
    """One that is not `served` is left for a while to the process that has added it."""
    if (waiting := tx.first(_waiting, tenant=tenant)) and waiting.n >= MOST_WAITING:
        raise Throttled(f"{MOST_WAITING} documents are waiting to be read already. Try again once some have been.")
    job = f"{INGESTION}{secrets.token_hex(10)}"
    about = {"tenant_id": tenant, "holder": holder, "path": path, "document_id": documents.id_of(tenant, holder, path)}
    if more.get("roles") is None and (last := tx.first(_last_open, document=about["document_id"])):
        # This one may overtake it, and the limit that it sets must not be lost with it.
        more["roles"] = last.roles
    state = {"status": "queued", "stage": "", "done": 0, "total": 0, "attempts": 0, "created_at": tx.now}
    lease = {"served": served, "lease_until": 0 if served else tx.now + LEASE_SECONDS}
    tx.change(
        _insert, id=job, password=password and sealed(tx, password, "document", job), **about | state | lease | more
    )
    tx.woken += [job] * served
    return get(tx, job)


def get(tx: Tx, job: str) -> Row:
    """In a transaction that writes, this locks it."""
    if (row := tx.first(_lock if tx.writing else _get, job=job)) is None:
        raise absent(job)
    return row


def absent(job: str) -> NotFound:
    return NotFound(f"There is no ingestion {job}. Its document may have been deleted since.")


def listed(tx: Tx, reader: Reader) -> list[Row]:
    """Newest first."""
    return tx.rows(_listed, **documents.holders(reader))


def due(tx: Tx, owner: Owner) -> list[Row]:
    """Those that nobody is working on, in their turn."""
    return [row for row in tx.rows(_unfinished) if _is_free(tx, row, owner)]


def claim(tx: Tx, job: str, owner: Owner) -> Row | None:
    """The job as it now is, which is its lease. None if it is over, or another process has it."""
    row = tx.first(_lock, job=job)
    if row is None or row.ended_at or not (row.status == "queued" or _is_free(tx, row, owner)):
        return None
    if row.status == "running" and row.crashes + 1 >= ATTEMPTS:
        cause = f"the process that was reading it has ended {ATTEMPTS} times. See its log, and give it more memory."
        fail(tx, row, cause)
        return None
    owner.announce()
    counts = {"attempts": row.attempts + 1, "crashes": row.crashes + (row.status == "running")}
    renew(tx, row, status="running", owner=owner.id, **counts)
    return get(tx, job)


def renew(tx: Tx, lease: Row, **values: object) -> bool:
    """False if the job has been taken over, or deleted."""
    values = {"lease_until": tx.now + LEASE_SECONDS} | values
    return bool(tx.change(_update, job=lease.id, attempt=lease.attempts, **values))


def release(tx: Tx, lease: Row, pause: float = 0) -> None:
    renew(tx, lease, status="queued", owner=None, lease_until=tx.now + pause)


def drop(tx: Tx, lease: Row) -> None:
    tx.change(_drop, job=lease.id, attempt=lease.attempts)


def keep_file(tx: Tx, job: Row, content: bytes) -> None:
    tx.change(_update, job=job.id, attempt=job.attempts, content=content)


def given(tx: Tx, row: Row) -> tuple[bytes | None, str | None]:
    """Its file and its password."""
    stored = tx.first(_content, job=row.id)
    content = None if stored is None or stored.content is None else bytes(stored.content)
    return content, opened(tx, row.password, "document", row.id)


def end(tx: Tx, lease: Row, status: IngestionStatus, error: str | None = None) -> None:
    if tx.change(_end, job=lease.id, attempt=lease.attempts, status=status, error=error, ended_at=tx.now):
        tx.measure(metrics.INGESTIONS, 1, lease.tenant_id, status)
        tx.measure(metrics.INGESTION_SECONDS, tx.now - lease.created_at)


def fail(tx: Tx, lease: Row, cause: str) -> None:
    """Its error begins with its file's name."""
    name = lease.path or "The index"
    end(tx, lease, "failed", storable(cause if cause.startswith((f"{name} ", f"{name}:")) else f"{name}: {cause}"))


def is_needless(tx: Tx, job: Row, sha256: str) -> bool:
    """Whether the very same file is there, or one that was given later."""
    held = documents.get(tx, job.document_id)
    if held is None or held.given_at > job.created_at:
        return held is not None
    if same := held.sha256 == sha256 and job.roles in (None, held.roles):
        # So that an older job, which is still at work, does not replace it.
        documents.change(tx, held.id, given_at=job.created_at)
    return bool(same)


def forget_old(tx: Tx) -> None:
    tx.change(_old, before=tx.now - KEPT_SECONDS)


def gauges(tx: Tx) -> Gauges:
    return {metrics.INGESTIONS_WAITING: {(): sum(row.n for row in tx.rows(_counts))}}


def view(tx: Tx, row: Row) -> Ingestion:
    held = documents.get(tx, row.document_id) if row.status in ("done", "skipped") else None
    made = {"created_at": datetime.fromtimestamp(row.created_at, UTC), "document": held and documents.view(held)}
    return Ingestion(**row._asdict() | made)


def _is_free(tx: Tx, row: Row, owner: Owner) -> bool:
    return bool(row.lease_until <= tx.now or (row.owner and owner.is_dead(row.owner)))
