"""Tries an agent's apps, workspace and team, on this machine or for a server."""

import asyncio
from collections.abc import Iterator

from stepwell_protocol.config import AgentConfig
from stepwell_protocol.errors import Unavailable
from stepwell_protocol.health import Finding, tried
from stepwell_protocol.registry import Registry
from stepwell_protocol.runs import Version
from stepwell_protocol.teams import place_of


async def of_tools(registry: Registry, version: Version) -> list[Finding]:
    found = await asyncio.gather(*(tried(place, _app(registry, alone)) for place, alone in _apps(version, "")))
    if workspace := version.config.workspace:
        backend = f" ({workspace.backend})" * version.trusted
        found.append(await tried(f"workspace{backend}", _workspace(registry, version)))
    if version.config.agents and all(each.ok for each in found):
        found.append(await tried("agents", _team(registry, version)))
    config = version.config
    has_rules = config.allow is not None or config.deny or config.roles or config.rate_limits or config.policies
    if has_rules and all(each.ok for each in found):
        found.append(await tried("rules" if config.allow is None else "allow", _allowed(registry, version)))
    return found


async def _workspace(registry: Registry, version: Version) -> str:
    found = await registry.examine_workspace(version)
    if found.unmet:
        raise Unavailable(
            " ".join(f"The skill {skill} lacks its packages: {why}" for skill, why in found.unmet.items())
        )
    return f"ran {' and '.join(found.runtimes)}. Blocked: {'; '.join(found.blocked)}."


def _apps(version: Version, start: str) -> Iterator[tuple[str, Version]]:
    """Each app and remote agent of the team, by its place, in a version of its own, with no rule about others."""
    bare = AgentConfig(name=version.config.name, limits=version.config.limits)
    for app, source in {**version.config.apps, **version.config.screens}.items():
        place = place_of(app, source)
        alone = bare.model_copy(update={place.partition(".")[0]: {app: source}})
        yield start + place, version.but(config=alone, agents={})
    for name, entry in version.config.agents.items():
        if name in version.agents or isinstance(entry, AgentConfig):
            member = version.agents.get(name) or version.but(config=entry, agents={})
            yield from _apps(member, f"{start}agents.{name}.")


async def _app(registry: Registry, version: Version) -> str:
    [app] = await registry.check(version)
    if not app.ok:
        raise Unavailable(app.error)
    changed = f"; {len(app.changes)} changed, as `stepwell tools check` shows" if app.changes else ""
    return f"{app.tools} tools{changed}"


async def _team(registry: Registry, version: Version) -> str:
    await registry.pin(version)
    return ", ".join(version.config.agents)


async def _allowed(registry: Registry, version: Version) -> str:
    return f"{len(await registry.tools(version))} tools may be called"
