"""Cuts a document along its structure. No chunk spans two pages or two sections."""

from collections.abc import Iterator

from stepwell_knowledge.parsing.blocks import Heading, Paragraph, Parsed, Table
from stepwell_protocol.base import storable
from stepwell_search.text import pieces
from stepwell_store.documents import Chunk

SIZE = 1000
"""In characters. The default embedding model reads about so many."""
OVERLAP = 150
"""Where one paragraph has to be cut, each part repeats the end of the last."""
LONGEST_HEADING = 200


def chunks(parsed: Parsed, name: str) -> list[Chunk]:
    """`name` stands for the title of a document that has none."""
    cutter = _Cutter(parsed.title or name)
    for block in parsed.blocks:
        if isinstance(block, Heading):
            cutter.open(block)
        else:
            for part in _of_paragraph(block) if isinstance(block, Paragraph) else _of_table(block):
                cutter.add(part, block.page)
    cutter.cut()
    return cutter.chunks


class _Cutter:
    def __init__(self, title: str) -> None:
        self.chunks: list[Chunk] = []
        self._title, self._above = title[:LONGEST_HEADING], list[Heading]()
        self._parts: list[str] = []
        self._page: int | None = None
        self._has_body = False

    def open(self, heading: Heading) -> None:
        """A heading with nothing under it but the next stays with that. An empty one only ends sections."""
        if self._has_body or heading.page != self._page or (self._above and heading.level <= self._above[-1].level):
            self.cut()
        self._above = [*(each for each in self._above if each.level < heading.level), *[heading] * bool(heading.text)]
        for part in pieces(heading.text, SIZE):
            self.add(part, heading.page)
        self._has_body = False

    def add(self, text: str, page: int | None) -> None:
        if text := text.strip("\n").rstrip():
            room = SIZE + LONGEST_HEADING * (not self._has_body) - sum(len(each) + 2 for each in self._parts)
            if page != self._page or len(text) > room:
                self.cut()
            self._parts.append(text)
            self._page, self._has_body = page, True

    def cut(self) -> None:
        if self._parts:
            above = [storable(" ".join(each.text.split()))[:LONGEST_HEADING] for each in self._above]
            context = " > ".join(dict.fromkeys([storable(self._title), *above]))
            self.chunks.append(
                Chunk(storable("\n\n".join(self._parts)), self._page, above[-1] if above else None, context)
            )
        self._parts, self._has_body = [], False


def _of_paragraph(paragraph: Paragraph) -> Iterator[str]:
    if len(paragraph.text) <= SIZE:
        yield paragraph.text
        return
    before = ""
    for part in pieces(paragraph.text, SIZE - OVERLAP):
        yield before + part
        before = tail.partition(" ")[2] if " " in (tail := part[-OVERLAP:]).strip() else tail


def _of_table(table: Table) -> Iterator[str]:
    """Whole rows, each part under the table's header."""
    lines = [" | ".join(" ".join(cell.split()) for cell in row) for row in table.rows]
    header, rows = "\n".join(lines[: table.header_rows]), lines[table.header_rows :]
    if len(header) > SIZE or not rows:
        header, rows = "", lines
    # A wide header leaves room for some rows all the same.
    room, held = max(SIZE - len(header), SIZE // 2), list[str]()
    for part in (part for row in rows if row.strip(" |") for part in pieces(row, SIZE)):
        if held and sum(len(each) + 1 for each in held) + len(part) > room:
            yield "\n".join([header, *held])
            held = []
        held.append(part)
    yield "\n".join([header, *held])
