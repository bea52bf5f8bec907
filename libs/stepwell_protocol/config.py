"""An agent's configuration, as `stepwell.yaml` spells it."""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Self, TypeAlias

from pydantic import Discriminator, Field, StringConstraints, Tag, model_validator

from stepwell_protocol.knowledge import ENABLED, KnowledgeConfig
from stepwell_protocol.memory import MemoryConfig
from stepwell_protocol.models import ModelChoice, Roles
from stepwell_protocol.modes import Mode, RoleInstructions, Switches, switches_of
from stepwell_protocol.rules import Amount, Asking, Budget, Deciders, Rules
from stepwell_protocol.screens import TaskMode
from stepwell_protocol.sections import ANY_CASE, Count, Names, Seconds, Section, Text, added
from stepwell_protocol.skills import Skill
from stepwell_protocol.sources import AppName, BrowserConfig, DesktopConfig, SourceConfig
from stepwell_protocol.teams import AppConfig, FileAgent, PublishedAgent, RemoteAgent, Routing, member_kind, tool_for
from stepwell_protocol.workspaces import SWITCH, WORKSPACE, WorkspaceConfig

if TYPE_CHECKING:
    from stepwell_protocol.policies import Policy
else:
    from stepwell_protocol.matches import Deferred as Policy

UNNAMED = "default"
"""The name of an agent whose config gives none."""


class Limits(Section):
    cell_seconds: Seconds = 30
    cell_megabytes: Count = 256
    call_seconds: Seconds = 30
    cells: Count = 50
    calls: Count = 5000
    output_chars: Count = 4000
    approval_seconds: Seconds | None = 24 * 3600
    """A call that nobody has decided by then is denied. None waits for ever."""
    context_tokens: Annotated[Count, Field(ge=1000)] = added(100_000)
    """The conversation is compacted before it fills this, or the model's own context where that is known."""
    depth: Amount = added(3)
    """How many levels of agents may work below this one."""
    delegations: Count = added(100)
    """How many runs one run may have below it."""


Member: TypeAlias = Annotated[
    Annotated[FileAgent, Tag("file")]
    | Annotated[PublishedAgent, Tag("published")]
    | Annotated[RemoteAgent, Tag("a2a")]
    | Annotated["AgentConfig", Tag("inline")],
    Discriminator(member_kind),
]


class AgentConfig(Rules):
    name: Annotated[Text, StringConstraints(pattern=r"^[^\x00-\x1f]*$")] = UNNAMED
    description: str = added("")
    """What it is for. Supervisors and other assistants choose it by this."""
    instructions: str = ""
    model: ModelChoice | None = None
    models: Roles = Field(default_factory=Roles)
    mode: Annotated[Mode, ANY_CASE] = "balanced"
    switches: Switches | None = added(None)
    role_instructions: RoleInstructions | None = added(None)
    tools: dict[AppName, SourceConfig] = Field(default_factory=dict)
    task_mode: Annotated[TaskMode, ANY_CASE] = added("hybrid")
    """Which of those a run gets: all but the browsers and desktops, only the browsers, or all."""
    agents: dict[AppName, Member] = added({})
    """Those that it can give tasks to."""
    routing: Annotated[Routing, ANY_CASE] = added("model")
    allow: tuple[str, ...] | None = None
    """Names or globs of the only tools that may be called. None allows all."""
    expose: Names = added(())
    """The tools that an MCP client may call by themselves, through the gate."""
    budget: Budget = Field(default_factory=Budget)
    """For one run."""
    limits: Limits = Field(default_factory=Limits)
    policies: tuple[Policy, ...] = added(())
    approvals: Asking | None = added(None)
    trusted_values: Names = added(())
    """What a sensitive argument may be, whatever the thread has read. `*@example.com` stands for its addresses."""
    workspace: Annotated[WorkspaceConfig | None, SWITCH] = added(None)
    skills: tuple[Skill, ...] = added(())
    memory: Annotated[MemoryConfig | None, SWITCH] = added(None)
    knowledge: Annotated[KnowledgeConfig | None, ENABLED] = added(None)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.switches and self.mode != "custom":
            raise ValueError("`switches` goes only with `mode: custom`")
        if self.routing != "model" and not self.agents:
            raise ValueError("`routing` goes only with `agents`")
        if self.task_mode == "web" and not (self.browsers or self.agents):
            raise ValueError("`task_mode: web` needs an app under `tools` that has a `browser`")
        if taken := [name for name in self.agents if name in self.tools]:
            raise ValueError(f"{taken[0]} is the name of an app and of an agent")
        if len({*map(tool_for, self.agents)}) < len(self.agents):
            raise ValueError("the names of two agents differ only in - and _")
        if self.workspace and WORKSPACE in (*self.tools, *self.agents):
            raise ValueError(f"an agent with a `workspace` can have no app named {WORKSPACE}")
        if len({each.name for each in self.skills}) < len(self.skills):
            raise ValueError("two skills have one name")
        if self.evolve and self.evolve not in self.tools:
            raise ValueError(f"`memory.evolve` names {self.evolve}, which is not an app under `tools`")
        return self

    @property
    def evolve(self) -> str | None:
        return self.memory.evolve if self.memory and self.memory.guidelines else None

    @property
    def knows(self) -> KnowledgeConfig:
        return self.knowledge or KnowledgeConfig.model_construct()

    @property
    def apps(self) -> dict[str, AppConfig]:
        """All that the registry opens a link to."""
        sources = {name: it for name, it in self.tools.items() if not isinstance(it, BrowserConfig | DesktopConfig)}
        return {**sources, **{name: each for name, each in self.agents.items() if isinstance(each, RemoteAgent)}}

    @property
    def browsers(self) -> dict[str, BrowserConfig]:
        return {name: each for name, each in self.tools.items() if isinstance(each, BrowserConfig)}

    @property
    def desktops(self) -> dict[str, DesktopConfig]:
        return {name: each for name, each in self.tools.items() if isinstance(each, DesktopConfig)}

    @property
    def screens(self) -> dict[str, BrowserConfig | DesktopConfig]:
        return {**self.browsers, **self.desktops}

    def is_in_mode(self, app: str) -> bool:
        """A desktop is for `hybrid` alone."""
        return self.task_mode == "hybrid" or (
            app not in self.desktops and (app in self.browsers) == (self.task_mode == "web")
        )

    @property
    def does(self) -> Switches:
        return self.switches or switches_of(self.mode)

    def told(self, role: str) -> str:
        """Its instructions for that role."""
        return str(getattr(self.role_instructions, role)).strip() if self.role_instructions else ""

    @property
    def asking(self) -> Asking:
        return self.approvals or _usual_asking()

    def deciders(self, own_runs: bool) -> Deciders:
        """`own_runs` is the tenant's rule."""
        own = {name: getattr(self.asking, name) for name in Deciders.model_fields}
        return Deciders.model_validate(own | {"own_runs": own_runs and self.asking.own_runs})


@cache
def _usual_asking() -> Asking:
    return Asking()
