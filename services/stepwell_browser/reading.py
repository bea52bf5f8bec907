"""A tab's frames as one screen, with no secret in it."""

import asyncio
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import count
from urllib.parse import quote, quote_plus

from playwright.async_api import ElementHandle, Error, Frame, JSHandle, Page
from pydantic import TypeAdapter, ValidationError

from stepwell_chassis.redaction import REDACTED
from stepwell_protocol.base import Json, storable
from stepwell_screens.elements import Box, Element, Refusal, Screen

FRAME_SECONDS = 3
DEEPEST_FRAME = 5
MOST_FRAMES = 30

_Row = tuple[str, int, str, str, str | None, list[str], Box, bool, bool, str, str, bool]
_READING = TypeAdapter(tuple[str, list[_Row], bool])
_WORD = re.compile(r"[a-z]{1,20}")


@cache
def _script() -> str:
    parts = (files(__package__) / "scripts" / f"{name}.js" for name in ("names", "reading", "acting"))
    return "() => {\n" + "\n".join(each.read_text("utf-8") for each in parts) + "\n}"


class Hidden:
    """Takes secrets out of a page's text before that is cut or searched, either of which would give parts away."""

    def __init__(self) -> None:
        self._spellings: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return self._pattern is not None

    def add(self, secrets: Iterable[str]) -> None:
        found = {
            it for each in secrets for it in (each, " ".join(each.split()), quote(each, safe=""), quote_plus(each))
        }
        if found - {""} - self._spellings:
            self._spellings |= found - {""}
            self._pattern = re.compile("|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True))), re.I)

    def __call__(self, text: str) -> str:
        return storable(self._pattern.sub(REDACTED, text) if self._pattern else text)


@dataclass
class Document:
    """What one frame shows until it goes elsewhere."""

    frame: Frame
    script: JSHandle
    origin: tuple[float, float] = (0, 0)
    """Of its viewport, in the tab's."""

    async def ask(self, function: str, *args: Json) -> Json:
        return await self.script.evaluate(f"(it, args) => it.{function}(...args)", args)

    async def handle(self, function: str, *args: Json) -> ElementHandle:
        found = await self.script.evaluate_handle(f"(it, args) => it.{function}(...args)", args)
        if (element := found.as_element()) is None:
            raise Refusal("The element has just gone. Look again.", "LookupError")
        return element


class Reader:
    def __init__(self, hidden: Hidden, may_read: Callable[[str], bool]) -> None:
        self._hidden, self._may_read = hidden, may_read
        self._documents: dict[str, Document] = {}
        self._names = map(str, count(1))

    def place(self, element: Element) -> tuple[Document, str]:
        """And its key there."""
        name, _, key = element.key.partition(":")
        return self._documents[name], key

    async def document(self, frame: Frame) -> Document:
        return self._documents[await self._name(frame)]

    async def read(self, page: Page) -> Screen:
        self._documents = {name: it for name, it in self._documents.items() if not it.frame.is_detached()}
        screen = Screen()
        for last in (False, False, False, True):
            try:
                screen.title, screen.elements = await self._frame(page.main_frame, page.url, 0, (0, 0), screen.notes)
                break
            except Error:
                # It went elsewhere while it was being read.
                if last or page.is_closed():
                    raise
                await asyncio.sleep(0.1)
        screen.url = self._hidden(page.url)
        return screen

    async def _name(self, frame: Frame) -> str:
        for name, known in [*self._documents.items()]:
            if known.frame is frame:
                with suppress(Error):
                    await known.ask("width")
                    return name
                self._documents.pop(name, None)
        script = await frame.evaluate_handle(_script())
        self._documents[name := next(self._names)] = Document(frame, script)
        return name

    async def _frame(
        self, frame: Frame, site: str, depth: int, origin: tuple[float, float], notes: list[str]
    ) -> tuple[str, list[Element]]:
        document = self._documents[name := await self._name(frame)]
        document.origin, site = origin, frame.url if frame.url.startswith("http") else site
        try:
            title, rows, is_cut = _READING.validate_json(await document.ask("read"))
        except ValidationError:
            raise Refusal("This page's own scripts keep it from being read. Try a screenshot.") from None
        notes += ["This page is too large, and its end is left out."] * is_cut
        own = [self._element(name, row, site, depth, origin) for row in rows]
        holders = [each for each in own if each.role == "frame"][:MOST_FRAMES]
        inner = await asyncio.gather(*(self._inner(frame, each, notes) for each in holders))
        within = dict(zip(holders, inner, strict=True))
        return self._hidden(title), [it for each in own for it in (each, *within.get(each, ()))] if within else own

    async def _inner(self, parent: Frame, holder: Element, notes: list[str]) -> list[Element]:
        document, key = self.place(holder)
        with suppress(Error, TimeoutError, Refusal):
            async with asyncio.timeout(FRAME_SECONDS):
                frame = await (await document.handle("element", key)).content_frame()
                if frame and frame.url.startswith(("http", "chrome-error")) and not self._may_read(frame.url):
                    holder.note, holder.secret = "not allowed", True
                    return []
                if frame and _depth(frame) <= DEEPEST_FRAME:
                    return (await self._frame(frame, holder.site, holder.depth + 1, holder.box[:2], notes))[1]
        # What is not read may show a secret.
        holder.note, holder.secret = "cannot be read now", bool(self._hidden)
        return []

    def _element(self, name: str, row: _Row, site: str, depth: int, origin: tuple[float, float]) -> Element:
        key, level, role, text, value, states, box, acts, quiet, note, detail, secret = row
        role, states = role if _WORD.fullmatch(role) else "text", [*filter(_WORD.fullmatch, states)]
        box = Box(box.x + origin[0], box.y + origin[1], box.width, box.height) if depth else box
        if (hide := self._hidden) or "\0" in f"{text}{value}{note}{detail}":
            shown = hide(text), value and hide(value), hide(note)
            secret |= shown != (text, value, note)
            (text, value, note), detail = shown, hide(detail)
        own = role, text, value, states, box, acts, quiet, note, detail, secret, site
        return Element(f"{name}:{key}", depth + level, *own)


def _depth(frame: Frame) -> int:
    return 1 + _depth(frame.parent_frame) if frame.parent_frame else 0
