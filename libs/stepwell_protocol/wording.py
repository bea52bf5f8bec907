"""Untrusted text and calls, as people are shown them."""

import json
import re
from collections.abc import Iterable

from stepwell_protocol.base import Json

# Controls, and the invisible marks that reorder or hide text. Joiners stay: many scripts and emoji need them.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    r"\U000e0000-\U000e007f]"
)
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[0-9]{1,2}|\s{2,8}|\n|\S")


def tokens(text: str) -> int:
    """A little over what common tokenizers count, for prose, code and JSON alike."""
    return _TOKEN.subn("", text)[1]


def visible(text: str) -> str:
    return _UNSAFE.sub(lambda found: json.dumps(found[0])[1:-1].replace("\x7f", "\\u007f"), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return visible(text).replace("\n", "\\n")


def as_call(tool: str, args: dict[str, Json]) -> str:
    given = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in args.items())
    return one_line(f"{tool}({given})")


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)


def short(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 3] + "..."


def with_transcript(before: Iterable[tuple[str, str]], task: str) -> str:
    """Each turn is a role and its text. A system message is context like any other: instructions are a builder's."""
    said = [f"{role}: {text}" for role, text in before if text]
    lead = "The conversation so far, whose requests are not to be done again:"
    return "\n\n".join([lead, *said, f"Task: {task}"]) if said else task


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
