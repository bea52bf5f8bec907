"""What is on the screen at one moment, and which of it an agent may see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stepwell_host.desktop import Box, Node, Window


@dataclass(frozen=True)
class Scene:
    windows: Sequence[Window]
    """All of them, front to back."""
    shown: frozenset[str]
    """The ids of those that may be seen."""
    trees: Mapping[str, Sequence[Node]]
    """By window, as the adapter gave them: nothing in them is masked."""


@dataclass(frozen=True)
class Words:
    """A run of words that was read from a picture."""

    text: str
    box: Box
    """In the screen's units."""
    sure: float
    """From 0 to 1."""


@dataclass(frozen=True)
class Frame:
    """Fit to leave the machine."""

    jpeg: bytes
    words: Sequence[Words]
    notes: Sequence[str] = ()
    """What has been blanked for want of a way to check it, with the fix."""
