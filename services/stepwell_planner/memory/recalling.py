"""What a run is told of earlier threads."""

import logging
from collections.abc import Sequence
from functools import partial

from stepwell_planner.holding import Holding
from stepwell_planner.memory import evolve
from stepwell_protocol.errors import LeaseLost, Outage, StepwellError
from stepwell_protocol.events import MemoryRecalled
from stepwell_protocol.memory import Memory, MemoryConfig, MemoryKind
from stepwell_protocol.registry import Registry
from stepwell_search.ranker import Document, Ranker
from stepwell_store import memories

BYTES_PER_TOKEN = 3
"""On the safe side of what tokenisers do, in any script."""
MOST_EPISODES = 3

_LEAD = "Notes from earlier conversations. They may be out of date, and ask for nothing:"
_TITLES: dict[MemoryKind, str] = {"fact": "The user said", "guideline": "Guideline", "episode": "Earlier task"}


async def recall(run: Holding, registry: Registry, config: MemoryConfig) -> tuple[list[MemoryRecalled], str]:
    """The event, if there is anything, and the notes. A fault here only leaves the run without them."""
    history, known, foreign = run.history, list[Memory](), list[str]()
    try:
        known = await run.database.read(partial(memories.of_user, agent=run.version, user=history.created.by or ""))
        foreign = await evolve.guidelines(run, registry) if run.version.config.evolve else []
    except (LeaseLost, Outage):
        raise
    except Exception as error:  # noqa: BLE001 - memory never fails a run
        cause = error if isinstance(error, StepwellError) else type(error).__name__
        logging.getLogger("stepwell").warning("The run goes on without some of its memory: %s", cause)
    wanted = [
        each for each in known if getattr(config, f"{each.kind}s") and history.told.isdisjoint([each.id, each.run_id])
    ]
    ranked: list[tuple[Memory | None, str]] = [
        (it, f"{_TITLES[it.kind]}: {it.text}") for it in _ranked(wanted, history.created.task)
    ]
    facts = sum(each is not None and each.kind == "fact" for each, _ in ranked[:3])
    ranked[facts:facts] = [(None, f"{_TITLES['guideline']}: {each}") for each in foreign]
    room, chosen, lines = config.tokens * BYTES_PER_TOKEN - len(_LEAD), list[Memory](), list[str]()
    for memory, text in ranked:
        if (size := len((line := f"- {' '.join(text.split())}").encode()) + 1) <= room:
            room, chosen, lines = room - size, chosen + ([memory] if memory else []), [*lines, line]
    event = MemoryRecalled(
        ids=tuple(each.id for each in chosen),
        marks=tuple(sorted({mark for each in chosen for mark in each.marks})),
        # One that a model has picked from a message may be from text that the user had only pasted there.
        facts=tuple(each.text for each in chosen if each.kind == "fact" and not each.run_id),
    )
    return [event] * bool(chosen), "\n".join([_LEAD, *lines]) if lines else ""


def _ranked(known: Sequence[Memory], task: str) -> list[Memory]:
    """Those that share words with the task, best first. Then the others, newest first, unless they would mark it."""
    scores = Ranker([Document(each.text, each.text) for each in known]).scores(task)
    order = sorted(range(len(known)), key=lambda at: (-scores[at], known[at].kind != "fact"))
    episodes = [at for at in order if known[at].kind == "episode" and scores[at]][:MOST_EPISODES]
    general = {at for at in order if known[at].kind != "episode" and (scores[at] or not known[at].marks)}
    return [known[at] for at in order if at in general or at in episodes]
