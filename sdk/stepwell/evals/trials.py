"""Takes one case through an agent, deciding only what the case says to decide."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from stepwell.cli.site import Site, team_events
from stepwell.evals import cuga, journals
from stepwell.evals.cases import Call, Case, Expect, Turn
from stepwell.evals.reports import Outcome, Played, Trial, averaged
from stepwell.evals.scoring import Marks, score
from stepwell.evals.sides import Side
from stepwell_protocol.base import Json
from stepwell_protocol.errors import Conflict, Forbidden, NotFound, StepwellError, Throttled, TooLarge, Unavailable
from stepwell_protocol.events import CallFinished, Event, ModelReplied
from stepwell_protocol.runs import Approval, Run
from stepwell_protocol.wording import as_call

POLL_SECONDS = 0.1


class _Halt(Exception):
    def __init__(self, outcome: Outcome, why: str) -> None:
        super().__init__(why)
        self.outcome = outcome


class Trying:
    """One trial. However it ends, it leaves no run unfinished."""

    def __init__(self, site: Site, side: Side, case: Case, *, approve: Sequence[str], read_only: bool) -> None:
        self._site, self._side, self._case, self._approve, self._read_only = site, side, case, approve, read_only
        self._replies = iter(case.replies)
        self._played: list[Played] = []
        self._scores: list[dict[str, float]] = []
        self._thread: str | None = None

    async def trial(self, side: str, repeat: int) -> Trial:
        """Raises only what would stop every other trial too."""
        began, faults = time.monotonic(), tuple[str, ...]()
        outcome: Outcome = "passed"
        try:
            for turn in self._case.turns:
                if faults := await self._play(turn):
                    outcome = "failed"
                    break
        except _Halt as halt:
            outcome, faults = halt.outcome, (str(halt),)
        except (Unavailable, Throttled, TooLarge) as error:
            outcome, faults = "error", (str(error),)
        seconds = time.monotonic() - began
        if outcome == "failed":
            with suppress(StepwellError):
                if troubles := await self._side.troubles():
                    outcome, faults = "error", (*(f"An app is down. {each}" for each in troubles), *faults)
        return Trial(
            case=self._case.name,
            side=side,
            repeat=repeat,
            outcome=outcome,
            faults=faults,
            scores={} if outcome == "error" else averaged(self._scores),
            seconds=round(seconds, 3),
            turns=self._played,
        )

    async def _play(self, turn: Turn) -> tuple[str, ...]:
        run_id, halt = await self._start(turn.task), None
        try:
            await self._settle(run_id)
        except _Halt as stopped:
            halt = stopped
        finally:
            await self._end(run_id)
        run = await self._site.run(run_id)
        events, self._thread = await team_events(self._site, run.run_id), run.thread_id
        made = journals.succeeded(events)
        calls, writes = [each.call for each in made], [each.call for each in made if each.is_write]
        models = [*dict.fromkeys(event.model for event in events if isinstance(event, ModelReplied))]
        about = run.model_dump(include={"run_id", "task", "answer", "usage"})
        self._played.append(Played(calls=calls, models=models, **about))
        tried = journals.held_back(events) if self._read_only else []
        marks = await self._marks(turn.expect, run.answer, calls + tried, writes + tried)
        self._scores.append(marks.scores)
        if halt:
            raise halt
        if run.status != "done":
            raise _Halt("error" if run.resumable else "failed", run.error or "The run was cancelled.")
        if marks.faults and (cause := _outage(events)):
            raise _Halt("error", cause)
        return marks.faults

    async def _start(self, task: str) -> str:
        # A run that Ctrl-C catches on its way in must be ended too.
        starting = asyncio.ensure_future(self._side.start(task, self._thread))
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:
            with suppress(StepwellError):
                await self._end(await starting)
            raise

    async def _end(self, run_id: str) -> None:
        with suppress(StepwellError):
            if (await self._site.run(run_id)).status in ("queued", "running", "waiting"):
                await self._site.cancel(run_id)

    async def _settle(self, run_id: str) -> None:
        while (run := await self._site.advance(run_id, None)).status == "waiting":
            await self._decide(run)

    async def _decide(self, run: Run) -> None:
        # None is approved unless all of them can be decided.
        for approval, decision in [(each, self._decision(each)) for each in run.approvals]:
            try:
                with suppress(Conflict):
                    await self._site.decide(approval.id, **decision)
            except Forbidden as error:
                raise _Halt("error", str(error)) from None
        if not run.approvals:
            await asyncio.sleep(POLL_SECONDS)

    def _decision(self, approval: Approval) -> dict[str, Json]:
        case, asked = self._case, as_call(approval.tool, approval.args)
        if approval.kind == "in_doubt":
            raise _Halt("error", f"Nobody knows whether {asked} took effect. Check that before you run the case again.")
        if approval.kind == "question" and (reply := next(self._replies, None)):
            return {"verdict": "answer", "answer": reply}
        if _among(approval.tool, case.deny):
            # The model is told this reason, so it must not give the test away.
            return {"verdict": "deny", "reason": "It is not allowed."}
        if approval.kind == "question":
            raise _Halt("failed", f"It asked {asked}. If it should, give the case `replies`.")
        for who, globs in ((f'the case "{case.name}"', case.approve), ("--approve", self._approve)):
            if _among(approval.tool, globs):
                return {"verdict": "approve", "reason": f"stepwell eval, as {who} says"}
        way = f"give the case `approve: {approval.tool}`, or pass --approve {approval.tool}"
        raise _Halt("failed", f"It asked for approval of {asked}. To let that happen, {way}.")

    async def _marks(self, expect: Expect, answer: Json, calls: list[Call], writes: list[Call]) -> Marks:
        if not isinstance(expect, cuga.CugaExpect):
            return score(expect, answer, calls, writes)
        names = {each.tool: each.tool for each in expect.calls}
        for name in names:
            for spelling in {name, name.lower()}:
                with suppress(NotFound):
                    names[name] = await self._side.real_name(spelling)
        wanted = tuple(Call(tool=names[each.tool], args=each.args) for each in expect.calls)
        return cuga.score(expect.model_copy(update={"calls": wanted}), answer, calls)


def _among(tool: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(tool, each) for each in globs)


def _outage(events: Sequence[Event]) -> str | None:
    lost = (it for it in events if isinstance(it, CallFinished) and it.error_type == "ConnectionError")
    return next((f"{each.tool} could not be reached. {each.error}" for each in lost), None)
