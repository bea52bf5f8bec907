"""Each thread's files. These rows are the truth, and a sandbox holds only copies."""

import secrets
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime

from sqlalchemy import bindparam, delete, exists, insert, select, update

from stepwell_protocol.errors import Conflict, TooLarge
from stepwell_protocol.files import MEGABYTE, MOST_FILES, File, sha256
from stepwell_store import documents, pages
from stepwell_store.tables import files, runs, workspaces
from stepwell_store.transaction import Row, Tx

_thread = (workspaces.c.tenant_id == bindparam("tenant")) & (workspaces.c.thread_id == bindparam("thread"))
_get, _insert, _update = select(workspaces).where(_thread), insert(workspaces), update(workspaces).where(_thread)
_lock, _drop = _get.with_for_update(), delete(workspaces).where(_thread)
_unused = select(workspaces.c.thread_id).where(
    workspaces.c.tenant_id == bindparam("tenant"),
    ~exists().where(runs.c.tenant_id == workspaces.c.tenant_id, runs.c.thread_id == workspaces.c.thread_id),
)
_unused_of = _unused.where(workspaces.c.user_id == bindparam("user"))
_unused_since = _unused.where(workspaces.c.user_id.is_not(None), workspaces.c.updated_at < bindparam("before"))
_its = files.c.workspace_id == bindparam("workspace")
_at = _its & (files.c.path == bindparam("at"))
_listing = select(*files.c["path", "sha256", "size", "modified_at"]).where(_its)
_content = select(files.c.content).where(_at)
_by_digest = select(files.c.content).where(_its, files.c.sha256 == bindparam("digest")).limit(1)
_add, _remove, _empty = insert(files), delete(files).where(_at), delete(files).where(_its)


def workspace(tx: Tx, tenant: str, thread_id: str) -> Row | None:
    """In a transaction that writes, this locks it. Take that after the locks of runs."""
    return tx.first(_lock if tx.writing else _get, tenant=tenant, thread=thread_id)


def made(tx: Tx, tenant: str, thread_id: str, user: str | None) -> Row:
    if found := workspace(tx, tenant, thread_id):
        return found
    own = {"id": secrets.token_hex(16), "user_id": user, "private": False, "updated_at": tx.now}
    tx.change(_insert, tenant_id=tenant, thread_id=thread_id, **own)
    return workspace(tx, tenant, thread_id)


def of_run(tx: Tx, root: Row) -> Row | None:
    """Its thread's. A transaction that writes makes it, if there is none."""
    found = workspace(tx, root.tenant_id, root.thread_id)
    return found or (made(tx, root.tenant_id, root.thread_id, root.user_id) if tx.writing else None)


def listing(tx: Tx, space: Row | None) -> list[File]:
    """With the empty folders, whose paths end in `/`."""
    rows = sorted(tx.rows(_listing, workspace=space.id)) if space else []
    return [File(**row._asdict() | {"modified_at": datetime.fromtimestamp(row.modified_at, UTC)}) for row in rows]


def content(tx: Tx, space: Row | None, path: str) -> bytes | None:
    row = space and tx.first(_content, workspace=space.id, at=path)
    return bytes(row.content) if row else None


def contents(tx: Tx, space: Row, digests: Collection[str]) -> dict[str, bytes]:
    """Those that are there."""
    return {
        each: bytes(row.content) for each in digests for row in tx.rows(_by_digest, workspace=space.id, digest=each)
    }


def change(
    tx: Tx, space: Row, written: Mapping[str, bytes], removed: Collection[str], megabytes: int, *, private: bool = False
) -> None:
    """All of it or none: it raises before it writes."""
    gone = {*removed, *written}
    before = {row.path: row.size for row in tx.rows(_listing, workspace=space.id)}
    after = {path: size for path, size in before.items() if path not in gone}
    after |= {path: len(data) for path, data in written.items()}
    folders = {folder for path in after for folder in _folders(path)}
    if clash := next((path for path in after if f"{path}/" in folders), None):
        raise Conflict(f"{clash} would be both a file and a folder. Choose another path.")
    grows = sum(after.values()) > sum(before.values()) or len(after) > len(before)
    if grows and (sum(after.values()) > megabytes * MEGABYTE or len(after) > MOST_FILES):
        raise TooLarge(
            f"The workspace would hold over {megabytes} MB or {MOST_FILES} files. "
            "Delete some, or raise workspace.limits.disk_megabytes."
        )
    filled = {folder for path in after for folder in _folders(path.rstrip("/"))}
    tx.change_all(_remove, [{"workspace": space.id, "at": path} for path in before if path in gone or path in filled])
    about = {"workspace_id": space.id, "modified_at": tx.now}
    rows = [
        about | {"path": path, "sha256": sha256(data), "size": len(data), "content": data}
        for path, data in written.items()
        if path not in filled
    ]
    tx.change_all(_add, rows)
    touch(tx, space, private=private)


def touch(tx: Tx, space: Row, *, private: bool = False) -> None:
    marked = bool(space.private or private)
    tx.change(_update, tenant=space.tenant_id, thread=space.thread_id, private=marked, updated_at=tx.now)


def erase(tx: Tx, tenant: str, thread_id: str) -> None:
    """With the thread's documents and pages."""
    if space := workspace(tx, tenant, thread_id):
        pages.erase(tx, space)
        documents.erase_thread(tx, tenant, thread_id)
        tx.change(_empty, workspace=space.id)
        tx.change(_drop, tenant=tenant, thread=thread_id)


def unused_of(tx: Tx, tenant: str, user: str) -> list[str]:
    """The user's threads that have files and no run."""
    return [row.thread_id for row in tx.rows(_unused_of, tenant=tenant, user=user)]


def unused_for(tx: Tx, tenant: str, seconds: float) -> list[str]:
    return [row.thread_id for row in tx.rows(_unused_since, tenant=tenant, before=tx.now - seconds)]


def _folders(path: str) -> Iterator[str]:
    return (path[: at + 1] for at, each in enumerate(path) if each == "/")
