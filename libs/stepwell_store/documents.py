"""Documents and their chunks. These rows are the truth, and every index is made from them.

A transaction that writes locks an ingestion first, then a document, and then its shelves.
"""

import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ClauseElement, ColumnElement, Table, bindparam, delete, exists, func, insert, select, update

from stepwell_protocol.base import digest
from stepwell_protocol.errors import BadInput, NotFound
from stepwell_protocol.knowledge import Document, Reader
from stepwell_protocol.runs import Version
from stepwell_protocol.teams import root_of
from stepwell_store.tables import chunks, documents, ingestions, runs, shelves, unindexed
from stepwell_store.transaction import Row, Tx

AT_ONCE = 50


def owned(table: Table) -> ColumnElement[bool]:
    return (table.c.tenant_id == bindparam("tenant")) & table.c.holder.in_([bindparam("agent"), bindparam("thread")])


def _among(column: ColumnElement[str]) -> ColumnElement[bool]:
    return column.in_([bindparam(f"v{at}") for at in range(AT_ONCE)])


_shelves = select(shelves).where(owned(shelves)).order_by(shelves.c.id)
_shelf, _on_shelf = shelves.c.id == bindparam("shelf"), documents.c.shelf_id == bindparam("shelf")
_add_shelf, _revise = insert(shelves), update(shelves).where(_shelf)
_drop_shelf = delete(shelves).where(_shelf, ~exists().where(_on_shelf))
_editions = select(*documents.c["edition", "embedder", "chunks"]).where(_on_shelf)
_listed = select(documents).where(owned(documents)).order_by(documents.c.path, documents.c.id)
_newest = select(documents).where(_on_shelf).order_by(documents.c.added_at.desc()).limit(bindparam("n"))
_count = select(func.count().label("n")).where(_on_shelf)
_named = _listed.where((documents.c.id == bindparam("name")) | (documents.c.filename == bindparam("base")))
_its = documents.c.id == bindparam("document")
_get, _update, _delete, _insert = select(documents).where(_its), update(documents), delete(documents), insert(documents)
_lock, _touch, _remove = _get.with_for_update(), _update.where(_its), _delete.where(_its)
_of_edition = chunks.c.edition == bindparam("edition")
_chunks = select(chunks).where(_of_edition).order_by(chunks.c.id)
_texts = select(*chunks.c["page", "section", "text"]).where(_of_edition).order_by(chunks.c.id)
_add_chunks, _remove_chunks = insert(chunks), delete(chunks).where(_of_edition)
_terms = select(*chunks.c["id", "terms"]).where(_among(chunks.c.edition))
_terms_and_vectors = _terms.add_columns(chunks.c.vector)
_found = (
    select(*chunks.c["id", "page", "section", "context", "text", "vector"])
    .add_columns(documents.c.id.label("document_id"), *documents.c["path", "filename", "shelf_id", "embedder"])
    .join_from(chunks, documents, chunks.c.edition == documents.c.edition)
    .where(_among(chunks.c.id))
)
_jobs, _jobs_of = delete(ingestions).where(ingestions.c.document_id == bindparam("document")), delete(ingestions)
_jobs_of_thread, _note_gone = _jobs_of.where(owned(ingestions)), insert(unindexed)
_restrict_jobs = update(ingestions).where(ingestions.c.document_id == bindparam("document"))
_asker = select(*runs.c["thread_id", "user_id", "roles"]).where(runs.c.id == bindparam("run"))


@dataclass(frozen=True)
class Chunk:
    text: str
    page: int | None
    section: str | None
    context: str
    """The document's title and the headings above it. They help to find it, and are not shown."""


def holders(reader: Reader) -> dict[str, str]:
    """The values for `owned`."""
    agent, thread = reader.keeper and f"agent {reader.keeper}", reader.thread_id and f"thread {reader.thread_id}"
    return {"tenant": reader.tenant, "agent": agent or "", "thread": thread or ""}


