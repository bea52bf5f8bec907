"""A case, as its file spells it."""

from typing import Annotated, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from stepwell_protocol.base import Json
from stepwell_protocol.sections import Section, Text

CONTAINS = "$contains"

_LISTED = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [] if value is None else [value])
Texts: TypeAlias = Annotated[tuple[Text, ...], _LISTED]
"""One may stand without brackets."""


class Call(Section):
    tool: Text
    args: dict[str, Json] = Field(default_factory=dict)


class Expect(Section):
    answer: Json = None
    keywords: Annotated[tuple[Annotated[Texts, Field(min_length=1)], ...], _LISTED] = ()
    """Each is a choice of wordings."""
    absent: Texts = ()
    calls: Annotated[tuple[Call, ...], _LISTED] = ()
    """There may be others."""
    writes: tuple[Call, ...] | None = None
    """There may be no others."""


class Turn(Section):
    task: Text
    expect: Expect = Field(default_factory=Expect)


class Case(Turn):
    name: Text
    description: str = ""
    tags: Texts = ()
    approve: Texts = ()
    """Names or globs of the tools whose calls are approved when they ask."""

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.expect == Expect():
            raise ValueError(f"it expects nothing. Give `expect` one of {', '.join(Expect.model_fields)}")
        return self
