"""What has been used of a rate limit or a daily budget. Reading a meter locks it, so replicas share it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, delete, insert, select, tuple_, update

from stepwell_protocol.base import digest
from stepwell_protocol.config import AgentConfig
from stepwell_protocol.platform import Tenant
from stepwell_protocol.rules import Budget
from stepwell_protocol.teams import Superior
from stepwell_store.tables import meters
from stepwell_store.transaction import Tx

DAY = 86_400
LASTING = 400 * DAY
"""For what no midnight ends."""

_one = (meters.c.tenant_id == bindparam("tenant"), meters.c.name == bindparam("meter"))
_lock = select(meters.c.state).where(*_one).with_for_update()
_insert, _update = insert(meters), update(meters).where(*_one)
_key = (meters.c.tenant_id, meters.c.name)
_stale = select(*_key).where(meters.c.expires_at < bindparam("before")).limit(bindparam("n"))
_sweep = delete(meters).where(tuple_(*_key).in_(_stale.with_for_update(skip_locked=True)))


@dataclass
class Meter:
    amounts: list[list[float]] = field(default_factory=list)
    """When each stops counting, and how much it is, earliest first."""
    holds: dict[str, float] = field(default_factory=dict)
    """Runs that are about to add an amount that nobody knows yet -> when they are taken to have died."""
    largest: float = 0

    def used(self, now: float) -> float:
        return sum(amount for until, amount in self.amounts if until > now)

    def add(self, amount: float, now: float, until: float) -> None:
        self.amounts = [each for each in self.amounts if each[0] > now]
        if self.amounts and self.amounts[-1][0] >= until:
            self.amounts[-1][1] += amount
        else:
            self.amounts.append([until, amount])
        self.largest = max(self.largest, amount)


@dataclass(frozen=True)
class Daily:
    budget: Budget
    whose: str
    """In words."""
    scope: str

    def meter(self, unit: str) -> str:
        return digest([self.scope, unit])


def daily_budgets(config: AgentConfig, tenant: Tenant, above: Iterable[Superior] = ()) -> list[Daily]:
    sides = [(each.daily_budget, f"the agent {each.name}", f"agent {each.name}") for each in above]
    sides += [(config.daily_budget, "this agent", f"agent {config.name}"), (tenant.daily_budget, "this tenant", "")]
    # An agent may work below itself, and pays once.
    return [*{scope: Daily(budget, whose, scope) for budget, whose, scope in sides if budget}.values()]


def midnight_after(now: float) -> float:
    return (now // DAY + 1) * DAY


def lock(tx: Tx, tenant: str, names: Iterable[str]) -> dict[str, Meter]:
    """After the run's row, and in one order, so that two transactions never wait for each other."""
    found = {}
    for name in sorted(set(names)):
        if row := tx.first(_lock, tenant=tenant, meter=name):
            found[name] = Meter(**from_json(row.state))
        else:
            tx.change(_sweep, before=tx.now - DAY, n=10)
            # Of two first uses at once, one collides here and is run again.
            tx.change(_insert, tenant_id=tenant, name=name, state="{}", expires_at=tx.now)
            found[name] = Meter()
    return found


def save(tx: Tx, tenant: str, locked: Mapping[str, Meter]) -> None:
    for name, meter in locked.items():
        expires_at = max([tx.now, *(until for until, _ in meter.amounts), *meter.holds.values()])
        tx.change(_update, tenant=tenant, meter=name, state=to_json(meter).decode(), expires_at=expires_at)
