"""The templates, and how they write numbers, times and values."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from stepwell_gateway.console import assets, conversations, desktops, markup
from stepwell_protocol import deciding, wording
from stepwell_protocol.base import Json, plain

_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"))


def render(template: str, values: Mapping[str, object]) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    made = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    own = (ago, as_json, as_yaml, count, left, money, pairs, seconds, sentence, size, with_breaks, with_code, with_fix)
    shared = (conversations.columns, desktops.located, markup.markdown, markup.python)
    words = (wording.visible, wording.one_line, wording.short, wording.counted)
    made.filters |= {each.__name__: each for each in (*own, *shared, *words)}
    made.tests["desktop"] = desktops.is_desktop
    made.globals |= {"edition": assets.edition(), "deciding": deciding, "now": time.time, "as_typed": desktops.as_typed}
    return made


def ago(then: datetime) -> Markup:
    """A script keeps it current, and gives its title in the reader's zone."""
    past = (datetime.now(UTC) - then).total_seconds()
    words = f"{then:%Y-%m-%d}" if abs(past) >= 7 * 86_400 else _span(-past, "in {}") or _span(past, "{} ago") or "now"
    return Markup('<time datetime="{}">{}</time>').format(then.isoformat(timespec="seconds"), words)


def left(then: datetime, exactly: bool = False) -> Markup:
    """`exactly` counts its last hour by the second, and by the server's clock."""
    rest = (then - datetime.now(UTC)).total_seconds()
    if exactly and 0 < rest < 3600:
        clock = Markup('<time datetime="{}" data-left data-exactly="{:.1f}" role="timer">{}:{:02} left</time>')
        return clock.format(then.isoformat(timespec="seconds"), rest, *divmod(int(rest), 60))
    words = _span(rest, "{} left") or ("under a minute left" if rest > 0 else "expired")
    return Markup('<time datetime="{}" data-left>{}</time>').format(then.isoformat(timespec="seconds"), words)


def _span(length: float, form: str) -> str:
    return next((form.format(f"{int(length // unit)} {name}") for unit, name in _UNITS if length >= unit), "")


def seconds(length: float | None) -> str:
    if length is None:
        return ""
    return _span(length, "{}") if length >= 120 else f"{length:.1f} s" if length >= 1 else f"{length * 1000:.0f} ms"


def count(number: float) -> str:
    return f"{number:,.0f}"


def money(dollars: float | None) -> str:
    if dollars is None:
        return "\N{EN DASH}"
    return (
        f"${dollars:,.2f}" if dollars >= 1 or not dollars else f"${dollars:.4f}" if dollars >= 0.00005 else "<$0.0001"
    )


def size(length: int) -> str:
    return f"{length / 1e6:.1f} MB" if length >= 1e6 else f"{length / 1e3:.0f} kB" if length >= 1e3 else f"{length} B"


def as_json(value: Json, longest: int | None = None, indent: int | None = 2) -> str:
    """With what is invisible spelled out. Only as much is encoded as is shown."""
    pieces, length = [], 0
    for piece in json.JSONEncoder(ensure_ascii=False, indent=indent, default=plain).iterencode(value):
        pieces.append(piece)
        if longest and (length := length + len(piece)) > longest:
            return wording.visible("".join(pieces)[:longest]) + "…"
    return wording.visible("".join(pieces))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # The library writes YAML 1.1, and would leave bare what 1.2 reads as a number.
        style = "|" if "\n" in text else "'" if re.fullmatch(r"[-+.]?\d[\w.+-]*", text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(value: Json) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=200) if value else ""


def pairs(values: Iterable[str], capitalized: bool = False) -> list[tuple[str, str]]:
    """The choices of a list, each with its words."""
    return [(each, each.capitalize() if capitalized else each) for each in values]


def sentence(text: str) -> str:
    """It keeps the case of a first word that is a name in code."""
    text = text[:1].upper() + text[1:] if re.match(r"[a-z']+ ", text) else text
    return text + "." * bool(text and text[-1] not in ".!?")


def with_breaks(text: str) -> Markup:
    """Typed, a line break is Enter and a tab is Tab, so each is shown."""
    marks = {"\n": Markup('<span class="mark">↵</span>\n'), "\t": Markup('<span class="mark">⇥</span>')}
    return Markup().join(marks.get(each, each) for each in re.split(r"([\n\t])", wording.visible(text)))


def with_code(text: str) -> Markup:
    """Our own messages set names between backticks."""
    parts = re.split(r"`([^`\n]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(it) if at % 2 else it for at, it in enumerate(parts))


def with_fix(text: str) -> tuple[str, str]:
    """An error's first sentence is its cause, and the rest says what to do."""
    cause, *rest = re.split(r"(?<=[.!?]) (?=[A-Z`])", text.strip(), maxsplit=1)
    return sentence(cause), "".join(rest)
