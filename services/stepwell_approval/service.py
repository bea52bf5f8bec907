"""The approval service."""

from stepwell_approval import checks
from stepwell_approval.accepting import accept, deny_all
from stepwell_chassis.telemetry.metrics import Gauges
from stepwell_protocol.errors import Conflict, NotFound
from stepwell_protocol.runs import Approval, Decision
from stepwell_store import approvals, backlog, escalations, runs, wakes
from stepwell_store.database import Database
from stepwell_store.transaction import Row, Tx


class ApprovalService:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def pending(self, tenant: str) -> list[Approval]:
        return await self._database.read(lambda tx: approvals.pending(tx, tenant))

    async def get(self, tenant: str, approval_id: str) -> Approval:
        return await self._database.read(lambda tx: approvals.view(_row(tx, tenant, approval_id)))

    async def gauges(self) -> Gauges:
        return await self._database.read(backlog.of_approvals)

    async def decide(self, tenant: str, approval_id: str, decision: Decision) -> Approval:
        checks.well_formed(decision)
        return await self._database.transact(lambda tx: _decide(tx, tenant, approval_id, decision), "sync")


def _decide(tx: Tx, tenant: str, approval_id: str, decision: Decision) -> Approval:
    # The root's lock puts two decisions in order. And either its planner sees this one before it parks, or this
    # sees that it has parked.
    if not (run_id := approvals.run_of(tx, tenant, approval_id)):
        raise _unknown(approval_id)
    run = runs.top(tx, run_id)
    escalations.catch_up(tx, run_id)
    approval = approvals.view(row := _row(tx, tenant, approval_id))
    checks.still_open(approval)
    checks.entitled(approval, decision, served=run.served)
    checks.fitting(row, decision)
    if decision.verdict != "escalate":
        status = checks.OUTCOMES[approval.kind][decision.verdict]
        if decision.calls is not None or decision.skip is not None:
            status = (accept if status == "approved" else deny_all)(tx, approval, decision, run.served)
        approvals.settle(tx, approval_id, status, decision)
        if run.status == "waiting":
            wakes.now(tx, run.id)
    elif not escalations.by_hand(tx, row, decision.by, decision.reason or ""):
        raise Conflict(f"{approval_id} is with the admins, and goes no higher. One of them must decide it.")
    return approvals.view(_row(tx, tenant, approval_id))


def _row(tx: Tx, tenant: str, approval_id: str) -> Row:
    if (row := approvals.get(tx, approval_id)) is None or row.tenant_id != tenant:
        raise _unknown(approval_id)
    return row


def _unknown(approval_id: str) -> NotFound:
    return NotFound(f"There is no approval {approval_id}. `stepwell approvals list` shows those that are waiting.")
