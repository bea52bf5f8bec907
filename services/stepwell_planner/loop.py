"""The main loop: ask the model, run its cell, tell it what happened."""

import re
import time
from collections.abc import Callable, Sequence
from functools import partial

from stepwell_chassis.points import reached
from stepwell_chassis.telemetry.scope import span, trace_here
from stepwell_planner import images, plans, prompts, replies
from stepwell_planner.calls import RunFailed
from stepwell_planner.cells import Cells, Finished
from stepwell_planner.history import SUCCEEDED, Cell, CellLog
from stepwell_planner.holding import Holding
from stepwell_protocol.base import plain, storable
from stepwell_protocol.chat import Models, Prompt
from stepwell_protocol.errors import ModelUnavailable
from stepwell_protocol.events import (
    CallStarted,
    CellEnded,
    CellStarted,
    ClockRead,
    Event,
    ModelReplied,
    RunBriefed,
    RunEnded,
)
from stepwell_protocol.models import Role
from stepwell_protocol.platform import Tenant
from stepwell_protocol.registry import Aborted, CallRequest, Denied, Parked, Registry
from stepwell_protocol.sandbox import Sandbox
from stepwell_protocol.tools import Call, Raised, Returned
from stepwell_store.snapshots import Snapshot

UNUSABLE_REPLIES = 3


