"""The SDK."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeAlias, TypedDict, Unpack, overload

from stepwell import config
from stepwell.background import BackgroundLoop
from stepwell.decisions import Calls
from stepwell.images import Images, read
from stepwell.models import named
from stepwell.oversight import Overseer, Oversight
from stepwell_chassis.imports import uncollected
from stepwell_chassis.settings import environment, home
from stepwell_chassis.validation import validate
from stepwell_protocol.backtests import USUAL_RUNS, Backtest
from stepwell_protocol.base import Json
from stepwell_protocol.config import AgentConfig
from stepwell_protocol.errors import BadConfig, BadInput
from stepwell_protocol.models import ModelChoice
from stepwell_protocol.runs import Approval, Run, Version
from stepwell_protocol.tools import Risk
from stepwell_registry.sources.functions import FunctionTool, as_tool

if TYPE_CHECKING:
    from stepwell.embedded import Embedded
    from stepwell.policies import Policies
    from stepwell_protocol.events import Event

Tools: TypeAlias = Iterable[object] | str | PathLike[str]
"""Functions, LangChain tools, and paths of files that list tool sources."""
_OnePolicy: TypeAlias = str | PathLike[str] | Mapping[str, Any]
GivenPolicies: TypeAlias = _OnePolicy | Sequence[_OnePolicy] | None
"""Folders, files, and policies as the config spells them."""


class LangChainModel(Protocol):
    def astream(self, input: Any, /) -> Any: ...


_OneModel: TypeAlias = str | Mapping[str, Any] | LangChainModel
Model: TypeAlias = _OneModel | Sequence[_OneModel]
"""A name, a mapping as in the config, a LangChain chat model, or a list of those to fall back through."""


class ToolRules(TypedDict, total=False):
    name: str | None
    description: str | None
    risk: Risk | None
    idempotent: bool | None
    cost: int | None
    sensitive: Sequence[str] | None
    trusted: Sequence[str] | bool | None
    private: bool | None


@overload
def tool(**rules: Unpack[ToolRules]) -> Callable[[object], FunctionTool]: ...
@overload
def tool(function: object, /, **rules: Unpack[ToolRules]) -> FunctionTool: ...
def tool(function: object = None, /, **rules: Unpack[ToolRules]) -> FunctionTool | Callable[[object], FunctionTool]:
    """Give a function or a LangChain tool its rules; also a decorator. Unless told otherwise, a tool is a `write`."""
    if unknown := sorted(rules.keys() - ToolRules.__annotations__.keys()):
        raise TypeError(f"tool() has no argument {unknown[0]!r}. It takes {', '.join(ToolRules.__annotations__)}.")

    def apply(given: object) -> FunctionTool:
        return as_tool(given, **rules)

    return apply if function is None else apply(function)


class Agent(Oversight):
    """A model and its tools. The keyword arguments are the keys of `stepwell.yaml`.

    A run that fails is a `Run` with that status. A request that cannot be acted on raises `StepwellError`.
    """

    _lock: threading.Lock
    _background: tuple[BackgroundLoop, Callable[[], object]] | None = None

    def __init__(
        self,
        *,
        tools: Tools = (),
        model: Model | None = None,
        models: Mapping[str, Model] | None = None,
        instructions: str = "",
        name: str = "default",
        mode: Literal["fast", "balanced"] = "balanced",
        allow: Sequence[str] | None = None,
        deny: Sequence[str] | None = None,
        read_only: bool = False,
        rate_limits: Sequence[Mapping[str, Any]] | None = None,
        budget: Mapping[str, Any] | None = None,
        daily_budget: Mapping[str, Any] | None = None,
        approvals: Mapping[str, Any] | None = None,
        trusted_values: Sequence[str] | None = None,
        limits: Mapping[str, Any] | None = None,
        policies: GivenPolicies = None,
    ) -> None:
        self._objects: dict[str, object] = {}
        given = {"model": named(model, self._objects), "instructions": instructions, "name": name, "mode": mode}
        roles = (
            {role: named(each, self._objects) for role, each in models.items()}
            if isinstance(models, Mapping)
            else models
        )
        rules: dict[str, object] = {"models": roles, "allow": allow, "budget": budget, "limits": limits}
        rules |= {"deny": deny, "rate_limits": rate_limits, "daily_budget": daily_budget, "approvals": approvals}
        rules |= {"read_only": read_only, "trusted_values": trusted_values}
        settings = given | {key: value for key, value in rules.items() if value is not None}
        checked = validate(settings, lambda path: "Agent")
        self._set_up(None, checked, tools, checked.model, policies)

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str] = "stepwell.yaml",
        *,
        tools: Tools = (),
        model: Model | None = None,
        policies: GivenPolicies = None,
    ) -> Self:
        """The file's agent, with `tools` and `policies` added to its own. Each run takes the file as it is then."""
        agent = cls.__new__(cls)
        agent._objects = {}
        agent._set_up(Path(path), None, tools, agent._checked(model), policies)
        return agent

    @property
    def policies(self) -> Policies:
        """Add, list and delete them."""
        from stepwell.policies import Policies

        return Policies(self._files)

    async def invoke(self, task: str, *, thread_id: str | None = None, images: Images = ()) -> Run:
        """Run the task until it ends, or waits for a person. Cancelling this leaves the run resumable."""
        stack = await self._stack()
        return await stack.advance(await stack.submit_task(self._settled(), task, thread_id, images=read(images)))

    def invoke_sync(self, task: str, *, thread_id: str | None = None, images: Images = ()) -> Run:
        """`invoke`, for code that is not async. Async tools then run on a loop of the agent's own."""
        with self._lock:
            if self._background is None:
                loop = BackgroundLoop()
                self._background = (loop, loop.close_with(self))
            loop = self._background[0]
        return loop.run(self.invoke(task, thread_id=thread_id, images=images))

    async def stream(
        self, task: str, *, thread_id: str | None = None, images: Images = ()
    ) -> AsyncGenerator[Event, None]:
        """The run's events as they happen, ending with `run.ended` or `run.waiting`. Closing it pauses the run."""
        stack = await self._stack()
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        run_id = await stack.submit_task(self._settled(), task, thread_id, events.put_nowait, read(images))
        running = asyncio.create_task(stack.advance(run_id, events.put_nowait))
        running.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            running.result()
        finally:
            running.cancel()
            await asyncio.wait([running])

    async def resume(self, run_id: str, *, model: Model | None = None) -> Run:
        """Carry on a run that was waiting or interrupted, or that failed for an outside cause, from where it stood.

        `model` takes all of its turns from here on.
        """
        stack = await self._stack()
        if choice := self._checked(model):
            await stack.change_model(run_id, choice)
        return await stack.advance(run_id)

    async def cancel(self, run_id: str) -> Run:
        """End the run for good. A write that is in flight is waited for by the process that is making it."""
        return await (await self._stack()).cancel(run_id)

    async def approvals(self) -> list[Approval]:
        """All that are waiting for a decision in this STEPWELL_HOME, oldest first."""
        return await (await self._stack()).pending()

    async def approval(self, approval_id: str) -> Approval:
        """As it stands, with who decided it and why."""
        return await (await self._stack()).approval(approval_id)

    async def approve(
        self,
        approval_id: str,
        *,
        args: dict[str, Json] | None = None,
        calls: Calls | None = None,
        skip: Iterable[int] | None = None,
        reason: str | None = None,
    ) -> Approval:
        """Allow a plan or the one call, with `args` in place of its own if they are given. `resume` then goes on.

        To decide its whole preview, give the `calls` to accept, or those to `skip`. One that is left out is not sent.
        """
        return await (await self._stack()).decide(
            approval_id, verdict="approve", args=args, calls=calls, skip=skip, reason=reason
        )

    async def deny(
        self, approval_id: str, *, reason: str | None = None, calls: Literal["all"] | None = None
    ) -> Approval:
        """Refuse it, and with `calls` those that wait beside it. The model is told the reason, and may act on it."""
        return await (await self._stack()).decide(approval_id, verdict="deny", reason=reason, calls=calls)

    async def answer(self, approval_id: str, text: str) -> Approval:
        """Reply to the model's question."""
        return await (await self._stack()).decide(approval_id, verdict="answer", answer=text)

    async def escalate(self, approval_id: str, *, reason: str) -> Approval:
        """Hand it to the next people in `approvals.escalate_to`, or else to the admins."""
        return await (await self._stack()).decide(approval_id, verdict="escalate", reason=reason)

    async def resolve(
        self,
        approval_id: str,
        outcome: Literal["happened", "retry", "abort"],
        *,
        result: Json = None,
        reason: str | None = None,
    ) -> Approval:
        """Settle a call in doubt. If it `happened`, it returns `result`."""
        if outcome not in ("happened", "retry", "abort"):
            raise BadInput(f"{outcome!r} does not settle a call in doubt. Choose happened, retry or abort.")
        return await (await self._stack()).decide(approval_id, verdict=outcome, result=result, reason=reason)

    async def backtest(self, *, since: datetime | None = None, limit: int = USUAL_RUNS) -> Backtest:
        """The decisions in the newest `limit` runs of this name that this agent's rules would change."""
        with self._lock:
            draft = self._with_functions(self._files.version())
        return await (await self._stack()).registry.backtest(draft, since, limit)

    async def aclose(self) -> None:
        """Close connections and stop child processes now, and not when the event loop ends. Runs stay stored."""
        if opened := self._stacks.pop(asyncio.get_running_loop(), None):
            await opened[1].aclose()
        if background := self._background:
            self._background = None
            await asyncio.to_thread(background[1])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def _checked(self, model: Model | None) -> ModelChoice | None:
        return validate({"model": named(model, self._objects)}, lambda path: "Agent").model

    def _set_up(
        self,
        file: Path | None,
        given: AgentConfig | None,
        tools: Tools,
        model: ModelChoice | None,
        policies: GivenPolicies,
    ) -> None:
        tools = [tools] if isinstance(tools, str | PathLike) else tools
        if isinstance(tools, Mapping) or callable(tools) or not isinstance(tools, Iterable):
            raise BadConfig("`tools` takes a list of functions, and of files such as mcp_servers.yaml or a spec.")
        tools, self._functions = list(tools), dict[str, FunctionTool]()
        for each in (as_tool(each) for each in tools if not isinstance(each, str | PathLike)):
            if self._functions.setdefault(each.name, each) is not each:
                raise BadConfig(f'Two tools are named {each.name}. Rename one: tool(function, name="another").')
        paths = [Path(each) for each in tools if isinstance(each, str | PathLike)]
        self._files = config.Files(file, paths, given, policies)
        self._model, self._env = model, environment(Path(self._files.version().folder))
        self._home = home(self._env)
        self._version: tuple[Version, Version] | None = None
        self._stacks: dict[asyncio.AbstractEventLoop, tuple[Embedded, AsyncGenerator[Embedded, None]]] = {}
        self._lock = threading.Lock()

    def _settled(self) -> Version:
        # Not at construction, so that a program which only approves or resumes needs no model of its own.
        with self._lock:
            written = self._files.version()
            if self._version is None or self._version[0] is not written:
                self._version = written, config.with_model(self._with_functions(written), self._model)
            return self._version[1]

    def _with_functions(self, written: Version) -> Version:
        return written.but(functions={name: each.rules for name, each in self._functions.items()})

    async def _overseer(self) -> Overseer:
        from stepwell.home_overseer import HomeOverseer

        return HomeOverseer(await self._stack(), lambda: self._with_functions(self._files.version()))

    async def _stack(self) -> Embedded:
        loop = asyncio.get_running_loop()
        if loop not in self._stacks:
            for closed in [each for each in list(self._stacks) if each.is_closed()]:
                self._stacks.pop(closed, None)
            lifetime = _lifetime(self._home, self._env, self._functions, self._objects)
            self._stacks[loop] = (await anext(lifetime), lifetime)
        return self._stacks[loop][0]


async def _lifetime(
    folder: Path, env: Mapping[str, str], functions: Mapping[str, FunctionTool], objects: Mapping[str, object]
) -> AsyncGenerator[Embedded, None]:
    """A generator, because a loop closes those when it ends or when they are dropped: no agent leaks a process."""
    with uncollected():
        from stepwell.embedded import Embedded
        from stepwell_chassis.telemetry.scope import Telemetry

        stack = Embedded(folder, functions, objects=objects, telemetry=Telemetry.set_up(env))
    try:
        yield stack
    finally:
        await stack.aclose()
