"""What is journaled of a cell's end, and what the model is told of it."""

import time
from functools import partial

from stepwell_planner import failures, images, prompts
from stepwell_planner.cell_logs import SUCCEEDED, Cell, CellLog
from stepwell_planner.cells import Finished
from stepwell_planner.failures import Failures
from stepwell_planner.holding import Holding
from stepwell_protocol.base import plain
from stepwell_protocol.events import CellEnded, ClockRead, Event, Failure, ShapesLearned
from stepwell_protocol.registry import Registry
from stepwell_protocol.screens import only_fills

PASSAGE_CHARS = 12_000


class Feedback:
    def __init__(self, run: Holding, registry: Registry) -> None:
        self._run, self._history, self._registry = run, run.history, registry
        self._failures, self._told_at = Failures(run.history), time.time()

    async def events(self, cell: Cell, finished: Finished, *, is_last: bool) -> list[Event]:
        ended, failure = finished.ended, self._failures.of(cell, finished)
        near = await self._registry.suggest(self._run.version, ended.unknown) if ended.unknown else []
        stubs, known = list(dict.fromkeys(finished.found + near)), self._history.stretch.shapes
        shapes = {name: shape for name, shape in finished.shapes.items() if known.get(name) != shape}
        shown, note = images.chosen([] if is_last else finished.pictures)
        said = {"output": ended.output, "error": ended.error, "variables": ended.variables, "stubs": stubs}
        said["feedback"] = await self._text(cell, finished, failure, stubs, shapes) + note
        kept = ended.state is not None
        return [
            *([ClockRead(cell=cell.number, readings=ended.clock)] if ended.clock else []),
            *([ShapesLearned(shapes=shapes)] if shapes else []),
            CellEnded(cell=cell.number, outcome=ended.outcome, kept=kept, images=shown, failure=failure, **plain(said)),
        ]

    async def _text(
        self, cell: Cell, finished: Finished, failure: Failure | None, stubs: list[str], shapes: dict[str, str]
    ) -> str:
        since, self._told_at, config = self._told_at, time.time(), self._run.version.config
        ended, log, failed = finished.ended, finished.log, finished.ended.outcome not in SUCCEEDED
        if failed and not log.asked:
            log = await self._run.database.read(partial(CellLog.load, cell=cell))
        # A page that has been lost must be filled in again.
        filled = [it for it in log.writes if it.touched and not it.touched[0].apps and only_fills(it.args)] * failed
        writes = [each for each in log.writes if each not in filled] if failed else []
        self._history.loose_writes += writes
        # A run below that has failed is not done, and its error says how far it got.
        told = {at for at, end in log.finished.items() if end.error and end.error in (ended.error or "")}
        writes = [each for each in writes if not (each.child and each.call in told)]
        advice = prompts.WRITTEN * (finished.wrote and ended.outcome == "ok" and not log.skipped)
        advice = prompts.BELIED if finished.is_belied else advice * (not finished.sights.missed)
        advice = advice or prompts.FOLLOW_SKILL * (finished.has_skill and ended.outcome == "ok")
        if failure and config.does.reflect:
            replan = failures.remedy([*self._history.stretch.failures, failure]) != "retry"
            advice = prompts.reflection(ended, failure, config.told("reflection"), replan=replan)
        found, room = finished.passages, min(self._run.context_tokens, PASSAGE_CHARS)
        step = self._history.subtask
        task = step.subtask.task if step and step.subtask else self._history.created.task
        return prompts.feedback(
            ended,
            denials=finished.denials,
            writes=writes,
            skipped=log.skipped,
            edits=[log.sent[number] for number in sorted(log.edited & log.sent.keys())],
            stubs=stubs,
            details=finished.described,
            retrieved="" if found is None or ended.outcome == "answered" else prompts.passages(found, room, task),
            sights=finished.sights,
            shapes={name: it for name, it in shapes.items() if f"{name}(...) -> {it}" not in self._history.system},
            arrivals=await self._registry.arrivals(self._run.version, since),
            advice=advice,
        )
