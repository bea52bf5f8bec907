"""Which policies a task or an answer meets. An agent that has none loads no more of them than this."""

from functools import cache
from typing import Any, Literal, TypeAlias

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema

from stepwell_protocol.base import Json, Message, Schema

Effect: TypeAlias = Literal["block", "log", "playbook", "guide", "format"]


class State(Message):
    """What a `state` trigger can read."""

    task: str
    user: str
    roles: tuple[str, ...]
    tenant: str
    agent: str
    thread_id: str
    turn: int
    untrusted: bool
    private: bool

    def text(self, key: str) -> str | None:
        """None for a key that it lacks."""
        if (name := state_key(key)) is None:
            return None
        value = getattr(self, name)
        return " ".join(value) if name == "roles" else str(value).lower() if isinstance(value, bool) else str(value)


def state_key(key: str) -> str | None:
    """Ours, for one that may be CUGA's."""
    name = {"input": "task", "user_id": "user", "tenant_id": "tenant"}.get(key.lower(), key.lower())
    return name if name in State.model_fields else None


class Situation(Message):
    """What triggers are matched against."""

    state: State
    earlier: tuple[str, ...] = ()
    """The thread's tasks and answers so far."""
    sub_task: str | None = None
    answer: str | None = None
    """Once there is one, only formatters are matched."""

    def text(self, target: str) -> str:
        if target == "sub_task" and self.sub_task:
            return self.sub_task
        if target == "chat_messages":
            return "\n".join([*self.earlier, self.state.task])
        return f"{self.state.task}\n{self.answer}" if target == "agent_response" and self.answer else self.state.task


class Match(Message):
    id: str
    effect: Effect
    priority: int
    reason: str
    """In the policy's own words, and never the user's."""
    score: float = 1
    """The share of its keywords that were found, or how sure a match of meaning is."""
    unclear: tuple[int, ...] = ()
    """The positions of its triggers that the model must still judge."""
    tools: tuple[str, ...] = ()
    """Those that a guide is about, unless that is all."""


def winners(matches: list[Match]) -> list[Match]:
    """Best first, and without those that lose to a certain match.

    One guard or playbook wins, and one formatter. Guards go first, whatever the priority of the rest. Among equals it
    is the one that is written first.
    """
    found, won = [], set[str]()
    for each in sorted(matches, key=lambda each: (each.effect != "block", -each.priority, -each.score)):
        if each.effect == "log" or not won & {"block", each.effect}:
            found.append(each)
            if each.effect in ("block", "playbook", "format") and not each.unclear:
                won.add(each.effect)
    return found


class Deferred:
    """Stands for `Policy` in a schema, and imports that when the first one is met."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(as_policy, core_schema.any_schema())

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Schema:
        return handler(_adapter().core_schema)


def as_policy(given: Json) -> Any:
    return _adapter().validate_python(given)


@cache
def _adapter() -> TypeAdapter[Any]:
    from stepwell_protocol.policies import Policy

    return TypeAdapter(Policy)
