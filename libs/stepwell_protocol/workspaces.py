"""A config's `workspace`: where code runs on a thread's files, and within what limits."""

import re
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from stepwell_protocol.sections import ANY_CASE, AS_LIST, NUMBER, Count, Names, Seconds, Section, Text, Url
from stepwell_protocol.sources import SourceRules

WORKSPACE = "workspace"
"""The app of its tools."""

Backend: TypeAlias = Literal["native", "container", "e2b", "opensandbox"]
Profile: TypeAlias = Literal["py-slim", "py-full", "node-slim", "node-full"]
REMOTE: tuple[Backend, ...] = ("e2b", "opensandbox")
"""They need a key and a network, which the sandbox service lacks."""

SWITCH = BeforeValidator(lambda value: ({} if value else None) if isinstance(value, bool) else value)
"""For a section that `true` gives with its defaults."""


def _reference(value: str) -> str:
    if not re.fullmatch(r"env://\w+|file://.+", value):
        raise ValueError("it should be env://NAME or file://PATH, and never the key itself")
    return value


class WorkspaceLimits(Section):
    seconds: Annotated[Seconds, Field(le=3600)] = 60
    megabytes: Annotated[Count, Field(ge=64)] = 1024
    processes: Count = 64
    """Threads count too."""
    disk_megabytes: Annotated[int, Field(gt=0, le=500), NUMBER] = 100
    output_chars: Annotated[Count, Field(le=10**7)] = 20_000


class Hosting(Section):
    """What only the operator sets."""

    backend: Annotated[Backend, ANY_CASE] = "native"
    engine: Annotated[Literal["docker", "podman"], ANY_CASE] | None = None
    image: Annotated[Text, StringConstraints(pattern=r"^\w\S*$")] | None = None
    """For E2B, a template."""
    url: Url | None = None
    api_key: Annotated[Text, AfterValidator(_reference)] | None = None
    lifetime: Annotated[Literal["call", "thread", "pool"], ANY_CASE] = "thread"
    ttl_seconds: Seconds = 300
    pool_size: Annotated[Count, Field(le=64)] = 2
    install: bool = False
    """Whether the packages that a profile or a skill needs may be fetched."""
    limits: WorkspaceLimits = Field(default_factory=WorkspaceLimits)

    @model_validator(mode="after")
    def _fits_its_backend(self) -> Self:
        owners = {"engine": ("container",), "image": ("container", *REMOTE), "url": REMOTE, "api_key": REMOTE}
        for key, backends in owners.items():
            if getattr(self, key) and self.backend not in backends:
                raise ValueError(f"`{key}` goes only with the backend {' or '.join(backends)}")
        return self


class WorkspaceConfig(Hosting, SourceRules):
    profile: Annotated[tuple[Annotated[Profile, ANY_CASE], ...], AS_LIST, Field(min_length=1)] = ("py-slim",)
    imports: Names | None = None
    """The only modules that the model's code may name. There is then no shell."""

    @model_validator(mode="after")
    def _has_each_runtime_once(self) -> Self:
        if len({each.partition("-")[0] for each in self.profile}) < len(self.profile):
            raise ValueError("`profile` takes one for Python, one for Node, or one of each")
        return self

    def under(self, permit: Hosting) -> Self:
        """A draft's, as its tenant's permit has it run."""
        limits = WorkspaceLimits(**{name: min(own, getattr(permit.limits, name)) for name, own in self.limits})
        return self.model_copy(update=dict(permit) | {"limits": limits})
