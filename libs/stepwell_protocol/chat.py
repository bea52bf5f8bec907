"""What the planner and a chat model say to each other."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from stepwell_protocol.base import Json, Message
from stepwell_protocol.images import Image
from stepwell_protocol.models import Role


class Echo(Message):
    """A reply in its provider's own format, kept because it is signed, and the provider wants it back unchanged."""

    model: str = ""
    """The only model that it is sent to."""
    message: dict[str, Json]
    calls: tuple[str, ...] = ()
    """The ids of its native calls, each of which must be answered."""


class ChatMessage(Message):
    role: Literal["system", "user", "assistant", "tool"]
    """`tool` is what came of the calls in the last message's `echo`."""
    content: str
    images: tuple[Image, ...] = ()
    echo: Echo | None = None


class NativeCall(Message):
    """A tool call in the provider's own format. `arguments` is JSON text as the model wrote it, so it may be broken."""

    name: str
    arguments: str


class Reply(Message):
    text: str
    """Without any reasoning, which is never shown or run."""
    calls: tuple[NativeCall, ...] = ()
    cut_off: bool = False
    """The model ran out of tokens before it finished."""
    malformed: bool = False
    """The provider could not read the model's tool call."""
    echo: Echo | None = None
    model: str = ""
    prompt_tokens: int = 0
    """With those that were read from the provider's cache, or written to it."""
    completion_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None
    context_tokens: int | None = None
    """The size of the model's context, if it says."""


class Prompt(Message):
    messages: Sequence[ChatMessage]
    role: Role = "main"
    needs_vision: bool = False
    """The task came with images, so a model that cannot see must not answer."""
    opening: str = ""
    """How a reply will most likely begin. A model too weak to find its own way there may be started off with it."""
    setbacks: int = 0
    """How many replies in a row have led nowhere. A model that decodes greedily samples instead when this is not 0."""


class ChatModel(Protocol):
    async def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        """Try once. Stream the reply's text to `on_text`, and return it whole."""

    async def aclose(self) -> None: ...


class Models(Protocol):
    """An agent's models, with their roles, retries and fallbacks."""

    async def reply(self, prompt: Prompt, on_text: Callable[[str, bool], None]) -> Reply:
        """`on_text` gets each piece, and whether it replaces all before it. Raises `ModelUnavailable`."""