class Loop:
    def __init__(self, run: Holding, registry: Registry, sandbox: Sandbox) -> None:
        self._run, self._history, self._registry = run, run.history, registry
        self._version, self._config = run.version, run.version.config
        self._cells = Cells(run, registry, sandbox)
        self._told_at = time.time()

    async def task(self, model: Models, on_text: Callable[[str, bool], None], tenant: Tenant) -> None:
        if not any(each.enabled and each.type != "tool_approval" for each in self._config.policies):
            return await self._task(model, on_text, tenant)
        from stepwell_planner.policies import Policies

        policies = Policies(self._run, self._registry, model)
        if not self._history.briefed:
            if (admission := await policies.admit()) is None:
                return None
            await self._brief(admission.events, admission.standing, admission.notes)
        if self._history.held is None:
            await self._task(model, (lambda text, replaces: None) if self._run.holds_answer else on_text, tenant)
        return await policies.finish()

    async def _task(self, model: Models, on_text: Callable[[str, bool], None], tenant: Tenant) -> None:
        if not self._history.briefed:
            await self._brief()
        if self._config.asking.plan and not self._history.cells:
            deciders = self._config.deciders(tenant.own_runs)
            if not await plans.is_approved(self._run, deciders, partial(self._plan, model, on_text)):
                return
        going = self._history.open_cell is None or await self._run_cell(fresh=False)
        while going:
            await self._ask(model, on_text)
            if self._history.open_cell:
                going = await self._run_cell(fresh=True)
            else:
                going = self._history.unusable > 0

    async def program(self, code: str) -> None:
        """A saved program is a run's one cell."""
        if fresh := not self._history.cells:
            await self._run.append(await self._start(code))
        await self._run_cell(fresh=fresh)

    async def one_call(self, call: Call) -> None:
        ending, request = None, CallRequest(lease=self._run.lease, cell=0, call=call, trace=trace_here())
        while ending is None:
            match await self._registry.call(self._version, request):
                case Returned(value=value):
                    ending = RunEnded(status="done", answer=value)
                case Raised(message=message):
                    ending = RunEnded(status="failed", error=f"{call.tool} failed: {message}")
                case Denied(reason=reason):
                    ending = RunEnded(status="failed", error=f"{call.tool} was denied: {reason}")
                case Aborted(reason=reason):
                    ending = RunEnded(status="cancelled", error=reason)
                case Parked(approval_id=approval_id):
                    if await self._run.park([approval_id]):
                        return
        await self._run.append(ending=ending)

    async def _brief(self, matched: Sequence[Event] = (), standing: str = "", notes: str = "") -> None:
        task = self._history.created.task
        briefing = await self._registry.brief(self._version, task)
        system = prompts.system(self._config.instructions, briefing, standing)
        changed = None if system == self._history.system else system
        message = prompts.task(task, briefing, notes, plan_first=self._config.asking.plan)
        await self._run.append(*matched, RunBriefed(system=changed, message=message))

    async def _plan(self, model: Models, on_text: Callable[[str, bool], None]) -> ModelReplied:
        return (await self._reply(model, self._prompt().model_copy(update={"opening": ""}), on_text))[0]

    async def _reply(
        self, model: Models, prompt: Prompt, on_text: Callable[[str, bool], None]
    ) -> tuple[ModelReplied, replies.Reading]:
        if self._history.unusable >= UNUSABLE_REPLIES:
            raise ModelUnavailable(
                f"The model gave {UNUSABLE_REPLIES} empty, cut-off, malformed or repeated replies in a row. "
                "Check its token limit, or try another model."
            )
        reply = await model.reply(prompt, on_text)
        reading = replies.read(reply.model_copy(update={"text": storable(reply.text)}))
        if reading.code and (writes := await self._just_written(reading.code)):
            reading = replies.Reading(reading.text, feedback=prompts.repeated(writes))
        about = reply.model_dump(include=ModelReplied.model_fields.keys() - {"text"})
        streamed = not self._run.holds_answer
        return ModelReplied(text=reading.text, feedback=reading.feedback, streamed=streamed, **about), reading

    async def _ask(self, model: Models, on_text: Callable[[str, bool], None]) -> None:
        """Journal the model's next reply, together with the cell that it starts or the answer that it gives."""
        replied, reading = await self._reply(model, self._prompt(), on_text)
        if reading.feedback:
            await self._run.append(replied)
        elif reading.code is None:
            await self._run.append(replied, ending=RunEnded(status="done", answer=reading.text))
        elif len(self._history.cells) < (limit := self._config.limits.cells):
            await self._run.append(replied, await self._start(reading.code))
        else:
            await self._run.append(replied)
            raise RunFailed(f"The model had no answer after {limit} cells. Reword the task, or raise limits.cells.")

    def _prompt(self) -> Prompt:
        messages, setbacks = self._history.messages, self._history.setbacks
        role: Role = "reflection" if setbacks else "main"
        return Prompt(
            messages=messages,
            role="vision" if any(message.images for message in messages) else role,
            needs_vision=bool(self._history.created.images),
            opening=replies.OPENING,
            setbacks=setbacks,
        )

    async def _just_written(self, code: str) -> list[CallStarted]:
        """The run's latest writes, if this very code made them and succeeded: a model that is stuck would pay twice."""
        if any(cell.code == code for cell in self._history.cells):
            for cell in reversed(self._history.cells):
                if writes := (await self._run.database.read(partial(CellLog.load, cell=cell))).writes:
                    return writes if cell.code == code and cell.outcome in SUCCEEDED else []
        return []

    async def _start(self, code: str) -> CellStarted:
        named = await self._registry.signatures(self._version, [*dict.fromkeys(re.findall(r"[^\W\d]\w*", code))])
        tools, aliases = {it.name: it.params for it in named}, {it.name: it.aliases for it in named if it.aliases}
        return CellStarted(cell=len(self._history.cells) + 1, code=code, tools=tools, aliases=aliases)

    async def _run_cell(self, *, fresh: bool) -> bool:
        """Take the open cell to its end, and journal that. False once the run has ended or parked."""
        cell = self._history.cells[-1]
        reached("cell.started")
        finished = await self._traced(cell, fresh)
        if isinstance(finished, Aborted):
            await self._run.append(ending=RunEnded(status="cancelled", error=finished.reason))
        if not isinstance(finished, Finished):
            return False
        ended, ending = finished.ended, self._ending(finished)
        events: list[Event] = [ClockRead(cell=cell.number, readings=ended.clock)] if ended.clock else []
        shown, note = images.chosen([] if ending else finished.pictures)
        said = plain(
            {"output": ended.output, "error": ended.error, "feedback": await self._feedback(cell, finished) + note}
        )
        events.append(
            CellEnded(cell=cell.number, outcome=ended.outcome, kept=ended.state is not None, images=shown, **said)
        )
        snapshot = None if ended.state is None else Snapshot(cell.run_id, cell.number, False, ended.state)
        await self._run.append(*events, snapshot=snapshot, ending=ending)
        reached("cell.ended")
        return ending is None

    async def _traced(self, cell: Cell, fresh: bool) -> Finished | Aborted | None:
        with span("step", "cell", {"stepwell.cell": cell.number}) as traced:
            traced.content("input", cell.code)
            finished = await self._cells.run(cell, fresh=fresh)
            if isinstance(finished, Finished):
                traced.set({"stepwell.outcome": finished.ended.outcome})
                traced.content("output", finished.ended.output)
                if finished.ended.outcome not in SUCCEEDED:
                    traced.fail(finished.ended.outcome, finished.ended.error)
            else:
                traced.set({"stepwell.outcome": "aborted" if finished else "waiting"})
            return finished

    def _ending(self, finished: Finished) -> RunEnded | None:
        ended, has_model = finished.ended, self._history.created.program is None
        # An answer that was written before a person left calls out would claim them as made.
        if ended.outcome == "answered" and not (has_model and finished.log.skipped):
            return RunEnded(status="done", answer=plain(ended.answer))
        if has_model:
            return None
        if ended.outcome == "ok":
            return RunEnded(status="done", answer=storable(ended.output))
        return RunEnded(status="failed", error=storable("; ".join(finished.denials) or ended.error or ended.outcome))

    async def _feedback(self, cell: Cell, finished: Finished) -> str:
        since, self._told_at = self._told_at, time.time()
        ended, log, failed = finished.ended, finished.log, finished.ended.outcome not in SUCCEEDED
        if failed and not log.asked:
            log = await self._run.database.read(partial(CellLog.load, cell=cell))
        writes = log.writes if failed else []
        self._history.loose_writes += writes
        stuck = ended.outcome in ("error", "limit") or (ended.outcome != "answered" and self._history.repeats_itself)
        near = await self._registry.suggest(self._version, ended.unknown) if ended.unknown else []
        return prompts.feedback(
            ended,
            denials=finished.denials,
            writes=writes,
            skipped=log.skipped,
            edits=[log.sent[number] for number in sorted(log.edited & log.sent.keys())],
            stubs=list(dict.fromkeys(finished.found + near)),
            described=finished.described,
            arrivals=await self._registry.arrivals(self._version, since),
            reflect=stuck and self._config.mode == "balanced",
        )
