"""Keeps a run's model calls within the budgets of tokens and money. Nobody knows what a reply costs until it ends."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from stepwell_chassis.platform import PlatformFile
from stepwell_chassis.tasks import to_the_end
from stepwell_chassis.telemetry import metrics
from stepwell_planner.calls import RunFailed
from stepwell_planner.holding import Holding
from stepwell_protocol.base import digest
from stepwell_protocol.chat import Models, Prompt, Reply
from stepwell_protocol.errors import BadConfig, StepwellError, Unavailable
from stepwell_protocol.events import BudgetPassed
from stepwell_protocol.rules import Budget
from stepwell_protocol.teams import line_of
from stepwell_store import meters
from stepwell_store.meters import Meter
from stepwell_store.transaction import Tx

HOLD_SECONDS = 300
"""For how long a reply is expected, should its process die."""
WAIT_SECONDS = 0.2
CHARACTERS_PER_TOKEN = 4


class DayUsedUp(Unavailable):
    code = "budget_used_up"


@dataclass(frozen=True)
class _Limit:
    unit: Literal["tokens", "usd"]
    amount: float
    blocks: bool
    used_up: str
    """In words."""
    meter: str | None
    """None for a run that spends alone."""
    daily: bool


class Spending:
    """`models`, behind the kill switch and the budgets."""

    def __init__(self, models: Models, run: Holding, platform: PlatformFile) -> None:
        self._models, self._run, self._platform = models, run, platform
        self._whose = run.version.tenant, run.version.config.name
        self._spent = {"tokens": run.usage.prompt_tokens + run.usage.completion_tokens, "usd": run.usage.cost_usd or 0}
        self._warned: set[str] = set()

    async def reply(self, prompt: Prompt, on_text: Callable[[str, bool], None]) -> Reply:
        self._run.check_stop()
        if not (limits := [*self._limits()]):
            return await self._models.reply(prompt, on_text)
        while (refusal := await self._run.database.transact(partial(self._admit, limits=limits))) is True:
            await asyncio.sleep(WAIT_SECONDS)
        if refusal:
            raise refusal
        try:
            reply = await self._models.reply(prompt, on_text)
        except BaseException:
            with suppress(Unavailable):
                await to_the_end(self._run.database.transact(partial(self._charge, limits=limits, cost={})))
            raise
        await self._settle(limits, prompt, reply)
        return reply

    def _limits(self) -> Iterator[_Limit]:
        version, run_id = self._run.version, self._run.lease.run_id
        config = version.config
        for head, each in zip(line_of(run_id), version.above, strict=True):
            yield from _limits(
                each.budget, f"the team of {each.name} has used up its budget (budget", partial(_shared, head)
            )
        own = partial(_shared, run_id) if config.agents or version.routines else lambda unit: None
        yield from _limits(config.budget, "the run has used up its budget (budget", own)
        for daily in meters.daily_budgets(config, self._platform.tenant(version.tenant), version.above):
            words = f"{daily.whose} has used up today's budget (daily_budget"
            yield from _limits(daily.budget, words, daily.meter, daily=True)

    def _admit(self, tx: Tx, limits: list[_Limit]) -> StepwellError | bool:
        """Hold a place for a reply. True while those under way could use up what is left."""
        locked, run_id, waits = self._lock(tx, limits), self._run.lease.run_id, False
        for limit in (each for each in limits if each.blocks):
            if (used := self._used(limit, locked, tx.now)) >= limit.amount:
                tx.measure(metrics.BUDGET_BLOCKS, 1, *self._whose)
                stopped = f"The model is not asked, since {limit.used_up}."
                if limit.daily:
                    return DayUsedUp(f"{stopped} Resume the run after midnight in UTC.")
                return RunFailed(f"{stopped} Narrow the task, or raise the budget.")
            if limit.meter:
                meter = locked[limit.meter]
                meter.holds = {run: until for run, until in meter.holds.items() if until > tx.now and run != run_id}
                waits |= bool(meter.holds) and used + len(meter.holds) * (meter.largest or limit.amount) >= limit.amount
        if not waits:
            for meter in locked.values():
                meter.holds[run_id] = tx.now + HOLD_SECONDS
            meters.save(tx, self._run.version.tenant, locked)
        return waits

    async def _settle(self, limits: list[_Limit], prompt: Prompt, reply: Reply) -> None:
        # A server that counts no tokens must not be free.
        characters = len(reply.text) + sum(len(message.content) for message in prompt.messages)
        tokens = reply.prompt_tokens + reply.completion_tokens or characters // CHARACTERS_PER_TOKEN
        cost = {"tokens": tokens, "usd": reply.cost_usd or 0}
        self._spent = {unit: amount + cost[unit] for unit, amount in self._spent.items()}
        warnings = await to_the_end(self._run.database.transact(partial(self._charge, limits=limits, cost=cost)))
        if reply.cost_usd is None and (priced := [each for each in limits if each.unit == "usd"]):
            unpriced = f"a budget in dollars cannot be kept, since the cost of {reply.model} is not known"
            if any(each.blocks for each in priced):
                raise BadConfig(f"The run stops: {unpriced}. Give the model its `prices`, or budget in tokens.")
            warnings.append(unpriced)
        if new := [each for each in warnings if each not in self._warned]:
            self._warned.update(new)
            await self._run.append(*(BudgetPassed(reason=each) for each in new))

    def _charge(self, tx: Tx, limits: list[_Limit], cost: dict[str, float]) -> list[str]:
        """Give up the place that was held. Returns a warning for each budget that is passed, and only warns."""
        locked = self._lock(tx, limits)
        for limit in (each for each in limits if each.meter):
            (meter := locked[limit.meter or ""]).holds.pop(self._run.lease.run_id, None)
            meter.add(
                cost.get(limit.unit, 0), tx.now, meters.midnight_after(tx.now) + meters.LASTING * (not limit.daily)
            )
        meters.save(tx, self._run.version.tenant, locked)
        passed = [each.used_up for each in limits if not each.blocks and self._used(each, locked, tx.now) > each.amount]
        if passed and cost:
            tx.measure(metrics.BUDGET_WARNINGS, 1, *self._whose)
        return passed

    def _lock(self, tx: Tx, limits: list[_Limit]) -> dict[str, Meter]:
        return meters.lock(tx, self._run.version.tenant, (each.meter for each in limits if each.meter))

    def _used(self, limit: _Limit, locked: dict[str, Meter], now: float) -> float:
        return round(locked[limit.meter].used(now) if limit.meter else self._spent[limit.unit], 12)


def _shared(head: str, unit: str) -> str:
    """The meter of a run and those below it."""
    return digest([head, unit])


def _limits(budget: Budget, words: str, meter: Callable[[str], str | None], *, daily: bool = False) -> Iterator[_Limit]:
    if budget.tokens is not None:
        yield _Limit(
            "tokens", budget.tokens, budget.blocks, f"{words}.tokens is {budget.tokens})", meter("tokens"), daily
        )
    if budget.usd is not None:
        yield _Limit("usd", budget.usd, budget.blocks, f"{words}.usd is {budget.usd:g})", meter("usd"), daily)
