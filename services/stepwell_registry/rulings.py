"""One call's way through the journal. Each step here is one transaction, and needs nothing but what is stored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, get_args

from stepwell_chassis.telemetry import metrics
from stepwell_protocol.base import Json, digest
from stepwell_protocol.events import (
    ApprovalDecided,
    ApprovalRequested,
    CallDenied,
    CallFinished,
    CallSkipped,
    CallStarted,
    CallWithheld,
    Event,
)
from stepwell_protocol.registry import Aborted, CallRequest, CallResult, Denied, Parked, Unmade
from stepwell_protocol.rules import Deciders
from stepwell_protocol.runs import ApprovalStatus, Decision
from stepwell_protocol.schema import without_blanks
from stepwell_protocol.screens import Scene, Touched
from stepwell_protocol.teams import root_of
from stepwell_protocol.tools import Mark, Raised, Returned, Tool
from stepwell_registry.gate import Allow, Ask, Deny, Standing, charge, decide, leaves_room
from stepwell_registry.provenance import Trail
from stepwell_registry.sources import RemoteTask
from stepwell_registry.standings import Standings
from stepwell_registry.terms import Terms
from stepwell_store import approvals, meters, previews, wakes
from stepwell_store.journal import Journal
from stepwell_store.transaction import Row, Tx

UNFORESEEN = "it was not in the preview as it is now, and may be a call that was left out there"
LEFT_OUT = "a person has left this very call out, earlier in this run"


@dataclass(frozen=True)
class Send:
    """The intent is committed, and the call is to be made."""

    args: dict[str, Json]
    doubted: bool = False
    """An earlier attempt may have taken effect."""
    task: RemoteTask | None = None
    """It has been made, and this is to be followed up."""


@dataclass(frozen=True)
class InDoubt:
    cause: str


class Ruling:
    _standings: Standings
    _standing: Standing
    """As the gate last saw it."""
    _touched: tuple[Touched, ...] = ()
    _CHANGED = "the tool has changed since this call was approved"

    def __init__(
        self, request: CallRequest, terms: Terms | None, deciders: Deciders, trail: Callable[[Journal], Trail]
    ) -> None:
        """With no `terms`, there is no such tool. `deciders` are the agent's."""
        self._request, self._terms, self._deciders, self._trail = request, terms, deciders, trail
        self._tool = terms.tool if terms else None
        self._id: dict[str, Any] = {"cell": request.cell, "call": request.call.number, "tool": request.call.tool}
        self._issued = digest(request.call.args)
        self.intent: tuple[Event, Send] | None = None
        """What `advance` last appended and answered, in case the commit's outcome is not known."""

    def advance(self, tx: Tx) -> Send | CallResult:
        """Go on from wherever the call's events end."""
        journal = Journal.under(tx, self._request.lease)
        if outcome := self._outcome(history := self._history(journal)):
            return outcome
        if journal.run["cancelling"]:
            return Aborted()
        if self.intent and history and (history[-1].seq, history[-1].at) == (self.intent[0].seq, self.intent[0].at):
            return self.intent[1]
        return self._next(journal, history)

    def conclude(self, tx: Tx, send: Send, outcome: Returned | Raised | InDoubt) -> CallResult:
        """Journal the result, even where the lease has been lost since. Of two results, the first stands."""
        if isinstance(outcome, InDoubt):
            return self._doubt(Journal.under(tx, self._request.lease), send.args, outcome.cause)
        journal = Journal(tx, self._request.lease.run_id)
        if first := self._outcome(history := self._history(journal)):
            return first
        if isinstance(asked := history[-1], ApprovalRequested):
            approvals.settle(tx, asked.approval_id, "withdrawn", None)
            wakes.now(tx, root_of(self._request.lease.run_id))
        return self._finish(journal, outcome)

    def _next(self, journal: Journal, history: list[Event]) -> Send | CallResult:
        sent = sum(isinstance(event, CallStarted) for event in history)
        match history[-1] if history else None:
            case CallDenied(reason=reason, rule=rule):
                return Denied(reason=reason, rule=rule)
            case ApprovalRequested() as asked:
                return self._after_asking(journal, asked, sent)
            case ApprovalDecided():
                return self._aborted()
            case CallStarted() as started:
                return self._after_start(journal, started, sent)
            case _ if isinstance(instead := self._request.instead, Raised):
                return self._withhold(journal, self._request.call.args, instead)
            case _ if isinstance(instead, Denied):
                return self._deny(journal, self._request.call.args, instead.reason, instead.rule)
            case _:
                return self._new(journal)

    def _gate(
        self, journal: Journal, args: dict[str, Json], sent: int, agreed: Deciders | None = None
    ) -> Send | CallResult:
        match self._decide(journal, args, sent, agreed):
            case Deny(reason, rule):
                return self._deny(journal, args, reason, rule)
            case Allow(cost=0) as allowed if not self._request.ahead or leaves_room(self._standing):
                return self._start(journal, args, allowed, sent)
            case _ if self._request.ahead:
                return Unmade()
            case Ask() as ask:
                return self._ask(journal, args, ask)
            case Allow() as allowed:
                return self._start(journal, args, allowed, sent)

    def _new(self, journal: Journal) -> Send | CallResult:
        """A person may have decided it ahead, in a preview."""
        call, tx, cell = self._request.call, journal.tx, (journal.run["id"], self._request.cell)
        if self._request.ahead or journal.run["previewed_cell"] is None or self._terms is None:
            return self._gate(journal, call.args, 0)
        foreseen = previews.use(tx, *cell, call.number, call.tool, self._issued)
        if foreseen and (row := approvals.get(tx, foreseen.approval_id)):
            status: ApprovalStatus = "approved" if foreseen.accepted else "skipped"
            said = Decision.model_validate_json(row.decision).model_dump(include={"by", "reason"})
            journal.append(
                ApprovalDecided(**self._id, approval_id=row.id, status=status, foreseen=foreseen.number, **said)
            )
            if not foreseen.accepted:
                return self._skip(journal, call.args, row.id)
            return self._gate(
                journal, call.args, 0, approvals.deciders(row) if foreseen.target == target(self._terms.tool) else None
            )
        # The None that a skipped call returns may well make the code, or the model, try it again.
        why = LEFT_OUT * previews.was_left_out(tx, journal.run["id"], call.tool, self._issued)
        why = why or UNFORESEEN * previews.leaves_out(tx, *cell, call.tool)
        if why and not isinstance(ruled := self._decide(journal, call.args, 0), Deny):
            ask = ruled if isinstance(ruled, Ask) else Ask("", self._terms.deciders())
            return self._ask(journal, call.args, replace(ask, reason="; ".join(filter(None, [ask.reason, why]))))
        return self._gate(journal, call.args, 0)

    def _after_start(self, journal: Journal, started: CallStarted, sent: int) -> Send | CallResult:
        """Whoever made it has stopped before its result came."""
        if started.risk == "read":
            return self._gate(journal, started.args, sent)
        if started.idempotent and self._tool and self._tool.idempotent:
            allowed = self._decide(journal, started.args, sent)
            if isinstance(allowed, Allow):
                return self._start(journal, started.args, allowed, sent, doubted=True)
        return self._doubt(
            journal, started.args, "the process that was making this call stopped before its result came"
        )

    def _after_asking(self, journal: Journal, asked: ApprovalRequested, sent: int) -> Send | CallResult:
        row = approvals.get(journal.tx, asked.approval_id)
        if row is None:
            if asked.approval_kind == "in_doubt" or sent:
                return self._ask(journal, asked.args, Ask(asked.reason, self._deciders, asked.approval_kind))
            return self._gate(journal, asked.args, sent)
        if row.status == "pending":
            return Parked(approval_id=row.id, previewable=row.kind == "call" and not row.preview)
        decision = Decision.model_validate_json(row.decision) if row.decision else None
        said = decision.model_dump(include={"by", "reason", "args"}) if decision else {}
        journal.append(ApprovalDecided(**self._id, approval_id=row.id, status=row.status, **said))
        match decision:
            case None:
                late = "answered" if row.kind == "question" else "approved"
                return self._deny(journal, asked.args, f"nobody {late} it before its deadline", "deadline")
            case Decision() if row.status == "skipped":
                return self._skip(journal, asked.args, row.id)
            case Decision(verdict="approve" | "retry"):
                return self._approved(journal, asked, row, asked.args if decision.args is None else decision.args, sent)
            case Decision(verdict="happened" | "answer"):
                outcome = Returned(value=decision.answer if decision.verdict == "answer" else decision.result)
                return self._finish(journal, outcome, marks=tuple(dict.fromkeys(self._marks + decision.marks)))
            case Decision(verdict="abort"):
                return self._aborted()
            case _:
                why = f": {decision.reason}" if decision.reason else ""
                return self._deny(journal, asked.args, f"a person refused it{why}", "person")

    def _approved(
        self, journal: Journal, asked: ApprovalRequested, row: Row, args: dict[str, Json], sent: int
    ) -> Send | CallResult:
        if self._tool and asked.target != target(self._tool):
            ruled = self._decide(journal, args, 0)
            ask = ruled if isinstance(ruled, Ask) else Ask("", self._deciders)
            return self._ask(journal, args, replace(ask, reason="; ".join(filter(None, [self._CHANGED, ask.reason]))))
        return self._gate(journal, args, sent, approvals.deciders(row))

    def _decide(
        self, journal: Journal, args: dict[str, Json], sent: int, agreed: Deciders | None = None
    ) -> Allow | Ask | Deny:
        if self._terms is None:
            return Deny(f"this agent has no tool named {self._request.call.tool}", "unknown_tool")
        self._standings = Standings(journal, self._trail)
        own: dict[str, Any] = {"sent": sent > 0, "agreed": agreed, "repeat": self._request.repeat}
        self._standing = replace(self._standings.of(self._terms), **own)
        return decide(self._terms, args, self._standing)

    def _start(
        self, journal: Journal, args: dict[str, Json], allowed: Allow, sent: int, doubted: bool = False
    ) -> Send | CallResult:
        started = self._commit(journal, args, allowed, sent)
        self.intent = started, Send(started.args, doubted)
        return self.intent[1]

    def _commit(
        self, journal: Journal, args: dict[str, Json], allowed: Allow, sent: int, child: str | None = None
    ) -> CallStarted:
        assert self._tool and self._terms
        charge(self._terms, self._standing)
        meters.save(journal.tx, journal.run["tenant_id"], self._standing.meters)
        args = without_blanks(self._tool.parameters, args)
        terms: dict[str, Any] = {"risk": self._tool.risk, "idempotent": self._tool.idempotent, "cost": allowed.cost}
        terms |= {"reason": allowed.warning, "attempt": sent + 1, "child": child, "confined": self._tool.confined}
        [started] = journal.append(CallStarted(**self._ruled(args) | terms))
        if allowed.over_budget:
            journal.tx.measure(metrics.BUDGET_WARNINGS, 1, *_whose(journal))
        assert isinstance(started, CallStarted)
        return started

    def _finish(self, journal: Journal, outcome: Returned | Raised, **said: Any) -> Returned | Raised:
        said.setdefault("marks", self._marks)
        if isinstance(outcome, Raised):
            journal.append(CallFinished(**self._id | said, error=outcome.message, error_type=outcome.type))
        else:
            journal.append(CallFinished(**self._id | said, result=outcome.value))
        return outcome

    def _withhold(self, journal: Journal, args: dict[str, Json], error: Raised, marks: tuple[Mark, ...] = ()) -> Raised:
        journal.append(CallWithheld(**self._ruled(args), reason=error.message, error_type=error.type, marks=marks))
        return error

    def _skip(self, journal: Journal, args: dict[str, Json], approval_id: str) -> Returned:
        call = self._request.call
        previews.note_skipped(journal.tx, journal.run["id"], approval_id, call.number, call.tool, self._issued)
        journal.append(CallSkipped(**self._ruled(args), reason="a person left it out"))
        return Returned(skipped=True)

    def _deny(self, journal: Journal, args: dict[str, Json], reason: str, rule: str) -> Denied:
        if not self._request.ahead:
            journal.tx.measure(metrics.DENIALS, 1, *_whose(journal), rule)
        if rule == "budget" and not self._request.ahead:
            journal.tx.measure(metrics.BUDGET_BLOCKS, 1, *_whose(journal))
        journal.append(CallDenied(**self._ruled(args), reason=reason, rule=rule))
        return Denied(reason=reason, rule=rule)

    def _doubt(self, journal: Journal, args: dict[str, Json], cause: str) -> Parked:
        reason = f"{cause.rstrip('.')}, so it may or may not have taken effect"
        return self._ask(journal, args, Ask(reason, self._deciders, "in_doubt"))

    def _ask(self, journal: Journal, args: dict[str, Json], ask: Ask, scene: Scene | None = None) -> Parked:
        origins = self._standings.origins(ask) if ask.suspects else ()
        terms: dict[str, Any] = {"deciders": ask.deciders, "origins": origins, "scene": scene}
        # A call in doubt has no deadline: silence says nothing about whether it happened.
        if ask.kind != "in_doubt" and self._terms:
            terms |= {"parameters": self._terms.tool.parameters, "seconds": self._approval_seconds()}
        if ask.shows_code:
            terms["code"] = journal.code_of(self._request.cell)
        approval_id = approvals.request(journal, ask.kind, self._request.call.tool, args, ask.reason, **terms)
        asked: dict[str, Any] = {"approval_id": approval_id, "approval_kind": ask.kind, "origins": origins}
        asked["target"] = target(self._tool) if self._tool else ""
        journal.append(ApprovalRequested(**self._ruled(args) | asked, reason=ask.reason))
        return Parked(approval_id=approval_id, previewable=ask.kind == "call")

    def _approval_seconds(self) -> float | None:
        return self._terms.config.limits.approval_seconds if self._terms else None

    def _ruled(self, args: dict[str, Json]) -> dict[str, Any]:
        return self._id | {"issued": self._issued, "args": args, "touched": self._touched}

    def _aborted(self) -> Aborted:
        return Aborted(reason=f"A person ended the run over a call to {self._request.call.tool}.")

    def _history(self, journal: Journal) -> list[Event]:
        return journal.of_call(self._request.cell, self._request.call.number)

    def _outcome(self, history: list[Event]) -> Returned | Raised | None:
        return next(
            (each.outcome for each in history if isinstance(each, CallFinished | CallSkipped | CallWithheld)), None
        )

    @property
    def _marks(self) -> tuple[Mark, ...]:
        return self._tool.marks if self._tool else get_args(Mark)


def target(tool: Tool) -> str:
    """An MCP server or a module can change a tool while a call waits."""
    return digest([tool.fingerprint, tool.risk])


def _whose(journal: Journal) -> tuple[str, str]:
    return journal.run["tenant_id"], journal.run["agent"]
