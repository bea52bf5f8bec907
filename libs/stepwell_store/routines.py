"""Every version of an agent's routines, and which of each is live."""

from datetime import UTC, datetime

from sqlalchemy import bindparam, insert, select, update

from stepwell_protocol.base import Json
from stepwell_protocol.errors import NotFound
from stepwell_protocol.routines import Routine
from stepwell_protocol.runs import Version
from stepwell_store import changes, schedules
from stepwell_store.tables import routines
from stepwell_store.transaction import Tx

_its = (routines.c.tenant_id == bindparam("tenant")) & (routines.c.keeper == bindparam("whose"))
_named = _its & (routines.c.name == bindparam("routine"))
_live = select(routines.c.body).where(_its, routines.c.live).order_by(routines.c.name)
_versions = select(routines.c.body, routines.c.live).where(_named).order_by(routines.c.version.desc())
_insert = insert(routines)
_make_live = update(routines).where(_named).values(live=routines.c.version == bindparam("number"))


def live(tx: Tx, agent: Version) -> list[Routine]:
    return [Routine.model_validate_json(row.body) for row in tx.rows(_live, **_whose(agent))]


def versions(tx: Tx, agent: Version, name: str) -> list[tuple[Routine, bool]]:
    """Newest first, each with whether it is live."""
    rows = tx.rows(_versions, **_whose(agent), routine=name)
    return [(Routine.model_validate_json(row.body), bool(row.live)) for row in rows]


def get(tx: Tx, agent: Version, name: str, number: int | None = None) -> Routine:
    """The live version, unless one is named."""
    known = versions(tx, agent, name)
    for routine, is_live in known:
        if routine.version == number or (number is None and is_live):
            return routine
    if known and number is None:
        raise NotFound(f"The routine {name} is retired. To have it back: stepwell routines restore {name}")
    which = f"version {number} of the routine" if known else "routine"
    raise NotFound(f"{agent.config.name} has no {which} {name}. `stepwell routines list` shows them.")


def add(tx: Tx, agent: Version, routine: Routine) -> Routine:
    """As the next version of its name, and the live one."""
    changes.lock(tx, agent.tenant)
    number = len(versions(tx, agent, routine.name)) + 1
    routine = routine.model_copy(update={"version": number, "created_at": datetime.fromtimestamp(tx.now, UTC)})
    own = {"name": routine.name, "version": number, "live": True, "body": routine.model_dump_json()}
    tx.change(_insert, tenant_id=agent.tenant, keeper=agent.keeper, **own)
    make_live(tx, agent, routine, "routine.saved", routine.approved_by)
    return routine


def make_live(tx: Tx, agent: Version, routine: Routine, kind: changes.Kind, by: str | None) -> None:
    about: dict[str, Json] = {"routine": routine.name, "number": routine.version}
    changes.record(tx, agent.tenant, kind, by, agent=agent.config.name, **about)
    tx.change(_make_live, **_whose(agent), **about)


def retire(tx: Tx, agent: Version, routine: Routine, by: str) -> None:
    """Its schedules go with it."""
    for each in schedules.of(tx, agent):
        if each.routine == routine.name:
            schedules.remove(tx, agent.tenant, each, by)
    changes.record(tx, agent.tenant, "routine.retired", by, agent=agent.config.name, routine=routine.name)
    tx.change(_make_live, **_whose(agent), routine=routine.name, number=0)


def _whose(agent: Version) -> dict[str, str]:
    return {"tenant": agent.tenant, "whose": agent.keeper}
