"""Evaluations, as builders start and read them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from stepwell_evals import files, reports
from stepwell_evals.evaluations import Evaluation, NewEvaluation
from stepwell_gateway import cases
from stepwell_gateway.agents import Agents, existing, published
from stepwell_gateway.identity import Caller
from stepwell_gateway.parts import Parts
from stepwell_protocol.api import Role
from stepwell_protocol.base import Message
from stepwell_protocol.errors import BadInput, Conflict, NotFound
from stepwell_store import evaluations
from stepwell_store.transaction import Row, Tx

MOST_TRIALS = 5000


class Plan(Message):
    """All that an evaluation needs, as it was at the start."""

    text: str
    cases: list[str]
    skipped: list[str]
    sides: dict[str, int | None]
    """Each with its version. None is the draft."""
    draft_revision: int
    repeats: int
    read_only: bool
    approve: tuple[str, ...]
    roles: tuple[Role, ...]

    @property
    def trials(self) -> list[tuple[str, str, int]]:
        """The sides take turns, so that they can be compared however far it gets."""
        return [(case, side, n) for n in range(1, self.repeats + 1) for case in self.cases for side in self.sides]


@dataclass(frozen=True)
class Evaluations:
    parts: Parts
    caller: Caller

    async def start(self, agents: Agents, wanted: NewEvaluation) -> Evaluation:
        tenant, database = self.caller.tenant, self.parts.database
        sides, revision = await database.read(partial(self._sides, wanted=wanted))
        if None in sides.values():
            await agents.version(tenant, wanted.agent, draft=True)
        text, _ = await database.read(partial(evaluations.cases_of, tenant=tenant, agent=wanted.agent))
        if not (known := await cases.parsed(text)):
            raise Conflict(f"{wanted.agent} has no cases. Add a run that went well, or write some.")
        chosen, skipped = files.feasible(files.picked(known, wanted.cases, wanted.tags), read_only=wanted.read_only)
        if len(chosen) * len(sides) * wanted.repeats > MOST_TRIALS:
            raise BadInput(f"That is over {MOST_TRIALS:,} trials. Choose fewer cases or repeats.")
        plan = Plan(
            text=text,
            cases=[each.name for each in chosen],
            skipped=skipped,
            sides=sides,
            draft_revision=revision,
            roles=self.caller.roles,
            **wanted.model_dump(include={"repeats", "read_only", "approve"}),
        ).model_dump_json()
        return await database.transact(
            lambda tx: view(tx, evaluations.add(tx, tenant, wanted.agent, self.caller.user, plan)), "sync"
        )

    async def get(self, evaluation_id: str) -> Evaluation:
        return await self.parts.database.read(lambda tx: view(tx, self._own(tx, evaluation_id)))

    async def cancel(self, evaluation_id: str) -> Evaluation:
        def write(tx: Tx) -> Evaluation:
            evaluations.end(tx, self._own(tx, evaluation_id).id, "cancelled")
            return view(tx, self._own(tx, evaluation_id))

        return await self.parts.database.transact(write, "sync")

    async def remove(self, evaluation_id: str) -> Evaluation:
        def write(tx: Tx) -> Evaluation:
            gone = view(tx, self._own(tx, evaluation_id))
            evaluations.remove(tx, gone.id)
            return gone

        return await self.parts.database.transact(write, "sync")

    def _sides(self, tx: Tx, wanted: NewEvaluation) -> tuple[dict[str, int | None], int]:
        agent, sides = existing(tx, self.caller.tenant, wanted.agent), dict[str, int | None]()
        for each in wanted.versions:
            if each == "draft":
                sides[each] = None
            elif number := agent.live if each == "live" else each:
                sides[f"version {number}"] = published(tx, agent, number).version
            else:
                raise Conflict(f"The agent {agent.name} has only a draft. Evaluate that, or publish it.")
        return sides, agent.revision

    def _own(self, tx: Tx, evaluation_id: str) -> Row:
        if (row := evaluations.get(tx, evaluation_id)) is None or not self.caller.reaches(row.tenant_id):
            raise NotFound(f"There is no evaluation {evaluation_id}. GET /v1/evaluations lists them.")
        return row


def view(tx: Tx, row: Row) -> Evaluation:
    plan = Plan.model_validate_json(row.plan)
    trials = [*map(reports.Trial.model_validate_json, evaluations.trials_of(tx, row.id))]
    return Evaluation(
        **{name: getattr(row, name) for name in ("id", "agent", "status", "error", "done")},
        user=row.user_id,
        total=len(plan.trials),
        read_only=plan.read_only,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        report=reports.report(trials, plan.cases, plan.skipped, [*plan.sides], plan.repeats, threshold=1),
    )
