"""What the parser and its child say to each other, as lines of JSON."""

from stepwell_knowledge.parsing.blocks import Parsed
from stepwell_protocol.base import Message

OUT_OF_MEMORY = 77
"""The child's exit status."""


class Request(Message):
    """The file's bytes follow it."""

    suffix: str
    size: int
    password: str | None


class Reply(Message):
    """An empty one says that the request has arrived."""

    progress: tuple[int, int] | None = None
    parsed: Parsed | None = None
    refusal: str | None = None
    """The cause and the next step, worded to follow the file's name."""
    missing: str | None = None
    """A package."""
