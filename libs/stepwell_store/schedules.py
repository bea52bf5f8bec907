"""When routines start by themselves."""

from collections.abc import Sequence

from sqlalchemy import bindparam, delete, insert, select, update

from stepwell_protocol.base import Json
from stepwell_protocol.routines import Schedule
from stepwell_protocol.runs import Version
from stepwell_store import changes
from stepwell_store.tables import schedules
from stepwell_store.transaction import Row, Tx

_one = schedules.c.id == bindparam("schedule")
_tenants = schedules.c.tenant_id == bindparam("tenant")
_of = select(schedules.c.body).where(_tenants, schedules.c.keeper == bindparam("whose")).order_by(schedules.c.id)
_of_user = select(schedules.c.body).where(_tenants, schedules.c.user_id == bindparam("user"))
_due = select(schedules).where(schedules.c.next_at <= bindparam("now")).order_by(schedules.c.next_at).limit(100)
_insert, _delete = insert(schedules), delete(schedules).where(_one)
_move = update(schedules).where(_one, schedules.c.next_at == bindparam("due"))


def of(tx: Tx, agent: Version) -> list[Schedule]:
    return [view(row) for row in tx.rows(_of, tenant=agent.tenant, whose=agent.keeper)]


def of_user(tx: Tx, tenant: str, user: str) -> list[Schedule]:
    return [view(row) for row in tx.rows(_of_user, tenant=tenant, user=user)]


def due(tx: Tx) -> list[Row]:
    return tx.rows(_due, now=tx.now)


def view(row: Row) -> Schedule:
    return Schedule.model_validate_json(row.body)


def add(tx: Tx, agent: Version, new: Schedule, roles: Sequence[str]) -> None:
    own = {"id": new.id, "routine": new.routine, "user_id": new.user, "roles": " ".join(roles)}
    tx.change(_insert, tenant_id=agent.tenant, keeper=agent.keeper, **own, **_state(new))
    about: dict[str, Json] = {"schedule": new.id, "routine": new.routine, "cron": new.cron}
    changes.record(tx, agent.tenant, "schedule.added", new.user, agent=new.agent, **about)


def move_on(tx: Tx, row: Row, after: Schedule) -> bool:
    """False if somebody else has seen to this firing, or has removed the schedule."""
    return bool(tx.change(_move, schedule=row.id, due=row.next_at, **_state(after)))


def remove(tx: Tx, tenant: str, old: Schedule, by: str) -> None:
    tx.change(_delete, schedule=old.id)
    changes.record(tx, tenant, "schedule.removed", by, agent=old.agent, schedule=old.id, routine=old.routine)


def _state(schedule: Schedule) -> dict[str, object]:
    return {"next_at": schedule.next_at.timestamp(), "body": schedule.model_dump_json()}
