"""What a CUGA program passes and gets back, and a journal in those terms."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from stepwell_protocol.base import Json
from stepwell_protocol.errors import BadInput
from stepwell_protocol.events import CallFinished, CallStarted, CellEnded, CellStarted, Event
from stepwell_protocol.runs import Approval
from stepwell_protocol.wording import with_transcript


class ActionType(StrEnum):
    CONFIRMATION = "confirmation"
    NATURAL_LANGUAGE = "natural_language"
    TEXT_INPUT = "text_input"


class ActionResponse(BaseModel):
    model_config = ConfigDict(extra="allow")

    action_id: str = "tool_approval"
    response_type: str = "confirmation"
    timestamp: Any = None
    confirmed: bool | None = None
    text_response: str | None = None
    selected_values: list[Any] | None = None


class InvokeResult(BaseModel):
    answer: str = ""
    tool_calls: list[dict[str, Any]] = Field(default_factory=list)
    sources: list[Any] = Field(default_factory=list)
    thread_id: str = ""
    error: str | None = None
    variables: dict[str, Any] = Field(default_factory=dict)
    """Each one's type and a preview of it. The values stay in the sandbox."""
    receipt: dict[str, Any] | None = None
    """The run's id, its status and its usage."""

    def __str__(self) -> str:
        return self.answer


def task_of(message: object, context: object) -> tuple[str, int]:
    """The task, and how much of it is not the user's own words."""
    listed = message if isinstance(message, list | tuple) else [message]
    *before, (role, last) = [_turn(each) for each in listed] or [("user", "")]
    task = with_transcript([*([("about the user", str(context))] if context else []), *before], last) * bool(
        last.strip()
    )
    # The program has written the context, and a transcript may hold a model's words.
    return task, len(task) - len(last) * (role in ("user", "human")) if before or role not in ("user", "human") else 0


def _turn(given: object) -> tuple[str, str]:
    match given:
        case str():
            return "user", given
        case (str(role), str(text)) | {"role": str(role), "content": str(text)}:
            return role, text
    if not (hasattr(given, "type") and hasattr(given, "text")):
        raise BadInput(f"A {type(given).__name__} is no message. Give text, or a list of LangChain messages.")
    return str(given.type), str(given.text)


def decision(response: object, asked: Approval) -> dict[str, Json]:
    """Only a `confirmed` that is True approves. It covers the whole preview, as CUGA's covers a block."""
    said = dict(response) if isinstance(response, Mapping) else getattr(response, "__dict__", {})
    confirmed, text = said.get("confirmed"), said.get("text_response")
    if asked.kind == "question" and text:
        return {"verdict": "answer", "answer": text}
    if asked.kind == "in_doubt":
        raise BadInput(
            f"{asked.tool} may or may not have taken effect. Settle that: stepwell approvals resolve {asked.id}"
        )
    if not isinstance(confirmed, bool) or (confirmed and asked.kind == "question"):
        raise BadInput("`action_response` decides nothing. Set `confirmed`, or for a question `text_response`.")
    whole = "all" if asked.preview else None
    return {"verdict": "approve" if confirmed else "deny", "calls": whole, "reason": text}


def tool_calls(events: Sequence[Event]) -> list[dict[str, Json]]:
    """Those that were sent, but for the reads of a preview."""
    ends = {(each.run_id, each.cell, each.call): each for each in events if isinstance(each, CallFinished)}
    found = []
    for sent in (each for each in events if isinstance(each, CallStarted) and each.call > 0 and each.attempt == 1):
        end = ends.get((sent.run_id, sent.cell, sent.call))
        took = (end.at - sent.at).total_seconds() * 1000 if end and end.at and sent.at else None
        call = {"name": sent.tool, "arguments": sent.args, "operation_id": sent.tool, "duration_ms": took}
        came = {"result": end and end.result, "error": end and end.error}
        found.append(call | came | {"app_name": None, "timestamp": sent.at and sent.at.isoformat()})
    return found


def variables(events: Sequence[Event]) -> dict[str, Json]:
    return {
        it.name: {"type": it.type, "count_items": it.size, "value_preview": it.preview}
        for each in events
        if isinstance(each, CellEnded)
        for it in each.variables
    }


def update(event: Event) -> dict[str, Json] | None:
    """As LangGraph streams one: by the name of CUGA's node for that step."""
    if isinstance(event, CellStarted):
        return {"call_model": {"script": event.code, "step_count": event.cell}}
    if isinstance(event, CellEnded):
        came = {"output": event.output, "error": event.error, "variables_storage": variables([event])}
        return {"sandbox": came | {"step_count": event.cell}}
    return None
