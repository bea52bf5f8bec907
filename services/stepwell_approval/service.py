"""The approval service."""

from stepwell_approval.accepting import accept
from stepwell_chassis.telemetry.metrics import Gauges
from stepwell_protocol.errors import BadInput, Conflict, NotFound
from stepwell_protocol.runs import Approval, ApprovalKind, ApprovalStatus, Decision, Verdict
from stepwell_protocol.schema import problems
from stepwell_store import approvals, backlog, runs, wakes
from stepwell_store.database import Database
from stepwell_store.transaction import Tx

_OUTCOMES: dict[ApprovalKind, dict[Verdict, ApprovalStatus]] = {
    "call": {"approve": "approved", "deny": "denied"},
    "plan": {"approve": "approved", "deny": "denied"},
    "question": {"answer": "answered", "deny": "denied"},
    "in_doubt": {"happened": "happened", "retry": "retry", "abort": "abort"},
}
_INSTEAD: dict[ApprovalKind, str] = {
    "call": "has not been sent. Use `stepwell approvals approve {id}` or `stepwell approvals deny {id}`.",
    "plan": "is a plan. Use `stepwell approvals approve {id}` or `stepwell approvals deny {id}`.",
    "question": "is a question. Use `stepwell approvals answer {id} TEXT` or `stepwell approvals deny {id}`.",
    "in_doubt": "may already have taken effect. Find out, then: stepwell approvals resolve {id} happened|retry|abort",
}


class ApprovalService:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def pending(self, tenant: str) -> list[Approval]:
        return await self._database.read(lambda tx: approvals.pending(tx, tenant))

    async def gauges(self) -> Gauges:
        return await self._database.read(backlog.of_approvals)

    async def decide(self, tenant: str, approval_id: str, decision: Decision) -> Approval:
        if decision.result is not None and decision.verdict != "happened":
            raise BadInput(f"A result goes only with `happened`. Leave it out for `{decision.verdict}`.")
        return await self._database.transact(lambda tx: _decide(tx, tenant, approval_id, decision), "sync")


def _decide(tx: Tx, tenant: str, approval_id: str, decision: Decision) -> Approval:
    run_id = approvals.run_of(tx, tenant, approval_id)
    # With the run locked, either its planner sees this decision before it parks, or this sees that it has parked.
    if run_id and runs.get(tx, run_id).status == "waiting":
        wakes.now(tx, run_id)
    if (row := approvals.get(tx, approval_id) if run_id else None) is None:
        raise NotFound(f"There is no approval {approval_id}. `stepwell approvals list` shows those that are waiting.")
    if row.status == "pending":
        if decision.verdict not in _OUTCOMES[row.kind]:
            raise Conflict(f"This call to {row.tool} " + _INSTEAD[row.kind].format(id=row.id))
        schema = approvals.parameters(row)
        if decision.args is not None and schema and (faults := problems(schema, decision.args, partial=False)):
            raise BadInput(
                f"These arguments do not fit {row.tool}: {'; '.join(faults)}. "
                "They replace all of the call's own, so give each one. The call is still waiting."
            )
    status = _OUTCOMES[row.kind].get(decision.verdict)
    if row.status == "pending" and (decision.calls is not None or decision.skip is not None):
        status = accept(tx, approvals.view(row), decision)
    if status is None or not approvals.settle(tx, approval_id, status, decision):
        raise Conflict(
            f"{approval_id} can no longer be decided ({row.status}). See its run: stepwell runs show {row.run_id}"
        )
    args = {} if decision.args is None else {"args": decision.args}
    return approvals.view(row).model_copy(update={"status": status} | args)
