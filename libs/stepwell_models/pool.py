"""The models that a process has open. Agents that configure one alike share it."""

from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path

from stepwell_chassis.secrets import Secrets
from stepwell_chassis.settings import environment
from stepwell_models.choice import OBJECT, Progress
from stepwell_models.endpoint import Endpoint
from stepwell_models.faults import Wording
from stepwell_models.lineup import Lineup, Member
from stepwell_protocol.config import AgentConfig
from stepwell_protocol.errors import BadConfig
from stepwell_protocol.models import ModelConfig, listed


class Pool:
    def __init__(
        self,
        objects: Mapping[str, object],
        progress: Progress | None,
        on_secret: Callable[[str], None],
        env_in: Callable[[Path], Mapping[str, str]] = environment,
    ) -> None:
        """`objects` are LangChain chat models by their names. `on_secret` is told each credential that is read."""
        self._objects, self._progress, self._on_secret = objects, progress, on_secret
        self._env_in = env_in
        self._members: dict[tuple[str, str], Member] = {}
        self._retired: list[Member] = []
        """Those whose key has been replaced. A reply may still be coming from one."""

    def lineup(self, config: AgentConfig, folder: str) -> Lineup:
        """Check the settings of models that have been chosen, without using the network. Raises `BadConfig`."""
        roles = {"main": config.model, **dict(config.models)}
        return Lineup({role: [self.member(each, folder) for each in listed(choice)] for role, choice in roles.items()})

    def member(self, config: ModelConfig, folder: str) -> Member:
        key = (config.model_dump_json(), folder)
        if (known := self._members.get(key)) is None or known.wording.secrets.rotated():
            self._members[key] = self._open(config, self._env_in(Path(folder)), Path(folder))
            self._retired += [known] if known else []
            for secret in self._members[key].wording.secrets.values:
                self._on_secret(secret)
        return self._members[key]

    async def aclose(self) -> None:
        async with AsyncExitStack() as closing:
            for member in (*self._members.values(), *self._retired):
                closing.push_async_callback(member.model.aclose)

    def _open(self, config: ModelConfig, env: Mapping[str, str], folder: Path) -> Member:
        kind, _, rest = config.name.partition(":")
        if kind == "local":
            from stepwell_models.local.model import LocalModel

            if idle := sorted(config.model_dump(exclude_defaults=True).keys() - {"name", "prices"}):
                raise BadConfig(f"The local model does not take `{idle[0]}`. Remove it.")
            wording = Wording(config.name, "", "", Secrets({}))
            return Member(config.model_copy(update={"vision": False}), LocalModel(rest, env, self._progress), wording)
        if kind == OBJECT:
            if config.name not in self._objects:
                raise BadConfig(
                    f"The run's model is a {rest} object, which this process does not have. Resume it from a program "
                    "that gives one to Agent(model=...), or name another model with `resume RUN --model M`."
                )
            from stepwell_models.langchain.model import adopt

            adopted = adopt(config.name, self._objects[config.name], env)
            return Member(config, adopted, adopted.wording)
        endpoint = Endpoint(config, env, folder)
        if endpoint.provider.package:
            from stepwell_models.langchain.clients import connect

            chained = connect(endpoint)
            return Member(config, chained, chained.wording)
        from stepwell_models.remote.client import RemoteModel

        remote = RemoteModel(endpoint)
        return Member(config, remote, remote.wording)
