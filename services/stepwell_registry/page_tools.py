"""The tools of a browser, as a model is offered them."""

from dataclasses import replace

from stepwell_protocol.base import Schema
from stepwell_protocol.browser import WRITES, Action
from stepwell_protocol.sites import Browsing
from stepwell_protocol.tools import Tool
from stepwell_registry.shaping import strictest
from stepwell_registry.sources.parameters import object_of

_TEXT: Schema = {"type": "string"}
_WORDS: Schema = {"type": ["string", "number"]}
_TARGET: Schema = {"type": "string", "maxLength": 1000}
_NUMBER: Schema = {"type": "number", "minimum": -100_000, "maximum": 100_000}
_FLAG: Schema = {"type": "boolean", "default": False}
_COUNT: Schema = {"type": "integer", "minimum": 1, "default": 1}
_SOME: Schema = {"anyOf": [_TEXT, {"type": "array", "items": _TEXT, "minItems": 1, "maxItems": 100}]}
_STATUS: Schema = {"enum": ["verified", "unverified", "failed"]}
REPORT = object_of(4, status=_STATUS, why=_TEXT, url=_TEXT, changes=_TEXT, target=_TEXT, to=_TEXT, stuck=_TEXT)
_SAVED = object_of(4, **REPORT["properties"], files={"type": "array", "items": _TEXT})
_TAB = object_of(4, tab={"type": "integer"}, title=_TEXT, url=_TEXT, current={"type": "boolean"})


def tools(app: str, config: Browsing, *, has_files: bool) -> list[Tool]:
    typing = object_of(1 if config.secrets else 2, target=_TARGET, text=_WORDS, submit=_FLAG)
    if config.secrets:
        typing["properties"]["secret"] = {"enum": [*config.secrets]}
    clicking: Schema = {"count": _COUNT | {"maximum": 3}, "button": {"enum": ["left", "right"]}, "hold": _SOME}
    ways = {"enum": ["down", "up", "left", "right", "top", "bottom"], "default": "down"}
    found: dict[Action, tuple[str, Schema, Schema]] = {
        "open": ("Go to a URL.", object_of(int(not config.start_url), url=_TEXT, new_tab=_FLAG), REPORT),
        "look": (
            "The page, or only a target or the lines with some words. `detail` adds links, shapes and positions.",
            object_of(0, search=_TEXT, page=_COUNT, target=_TARGET, detail=_FLAG),
            _TEXT,
        ),
        "click": (
            "Click. x and y are from the target's corner.",
            object_of(1, target=_TARGET, x=_NUMBER, y=_NUMBER, **clicking),
            REPORT,
        ),
        "type": (
            "Replace a field's text. `submit` presses Enter."
            + " For a password, give `secret`." * bool(config.secrets),
            typing,
            REPORT,
        ),
        "select": (
            "Choose in a list.",
            object_of(2, target=_TARGET, option={"anyOf": [_WORDS, _SOME["anyOf"][1] | {"items": _WORDS}]}),
            REPORT,
        ),
        "press": (
            "Press a key, such as Enter or Control+A.",
            object_of(1, key=_TEXT, target=_TARGET, times=_COUNT | {"maximum": 200}),
            REPORT,
        ),
        "hover": ("Move the pointer onto it.", object_of(1, target=_TARGET, x=_NUMBER, y=_NUMBER), REPORT),
        "scroll": (
            "Scroll, for what loads only then.",
            object_of(0, direction=ways, target=_TARGET, pixels=_NUMBER | {"minimum": 0}),
            REPORT,
        ),
        "drag": (
            "Drag onto `to`, or by dx and dy.",
            object_of(1, target=_TARGET, to=_TARGET, dx=_NUMBER, dy=_NUMBER, x=_NUMBER, y=_NUMBER),
            REPORT,
        ),
        "wait": (
            "Wait until a text is there, or is gone.",
            object_of(0, text=_WORDS, gone=_FLAG, seconds={"type": "number", "exclusiveMinimum": 0}),
            REPORT,
        ),
        "back": ("Go back.", object_of(0), REPORT),
        "tabs": (
            "List the tabs, after switching to one or closing one.",
            object_of(0, switch={"type": "integer"}, close={"type": "integer"}),
            {"type": "array", "items": _TAB},
        ),
        "dialog": (
            "Answer a confirm or a prompt.",
            object_of(0, accept=_FLAG | {"default": True}, text=_TEXT),
            REPORT,
        ),
        "table": (
            "All rows of a table, by its headers.",
            object_of(0, target=_TARGET, partial=_FLAG),
            {"type": "array", "items": {"type": "object", "additionalProperties": _TEXT}},
        ),
        "screenshot": (
            "A picture, with references marked.",
            object_of(0, marks=_FLAG | {"default": True}),
            object_of(3, content_type=_TEXT, base64=_TEXT, marks=_TEXT),
        ),
    }
    if has_files:
        found["upload"] = "Give a file of the workspace.", object_of(2, target=_TARGET, path=_SOME), REPORT
        found["download"] = "Click, and save its file in the workspace.", object_of(1, target=_TARGET), _SAVED
    prefix = app.replace("-", "_")
    return [
        Tool(f"{prefix}_{action}", app, *rest, "write" if action in WRITES else "read", screen=action)
        for action, rest in found.items()
    ]


def guarded(tool: Tool) -> Tool:
    """No config makes a click safe to send again."""
    return replace(tool, risk=strictest([tool.risk, "write"]), idempotent=False) if tool.screen in WRITES else tool


def guide(app: str, config: Browsing) -> str:
    start = f" It is at {config.start_url} at first." * bool(config.start_url)
    return f"{app} may reach {', '.join(config.sites[:12])}{', ...' * (len(config.sites) > 12)}.{start}"
