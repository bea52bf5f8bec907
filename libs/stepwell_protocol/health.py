"""What `stepwell doctor` and the console try, and the planner's side of that."""

from collections.abc import Awaitable
from typing import Protocol

from stepwell_protocol.base import Message
from stepwell_protocol.chat import ChatMessage
from stepwell_protocol.errors import StepwellError
from stepwell_protocol.runs import Version


class Finding(Message):
    check: str
    ok: bool
    detail: str
    """Of a failed check: the cause, and then what to do."""


async def tried(check: str, probe: Awaitable[str]) -> Finding:
    try:
        return Finding(check=check, ok=True, detail=await probe)
    except StepwellError as error:
        return Finding(check=check, ok=False, detail=str(error))


class Inspector(Protocol):
    """What only a planner can tell, since it alone has the models and the sandbox."""

    async def prompt(self, run_id: str, seq: int) -> list[ChatMessage]:
        """What the model was sent for the reply with that number. Raises `NotFound`."""

    async def model_names(self, version: Version) -> list[str]:
        """Of its main models, none of which is asked. Raises `BadConfig` for one that cannot be used."""

    async def try_models(self, version: Version) -> list[Finding]:
        """Ask each for a word."""

    async def try_sandbox(self) -> str:
        """Raises unless it runs a cell, and confines it."""
