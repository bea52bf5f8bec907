"""A run's first message to the model."""

from collections.abc import Sequence
from functools import partial

from stepwell_planner import parts, prompts
from stepwell_planner.holding import Holding
from stepwell_protocol.events import Event, RoutineChosen, RunBriefed
from stepwell_protocol.registry import Registry
from stepwell_store import documents, shapes
from stepwell_store.transaction import Tx

DOCUMENTS_NAMED = 20


async def brief(
    run: Holding, registry: Registry, standing: str, notes: str, routine: RoutineChosen | None
) -> Sequence[Event]:
    """`standing` and `notes` are the policies'."""
    created, config, does = run.history.created, run.version.config, run.version.config.does
    briefing = await registry.brief(run.version, created.task)
    shelved = await run.database.read(partial(_documents, run=run)) if briefing.knowledge else ""
    briefing = briefing if shelved else briefing.model_copy(update={"knowledge": ()})
    recalled = partial(shapes.recalled, run_id=created.run_id, tools=briefing.shapeless)
    known = prompts.returned(await run.database.read(recalled)) if briefing.shapeless else ""
    system = prompts.system(config, briefing, known * briefing.complete, standing)
    plans_itself = does.plan and not (does.decompose or config.asking.plan) and parts.has_several(created.task)
    remembered: Sequence[Event] = ()
    memory = ""
    if config.memory and routine is None:
        from stepwell_planner.memory.recalling import recall

        remembered, memory = await recall(run, registry, config.memory)
    notes = prompts.paragraphs(
        known * (not briefing.complete),
        shelved,
        memory,
        notes,
        prompts.in_workspace(await run.files()) if config.workspace else "",
        prompts.given(created.variables, min(run.context_tokens // 4, 6000)),
        prompts.outdated(routine) if routine and routine.outdated else "",
        "" if does.decompose else prompts.typed(created.output),
        *([prompts.PLAN_IN_CODE, config.told("api_planner")] if plans_itself else []),
    )
    message = prompts.task(created.task, briefing, notes, config)
    return [*remembered, RunBriefed(system=None if system == run.history.system else system, message=message)]


def _documents(tx: Tx, run: Holding) -> str:
    reader = documents.reader_of(tx, run.version, run.lease.run_id)
    return prompts.on_shelves(*documents.newest(tx, reader, DOCUMENTS_NAMED))
