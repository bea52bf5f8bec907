"""Checks the trail against the key, and the tables against the trail. Each step is short, and stands on its own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import Double, Text, bindparam, func, or_, select, tuple_, union_all

from stepwell_protocol.audit import Break, Verification
from stepwell_protocol.base import Json, digest
from stepwell_store import changes, journal, stops
from stepwell_store import tables as t
from stepwell_store.trail import fields
from stepwell_store.transaction import Row, Tx

ROWS = 200
"""In one step."""
_FOREIGN_RUN = "none of it bears this key's signature: it was written under another key, or has been replaced"
_FOREIGN_ENTRY = "it has been changed, or was written under another key"
_OF_PREVIEWS = ("cell.previewed", "approval.decided", "call.started")
UNSIGNED = (_FOREIGN_RUN, _FOREIGN_ENTRY)

_chain = select(t.changes).where(t.changes.c.tenant_id == bindparam("tenant")).order_by(t.changes.c.seq)
_entries = _chain.where(t.changes.c.seq > bindparam("seq")).limit(ROWS)
_entry = _chain.where(t.changes.c.seq == bindparam("seq"))
_of_run = select(t.changes).where(t.changes.c.run_id == bindparam("run"))
_newest = _chain.order_by(None).order_by(t.changes.c.seq.desc())
_switches = _chain.where(or_(t.changes.c.kind == "stop.set", t.changes.c.kind == "stop.lifted"))
_last_of = _newest.where(t.changes.c.kind == bindparam("kind"), t.changes.c.agent == bindparam("agent")).limit(1)
_tenant = select(t.tenants).where(t.tenants.c.id == bindparam("tenant"))
_agents = select(t.agents).where(t.agents.c.tenant_id == bindparam("tenant")).order_by(t.agents.c.name)
_named = union_all(
    *(
        select(func.min(column).label("id")).where(column > bindparam("after"))
        for column in (t.tenants.c.id, t.changes.c.tenant_id, t.runs.c.tenant_id)
    )
).subquery()
_next_tenant = select(func.min(_named.c.id).label("id"))
_versions = (
    select(t.versions)
    .where(t.versions.c.tenant_id == bindparam("tenant"), t.versions.c.id > bindparam("after"))
    .order_by(t.versions.c.id)
    .limit(ROWS)
)
_has_version = select(t.versions.c.id).where(
    t.versions.c.tenant_id == bindparam("tenant"), t.versions.c.id == bindparam("id")
)
_runs = (
    select(t.runs)
    .where(t.runs.c.tenant_id == bindparam("tenant"), t.runs.c.created_at >= bindparam("at", type_=Double))
    .where(
        tuple_(t.runs.c.created_at, t.runs.c.id) > tuple_(bindparam("at", type_=Double), bindparam("id", type_=Text))
    )
    .order_by(t.runs.c.created_at, t.runs.c.id)
    .limit(ROWS // 10)
)
_run = select(t.runs.c.tenant_id).where(t.runs.c.id == bindparam("run"))
_key = select(t.api_keys).where(t.api_keys.c.id == bindparam("key"))
_release = select(t.releases).where(
    t.releases.c.tenant_id == bindparam("tenant"),
    t.releases.c.agent == bindparam("agent"),
    t.releases.c.number == bindparam("number"),
)


class Place(NamedTuple):
    """How far a verification has come."""

    tenant: str
    part: str = "changes"
    number: float = 0.0
    name: str = ""


@dataclass
class _Found:
    then: Place | None = None
    runs: int = 0
    events: int = 0
    changes: int = 0
    breaks: list[Break] = field(default_factory=list)
    heads: list[str] = field(default_factory=list)


def tenant_after(tx: Tx, tenant: str) -> str | None:
    found: str | None = tx.rows(_next_tenant, after=tenant)[0].id
    return found


def step(tx: Tx, place: Place) -> tuple[Verification, Place | None]:
    """What a few rows show, and where the tenant's next ones are."""
    found = vars({"changes": _changes, "versions": _stored_versions}.get(place.part, _journals)(tx, place))
    then = found.pop("then")
    return Verification(**found), then


def lost_head(tx: Tx, head: str) -> Break | None:
    tenant, seq, expected = head.split(":")
    if (row := tx.first(_entry, tenant=tenant, seq=int(seq))) and row.hash == expected:
        return None
    problem = "this is not the head that was given: the database has been put back to an earlier state, or is another"
    return Break(tenant=tenant, entry=int(seq), problem=problem)


