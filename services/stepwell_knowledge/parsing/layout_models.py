"""A PDF by Docling's standard pipeline, with the layout and table models that the user has installed."""

from collections.abc import Callable
from pathlib import Path

from stepwell_knowledge.parsing.blocks import Parsed
from stepwell_protocol.errors import Unreadable


def read(
    content: bytes, password: str | None, models: Path, pages: int, progress: Callable[[int, int], None]
) -> Parsed:
    raise Unreadable("x")