def thread_of(row: Row) -> str | None:
    """Of a document or an ingestion. None where it is an agent's."""
    kind, _, name = str(row.holder).partition(" ")
    return name if kind == "thread" else None


def id_of(tenant: str, holder: str, path: str) -> str:
    return f"doc_{digest([tenant, holder, path])[:24]}"


def chunk_id(edition: str, number: int) -> str:
    """32 hex digits, which vector stores take as a UUID."""
    return f"{edition}{number:08x}"


def reader_of(tx: Tx, agent: Version, run_id: str) -> Reader:
    """A team has the thread and the user of its root."""
    root = tx.rows(_asker, run=root_of(run_id))[0]
    roles: Any = None if root.user_id is None else (root.roles or "").split()
    return Reader(tenant=agent.tenant, keeper=agent.keeper, thread_id=root.thread_id, roles=roles)


def open_shelves(tx: Tx, reader: Reader) -> list[Row]:
    return [row for row in tx.rows(_shelves, **holders(reader)) if reader.may_read(row.roles.split())]


def editions(tx: Tx, shelf: str) -> list[Row]:
    return tx.rows(_editions, shelf=shelf)


def listed(tx: Tx, reader: Reader) -> list[Row]:
    return [row for row in tx.rows(_listed, **holders(reader)) if reader.may_read(row.roles.split())]


def newest(tx: Tx, reader: Reader, limit: int) -> tuple[list[Document], int]:
    """With the thread's own first; and how many there are in all."""
    found = open_shelves(tx, reader)
    some = [view(row) for shelf in found for row in tx.rows(_newest, shelf=shelf.id, n=limit)]
    some.sort(key=lambda each: (each.scope, each.added_at), reverse=True)
    return some[:limit], sum(tx.rows(_count, shelf=shelf.id)[0].n for shelf in found)


def named(tx: Tx, reader: Reader, name: str) -> Row:
    """By its id, its path, or the end of that."""
    rows = tx.rows(_named, name=name, base=filename_of(name), **holders(reader))
    rows = [row for row in rows if reader.may_read(row.roles.split())]
    found = [row for row in rows if name in (row.id, row.path)]
    found = found or [row for row in rows if name == row.filename or row.path.endswith(f"/{name}")]
    if len(found) > 1:
        choices = ", ".join(f"{row.id} ({row.path})" for row in found[:5])
        raise BadInput(f"{len(found)} documents are named {name}. Give the id of one: {choices}.")
    if not found:
        raise NotFound(f"There is no document {name[:200]}. Check its name in the list of documents.")
    return found[0]


def filename_of(path: str) -> str:
    if "://" not in path:
        return path.rpartition("/")[2]
    from urllib.parse import unquote, urlsplit

    parts = urlsplit(path)
    return "".join(filter(str.isprintable, unquote(parts.path).rstrip("/").rpartition("/")[2])) or parts.netloc


def get(tx: Tx, document_id: str) -> Row | None:
    """In a transaction that writes, this locks it."""
    return tx.first(_lock if tx.writing else _get, document=document_id)


def change(tx: Tx, document_id: str, **values: object) -> None:
    tx.change(_touch, document=document_id, **values)


def put(tx: Tx, about: dict[str, object], parts: Sequence[tuple[Chunk, bytes, bytes | None]]) -> None:
    """In place of the document that has its id. `parts` are its chunks, each with its terms and its vector."""
    old = get(tx, str(about["id"]))
    edition, where = secrets.token_hex(12), {name: about[name] for name in ("tenant_id", "holder", "roles")}
    if not tx.change(_revise, shelf=(shelf := digest([*where.values()])), revision=edition):
        tx.change(_add_shelf, id=shelf, revision=edition, **where)
    placed = {"edition": edition, "shelf_id": shelf, "chunks": len(parts), "index_name": "", "indexed": False}
    if old:
        # The row stays, or a deletion that waits for its lock would find nothing to delete.
        change(tx, old.id, **about | placed)
        _clear_up(tx, old)
    else:
        tx.change(_insert, **about | placed)
    rows = [
        vars(chunk) | {"id": chunk_id(edition, at), "edition": edition, "terms": terms, "vector": vector}
        for at, (chunk, terms, vector) in enumerate(parts)
    ]
    tx.change_all(_add_chunks, rows)


