"""What a file is read as, whatever its format."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from stepwell_protocol.base import Message


class Heading(Message):
    """A slide's title and a sheet's name are headings too. It ends every section of its own level or a higher one."""

    kind: Literal["heading"] = "heading"
    text: str
    """Empty where sections end and none begins."""
    level: int = 1
    page: int | None = None
    """From 1. In a presentation it is the slide."""


class Paragraph(Message):
    """Also a list, a caption, a block of code, or a slide's notes."""

    kind: Literal["paragraph"] = "paragraph"
    text: str
    page: int | None = None


class Table(Message):
    kind: Literal["table"] = "table"
    rows: list[list[str]]
    header_rows: int = 1
    """So many of the first name the columns, and are repeated in each chunk."""
    page: int | None = None


Block: TypeAlias = Annotated[Heading | Paragraph | Table, Field(discriminator="kind")]


class Parsed(Message):
    blocks: list[Block]
    """In reading order. None spans two pages."""
    title: str = ""
    pages: int | None = None
    notices: tuple[str, ...] = ()
    """What could not be read of it, in sentences for its user."""
