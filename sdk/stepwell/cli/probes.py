"""What `stepwell doctor` tries on this machine."""

import asyncio
from collections.abc import Iterator
from functools import partial

from stepwell import config as configs
from stepwell.cli.local import Local
from stepwell.cli.site import Check, confinement, health
from stepwell_models.choice import provider_of
from stepwell_protocol.chat import ChatMessage, Prompt
from stepwell_protocol.config import AgentConfig
from stepwell_protocol.errors import StepwellError, Unavailable
from stepwell_protocol.models import ModelConfig, listed
from stepwell_protocol.runs import Version
from stepwell_protocol.sandbox import CellRequest, Ended
from stepwell_protocol.teams import place_of

JOURNALS = 200
MODEL_SECONDS = 60


def examine(local: Local, check: Check) -> bool:
    """False if the config cannot be read."""
    readable = check("config", partial(_config, local))
    passed = [check("store", partial(_store, local))]
    if not local.is_open:
        return readable
    passed.append(check("sandbox", partial(_sandbox, local)))
    if not readable:
        return False
    version = local.version(required=False)
    passed += [check(place, partial(_app, local, alone)) for place, alone in _apps(version, "")]
    if workspace := version.config.workspace:
        passed.append(check(f"workspace ({workspace.backend})", partial(_workspace, local, version)))
    if version.config.agents and all(passed):
        check("agents", partial(_team, local, version))
    if version.config.allow is not None and all(passed):
        check("allow", partial(_tools, local, version))
    try:
        for place, model in _models(version).items():
            check(place, partial(_model, local, model, version.folder))
    except StepwellError as error:
        check("model", partial(_failing, error))
    return True


def _apps(version: Version, start: str) -> Iterator[tuple[str, Version]]:
    """Each app and remote agent of the team, by its place, in a version of its own."""
    bare = configs.changed(version, tools={}, agents={}, allow=None, workspace=None, memory=None).but(agents={})
    for app, source in version.config.apps.items():
        place = place_of(app, source)
        yield start + place, configs.changed(bare, **{place.partition(".")[0]: {app: source}})
    for name, entry in version.config.agents.items():
        if name in version.agents or isinstance(entry, AgentConfig):
            yield from _apps(version.agents.get(name) or bare.but(config=entry), f"{start}agents.{name}.")


async def _team(local: Local, version: Version) -> str:
    await local.stack.registry.pin(version)
    return ", ".join(version.config.agents)


async def _config(local: Local) -> str:
    if not local.has_tools:
        return "none here, so no tools. `stepwell init` makes one."
    version = local.version()
    return ", ".join(filter(None, [version.file, *version.tool_files]))


async def _store(local: Local) -> str:
    from stepwell_store.journal import first_break

    latest = await local.stack.runs(JOURNALS)
    for run in latest:
        if seq := await local.stack.database.read(partial(first_break, run_id=run.run_id)):
            raise Unavailable(
                f"the journal of {run.run_id} fails its check at event {seq}. The database or journal.key in "
                f"{local.home} was changed from outside: restore both from one backup."
            )
    return f"{local.stack.database.path}; the journals of the latest {len(latest)} runs are intact"


async def _sandbox(local: Local) -> str:
    async def run(code: str) -> Ended:
        async with local.stack.sandbox.open(CellRequest(code=code)) as cell:
            ended = await cell.start()
            assert isinstance(ended, Ended)
            return ended

    if (await run("final_answer(6 * 7)")).answer != 42:
        raise Unavailable("a cell gave a wrong result. Install Stepwell again, with its pinned versions.")
    if (await run(f"final_answer(len(open({__file__!r}).read()))")).outcome == "answered":
        raise Unavailable("a cell could read a file. Do not use this installation, and report this.")
    return "ran a cell, and refused it a file"


async def _workspace(local: Local, version: Version) -> str:
    return confinement(await local.stack.registry.examine_workspace(version))


async def _app(local: Local, version: Version) -> str:
    [app] = await local.stack.registry.check(version)
    return await health(app)


async def _tools(local: Local, version: Version) -> str:
    return f"{len(await local.stack.registry.tools(version))} tools"


def _models(version: Version) -> dict[str, ModelConfig]:
    """By their places in the config."""
    config, found = configs.with_model(version).config, {}
    for place, choice in [("model", config.model), *((f"models.{role}", each) for role, each in config.models)]:
        for at, model in enumerate(listed(choice)):
            found[f"{place}.{at}" if isinstance(choice, tuple) else place] = model
    return found


async def _failing(error: StepwellError) -> str:
    raise error


async def _model(local: Local, config: ModelConfig, folder: str) -> str:
    from stepwell_models.lineup import Lineup

    member, name = local.stack.models.member(config, folder), config.name
    if provider_of(config) == "local":
        return f"{name}: its runtime is installed. It is fetched and loaded on first use."
    prompt = Prompt(messages=[ChatMessage(role="user", content="Say OK.")])
    try:
        async with asyncio.timeout(MODEL_SECONDS):
            await Lineup({"main": [member]}).reply(prompt, lambda text, replaces: None)
    except TimeoutError:
        raise Unavailable(f"{name} did not answer within {MODEL_SECONDS} s. Check {member.wording.url}.") from None
    return f"{name} answered"
