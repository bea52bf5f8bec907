"""Carries evaluations out. A trial's runs have fixed ids, so a gateway that takes one over repeats no call."""

import asyncio
import logging
import secrets
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from functools import partial

from stepwell_evals.trials import Trying
from stepwell_gateway import cases
from stepwell_gateway.agents import Agents
from stepwell_gateway.evaluations import Plan
from stepwell_gateway.identity import Caller
from stepwell_gateway.parts import Parts
from stepwell_gateway.runs import Runs
from stepwell_protocol.api import TRIAL, NewRun
from stepwell_protocol.base import Json
from stepwell_protocol.errors import Conflict, Outage, StepwellError
from stepwell_protocol.events import Event
from stepwell_protocol.runs import Approval, Decision, Run, Version
from stepwell_store import evaluations
from stepwell_store.journal import Journals
from stepwell_store.transaction import Row, Tx

AT_ONCE = 8
BEAT_SECONDS = 1


class _Left(Exception):
    """The evaluation is for another gateway to go on with."""


class Evaluator:
    def __init__(self, parts: Parts, agents: Agents, runs: Runs) -> None:
        self.parts, self.agents, self.runs = parts, agents, runs
        self._holding: dict[str, asyncio.Task[None]] = {}

    def take(self, evaluation_id: str) -> None:
        if evaluation_id not in self._holding and len(self._holding) < AT_ONCE and not self.runs.draining.is_set():
            task = self._holding[evaluation_id] = asyncio.create_task(self._hold(evaluation_id), context=Context())
            task.add_done_callback(lambda _: self._holding.pop(evaluation_id))

    async def step(self) -> None:
        for each in await self.parts.database.read(partial(evaluations.due, limit=AT_ONCE)):
            self.take(each)
        await asyncio.sleep(BEAT_SECONDS)

    async def aclose(self) -> None:
        for task in (tasks := [*self._holding.values()]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _hold(self, evaluation_id: str) -> None:
        database, owner = self.parts.database, secrets.token_hex(8)
        renew = partial(evaluations.renew, evaluation_id=evaluation_id, owner=owner)
        with suppress(Outage):
            if not (row := await database.transact(lambda tx: evaluations.claim(tx, evaluation_id, owner))):
                return
            work = asyncio.create_task(self._carry_out(row, owner))
            try:
                while not (await asyncio.wait([work], timeout=BEAT_SECONDS))[0]:
                    with suppress(Outage):
                        if not await database.transact(renew):
                            break
            finally:
                work.cancel()
                await asyncio.wait([work])
                await database.transact(partial(renew, seconds=0))

    async def _carry_out(self, row: Row, owner: str) -> None:
        try:
            await self._try_all(row, owner)
            status, error = "done", None
        except (_Left, Outage):
            return
        except StepwellError as fault:
            status, error = "failed", str(fault)
        except Exception:
            logging.getLogger("stepwell").exception("%s met a fault", row.id)
            status, error = "failed", "Stepwell met a fault of its own. The gateway's log has it."

        def end(tx: Tx) -> None:
            if evaluations.renew(tx, row.id, owner):
                evaluations.end(tx, row.id, status, error)

        with suppress(Outage):
            await self.parts.database.transact(end, "sync")

    async def _try_all(self, row: Row, owner: str) -> None:
        plan = Plan.model_validate_json(row.plan)
        known = {each.name: each for each in await cases.parsed(plan.text)}
        for number, (case, side, repeat) in [*enumerate(plan.trials, 1)][row.done :]:
            stage = _Stage(self, row, plan, plan.sides[side], f"{TRIAL}{row.id}_{number}")
            trying = Trying(stage, stage, known[case], approve=plan.approve, read_only=plan.read_only)
            body, thread = (await trying.trial(side, repeat)).model_dump_json(), stage.thread_id
            adding = partial(evaluations.add_trial, row=row, owner=owner, number=number, thread_id=thread, body=body)
            if not await self.parts.database.transact(adding):
                raise _Left


@dataclass
class _Stage:
    """The site and the side of one trial. It acts as the evaluation's user, with the roles that they had then."""

    of: Evaluator
    row: Row
    plan: Plan
    number: int | None
    thread_id: str
    turns: int = 0

    @property
    def _caller(self) -> Caller:
        return Caller(self.row.tenant_id, self.row.user_id, self.plan.roles)

    async def start(self, task: str, thread_id: str | None) -> str:
        runs, row, self.turns = self.of.runs, self.row, self.turns + 1
        if not self.number and (await self.of.agents.draft(row.tenant_id, row.agent))[1] != self.plan.draft_revision:
            raise Conflict("The draft was edited, so the trials would not be of one thing. Start it again.")
        which: dict[str, Json] = {"draft": not self.number, "version": self.number, "read_only": self.plan.read_only}
        wanted = NewRun(agent=row.agent, input=task, thread_id=self.thread_id, **which)
        run_id = runs.new_id(self._caller, f"{self.thread_id} {self.turns}")
        return (await runs.start(self._caller, wanted, run_id, keyed=True)).run_id

    async def real_name(self, tool: str) -> str:
        return (await self.of.parts.registry.describe(await self._version(), tool)).name

    async def troubles(self) -> list[str]:
        return [
            f"{it.app}: {it.error}" for it in await self.of.parts.registry.check(await self._version()) if not it.ok
        ]

    async def run(self, run_id: str) -> Run:
        return await self.of.runs.get(self._caller, run_id)

    async def advance(self, run_id: str, watcher: None) -> Run:
        run = await self.of.runs.settled(self._caller, run_id)
        if self.of.runs.draining.is_set():
            raise _Left
        return run

    async def cancel(self, run_id: str) -> Run:
        """Not where the evaluation goes on elsewhere, and needs the run."""
        task = asyncio.current_task()
        now = await self.of.parts.database.read(lambda tx: evaluations.get(tx, self.row.id))
        is_leaving = self.of.runs.draining.is_set() or (task and task.cancelling())
        if is_leaving and now and now.status == "running":
            raise _Left
        return await self.of.runs.cancel(self._caller, run_id)

    async def events(self, run_id: str) -> list[Event]:
        return await Journals(self.of.parts.database).events(run_id)

    async def decide(self, approval_id: str, **decision: Json) -> Approval:
        said = Decision(by=self.row.user_id, roles=self.plan.roles, **decision)
        return await self.of.parts.approvals.decide(self.row.tenant_id, approval_id, said)

    async def _version(self) -> Version:
        return await self.of.agents.version(
            self.row.tenant_id, self.row.agent, draft=not self.number, number=self.number
        )
