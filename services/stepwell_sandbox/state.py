"""What the host must know beside Monty's own dump, and the bytes that hold both.

Every field is plain JSON, so that a cell loaded from a dump is the same as one that never left memory.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from stepwell_protocol.base import Json
from stepwell_protocol.sandbox import StaleState

# A dump holds guest code that rewritten cells call into: raise the number when either changes its side of that.
_FORMAT = b"stepwell-state-5"


@dataclass
class Namespace:
    """What a thread's cells have left in the interpreter."""

    seconds: float
    megabytes: int
    names: list[str] = field(default_factory=list)
    imports: dict[str, str] = field(default_factory=dict)
    """A global name -> the module, or module attribute, that it stands for."""
    tools: dict[str, tuple[list[str], dict[str, str]]] = field(default_factory=dict)
    """A tool's name -> its parameters and their aliases."""
    paging: dict[str, Json] = field(default_factory=dict)
    """By name, for those of them that give a list in pages."""
    guests: list[str] = field(default_factory=lambda: ["core"])
    """The guest modules that are loaded."""
    guarded: list[str] = field(default_factory=list)
    """Attribute names that some class reads or sets through code: properties, class methods, frozen fields."""
    traits: list[str] = field(default_factory=list)
    """What the cells have shown of the things that need their operators rewritten."""
    random: bool = False
    feeds: int = 1
    """How many programs Monty has been fed, counting the one that loads `core`."""
    listings: dict[str, Json] = field(default_factory=dict)
    """Monty's file name for a cell -> its listing, for the cells whose code can still run."""


@dataclass
class Progress:
    """How far a cell has come."""

    code: str
    file: str
    assigned: list[str]
    spent: float = 0
    readings: int = 0
    draws: int = 0
    head: str = ""
    tail: str = ""
    printed: int = 0
    issued: int = 0
    calls: list[tuple[int, dict[str, Json]]] = field(default_factory=list)
    """The next wave: Monty's id for each call, and the call."""
    ready: list[tuple[int, Any]] = field(default_factory=list)
    """Settled futures that the interpreter has not yet asked for."""
    timers: list[tuple[float, int]] = field(default_factory=list)
    slept: float = 0
    parked: dict[str, int] = field(default_factory=dict)
    """Tasks that wait for another task, by their ticket."""
    pages: dict[str, Json] = field(default_factory=dict)
    """What has come so far of each list that is being read to its end, by Monty's id for the call."""
    listings: dict[str, Json] = field(default_factory=dict)


def pack(namespace: Namespace, progress: Progress | None, dump: bytes) -> bytes:
    header = json.dumps([vars(namespace), progress and vars(progress)], separators=(",", ":"))
    return b"\n".join((_FORMAT, header.encode(), dump))


def unpack(state: bytes) -> tuple[Namespace, Progress | None, bytes]:
    try:
        version, header, dump = state.split(b"\n", 2)
        if version != _FORMAT:
            raise ValueError("it has another format")
        namespace, progress = json.loads(header)
        return Namespace(**namespace), progress and Progress(**progress), dump
    except (ValueError, TypeError) as error:
        raise StaleState(f"The sandbox cannot read this state: {error}. Rebuild it from the journal.") from error
