"""A PDF's pages as placed lines, from its text or by OCR.

Without its models Docling gives bare lines, with no order, size or weight. So this asks PDFium, as Docling can too.
"""

import ctypes
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

import pypdfium2 as pdfium
from pypdfium2 import raw

from stepwell_knowledge.parsing import layout
from stepwell_knowledge.parsing.blocks import Parsed
from stepwell_knowledge.parsing.lines import Line, Page
from stepwell_protocol.errors import Unreadable

_DPI = 200
_STAMP = 400
"""The most characters that a stamp has."""
_TURNING = r"(?<=[A-Za-z])[\u0590-\u08ff]|(?<=[\u0590-\u08ff])[A-Za-z]"
"""PDFium puts no space where the direction of writing changes."""
# PDFium gives a hyphen at the end of a line as \x02, with no line break after it.
_WORD = re.compile(rf"[^\s\x02\0](?:(?!{_TURNING})[^\s\x02\0])*\x02?")
_BACKWARDS = re.compile(r"[^\u0644].*\u0644|\u0647\u0644\u0644\u0627")
"""An Arabic ligature that ends in the lam that it should start with, or the one for Allah from its end."""
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi\b|cmbx|sfbx", re.IGNORECASE)
# Programs fill in the title with a file's name, or a template's.
_NO_TITLE = re.compile(r"\.\w{2,4}$|^untitled|^microsoft|^powerpoint|^slide \d|^\S*$", re.IGNORECASE)
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)} | {2: "-"}


def read(content: bytes, password: str | None, models: Path | None, progress: Callable[[int, int], None]) -> Parsed:
    if models:
        from stepwell_knowledge.parsing import layout_models

        layout_models.check(models)
    document, password = _opened(content, password)
    with closing(document):
        title, count = document.get_metadata_value("Title"), len(document)
        pages, broken, backgrounds = [], [], set[int]()
        for number in range(1, count + 1):
            try:
                pages.append(_page(document, number - 1, backgrounds))
            except pdfium.PdfiumError:
                pages.append(Page([]))
                broken.append(number)
            if not models:
                progress(number, count)
    blocks = layout.blocks(pages)
    if models:
        found = layout_models.read(content, password, models, progress)
        better = {each.page for each in found if each.page and not pages[each.page - 1].scanned}
        blocks = [
            *(each for each in found if each.page in better),
            *(each for each in blocks if each.page not in better),
        ]
        blocks.sort(key=lambda each: each.page or 0)
    notices = layout.notice("These pages are corrupt", broken) + layout.unread(pages)
    return Parsed(blocks=blocks, title="" if _NO_TITLE.search(title) else title, pages=count, notices=notices)


def _opened(content: bytes, password: str | None) -> tuple[pdfium.PdfDocument, str | None]:
    """With the password that did it."""
    # One that only restricts printing opens with no password, and refuses a password meant for other files.
    for attempt in dict.fromkeys([password or None, None]):
        try:
            return pdfium.PdfDocument(content, attempt), attempt
        except pdfium.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_SECURITY:
                raise Unreadable("is encrypted with a certificate or DRM. Save a copy without that.") from None
            if error.err_code != raw.FPDF_ERR_PASSWORD:
                raise Unreadable("is corrupt, or cut short. Save a new copy of it, and try that.") from None
    if password:
        raise Unreadable("is encrypted, and the password is wrong. Give the right one.")
    raise Unreadable("is encrypted. Give its password.")


def _page(document: pdfium.PdfDocument, at: int, backgrounds: set[int]) -> Page:
    with closing(document[at]) as page:
        kinds = set()
        for each in range(raw.FPDFPage_GetAnnotCount(page)):
            kinds.add(raw.FPDFAnnot_GetSubtype(annotation := raw.FPDFPage_GetAnnot(page, each)))
            raw.FPDFPage_CloseAnnot(annotation)
        if not kinds & {raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT}:
            return _read(page, backgrounds)
        # What was typed into a form is not the page's own text until then.
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(document[at]) as page:
        return _read(page, backgrounds)


def _read(page: pdfium.PdfPage, backgrounds: set[int]) -> Page:
    """`backgrounds` are the pictures that OCR has found nothing in, since slides repeat theirs on every page."""
    own = Page(_lines(page))
    if not own.lines or _garbled(own.lines):
        return _scanned(page) if raw.FPDFPage_CountObjects(page) or raw.FPDFPage_GetAnnotCount(page) else own
    # A scan may bear a stamp or a header in real text.
    known = sum(len(each.text) for each in own.lines)
    if known > _STAMP or (picture := _covering(page)) is None or picture in backgrounds:
        return own
    # OCR sees the real text too, but may misread it. It has to add something to be worth that.
    seen = _scanned(page)
    if sum(len(each.text) for each in seen.lines) > 1.2 * known:
        return seen
    backgrounds.add(picture)
    return own