def restrict(tx: Tx, document_id: str, roles: str) -> Row:
    """It moves to another shelf, as a new edition. A file that is on its way in for it gets the same roles."""
    tx.change(_restrict_jobs, document=document_id, roles=roles)
    if (row := get(tx, document_id)) is None:
        raise NotFound("That document has just been deleted. Add it again.")
    parts = [
        (Chunk(it.text, it.page, it.section, it.context), it.terms, it.vector) for it in chunks_of(tx, row.edition)
    ]
    put(tx, row._asdict() | {"roles": roles}, parts)
    return get(tx, document_id)


def remove(tx: Tx, document_id: str) -> None:
    """With its ingestions, so that one which is under way does not bring it back."""
    tx.change(_jobs, document=document_id)
    if row := get(tx, document_id):
        tx.change(_remove, document=row.id)
        _clear_up(tx, row)


def erase_thread(tx: Tx, tenant: str, thread_id: str) -> None:
    its = holders(Reader(tenant=tenant, keeper=None, thread_id=thread_id))
    tx.change(_jobs_of_thread, **its)
    for row in tx.rows(_listed, **its):
        remove(tx, row.id)


def note_gone(tx: Tx, row: Row, index: str) -> None:
    """Its vectors are to be taken out of that index."""
    about = {"edition": row.edition, "embedder": row.embedder, "chunks": row.chunks}
    tx.change(_note_gone, id=secrets.token_hex(16), index_name=index, **about)


def chunks_of(tx: Tx, edition: str) -> list[Row]:
    return tx.rows(_chunks, edition=edition)


def texts_of(tx: Tx, edition: str) -> list[Row]:
    return tx.rows(_texts, edition=edition)


def for_index(tx: Tx, some: Sequence[str], *, vectors: bool) -> list[Row]:
    """The chunks of these editions."""
    return [*_each(tx, _terms_and_vectors if vectors else _terms, some)]


def readable(tx: Tx, reader: Reader, chunk_ids: Sequence[str]) -> tuple[list[Row], list[Row]]:
    """Those of them that are still there, and that are the reader's; and its shelves."""
    allowed = {row.id: row for row in open_shelves(tx, reader)}
    return [row for row in _each(tx, _found, chunk_ids) if row.shelf_id in allowed], [*allowed.values()]


def view(row: Row) -> Document:
    own = {"scope": "session" if (thread_id := thread_of(row)) else "agent", "thread_id": thread_id}
    stored = {"roles": row.roles.split(), "notices": json.loads(row.notices)}
    return Document(**row._asdict() | own | stored | {"added_at": datetime.fromtimestamp(row.added_at, UTC)})


def _clear_up(tx: Tx, row: Row) -> None:
    """After an edition that no document has any longer."""
    tx.change(_remove_chunks, edition=row.edition)
    # First, for its lock: the next statement then sees a document that another has put there meanwhile.
    tx.change(_revise, shelf=row.shelf_id, revision=secrets.token_hex(12))
    tx.change(_drop_shelf, shelf=row.shelf_id)
    if row.index_name:
        note_gone(tx, row, row.index_name)


def _each(tx: Tx, statement: ClauseElement, values: Sequence[str]) -> Iterator[Row]:
    for start in range(0, len(values), AT_ONCE):
        padded = [*values[start : start + AT_ONCE], *[""] * AT_ONCE]
        yield from tx.rows(statement, **{f"v{at}": padded[at] for at in range(AT_ONCE)})
