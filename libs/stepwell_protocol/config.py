"""An agent's configuration, as `stepwell.yaml` spells it."""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, StringConstraints

from stepwell_protocol.models import ModelChoice, Roles
from stepwell_protocol.rules import Asking, Budget, Deciders, Rules
from stepwell_protocol.sections import ANY_CASE, Count, Names, Seconds, Section, Text, added
from stepwell_protocol.sources import AppName, SourceConfig

if TYPE_CHECKING:
    from stepwell_protocol.policies import Policy
else:
    from stepwell_protocol.matches import Deferred as Policy


class Limits(Section):
    cell_seconds: Seconds = 30
    cell_megabytes: Count = 256
    call_seconds: Seconds = 30
    cells: Count = 50
    calls: Count = 5000
    output_chars: Count = 4000
    approval_seconds: Seconds | None = 24 * 3600
    """A call that nobody has decided by then is denied. None waits for ever."""


class AgentConfig(Rules):
    name: Annotated[Text, StringConstraints(pattern=r"^[^\x00-\x1f]*$")] = "default"
    description: str = added("")
    """What it is for. Supervisors and other assistants choose it by this."""
    instructions: str = ""
    model: ModelChoice | None = None
    models: Roles = Field(default_factory=Roles)
    mode: Annotated[Literal["fast", "balanced"], ANY_CASE] = "balanced"
    tools: dict[AppName, SourceConfig] = Field(default_factory=dict)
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