def _changes(tx: Tx, place: Place) -> _Found:
    tenant, found, foreign = place.tenant, _Found(), False
    after = min(int(place.number), 2**31 - 1) or -(2**31)
    last, rows = tx.first(_entry, tenant=tenant, seq=after), tx.rows(_entries, tenant=tenant, seq=after)
    for row in rows:
        seq, problem = last.seq + 1 if last else 1, None
        signed = _is_signed(tx, last.hash if last else "", row)
        if row.seq != seq:
            problem = "it has been removed"
        elif signed:
            found.changes += 1
            seq, problem = row.seq, _contradiction(tx, row)
        elif _is_signed(tx, "", row):
            problem = "the chain had lost its end, or was under another key, when this was added"
        elif not foreign:
            problem = _FOREIGN_ENTRY
        if problem:
            found.breaks.append(
                Break(tenant=tenant, run_id=row.run_id if row.seq == seq else None, entry=seq, problem=problem)
            )
        last, foreign = row, not signed
    if len(rows) == ROWS:
        found.then = place._replace(number=float(rows[-1].seq))
        return found
    sealed = (own := tx.first(_tenant, tenant=tenant)) and own.seal
    if not foreign and (sealed or None) != (last and changes.seal(tx, tenant, last.seq, last.hash)):
        problem = "the chain's end has been cut off, or its seal changed"
        found.breaks.append(Break(tenant=tenant, entry=last.seq + 1 if last else 1, problem=problem))
    found.breaks += [Break(tenant=tenant, problem=problem) for problem in _unrecorded(tx, tenant)]
    found.heads, found.then = [f"{tenant}:{last.seq}:{last.hash}"] if last else [], Place(tenant, "versions")
    return found


def _is_signed(tx: Tx, previous: str, row: Row) -> bool:
    try:
        body_holds = row.body is None or tx.sign(row.body) == row.blob_digest
        return bool(body_holds and row.hash == changes.link(tx, previous, row._asdict()))
    except (TypeError, ValueError):
        return False


def _contradiction(tx: Tx, row: Row) -> str | None:
    """What the other tables say against an entry that is itself sound."""
    said, tenant = fields(row.data), row.tenant_id
    if row.blob_digest and row.body is None and "run.erased" not in _kinds(tx.rows(_of_run, run=row.run_id)):
        return "its payload has been removed, and no erasure is on record"
    match row.kind:
        case "run.started" if not (run := tx.first(_run, run=row.run_id)) or run.tenant_id != tenant:
            return "the run has been removed"
        case "agent.published":
            its = tx.first(_release, tenant=tenant, agent=row.agent, number=said["number"])
            stored = its and (its.version_id, its.author, _digest(its.document), digest(its.note))
            if stored != (said["version"], said["by"], said["digest"], said["note_digest"]):
                return f"version {said['number']} of {row.agent} is not as it was published"
            if not tx.first(_has_version, tenant=tenant, id=said["version"]):
                return f"the stored version {said['version']} has been removed"
        case "key.issued":
            key = tx.first(_key, key=said["key_id"])
            stored = key and (key.tenant_id, key.user_id, key.roles, digest(key.hash))
            if stored != (tenant, said["user"], " ".join(said["roles"]), said["digest"]):
                return f"the key {said['key_id']} is not as it was issued"
        case "key.revoked" if (key := tx.first(_key, key=said["key_id"])) and not key.revoked_at:
            return f"the key {said['key_id']} was revoked, and works again"
    return None


def _unrecorded(tx: Tx, tenant: str) -> Iterator[str]:
    """Where the present state is not what the chain ends in."""
    switches = {
        (said.get("target"), said.get("name", "")): row.kind
        for row in tx.rows(_switches, tenant=tenant)
        for said in [fields(row.data)]
    }
    on_record = {target for target, kind in switches.items() if kind == "stop.set"}
    for kind, name in sorted(on_record ^ {(row.kind, row.name) for row in stops.of_tenant(tx, tenant)}, key=str):
        done = "lifted" if (kind, name) in on_record else "set"
        yield f"the stop of the {kind} {name or tenant} was {done} off the record"
    for agent in tx.rows(_agents, tenant=tenant):
        draft, *made_live = (
            tx.first(_last_of, tenant=tenant, kind=kind, agent=agent.name)
            for kind in ("draft.saved", "agent.published", "agent.rolled_back")
        )
        if draft and fields(draft.data).get("digest") != _digest(agent.draft):
            yield f"the draft of {agent.name} was changed off the record"
        live = max(filter(None, made_live), key=lambda row: row.seq, default=None)
        if live and fields(live.data).get("number") != agent.live:
            yield f"the live version of {agent.name} was changed off the record"


def _stored_versions(tx: Tx, place: Place) -> _Found:
    """A version's id is the digest of its text, and runs and releases have signed that id."""
    rows = tx.rows(_versions, tenant=place.tenant, after=place.name)
    changed = [row for row in rows if not isinstance(row.body, str) or digest(row.body) != row.id]
    problems = [f"the stored version {row.id} of {row.agent} has been changed" for row in changed]
    then = place._replace(name=rows[-1].id) if len(rows) == ROWS else Place(place.tenant, "runs")
    return _Found(then, breaks=[Break(tenant=place.tenant, problem=problem) for problem in problems])


def _journals(tx: Tx, place: Place) -> _Found:
    found = _Found()
    for run in tx.rows(_runs, tenant=place.tenant, at=place.number if place.name else -math.inf, id=place.name):
        found.runs += 1
        if broken := _journal(tx, run, found):
            found.breaks.append(Break(tenant=place.tenant, run_id=run.id, event=broken[0], problem=broken[1]))
        found.then = place._replace(number=run.created_at, name=run.id)
        if found.events > 10 * ROWS:
            break
    return found


