"""An agent's policies."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from stepwell_protocol.sections import NUMBER, Names, Section, Text


class BasePolicy(Section):
    id: Text
    name: Text
    description: str = ""
    priority: Annotated[int, NUMBER] = 50
    enabled: bool = True
    source: str = ""
    """The file and line that it was read from, for errors."""


class ToolApproval(BasePolicy):
    type: Literal["tool_approval"] = "tool_approval"
    required_tools: Names = ()
    required_apps: Names = ()
    condition: Annotated[Text, Field(max_length=4000)] | None = None
    """In CEL, over the call's arguments. The call asks unless this is false."""
    approval_message: str = ""
    show_code_preview: bool = True
    approvers: Names = ()
    """In place of the agent's."""


Policy: TypeAlias = ToolApproval
