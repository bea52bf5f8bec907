"""What a contender makes of a task, and Stepwell as a contender."""

import tempfile
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from stepwell import config
from stepwell.embedded import Embedded
from stepwell_models.pool import Pool
from stepwell_protocol.base import Json
from stepwell_protocol.events import CellEnded, ModelReplied
from stepwell_protocol.runs import Version


@dataclass(frozen=True)
class Attempt:
    answer: Json
    error: str | None
    """Why it gave no answer."""
    model_calls: int
    prompt_tokens: int
    completion_tokens: int
    transcript: list[str]


async def stepwell(mode: str, task: str, version: Version, models: Pool) -> Attempt:
    """In a new home, so that nothing is learnt from another case. Every call is approved, as the other has no gate."""
    with tempfile.TemporaryDirectory() as home:
        async with aclosing(Embedded(Path(home))) as stack:
            stack.access.models = models
            run = await stack.advance(await stack.submit_task(config.changed(version, mode=mode), task, None))
            while run.approvals:
                asked = run.approvals[0]
                await stack.decide(asked.id, verdict="approve" if asked.kind in ("call", "plan") else "abort")
                run = await stack.advance(run.run_id)
            said = [
                event.text if isinstance(event, ModelReplied) else event.feedback
                for event in await stack.events(run.run_id)
                if isinstance(event, ModelReplied | CellEnded)
            ]
    error, used = None if run.status == "done" else run.error or run.status, run.usage
    return Attempt(run.answer, error, used.model_calls, used.prompt_tokens, used.completion_tokens, said)