def _journal(tx: Tx, run: Row, found: _Found) -> tuple[int | None, str] | None:
    """The first event of the run that is not as it was written, and what is wrong there."""
    on_record = tx.rows(_of_run, run=run.id)
    decided = {said.get("approval_id"): said for row in on_record for said in [fields(row.body) | fields(row.data)]}
    first: dict[str, Json] = {}
    shown: dict[Json, Json] = {}
    seq, head, is_sealed, ending = 0, "", False, None
    for row in journal.stored(tx, run.id):
        if not journal.follows(tx, head, seq := seq + 1, row):
            return seq, _fault(tx, run, head, seq, row)
        found.events += 1
        first, head = first or fields(row.body) | fields(row.data), row.hash
        # The release before wrote no `by`, no seal and no chain. That it was not that one is itself signed.
        is_new = "by" in first
        if (
            row.blob_digest
            and row.body is None
            and not ("run.erased" in _kinds(on_record) if is_new else run.erased_at)
        ):
            return seq, "its payload has been removed, and no erasure is on record"
        if is_new and row.kind == "approval.decided" and not _was_decided(row, decided):
            return seq, "it has a decision that no person is on record as making"
        if row.kind in _OF_PREVIEWS and not _is_as_previewed(row, shown):
            return seq, "it is not the call that its preview showed"
        is_sealed |= seq == changes.sealed_at(run.seal) and run.seal == journal.seal(tx, run._asdict(), seq, head)
        ending = row if row.kind == "run.ended" else ending
    if not seq or (seq, head) != (run.seq, run.head) or changes.sealed_at(run.seal) > seq:
        return seq + 1, "the journal's end has been cut off, or the run's row changed"
    if "by" in first and not is_sealed:
        return seq + 1, "the journal's end has been cut off, or the run's tenant, agent, user or seal changed"
    if "by" in first and "run.started" not in _kinds(on_record):
        return None, "its start has been removed from the tenant's chain"
    if first.get("version") != run.version_id or not tx.first(_has_version, tenant=run.tenant_id, id=run.version_id):
        return 1, "the run's version has been replaced or removed"
    if bool(run.erased_at) != ("run.erased" in _kinds(on_record)) and ("by" in first or not run.erased_at):
        return None, "the run was marked as erased, or as not erased, off the record"
    if not run.erased_at and run.task != first.get("task"):
        return 1, "the run's row has another task than its journal"
    if not run.erased_at and ending and run.answer != to_json(fields(ending.body).get("answer")).decode():
        return ending.seq, "the run's row has another answer than its journal"
    return None


def _fault(tx: Tx, run: Row, previous: str, seq: int, row: Row) -> str:
    if row.seq != seq:
        return "it has been removed" if isinstance(row.seq, int) and row.seq > seq else "an event has been inserted"
    if journal.follows(tx, previous, seq, row._replace(body=None)):
        return "its payload has been changed"
    if seq == 1:
        for each in journal.stored(tx, run.id):
            if journal.follows(tx, previous, each.seq, each) or (each.body and tx.sign(each.body) == each.blob_digest):
                break
            previous = each.hash
        else:
            return _FOREIGN_RUN
    return "it has been changed, moved or inserted"


def _was_decided(row: Row, decided: dict[Json, dict[str, Json]]) -> bool:
    said = fields(row.body) | fields(row.data)
    if said["status"] in ("expired", "withdrawn"):
        return True
    if (record := decided.get(said["approval_id"])) is None:
        return False
    if row.body and said.get("by") != record.get("by"):
        return False
    if (number := said.get("foreseen")) is None:
        return said["status"] == record.get("status") and said.get("args") in (None, record.get("args"))
    calls, skip = record.get("calls"), record.get("skip")
    accepted = (
        number in calls if isinstance(calls, list) else (calls, skip) != (None, None) and number not in (skip or ())
    )
    # Erasure has taken the numbers.
    return "verdict" not in record or accepted == (said["status"] == "approved")


def _is_as_previewed(row: Row, shown: dict[Json, Json]) -> bool:
    """Whether a call that was decided ahead is the one that was shown. `shown` gains what later events need."""
    said = fields(row.body) | fields(row.data)
    if row.kind == "cell.previewed" and row.body:
        shown |= {(said["approval_id"], each["number"]): each for each in said["preview"]["calls"]}
    elif row.kind == "approval.decided" and (call := shown.get((said["approval_id"], said.get("foreseen")))):
        shown[row.cell, row.call] = call
    elif row.kind == "call.started" and (call := shown.pop((row.cell, row.call), None)):
        return bool((said["tool"], said["issued"]) == (call["tool"], digest(call["args"])))
    return True


def _kinds(rows: list[Row]) -> set[str]:
    return {row.kind for row in rows}


def _digest(document: Json) -> str | None:
    try:
        return digest(from_json(document))
    except (ValueError, TypeError):
        return None
