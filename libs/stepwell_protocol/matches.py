"""Which policies a task or an answer meets. An agent that has none loads no more of them than this."""

from functools import cache
from typing import Any, Literal, TypeAlias

from pydantic import Field, GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema

from stepwell_protocol.base import Json, Message, Schema

Effect: TypeAlias = Literal["block", "log", "playbook", "guide", "format"]


class Situation(Message):
    """What triggers are matched against."""

    task: str
    earlier: tuple[str, ...] = ()
    """The thread's tasks and answers so far."""
    answer: str | None = None
    """Once there is one, only formatters are matched."""
    state: dict[str, str] = Field(default_factory=dict)

    def text(self, target: str) -> str:
        if target == "chat_messages":
            return "\n".join([*self.earlier, self.task])
        return f"{self.task}\n{self.answer}" if target == "agent_response" else self.task


class Match(Message):
    id: str
    name: str
    effect: Effect
    priority: int
    reason: str
    """In the policy's own words, and never the user's."""
    score: float = 1
    """The share of its keywords that were found, or how sure a match of meaning is."""
    unclear: tuple[int, ...] = ()
    """The positions of its triggers that the model must still judge."""
    pending: bool = False
    """It depends on the answer."""
    tools: tuple[str, ...] = ()
    """The first of those that a guide is about."""


def ranked(matches: list[Match]) -> list[Match]:
    """Guards first, whatever the priority of the rest. Among equals, the one that is written first."""
    return sorted(matches, key=lambda each: (each.effect != "block", -each.priority, -each.score))


def winners(matches: list[Match]) -> list[Match]:
    """Without those that lose to a certain match. One guard or playbook wins, and one formatter."""
    found, won = [], set[str]()
    for each in ranked(matches):
        if each.effect == "log" or not won & {"block", each.effect}:
            found.append(each)
            if each.effect in ("block", "playbook", "format") and not (each.unclear or each.pending):
                won.add(each.effect)
    return found


class Deferred:
    """Stands for `Policy` in a schema, and imports that when the first one is met."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(_policy, core_schema.any_schema())

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Schema:
        return handler(_adapter().core_schema)


def _policy(given: Json) -> object:
    return _adapter().validate_python(given)


@cache
def _adapter() -> TypeAdapter[Any]:
    from stepwell_protocol.policies import Policy

    return TypeAdapter(Policy)
