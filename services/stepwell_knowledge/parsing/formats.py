"""Tells a file's format, by its content before its name, and calls that format's reader.

Readers are imported when they are needed: some take seconds, and the base install lacks their packages.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from stepwell_knowledge.parsing import archives, charsets, grids, markup
from stepwell_knowledge.parsing.blocks import Block, Heading, Paragraph, Parsed, Table
from stepwell_knowledge.parsing.messages import Request
from stepwell_protocol.errors import Unreadable

_IMAGE = re.compile(rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0", re.DOTALL)
_HTML = re.compile(r"\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(!doctype html|html|head|body)[\s>]", re.I | re.DOTALL)
_FRAGMENT = re.compile(r"\s*<(table|div|meta|style|p|h1)[\s>]", re.I)
_NEVER_TEXT = re.compile(r"\.(pdf|(doc|xls|ppt)[xm]?|png|jpe?g|tiff?|bmp|webp)")
_UNPRINTED = dict.fromkeys(
    [*range(9), *range(14, 32), *range(0x7F, 0xA0), 0xAD, 0xFEFF, 0xFFFE, 0xFFFF, *range(0xD800, 0xE000)]
)
_CLEANED = _UNPRINTED | {0xA0: " ", 0x202F: " ", 11: "\n", 12: "\n"}
_KNOWN = "Convert it to PDF, DOCX, XLSX, PPTX, HTML, Markdown, CSV, text or an image."


def read(request: Request, content: bytes, models: Path | None, progress: Callable[[int, int], None]) -> Parsed:
    """Raises `Unreadable`, worded to follow the file's name."""
    if not content:
        raise Unreadable("is empty. Check that it was saved or copied whole.")
    if content.startswith(b"PK\3\4"):
        parsed = _office(content)
    elif content.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise Unreadable("is an encrypted Office file, which is not opened. Save a copy without the password.")
        raise Unreadable("is in an old Office format (.doc, .xls or .ppt). Save it as .docx, .xlsx or .pptx.")
    elif _IMAGE.match(content):
        from stepwell_knowledge.parsing import images

        parsed = images.read(content, progress)
    # A PDF may start with rubbish, and a text may speak of PDF's header.
    elif content.startswith(b"%PDF-") or (b"%PDF-" in content[:1024] and b"startxref" in content[-1024:]):
        from stepwell_knowledge.parsing import pdf

        parsed = pdf.read(content, request.password, models, progress)
    else:
        parsed = _text(content, request.suffix)
    if not (blocks := list(_kept(parsed.blocks))):
        raise Unreadable(" ".join(["has no text that could be read.", *parsed.notices, "Check that it shows some."]))
    return parsed.model_copy(update={"blocks": blocks, "title": " ".join(_clean(parsed.title).split())})


def _office(content: bytes) -> Parsed:
    kind = archives.checked(content)
    if kind == "xl":
        from stepwell_knowledge.parsing import sheets

        return sheets.read(content)
    if kind is None:
        raise Unreadable(f"is an archive, but no Word, Excel or PowerPoint file. Unpack it, or: {_KNOWN}")
    from stepwell_knowledge.parsing import office

    return office.word(content) if kind == "word" else office.slides(content)


def _text(content: bytes, suffix: str) -> Parsed:
    web = suffix in (".html", ".htm", ".xhtml")
    marked = web or content[:1024].lstrip().startswith(b"<")
    text = charsets.decoded(content, markup.charset(content) if marked else None)
    if text is None and _NEVER_TEXT.fullmatch(suffix):
        raise Unreadable(f"is corrupt: it does not start as a {suffix} file does. Save a new copy of it, and try that.")
    if text is None or text.startswith("{\\rtf"):
        raise Unreadable(f"is in an unknown format. {_KNOWN}")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        parsed = Parsed(blocks=[])
    elif _HTML.match(text):
        parsed = markup.html(text)
    elif suffix in (".md", ".markdown"):
        parsed = markup.markdown(text)
    elif web or (suffix not in (".txt", ".csv", ".tsv") and _FRAGMENT.match(text)):
        parsed = markup.html(text)
    elif suffix in (".csv", ".tsv") or grids.is_separated(text, "\t" if suffix == ".txt" else grids.SEPARATORS):
        parsed = Parsed(blocks=grids.separated(text))
    elif _NEVER_TEXT.fullmatch(suffix):
        raise Unreadable(f"is corrupt, or is text and no {suffix} file. Save a new copy of it, or rename it to .txt.")
    elif not suffix and re.search(r"^#{1,6} \S", text, re.MULTILINE):
        parsed = markup.markdown(text)
    else:
        parsed = Parsed(blocks=[Paragraph(text=each) for each in re.split(r"\n\s*\n", text)])
    lost = f"{text.count(chr(0xFFFD))} of its characters could not be decoded. Save it as UTF-8 to keep them."
    return parsed.model_copy(update={"notices": (lost,)}) if "\ufffd" in text else parsed


def _kept(blocks: list[Block]) -> Iterator[Block]:
    """An empty heading stays only between a section and text that is no part of it."""
    ending, within = None, False
    for each in blocks:
        if isinstance(each, Heading) and not each.text:
            ending = each if within else None
        elif block := _cleaned(each):
            if ending and not (isinstance(block, Heading) and block.level == 1):
                yield ending
            ending, within = None, isinstance(block, Heading) or (within and not ending)
            yield block


def _cleaned(block: Block) -> Block | None:
    if isinstance(block, Table):
        rows = [cells for row in block.rows if any(cells := [_clean(cell) for cell in row])]
        width = max(map(len, rows), default=0)
        rows = [row + [""] * (width - len(row)) for row in rows]
        # A table that is all header would have no row to make a chunk of.
        header_rows = min(block.header_rows, len(rows) - 1)
        return block.model_copy(update={"rows": rows, "header_rows": header_rows}) if rows else None
    text = _clean(block.text) if isinstance(block, Paragraph) else " ".join(_clean(block.text).split())
    return block.model_copy(update={"text": text}) if text else None


def _clean(text: str) -> str:
    return (text if text.isprintable() else text.translate(_CLEANED)).strip()
