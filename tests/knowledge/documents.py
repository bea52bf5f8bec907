"""Makes documents for tests."""

import textwrap
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile


def pdf(pages: list[str]) -> bytes:
    """Plain text in cp1252, a string a page. Long lines wrap, and a page grows to hold its text."""
    wrapped = [[part for line in page.split("\n") for part in textwrap.wrap(line, 90) or [""]] for page in pages]
    height = max([792, *(14 * len(lines) + 144 for lines in wrapped)])
    drawn = [
        b"".join(text(72, height - 72 - 14 * at, line) for at, line in enumerate(each) if line) for each in wrapped
    ]
    return drawn_pdf(drawn, height=height)


def text(x: float, y: float, words: str, size: float = 11, bold: bool = False) -> bytes:
    """What draws those words, from the page's lower left corner."""
    return f"BT /F{int(bold)} {size} Tf {x} {y} Td <{words.encode('cp1252').hex()}> Tj ET\n".encode()


def drawn_pdf(pages: list[bytes], height: int = 792, more: bytes = b"", others: tuple[bytes, ...] = ()) -> bytes:
    """`more` goes into each page's dictionary. `others` are objects, numbered on from the last page's two."""
    font = b"<</Type/Font/Subtype/Type1/BaseFont/%b/Encoding/WinAnsiEncoding>>"
    fonts = b"<</Font<</F0 %b/F1 %b>>>>" % (font % b"Helvetica", font % b"Helvetica-Bold")
    kids = b" ".join(b"%d 0 R" % (4 + 2 * at) for at in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count %d/Kids[%b]>>" % (len(pages), kids), fonts]
    for page in pages:
        described = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 %d]/Resources 3 0 R/Contents %d 0 R%b>>"
        objects += [
            described % (height, len(objects) + 2, more),
            b"<</Length %d>>\nstream\n%b\nendstream" % (len(page), page),
        ]
    objects += others
    made, table = bytearray(b"%PDF-1.4\n"), [b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)]
    for number, each in enumerate(objects, 1):
        table.append(b"%010d 00000 n \n" % len(made))
        made += b"%d 0 obj\n%b\nendobj\n" % (number, each)
    trailer = b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(made))
    return bytes(made) + b"".join(table) + trailer


def picture(lines: list[str], size: tuple[int, int] = (900, 300)):
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).multiline_text((40, 40), "\n".join(lines), "black", ImageFont.load_default(32), spacing=12)
    return image


def saved(document, *args, **options) -> bytes:
    """Of anything with a `save`: a picture, a workbook, a PDF."""
    document.save(made := BytesIO(), *args, **options)
    return made.getvalue()


def repacked(archive: bytes, parts: dict[str, bytes]) -> bytes:
    """With those parts added or replaced."""
    with ZipFile(BytesIO(archive)) as old, ZipFile(made := BytesIO(), "w", ZIP_DEFLATED) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | parts).items():
            new.writestr(name, content)
    return made.getvalue()


def outline(parsed) -> list:
    """A heading as in Markdown, a paragraph as its text, a table as its rows."""
    return [
        each.rows
        if each.kind == "table"
        else f"{'#' * each.level} {each.text}"
        if each.kind == "heading"
        else each.text
        for each in parsed.blocks
    ]
