"""Asks the model something outside the conversation. It sees no tool then, and nothing that it says is run."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from stepwell_planner.holding import Holding
from stepwell_protocol.base import Json, json_of, storable
from stepwell_protocol.chat import ChatMessage, Models, Prompt
from stepwell_protocol.errors import ModelUnavailable, PromptTooLong
from stepwell_protocol.events import ModelReplied, Purpose

T = TypeVar("T")


class Unusable(ModelUnavailable):
    """The model has answered, but not as it was asked to."""


@dataclass(frozen=True)
class Aside(Generic[T]):
    purpose: Purpose
    system: str
    given: str
    read: Callable[[str], T]
    """It raises `ValueError` with what is wrong, and the model is told that."""
    opening: str = "{"

    async def ask(self, run: Holding, model: Models, tries: int, failure: str) -> T:
        messages = [ChatMessage(role="system", content=self.system), ChatMessage(role="user", content=self.given)]
        fault = ""
        for setbacks in range(tries):
            prompt = Prompt(messages=[*messages], opening=self.opening, setbacks=setbacks)
            reply = await model.reply(prompt, lambda piece, replaces: None)
            text = storable(reply.text).strip()
            about = reply.model_dump(include=ModelReplied.model_fields.keys() - {"text", "echo"})
            kept = () if self.purpose == "memory" else tuple(messages)
            await run.append(ModelReplied(text=text, purpose=self.purpose, streamed=False, prompt=kept, **about))
            try:
                if reply.cut_off:
                    raise ValueError("it was cut off at the length limit")
                return self.read(text)
            except ValueError as error:
                fault = str(error)
            messages.append(ChatMessage(role="assistant", content=text or "(no reply)"))
            messages.append(ChatMessage(role="user", content=f"That will not do: {fault}. Reply again."))
        advice = "Resume the run to try again, with another model if need be."
        raise Unusable(f"{failure}: {fault}. {advice}", f"{failure}. {advice}")

    async def advice(self, run: Holding, model: Models) -> T | None:
        """For what a run can do without."""
        with suppress(Unusable, PromptTooLong):
            return await self.ask(run, model, 2, "")
        return None


def one_object(text: str) -> dict[str, Json]:
    """Only one: a reply that also quotes what it was given could be read for the verdict that this supplies."""
    try:
        return dict(json_of(text[text.index("{") : text.rindex("}") + 1]))
    except ValueError:
        raise ValueError("it is not one JSON object") from None


def objection(text: str) -> str:
    """From a verdict. Empty if all is well."""
    said = one_object(text)
    if not isinstance(said.get("ok"), bool) or not (said["ok"] or str(said.get("why") or "").strip()):
        raise ValueError('it is neither {"ok": true} nor {"ok": false, "why": "..."}')
    return "" if said["ok"] else " ".join(str(said["why"]).split())[:500].rstrip(".")
