"""A tab's frames as one screen, with no secret in it."""

import asyncio
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from itertools import count

from playwright.async_api import ElementHandle, Error, Frame, JSHandle, Page
from pydantic import TypeAdapter

from stepwell_chassis.redaction import REDACTED
from stepwell_protocol.base import Json, storable
from stepwell_screens.elements import Box, Element, Refusal, Screen

FRAME_SECONDS = 3
DEEPEST_FRAME = 5
MOST_FRAMES = 30

_Row = tuple[str, int, str, str, str | None, list[str], tuple[float, float, float, float], bool, bool, str, str, bool]
_READING = TypeAdapter(tuple[str, list[_Row], bool])
_SCRIPTS = ("names", "describing", "reading", "pointing", "acting")
_WORD = re.compile(r"[a-z]{1,20}")


@cache
def _script() -> str:
    parts = (files(__package__) / "scripts" / f"{name}.js" for name in _SCRIPTS)
    return "() => {\n" + "\n".join(each.read_text("utf-8") for each in parts) + "\n}"


class Hidden:
    """Takes secrets out of a page's text before that is cut or searched, either of which would give parts away."""

    def __init__(self) -> None:
        self._secrets: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def __len__(self) -> int:
        return len(self._secrets)

    def add(self, secrets: Iterable[str]) -> None:
        if found := {*secrets} - {""} - self._secrets:
            self._secrets |= found
            self._pattern = re.compile("|".join(map(_spellings, sorted(self._secrets, key=len, reverse=True))), re.I)

    def __call__(self, text: str) -> str:
        return storable(self._pattern.sub(REDACTED, text) if self._pattern else text)


def _spellings(secret: str) -> str:
    """Each way of putting text in a URL escapes other characters, and a look joins runs of white space."""

    def either(sign: str) -> str:
        escaped = "".join(f"%(?:25)?{each:02x}" for each in sign.encode())
        return rf"(?:\s|\+|%2b|{escaped})+" if sign.isspace() else f"(?:{re.escape(sign)}|{escaped})"

    return "".join(map(either, re.sub(r"(\s)\s+", r"\1", secret)))


@dataclass(frozen=True)
class _Reading:
    edition: int = 0
    setting: tuple[object, ...] = ()
    """All that its elements were made from, besides the page's own reply."""
    title: str = ""
    elements: list[Element] = field(default_factory=list)
    is_cut: bool = False


@dataclass
class Document:
    """What one frame shows until it goes elsewhere."""

    frame: Frame
    script: JSHandle
    origin: tuple[float, float] = (0, 0)
    """Of its viewport, in the tab's."""
    last: _Reading = field(default_factory=_Reading)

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
        self._last = Screen()

    def place(self, element: Element) -> tuple[Document, str]:
        """And its key there."""
        name, _, key = element.key.partition(":")
        return self._documents[name], key

    async def ask(self, function: str, element: Element, *args: Json) -> Json:
        document, key = self.place(element)
        return await document.ask(function, key, *args)

    async def handle(self, element: Element) -> ElementHandle:
        document, key = self.place(element)
        return await document.handle("element", key)

    async def document(self, frame: Frame) -> Document:
        return self._documents[await self._name(frame)]

    async def read(self, page: Page) -> Screen:
        self._documents = {name: it for name, it in self._documents.items() if not it.frame.is_detached()}
        for last in (False, False, False, True):
            try:
                title, elements = await self._frame(page.main_frame, page.url, 0, (0, 0), notes := list[str]())
                break
            except Error:
                # It went elsewhere while it was being read.
                if last or page.is_closed():
                    raise
                await asyncio.sleep(0.1)
        # A copy keeps what has been worked out about the elements.
        self._last = screen = copy(self._last) if elements is self._last.elements else Screen(elements)
        screen.title, screen.url, screen.notes = title, self._hidden(page.url), notes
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
        document.last = reading = await self._reading(name, site, depth, origin)
        notes += ["This page is too large, and its end is left out."] * reading.is_cut
        holders = [each for each in reading.elements if each.role == "frame"][:MOST_FRAMES]
        if not holders:
            return reading.title, reading.elements
        filled = dict(zip(holders, await asyncio.gather(*(self._filled(it, notes) for it in holders)), strict=True))
        return reading.title, [it for each in reading.elements for it in filled.get(each, (each,))]

    async def _reading(self, name: str, site: str, depth: int, origin: tuple[float, float]) -> _Reading:
        """The frame is always walked, and sends its elements only if they are not as they were."""
        document, setting = self._documents[name], (site, depth, origin, len(self._hidden))
        last = document.last
        reply = await document.ask("read", last.edition if last.setting == setting else 0)
        try:
            edition, _, said = str(reply).partition(" ")
            if not said and (int(edition), setting) == (last.edition, last.setting):
                return last
            title, rows, is_cut = _READING.validate_json(said)
            elements = [self._element(name, row, site, depth, origin) for row in rows]
            return _Reading(int(edition), setting, self._hidden(title), elements, is_cut)
        except ValueError:
            raise Refusal("This page's own scripts keep it from being read. Try a screenshot.") from None

    async def _filled(self, holder: Element, notes: list[str]) -> list[Element]:
        """A frame's element, and those that it shows."""
        with suppress(Error, TimeoutError, Refusal):
            async with asyncio.timeout(FRAME_SECONDS):
                frame = await (await self.handle(holder)).content_frame()
                if frame and frame.url.startswith(("http", "chrome-error")) and not self._may_read(frame.url):
                    return [replace(holder, note="not allowed", secret=True)]
                if frame and _depth(frame) <= DEEPEST_FRAME:
                    _, inner = await self._frame(frame, holder.site, holder.depth + 1, holder.box[:2], notes)
                    return [holder, *inner]
        # What is not read may show a secret.
        return [replace(holder, note="cannot be read now", secret=bool(self._hidden))]

    def _element(self, name: str, row: _Row, site: str, depth: int, origin: tuple[float, float]) -> Element:
        key, level, role, text, value, states, (x, y, width, height), acts, quiet, note, detail, secret = row
        role, states = role if _WORD.fullmatch(role) else "text", states and [*filter(_WORD.fullmatch, states)]
        box = Box(x + origin[0], y + origin[1], width, height)
        if (hide := self._hidden) or "\0" in f"{text}{value}{note}{detail}":
            shown = hide(text), value and hide(value), hide(note)
            # A link's address is not on the screen, and a field's placeholder is.
            secret |= shown != (text, value, note) or (role != "link" and hide(detail) != detail)
            (text, value, note), detail = shown, hide(detail)
        own = role, text, value, states, box, acts, quiet, note, detail, secret, site
        return Element(f"{name}:{key}", depth + level, *own)


def _depth(frame: Frame) -> int:
    return 1 + _depth(frame.parent_frame) if frame.parent_frame else 0