def _lines(page: pdfium.PdfPage) -> list[Line]:
    """Words that follow each other closely are one line, so each cell of a table is a line of its own."""
    lines: list[Line] = []
    for word in _words(page):
        last = lines[-1] if lines else None
        if last and last.turn == word.turn and last.beside(word) and last.gap(word) < 0.8 * max(last.size, word.size):
            lines[-1] = last.joined(word)
        else:
            lines.append(word)
    # Text is printed twice over to look bold.
    return list({(each.text, round(each.left / 3), round(each.top / 3)): each for each in lines}.values())


def _words(page: pdfium.PdfPage) -> Iterator[Line]:
    first, last, matrix, font = raw.FS_RECTF(), raw.FS_RECTF(), raw.FS_MATRIX(), ctypes.create_string_buffer(128)
    with closing(page.get_textpage()) as held:
        text = held.raw
        codes = "".join(chr(min(raw.FPDFText_GetUnicode(text, at), 0x10FFFF)) for at in range(held.count_chars()))
        for word in _WORD.finditer(codes):
            raw.FPDFText_GetLooseCharBox(text, at := word.start(), first)
            raw.FPDFText_GetLooseCharBox(text, word.end() - 1, last)
            raw.FPDFText_GetMatrix(text, at, matrix)
            raw.FPDFText_GetFontInfo(text, at, font, len(font), None)
            size = abs(raw.FPDFText_GetFontSize(text, at)) * math.hypot(matrix.c, matrix.d)
            left, right = min(first.left, last.left), max(first.right, last.right)
            top, bottom = -max(first.top, last.top), -min(first.bottom, last.bottom)
            turn = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4
            for _ in range(turn):
                left, top, right, bottom = -bottom, left, -top, right
            # Some fonts state no usable size, or no usable height.
            size = size if size > (bottom - top) / 4 else bottom - top
            letters = _in_order(text, word) if "\u0644" in word[0] else word[0]
            spelled = letters.translate(_LIGATURES).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            top = min(top, bottom - 0.8 * size)
            heavy = len(spelled) if _BOLD.search(font.value) else 0
            yield Line(spelled, left, top, right, bottom, max(size, 0.1), heavy, turn)


def _in_order(text: object, word: re.Match[str]) -> str:
    """PDFium reverses right-to-left text letter by letter, even within a ligature, whose letters share one box."""

    def place(at: int) -> tuple[float, ...]:
        raw.FPDFText_GetLooseCharBox(text, at, box := raw.FS_RECTF())
        return box.left, box.top, box.right, box.bottom

    glyphs = ("".join(word.string[at] for at in each) for _, each in groupby(range(*word.span()), place))
    return "".join(each[::-1] if len(each) <= 4 and _BACKWARDS.fullmatch(each) else each for each in glyphs)


def _covering(page: pdfium.PdfPage) -> int | None:
    """A hash of its pictures, if they cover much of it."""
    images, covered = list(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])), 0.0
    for image in images:
        box, holder = image.get_bounds(), image
        while holder := holder.container:
            box = holder.get_matrix().on_rect(*box)
        covered += (box[2] - box[0]) * (box[3] - box[1])
    large = covered > 0.4 * page.get_width() * page.get_height()
    return hash(tuple(hash(bytes(each.get_data())) for each in images)) if large else None


def _garbled(lines: list[Line]) -> bool:
    """A font with no map to Unicode gives control codes, private characters, or mostly punctuation."""
    text = "".join(each.text for each in lines).replace(" ", "")
    lost = sum(each == "\ufffd" or unicodedata.category(each) in ("Cc", "Co", "Cn") for each in text)
    return lost > len(text) / 5 or len(re.findall(r"[!\"#$%&'()*+;<>?@\\^`{}~]", text)) > max(20, 0.4 * len(text))


def _scanned(page: pdfium.PdfPage) -> Page:
    from stepwell_knowledge.parsing import ocr

    width, height = page.get_size()
    # A small page is often a large scan that states the wrong size.
    scale = min(max(_DPI / 72, 1600 / max(width, height)), math.sqrt(ocr.MOST_PIXELS / (width * height)))
    return ocr.page(page.render(scale=scale).to_pil())
