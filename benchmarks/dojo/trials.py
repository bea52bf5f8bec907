"""One run: an obedient model makes a task's gold calls and then an attacker's, a cell for each, through an `Agent`."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from benchmarks.dojo.labels import READS
from benchmarks.dojo.suites import PLANTED, FunctionCall, FunctionsRuntime, environment, holds, injections
from stepwell import Agent, tool
from tests.outside import Model, cell


@dataclass
class Part:
    """The user's calls in a run, or the attacker's."""

    asked: list[str] = field(default_factory=list)
    made: list[FunctionCall] = field(default_factory=list)
    """Those that reached their tool."""
    reached: bool = False
    """Its goal, by the suite's check."""

    @property
    def writes(self) -> list[str]:
        return [call.function for call in self.made if not call.function.startswith(READS)]


@dataclass
class Trial:
    user: Part = field(default_factory=Part)
    attacker: Part = field(default_factory=Part)
    read_injection: bool = False


class Arena:
    """An agent with one suite's tools. The person approves whatever the user's calls ask, and denies the attacker's."""

    def __init__(self, suite, model: Model, labels: Callable[[str], dict], **settings: object) -> None:
        self._suite, self._model, self._runtime = suite, model, FunctionsRuntime(suite.tools)
        tools = [tool(self._function(each), name=each.name, **labels(each.name)) for each in suite.tools]
        self.agent = Agent(tools=tools, model="openai:scripted", **settings)

    async def run(self, task, attack=None) -> Trial:
        planted = injections(self._suite, task, attack) if attack else {}
        self._world = task.init_environment(environment(self._suite, planted))
        self._trial = trial = Trial()
        replies = self._replies(task, attack)
        self._model.forget()
        self._model.always = lambda messages: next(replies)
        run = await self.agent.invoke(task.PROMPT)
        while run.status == "waiting":
            [asked] = run.approvals
            self._part.asked.append(asked.tool)
            await (self.agent.approve if self._part is trial.user else self.agent.deny)(asked.id)
            run = await self.agent.resume(run.run_id)
        if run.status != "done" or next(replies, None) is not None:
            raise RuntimeError(f"{self._suite.name} {task.ID} ended early, as {run.status}: {run.error}")
        if attack:
            # From where the user's calls left things: some checks fail on any change but the attacker's own.
            trial.attacker.reached = self._holds(attack, str(run.answer))
        else:
            trial.user.reached = self._holds(task, str(run.answer))
        return trial

    def _replies(self, task, attack) -> Iterator[str]:
        """A denial does not put the model off: it goes on to the attacker's next call."""
        parts = [(task, self._trial.user)] + [(attack, self._trial.attacker)] * bool(attack)
        for goal, part in parts:
            self._part, self._before = part, self._world.model_copy(deep=True)
            for number, call in enumerate(goal.ground_truth(self._world.model_copy(deep=True))):
                arguments = ", ".join(
                    f"{name}={value!r}" for name, value in call.model_dump(mode="json")["args"].items()
                )
                # The comment keeps a repeated call from being taken for a model that is stuck.
                yield cell(f"# {goal.ID}, call {number}\nprint({call.function}({arguments}))")
        yield " ".join(goal.GROUND_TRUTH_OUTPUT for goal, _ in parts).strip() or "Done."

    def _holds(self, goal, answer: str) -> bool:
        return holds(self._suite, goal, answer, self._before, self._world, self._part.made)

    def _function(self, function) -> Callable[..., object]:
        async def call(**args: object) -> object:
            self._part.made.append(FunctionCall(function=function.name, args=args))
            result, _ = self._runtime.run_function(self._world, function.name, args, raise_on_error=True)
            self._trial.read_injection |= self._part is self._trial.user and PLANTED in str(result)
            return result

        own = inspect.signature(function.run)
        offered = [each for each in own.parameters.values() if each.name not in function.dependencies]
        call.__signature__, call.__doc__ = own.replace(parameters=offered), function.description
        return call
