"""Word and PowerPoint files, read by Docling, and any Docling document as blocks."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import PurePath
from textwrap import indent

from docling.backend.mspowerpoint_backend import MsPowerpointDocumentBackend
from docling.backend.msword_backend import MsWordDocumentBackend
from docling.datamodel.base_models import InputFormat
from docling.datamodel.document import InputDocument
from docling_core.types.doc import (
    ContentLayer,
    DocItem,
    DoclingDocument,
    GroupLabel,
    InlineGroup,
    ListGroup,
    ListItem,
    NodeItem,
    PictureItem,
    RichTableCell,
    SectionHeaderItem,
    TableData,
    TableItem,
    TextItem,
    TitleItem,
)

from stepwell_knowledge.parsing import grids
from stepwell_knowledge.parsing.blocks import Block, Heading, Paragraph, Parsed, Table
from stepwell_knowledge.parsing.runs import with_marks


def word(content: bytes) -> Parsed:
    backend = MsWordDocumentBackend(_described(InputFormat.DOCX), with_marks(content))
    # Or it would look for LibreOffice, to draw shapes.
    backend.docx_to_pdf_converter_init = True
    document = backend.convert()
    title = next((each.text for each in document.texts if isinstance(each, TitleItem)), "")
    found: list[Block] = []
    for node in (each.resolve(document) for each in document.body.children):
        # Headers, footers and notes come last, but are no part of the last section.
        if node.content_layer == ContentLayer.FURNITURE:
            found.append(Heading(text=""))
        found += (each.model_copy(update={"page": None}) for each in _blocks(node, document))
    return Parsed(blocks=found, title=title)


def slides(content: bytes) -> Parsed:
    document = MsPowerpointDocumentBackend(_described(InputFormat.PPTX), with_marks(content)).convert()
    # A slide without a title is no part of the one before.
    found = [*(Heading(text="", page=each) for each in document.pages), *blocks(document)]
    # Docling orders shapes by place. A title that is not topmost would leave some under the slide before.
    found.sort(key=lambda each: (each.page or 0, each.kind != "heading" or each.level > 1))
    return Parsed(blocks=found, pages=len(document.pages))


def blocks(document: DoclingDocument) -> list[Block]:
    return list(_children(document.body, document))


def _described(kind: InputFormat) -> InputDocument:
    """Docling's own constructor opens the file, and logs why it could not instead of raising that."""
    return InputDocument.model_construct(file=PurePath("document"), format=kind, document_hash="0" * 64)


def _children(node: NodeItem, document: DoclingDocument) -> Iterator[Block]:
    for child in node.children:
        yield from _blocks(child.resolve(document), document)


def _blocks(node: NodeItem, document: DoclingDocument) -> Iterator[Block]:
    page = node.prov[0].page_no if isinstance(node, DocItem) and node.prov else None
    if isinstance(node, TableItem):
        yield from (
            block for each in (*node.captions, *node.footnotes) for block in _blocks(each.resolve(document), document)
        )
        yield _table(node.data, document, page)
    elif isinstance(node, InlineGroup):
        parts = [each.resolve(document) for each in node.children]
        texts = [each for each in parts if isinstance(each, TextItem)]
        page = next((each.prov[0].page_no for each in texts if each.prov), None)
        yield Paragraph(text="".join(each.text for each in texts), page=page)
        yield from (block for each in parts if not isinstance(each, TextItem) for block in _blocks(each, document))
    elif isinstance(node, ListGroup):
        for (plain, page), run in groupby(
            _children(node, document), lambda each: (each.kind == "paragraph", each.page)
        ):
            items = list(run)
            yield from [Paragraph(text=grids.flat(items), page=page)] if plain else items
    elif isinstance(node, TextItem):
        inner, text = list(_children(node, document)), node.text
        if (
            not text
            and inner
            and isinstance(inner[0], Paragraph)
            and isinstance(node.children[0].resolve(document), InlineGroup)
        ):
            text = grids.flat([inner.pop(0)])
        if isinstance(node, TitleItem | SectionHeaderItem):
            yield from [Heading(text=text, level=getattr(node, "level", 1), page=page)] if text else []
        elif isinstance(node, ListItem):
            yield Paragraph(text=f"{node.marker or '-'} {text}" if text.strip() else "", page=page)
            inner = [
                Paragraph(text=indent(each.text, "  "), page=each.page or page) if isinstance(each, Paragraph) else each
                for each in inner
            ]
        elif len(node.prov) > 1:
            # Docling joins a paragraph that runs over a page's end.
            starts = [0, *(text.rfind(" ", 0, each.charspan[0]) + 1 for each in node.prov[1:]), len(text)]
            for (start, end), place in zip(pairwise(starts), node.prov, strict=True):
                yield Paragraph(text=text[start:end], page=place.page_no)
        else:
            yield Paragraph(text=text, page=page)
        yield from inner
    # Comments are their authors' talk about the document, and no part of it.
    elif getattr(node, "label", None) != GroupLabel.COMMENT_SECTION:
        yield from _children(node, document)
        if isinstance(node, PictureItem) and node.meta and node.meta.tabular_chart:
            yield _table(node.meta.tabular_chart.chart_data, document, page)


def _table(data: TableData, document: DoclingDocument, page: int | None) -> Table:
    cells = [
        (
            each.start_row_offset_idx,
            each.start_col_offset_idx,
            each.end_row_offset_idx - each.start_row_offset_idx,
            grids.flat(list(_blocks(each.ref.resolve(document), document)))
            if isinstance(each, RichTableCell)
            else each.text,
        )
        for each in data.table_cells
    ]
    return Table(rows=(rows := grids.spanned(cells)), header_rows=grids.header_rows(rows), page=page)
