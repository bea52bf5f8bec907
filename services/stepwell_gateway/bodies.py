"""Reads each request's body before any route does, and refuses one that is too large or that cannot be stored."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stepwell_chassis.web import problem
from stepwell_gateway.limits import Limits
from stepwell_protocol.errors import BadInput, StepwellError, TooLarge

DEEPEST = 64
MOST_TOKENS = 250_000
"""Parsing holds up the event loop, and small values cost far more than their bytes suggest."""
LONGEST_NUMBER = 400

# A string's closing quote is optional, so that one with none is read once and not from each of its escapes.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]|[^\s\[\]{},:"]++', re.DOTALL)
_NOT_TEXT = re.compile(r"[\ud800-\udfff]")


class Bodies:
    """Leaves the body's size in `request.state.body_bytes`, for the limit of the caller's own tenant."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits = app, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            body = await self._read(request)
            is_upload = request.method == "PUT" and scope["path"].startswith(("/v1/files/", "/v1/knowledge/"))
            if "json" in request.headers.get("content-type", "json").lower() and not is_upload:
                _check_json(body)
        except ClientDisconnect:
            return await problem(400, "bad_request", "The body broke off. Send it again.")(scope, receive, send)
        except StepwellError as error:
            return await problem(error.status, error.code, str(error))(scope, receive, send)
        request.state.body_bytes = len(body)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, again, send)

    async def _read(self, request: Request) -> bytes:
        declared = int(request.headers.get("content-length", 0))
        if not declared and "transfer-encoding" not in request.headers and request.scope["http_version"] < "2":
            return await request.body()
        self._limits.check_body(declared, most := self._limits.largest_body())
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            self._limits.check_body(len(body), most)
        return bytes(body)


@dataclass
class _Level:
    is_object: bool
    items: int = 0
    """Keys count too."""
    step: str = ""


def _check_json(body: bytes) -> None:
    """Walks tokens, since a parser gives out on deep nesting without saying where. Syntax is left to the parser."""
    levels: list[_Level] = []
    for count, found in enumerate(_TOKEN.finditer(body.decode(errors="surrogateescape"))):
        if count == MOST_TOKENS:
            raise TooLarge(f"The body is over the limit of {MOST_TOKENS} keys, values and brackets. Send less.")
        if (token := found[0]) in ("]", "}"):
            del levels[-1:]
            continue
        if levels:
            if not (level := levels[-1]).is_object:
                level.step = str(level.items)
            elif level.items % 2 == 0:
                level.step = token[:60].strip('"')
            level.items += 1
        if token in ("[", "{"):
            levels.append(_Level(token == "{"))
        if fault := f"is nested more than {DEEPEST} deep. Flatten it" if len(levels) > DEEPEST else _fault(token):
            raise BadInput(f"{'.'.join(['body', *(each.step for each in levels[:8])])}: {fault}.")


def _fault(token: str) -> str | None:
    if not token.isascii() and _NOT_TEXT.search(token):
        return "is not UTF-8. Encode the body as that"
    with suppress(ValueError):
        text = json.loads(token) if token[0] == '"' and "\\u" in token else token
        if "\0" in text:
            return "holds a NUL character. Remove it"
        if text is not token and _NOT_TEXT.search(text):
            return "holds half of a surrogate pair. Send whole characters"
        if token[0] in "-0123456789NI" and (not math.isfinite(float(token)) or len(token) > LONGEST_NUMBER):
            return "is NaN, infinite or too long a number. Send an ordinary one"
    return None
