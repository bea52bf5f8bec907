"""Has the policies of a CUGA program bind the tools that they mean, whichever agent of its team has those."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from stepwell.blueprint import Blueprint
from stepwell.cuga import sharing
from stepwell.cuga.adapters import Provider
from stepwell_protocol.errors import BadConfig
from stepwell_protocol.policies import Policy, ToolApproval, ToolGuide
from stepwell_protocol.teams import tool_for
from stepwell_registry.conditions import SDK_APP, own_app


class Binding:
    def __init__(self, blueprint: Blueprint, provider: Provider | None, shared: Iterable[str]) -> None:
        """`shared` are the ids of the folder's policies, which may be about other agents."""
        self._blueprint, self._provider, self._shared = blueprint, provider, set(shared)
        self._above: list[Binding] = []
        self._below: dict[str, Binding] = {}
        blueprint.fitted = self._fitted

    def place(self, name: str, member: "Binding | None") -> None:
        if old := self._below.pop(name, None):
            old._above.remove(self)
        if member:
            self._below[name] = member
            member._above.append(self)

    def _fitted(self, own: Sequence[Policy]) -> list[Policy]:
        if not self._above:
            self._check(own)
        # One that the program has added for this agent alone is held against its tools as it stands.
        whole = [self._spelled(each) for each in own if not (self._below or each.id in self._shared)]
        rest = [each for each in own if self._below or each.id in self._shared]
        for number, each in enumerate(self._handed_down()):
            if not any(each.is_like(other) for other in own):
                rest.append(each.model_copy(update={"id": f"{each.id}_above_{number}"}))
        return whole + self._narrowed(rest)

    def _narrowed(self, policies: Iterable[Policy]) -> list[Policy]:
        functions, agents = self._blueprint.names, self._blueprint.files.version().config.agents
        has_tool = sharing.among([*functions, *map(tool_for, agents)])
        return sharing.narrowed(map(self._spelled, policies), has_tool, [*[SDK_APP] * bool(functions), *agents])

    def _handed_down(self) -> Iterator[Policy]:
        for above in self._above:
            yield from above._handed_down()
            own = above._blueprint.files.version().config.policies
            yield from (each for each in own if isinstance(each, ToolApproval | ToolGuide))

    def _team(self) -> Iterator["Binding"]:
        yield self
        yield from (each for member in self._below.values() for each in member._team())

    def _check(self, own: Sequence[Policy]) -> None:
        for policy in (each for each in own if isinstance(each, ToolApproval) and each.enabled):
            for key in ("required_tools", "required_apps"):
                for name in getattr(policy, key):
                    alone = policy.model_copy(update={"required_tools": (), "required_apps": (), key: (name,)})
                    if name == "*" or any(each._narrowed([alone]) for each in self._team()):
                        continue
                    fault = f"The policy {policy.name!r} names {name}, which no agent here has, so it asks nothing."
                    if policy.id in self._shared:
                        logging.getLogger("stepwell").warning("%s", fault)
                    elif self._below:
                        raise BadConfig(f"{fault} Correct the name.")

    def _spelled(self, policy: Policy) -> Policy:
        """With its tools' names as code has them, and a provider's apps as their tools."""
        if not isinstance(policy, ToolApproval | ToolGuide):
            return policy
        keys = (
            ("required_tools", "required_apps") if isinstance(policy, ToolApproval) else ("target_tools", "target_apps")
        )
        (tools, apps), theirs = (getattr(policy, key) for key in keys), self._provider.apps if self._provider else {}
        names = [*tools, *(name for app in apps for name in theirs.get(app, ()))]
        spelled = tuple(re.sub(r"[^\w*?\[\]!]", "_", name) for name in names)
        return policy.model_copy(
            update={keys[0]: spelled, keys[1]: tuple(own_app(app) for app in apps if app not in theirs)}
        )
