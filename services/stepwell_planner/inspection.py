"""What a planner can tell without running anything: a past prompt, and whether its models and its sandbox work."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from stepwell_models.choice import provider_of
from stepwell_models.lineup import Lineup, Member
from stepwell_planner.history import History
from stepwell_protocol.chat import ChatMessage, Prompt
from stepwell_protocol.errors import NotFound, StepwellError, Unavailable
from stepwell_protocol.events import ModelReplied
from stepwell_protocol.health import Finding, tried
from stepwell_protocol.runs import Version
from stepwell_protocol.sandbox import CellRequest, Ended, Sandbox
from stepwell_store import journal, runs
from stepwell_store.database import Database
from stepwell_store.transaction import Tx

MODEL_SECONDS = 60


@dataclass(frozen=True)
class Inspection:
    database: Database
    sandbox: Sandbox
    members: Callable[[Version], dict[str, Callable[[], Member]]]
    """What opens each of a version's models, by its place in the config."""

    async def prompt(self, run_id: str, seq: int) -> list[ChatMessage]:
        def read(tx: Tx) -> list[ChatMessage]:
            reply = next(iter(journal.read_after(tx, run_id, seq - 1, 1)), None)
            if not isinstance(reply, ModelReplied):
                raise NotFound(f"Event {seq} of {run_id} is no model's reply. Give the `seq` of a `model.replied`.")
            if reply.purpose and not reply.prompt:
                raise NotFound("This prompt is not kept, since it quotes other threads. See those instead.")
            return [*reply.prompt] or History.load(tx, runs.get(tx, run_id), before=seq).messages

        return await self.database.read(read)

    async def model_names(self, version: Version) -> list[str]:
        found = self.members(version).items()
        return [member().config.name for place, member in found if not place.startswith("models.")]

    async def try_models(self, version: Version) -> list[Finding]:
        try:
            members = self.members(version)
        except StepwellError as error:
            return [Finding(check="model", ok=False, detail=str(error))]
        return [await tried(place, _asked(member)) for place, member in members.items()]

    async def try_sandbox(self) -> str:
        async def run(code: str) -> Ended:
            async with self.sandbox.open(CellRequest(code=code)) as cell:
                ended = await cell.start()
                assert isinstance(ended, Ended)
                return ended

        if (await run("final_answer(6 * 7)")).answer != 42:
            raise Unavailable("a cell gave a wrong result. Install Stepwell again, with its pinned versions.")
        if (await run(f"final_answer(len(open({__file__!r}).read()))")).outcome == "answered":
            raise Unavailable("a cell could read a file. Do not use this installation, and report this.")
        return "ran a cell, and refused it a file"


async def _asked(opened: Callable[[], Member]) -> str:
    name = (member := opened()).config.name
    if provider_of(member.config) == "local":
        return f"{name}: its runtime is installed. It is fetched and loaded on first use."
    prompt = Prompt(messages=[ChatMessage(role="user", content="Say OK.")])
    try:
        async with asyncio.timeout(MODEL_SECONDS):
            await Lineup({"main": [member]}).reply(prompt, lambda text, replaces: None)
    except TimeoutError:
        raise Unavailable(f"{name} did not answer within {MODEL_SECONDS} s. Check {member.wording.url}.") from None
    return f"{name} answered"
