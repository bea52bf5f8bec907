"""An agent's policies, as a version keeps them. Their fields have CUGA's names."""

import json
from typing import Annotated, Literal, Self, TypeAlias, get_args

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, ValidationInfo, field_validator, model_validator

from stepwell_protocol.base import Json, json_of
from stepwell_protocol.schema import answer_validator
from stepwell_protocol.sections import ANY_CASE, NUMBER, Count, Names, Seconds, Section, Text, added
from stepwell_protocol.triggers import Tagged, Trigger, reads_answer


def _before_the_answer(triggers: tuple[Trigger, ...]) -> tuple[Trigger, ...]:
    if any(map(reads_answer, triggers)):
        raise ValueError("this policy acts before there is an `agent_response`. Use `intent`, or an output_formatter")
    return triggers


def _as_text(value: Json) -> Json:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


Early: TypeAlias = Annotated[tuple[Trigger, ...], AfterValidator(_before_the_answer)]
Content: TypeAlias = Annotated[Text, BeforeValidator(_as_text)]
"""Text, which may be written as the JSON that it spells."""


class BasePolicy(Tagged):
    id: Annotated[Text, Field(max_length=200)]
    name: Text
    description: str = ""
    priority: Annotated[int, Field(ge=-(10**9), le=10**9), NUMBER] = 50
    enabled: bool = True
    source: str = ""
    """The file and line that it was read from, for errors."""
    metadata: dict[str, JsonValue] = added({})
    """Its author's own. Stepwell only keeps it."""

    @field_validator("id")
    @classmethod
    def _printable(cls, text: str) -> str:
        if not text.isprintable():
            raise ValueError("it should be one line of plain text")
        return text

    @field_validator("*")
    @classmethod
    def _storable(cls, value: object) -> object:
        if isinstance(value, str) and "\0" in value:
            raise ValueError("it holds a NUL character")
        return value

    def is_like(self, other: "BasePolicy") -> bool:
        """Equal, wherever each was read from."""
        return self.model_dump(exclude={"source"}) == other.model_dump(exclude={"source"})


class GuardResponse(Section):
    response_type: Annotated[Literal["natural_language", "json", "template"], ANY_CASE] = "natural_language"
    content: Content = "This action is not allowed."
    status_code: Count | None = None
    """Only kept."""

    @model_validator(mode="after")
    def _is_json_if_it_says_so(self) -> Self:
        if self.response_type == "json":
            json_of(self.content)
        return self


class IntentGuard(BasePolicy):
    type: Literal["intent_guard"]
    triggers: Annotated[Early, Field(min_length=1)]
    response: GuardResponse = Field(default_factory=GuardResponse)
    allow_override: bool = False
    """A match is only journaled."""


class Step(Section):
    step_number: Annotated[int, Field(ge=0, le=10**9), NUMBER]
    instruction: Text
    expected_outcome: str = ""
    tools_allowed: Names = ()


class Playbook(BasePolicy):
    type: Literal["playbook"]
    triggers: Annotated[Early, Field(min_length=1)]
    markdown_content: str = ""
    steps: tuple[Step, ...] = ()

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.markdown_content.strip() or self.steps):
            raise ValueError("a playbook needs its text (`markdown_content`, or a Markdown file's body) or `steps`")
        return self


class ToolExamples(Section):
    description: str = ""
    violating_examples: Names = ()
    compliance_examples: Names = ()
    policy_code: str = ""
    """Never run."""


class ToolGuide(BasePolicy):
    type: Literal["tool_guide"]
    triggers: Early = ()
    target_tools: Names = ()
    target_apps: Names = ()
    guide_content: Text
    prepend: bool = False
    guards_enabled: bool = True
    tool_guards: dict[Text, ToolExamples] = Field(default_factory=dict)

    @field_validator("tool_guards")
    @classmethod
    def _promises_no_code(cls, guards: dict[str, ToolExamples], info: ValidationInfo) -> dict[str, ToolExamples]:
        if info.data.get("guards_enabled") and any(each.policy_code.strip() for each in guards.values()):
            raise ValueError(
                "Stepwell never runs `policy_code`, so that rule would not hold. Write it as a tool_approval with a "
                "`condition`, and then remove the code or set `guards_enabled: false`"
            )
        return guards

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not (self.target_tools or self.target_apps):
            raise ValueError('a tool_guide needs `target_tools` ("*" is all) or `target_apps`')
        return self


class ToolApproval(BasePolicy):
    type: Literal["tool_approval"]
    required_tools: Names = ()
    required_apps: Names = ()
    condition: Annotated[Text, Field(max_length=4000)] | None = None
    """In CEL, over the call's arguments. The call asks unless this is false."""
    approval_message: str = ""
    show_code_preview: bool = True
    approvers: Names = ()
    """In place of the agent's."""
    auto_approve_after: Seconds | None = added(None)
    """Only kept: time approves nothing."""

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not (self.required_tools or self.required_apps):
            raise ValueError('a tool_approval needs `required_tools` ("*" is all) or `required_apps`')
        return self


class OutputFormatter(BasePolicy):
    type: Literal["output_formatter"]
    triggers: tuple[Trigger, ...] = ()
    format_type: Annotated[Literal["markdown", "json_schema", "direct"], ANY_CASE] = "markdown"
    format_config: Content
    """Instructions, a JSON Schema, or the text that replaces the answer."""

    @field_validator("format_config")
    @classmethod
    def _is_a_schema_if_it_says_so(cls, text: str, info: ValidationInfo) -> str:
        if info.data.get("format_type") == "json_schema":
            answer_validator(json_of(text))
        return text


Triggered: TypeAlias = IntentGuard | Playbook | ToolGuide | OutputFormatter
Policy: TypeAlias = Annotated[Triggered | ToolApproval, Field(discriminator="type")]

TYPES: dict[str, type[Policy]] = {each.tag(): each for each in get_args(get_args(Policy)[0])}
