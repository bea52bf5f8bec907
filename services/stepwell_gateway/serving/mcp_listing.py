"""The tools that an MCP client is offered, and their names."""

import asyncio
import logging
import re
from dataclasses import dataclass

from mcp import types
from pydantic import Field

from stepwell_gateway.serving.assistant import Assistant, exposed
from stepwell_gateway.serving.mcp_results import ANSWER, CANCEL, WAIT
from stepwell_protocol.api import Body, Name, Note
from stepwell_protocol.base import digest
from stepwell_protocol.errors import BadConfig, SourceUnavailable
from stepwell_protocol.runs import Version

LONGEST_NAME = 64
"""What the strictest model providers take."""
SIDE_BY_SIDE = 16
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


class Task(Body):
    task: str = Field(description="What to do, in full. The agent sees nothing else of this conversation.")
    thread_id: Name | None = Field(None, description="From an earlier result, to follow that task up.")


class OfRun(Body):
    run_id: Name


class Answer(OfRun):
    answer: Note


def _own(name: str, takes: type[Body], description: str, **hints: bool) -> types.Tool:
    annotations = types.ToolAnnotations.model_validate(hints) if hints else None
    fields = takes.model_json_schema()["properties"].items()
    # Plain strings, since not every provider takes a union or a pattern.
    plain = {key: {"type": "string", "description": each.get("description", each["title"])} for key, each in fields}
    required = [key for key, field in takes.model_fields.items() if field.is_required()]
    schema = {"type": "object", "properties": plain, "required": required, "additionalProperties": False}
    return types.Tool(name=name, description=description, input_schema=schema, annotations=annotations)


def run_tools() -> list[types.Tool]:
    waits = "Get the outcome of a task or call that was under way, or waiting for a person. It waits a while for that."
    return [
        _own(WAIT, OfRun, waits, read_only_hint=True),
        _own(ANSWER, Answer, "Answer a question that an agent has asked. This cannot approve anything."),
        _own(CANCEL, OfRun, "Give up a task or call that has not ended. What it has done is not undone."),
    ]


@dataclass(frozen=True)
class Offer:
    """An agent, or else one `tool` of its own."""

    name: str
    version: Version
    tool: str | None = None


class Listing:
    """With `bare`, there is one agent and its tools keep their names. No name depends on which other agents exist."""

    def __init__(self, assistant: Assistant, *, bare: bool) -> None:
        self._assistant, self._bare = assistant, bare

    async def offers(self) -> list[Offer]:
        """An agent whose apps are broken does not hide the others."""
        found: list[Offer] = []
        for agent in await self._assistant.agents():
            found += self._agent(version := await self._assistant.version(agent))
            try:
                found += await self._tools(version)
            except (BadConfig, SourceUnavailable) as error:
                if self._bare:
                    raise
                logging.getLogger("stepwell").warning("The tools of %s are left out of /mcp: %s", agent, error)
        return found

    async def find(self, name: str) -> Offer | None:
        for agent in await self._assistant.agents():
            if name == f"ask_{_slug(agent)}":
                return next(iter(self._agent(await self._assistant.version(agent))), None)
            if self._bare or name.startswith(f"{_slug(agent)}__"):
                tools = await self._tools(await self._assistant.version(agent))
                return next((each for each in tools if each.name == name), None)
        return None

    async def described(self, offers: list[Offer]) -> list[types.Tool]:
        found: list[types.Tool] = []
        for at in range(0, len(offers), SIDE_BY_SIDE):
            found += await asyncio.gather(*map(self._describe, offers[at : at + SIDE_BY_SIDE]))
        return found

    def _agent(self, version: Version) -> list[Offer]:
        return [Offer(f"ask_{_slug(version.config.name)}", version)] * self._assistant.takes_tasks(version)

    async def _tools(self, version: Version) -> list[Offer]:
        agent = _slug(version.config.name)
        taken = (f"ask_{agent}", WAIT, ANSWER, CANCEL)
        return [
            Offer(_fitted(tool if self._bare and tool not in taken else f"{agent}__{tool}"), version, tool)
            for tool in await exposed(self._assistant.registry, version)
        ]

    async def _describe(self, offer: Offer) -> types.Tool:
        if offer.tool is None:
            config = offer.version.config
            return _own(offer.name, Task, f"Give the agent {config.name} a task. {config.description}".strip())
        tool = await self._assistant.registry.describe(offer.version, offer.tool)
        # Unsaid, a write counts as destructive, and a client then takes care.
        hints = types.ToolAnnotations(
            read_only_hint=tool.risk == "read", destructive_hint=tool.risk == "delete" or None
        )
        return types.Tool(
            name=offer.name,
            description=tool.description or " ".join(filter(None, [tool.method, tool.path])) or tool.name,
            input_schema=DIALECT | tool.parameters,
            annotations=hints,
        )


def _slug(agent: str) -> str:
    """With no `__` in it, nor a `_` at either end, so that it is plain where it ends in a tool's name."""
    safe = re.sub(r"[^A-Za-z0-9-]+", "_", agent).strip("_")
    return safe if safe == agent and len(safe) <= 30 else f"{safe[:23].rstrip('_')}-{digest(agent)[:6]}"


def _fitted(name: str) -> str:
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return safe if safe == name and len(safe) <= LONGEST_NAME else f"{safe[: LONGEST_NAME - 7]}-{digest(name)[:6]}"
