"""What is read of each format, and what is refused. One child serves all of it."""

import asyncio
import json
import random
import struct
import zlib
from datetime import date, datetime
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest

from stepwell_knowledge.parsing.parser import Parser
from stepwell_protocol.errors import Unreadable
from tests.knowledge.documents import drawn_pdf, outline, pdf, picture, repacked, saved, text

DATA = Path(__file__).parents[3] / "shared" / "data"
SAMPLES = sorted(each.name for each in DATA.glob("documents/*"))
needs_extra = pytest.mark.skipif(not find_spec("docling"), reason="needs the knowledge extra")
needs_samples = pytest.mark.skipif(not SAMPLES, reason="needs ../shared")
SCAN = ["Parking permits are renewed every", "spring at the front desk."]


@pytest.fixture(scope="module")
def parser():
    yield (made := Parser())
    asyncio.run(made.aclose())


@pytest.fixture
def read(parser):
    async def read(name, content):
        return outline(await parser.parse(name, content.encode() if isinstance(content, str) else content))

    return read


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *((each, "Tromsø") for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-le", "cp1252")),
        ("cp1252", "São Paulo £5"),
        ("cp1250", "Łódź Gdańsk"),
        ("cp1251", "Москва"),
        ("cp1253", "Αθήνα"),
        ("cp1254", "Eskişehir Muğla"),
        ("cp1255", "ירושלים"),
        ("cp932", "髙橋淳"),
        ("euc_jp", "東京都に住む"),
        ("gbk", "北京市朝阳区"),
        ("big5", "台北市信義區"),
        ("euc_kr", "서울특별시"),
    ],
)
async def test_an_encoding_is_judged_from_the_whole_file(read, encoding, words):
    [rows] = await read(
        "towns.csv", ("id,town\n" + f"1,{'Springfield ' * 8}\n" * 1100 + f"9,{words}\n").encode(encoding)
    )
    assert (rows[0], rows[-1]) == (["id", "town"], ["9", words])


async def test_a_stray_byte_in_utf_8_is_noticed_and_spoils_nothing_else(parser):
    parsed = await parser.parse("a.txt", "Tromsø, Malmö, Århus ".encode() + b"\xff")
    assert parsed.blocks[0].text.startswith("Tromsø, Malmö, Århus")
    assert "could not be decoded" in parsed.notices[0]


PRICES = [["item", "price"], ["tea", "1,5"], ["jam", "2,5"]]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", 'item,price\r\ntea,"1,5"\r\njam, "2,5"\r\n', [PRICES]),
        ("a.csv", "item;price\ntea;1,5\n\njam;2,5", [PRICES]),
        ("a.csv", "item|price\rtea|1,5\rjam|2,5", [PRICES]),
        ("a.csv", "sep=:\nitem:price\ntea:1,5\njam:2,5", [PRICES]),
        ("a.xls", "item\tprice\ntea\t1,5\njam\t2,5", [PRICES]),
        ("a.csv", "Prices, net\nSpring;\n\nitem;price\ntea;1,5\njam;2,5", ["Prices, net", "Spring", PRICES]),
        ("a.csv", "Made,today\na,b,c,d\n1,2,3,4\n5,6,7,8", ["Made today", [[*"abcd"], [*"1234"], [*"5678"]]]),
        ("a.csv", 'a,b\n"x\ny",2\n3\n4,5,6', [[["a", "b", ""], ["x\ny", "2", ""], ["3", "", ""], [*"456"]]]),
        ("a.csv", 'a,b\n1,"open\n2,shut', [[["a", "b"], ["1", "open"], ["2", "shut"]]]),
        ("a.csv", "name\nAda; Countess\nBo", [[["name"], ["Ada; Countess"], ["Bo"]]]),
        ("a.csv", "a,b\n1,2\n\nc,d\n3,4", [[[*"ab"], [*"12"]], [[*"cd"], [*"34"]]]),
        ("a.txt", "Tea, please.\nJam, too.\n\n# Not a heading", ["Tea, please.\nJam, too.", "# Not a heading"]),
        ("README", "# Use\n\nA PDF starts with %PDF-1.4", ["# Use", "A PDF starts with %PDF-1.4"]),
        ("a.xls", "<table><tr><td>item<td>price<tr><td>tea<td>1,5<tr><td>jam<td>2,5</table>", [PRICES]),
    ],
)
async def test_text_is_read_as_what_it_is(read, name, content, expected):
    assert await read(name, content) == expected


async def test_markdown_keeps_its_structure(parser):
    source = (
        "---\ntitle: Leave\n---\n# Days\n\nAsk *your* [lead](https://example.com/a) for <account id>.\n\n"
        "3. One\n   - Inner\n4. Two\n\n```sh\n# no heading\n  <b>x</b>\n```\n\nKinds\n---\n\n"
        "| a | b |\n|---|---|\n| `1` | x \\| y |\n"
    )
    parsed = await parser.parse("leave.md", source.encode())
    assert (parsed.title, parsed.pages, {each.page for each in parsed.blocks}) == ("Leave", None, {None})
    assert outline(parsed) == [
        "title: Leave",
        "# Days",
        "Ask your lead for <account id>. <https://example.com/a>",
        "3. One\n  - Inner\n4. Two",
        "# no heading\n  <b>x</b>",
        "## Kinds",
        [["a", "b"], ["1", "x | y"]],
    ]


async def test_html_is_read_as_a_browser_shows_it(parser):
    source = """<html><head><meta charset="koi8-r"><title>Цены</title><style>p {}</style><body>
        <nav>Home</nav><script>alert("<p>no</p>")</script><table><tr><td><h2>Fees</h2>
        <p>un<b>believ</b>able&nbsp;fees<br>here<p>Next<ul><li>a<li>b</ul>
        <table><caption>Rates</caption><tr><th>Zone<th colspan=2>Fee<tr><td rowspan=2>North<td>1<td>2<tr><td>3<td>4
        </table></table>"""
    parsed = await parser.parse("page", source.encode("koi8-r"))
    rates = [["Zone", "Fee", ""], ["North", "1", "2"], ["North", "3", "4"]]
    assert outline(parsed) == ["## Fees", "unbelievable fees\nhere", "Next", "- a\n- b", "Rates", rates]
    assert parsed.title == "Цены"


@pytest.mark.parametrize("tag", ["<script>", "<style>", "<title>", "<select>", "<template>", "<svg>", "<s>", "<!--"])
async def test_a_tag_that_is_only_spoken_of_hides_nothing(read, tag):
    source = f"Use a {tag} tag.\n\n{tag} is one.\n\n## Later\n\n<script>hidden()</script>\n\nEnd"
    assert await read("a.md", source) == [f"Use a {tag} tag.", f"{tag} is one.", "## Later", "End"]
    assert "End" in str(await read("a.html", f"<p>Use a {tag} tag.<p>End"))


async def test_raised_and_struck_figures_stay_apart_in_html(read):
    source = "<p>10<sup>2</sup> 2<sup>n+1</sup> 101<sub>2</sub> H<sub>2</sub>O 1<sup>st</sup> <del>100</del>80"
    assert await read("a.html", source) == ["10^2 2^(n+1) 101_2 H2O 1st ~~100~~ 80"]


STAFF, QUARTERS = "Name,Ext,Room\n" + "Ada,4000,1\n" * 3, "Budget,Actual,Budget,Actual\n" + "Red,1,2,3,4\n" * 3


@pytest.mark.parametrize(
    ("content", "titles", "header"),
    [
        ("Department:,Sales\n" + STAFF, ["Department: Sales"], ["Name,Ext,Room"]),
        ("Staff,,\nExported by,HR,\n" + STAFF, ["Staff", "Exported by HR"], ["Name,Ext,Room"]),
        ("Team:,Sales\nName,Town\nAda,Oslo", ["Team: Sales"], ["Name,Town"]),
        ("Report,Q1 2026\nName,Ext\n" + "Ada,4000\n" * 3, [], ["Report,Q1 2026", "Name,Ext"]),
        ("Name,Ext\nBo,n/a\n" + "Ada,4000\n" * 3, [], ["Name,Ext"]),
        (",Role,Town\n" + "Ada,Cook,Oslo\n" * 3, [], [",Role,Town"]),
        (",Q1,,Q2,\nTeam," + QUARTERS, [], [",Q1,,Q2,", "Team,Budget,Actual,Budget,Actual"]),
        ("Team,Q1,,Q2,\n," + QUARTERS, [], ["Team,Q1,,Q2,", ",Budget,Actual,Budget,Actual"]),
    ],
)
async def test_the_header_holds_the_names_of_the_columns(parser, content, titles, header):
    *above, table = (await parser.parse("a.csv", content.encode())).blocks
    assert [each.text for each in above] == titles
    assert [",".join(row) for row in table.rows[: table.header_rows]] == header


async def test_tags_that_are_never_closed_lose_nothing(read):
    assert "the end" in (await read("a.html", "<div><font>x " * 2000 + "the end"))[-1]


@needs_extra
async def test_a_pdf_has_pages_and_tells_its_progress(parser):
    told = []
    parsed = await parser.parse("a.txt", pdf(["Café\nopens", "", "Shuts"]), "unneeded", lambda *each: told.append(each))
    assert [(each.page, each.text.split()) for each in parsed.blocks] == [(1, ["Café", "opens"]), (3, ["Shuts"])]
    assert (parsed.pages, parsed.notices, told) == (3, (), [(1, 3), (2, 3), (3, 3)])


@needs_extra
async def test_a_page_is_read_by_column_with_its_headings_and_tables(read):
    left = [
        "Staff may claim for any journey that is neces-",
        "sary for their work, in first-class if the",
        "journey is long, and may also claim for first-",
    ]
    right = [
        "class meals that they take along the way, as",
        "long as they keep each receipt and hand it",
        "in before the end of the following month.",
    ]
    fares = [["Town", "Fare", "Note"], ["Oslo", "120", ""], ["Bergen", "95", "By night"]]
    # Drawn across the page, and the title last.
    page = [text(x, 680 - 13 * at, line) for at in range(3) for x, line in ((72, left[at]), (320, right[at]))]
    page += [text(72, 610, "Fares to the towns where we have an office or a workshop", bold=True)]
    page += [text(72 + 90 * x, 585 - 16 * y, cell) for y, row in enumerate(fares) for x, cell in enumerate(row) if cell]
    title, prose, heading, table = await read("a.pdf", drawn_pdf([b"".join(page) + text(72, 720, "Travel", 20)]))
    assert (title, heading[:8], table) == ("# Travel", "## Fares", fares)
    assert prose == " ".join(left + right).replace("neces- ", "neces").replace("first- ", "first-")


@needs_extra
async def test_justified_prose_is_no_table(read):
    # Each line ends at the same margin, and has a wide space after its full stop.
    lines = [("and so on.", 136.0, "Then one hundred"), ("more came in.", 153.7, "Then one hund")]
    page = [text(72, 700 - 13 * at, a) + text(x, 700 - 13 * at, b) for at, (a, x, b) in enumerate(lines)]
    assert await read("a.pdf", drawn_pdf([b"".join(page)])) == [" ".join(f"{a} {b}" for a, _, b in lines)]


@needs_extra
async def test_an_arabic_ligature_keeps_its_order(read):
    glyphs = b"<61> <0645> <62> <06440627> <63> <0633> <64> <0644> <65> <0627>"
    mapping = b"begincmap 1 begincodespacerange <00> <ff> endcodespacerange 5 beginbfchar %b endbfchar" % glyphs
    font = b"<</Font<</F0<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 6 0 R>>>>>>"
    stream = b"<</Length %d>>stream\n%b\nendstream" % (len(mapping), mapping)
    made = drawn_pdf([text(72, 700, "abcde")], more=b"/Resources" + font, others=(stream,))
    assert await read("a.pdf", made) == ["السلام"]


@needs_extra
async def test_text_that_runs_up_the_page_is_read(read):
    page = b"0 1 -1 0 612 0 cm\n" + text(72, 500, "Wide tables are") + text(72, 487, "printed sideways.")
    assert await read("a.pdf", drawn_pdf([page])) == ["Wide tables are printed sideways."]


@needs_extra
async def test_what_was_typed_into_a_form_is_read(read):
    typed = text(2, 4, "Ada Lovelace")
    look = b"<</Subtype/Form/BBox[0 0 200 16]/Resources 3 0 R/Length %d>>stream\n%b\nendstream" % (len(typed), typed)
    field = b"/Annots[<</Subtype/Widget/FT/Tx/T(name)/F 4/Rect[120 696 320 712]/AP<</N 6 0 R>>>>]"
    assert await read("a.pdf", drawn_pdf([text(72, 700, "Name:")], more=field, others=(look,))) == [
        "Name: Ada Lovelace"
    ]


@needs_extra
@pytest.mark.slow
async def test_a_page_whose_font_maps_to_rubbish_is_read_by_ocr(read):
    mapping = b"begincmap 1 begincodespacerange <00> <ff> endcodespacerange 1 beginbfrange <21> <7e> <e021> endbfrange"
    font = b"<</Font<</F0<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 6 0 R>>>>>>"
    stream = b"<</Length %d>>stream\n%b\nendstream" % (len(mapping), mapping)
    made = drawn_pdf([text(72, 700, SCAN[0], 14)], more=b"/Resources" + font, others=(stream,))
    assert await read("a.pdf", made) == [SCAN[0]]


@needs_extra
async def test_a_scan_is_read_although_it_bears_a_stamp(parser):
    import pypdfium2

    document = pypdfium2.PdfDocument(pdf(["Typed", "COPY 17"]))
    image = pypdfium2.PdfImage.new(document)
    image.load_jpeg(BytesIO(saved(picture(SCAN, (900, 900)), "JPEG")))
    image.set_matrix(pypdfium2.PdfMatrix().scale(612, 612))
    (page := document[1]).insert_obj(image)
    page.gen_content()
    parsed = await parser.parse("a.pdf", saved(document))
    assert [each.page for each in parsed.blocks if each.text == " ".join(SCAN)] == [2]
    assert "COPY 17" in str(outline(parsed))


@needs_extra
async def test_each_page_of_a_tiff_is_read_whichever_way_it_lies(parser):
    pages = [picture(SCAN).rotate(angle, expand=True, fillcolor="white") for angle in (183, 90)]
    parsed = await parser.parse("fax", saved(pages[0], "TIFF", save_all=True, append_images=pages[1:]))
    assert [(each.page, each.text) for each in parsed.blocks] == [(1, " ".join(SCAN)), (2, " ".join(SCAN))]


@needs_extra
@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mirrored", "transparent", "sixteen bits", "blank"])
async def test_a_picture_is_read_as_it_is_shown(read, kind):
    from PIL import Image, ImageOps

    image, exif = picture(SCAN).convert("L"), Image.Exif()
    if kind == "blank":
        with pytest.raises(Unreadable, match="has no text"):
            await read("a.png", saved(picture([]), "PNG"))
        return
    if kind == "mirrored":
        image, exif[0x0112] = ImageOps.mirror(image), 2
    elif kind == "transparent":
        image = Image.merge("LA", [Image.new("L", image.size), ImageOps.invert(image)])
    else:
        image = image.convert("I").point(lambda value: value * 200 + 5000).convert("I;16")
    assert await read("a.png", saved(image, "PNG", exif=exif)) == [" ".join(SCAN)]


@needs_extra
async def test_a_word_file_keeps_its_structure(parser):
    import docx

    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Leave", 2)
    paragraph = document.add_paragraph("Un")
    paragraph.add_run("paid").bold = True
    paragraph.add_run(" leave exists.")
    for each in ("Ask", "Wait"):
        document.add_paragraph(each, "List Number")
    table = document.add_table(3, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Days"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Oslo"
    table.cell(1, 1).text, table.cell(2, 1).text = "25", "30"
    document.add_comment(paragraph.runs, "Too generous?")
    document.sections[0].footer.paragraphs[0].text = "Internal"
    parsed = await parser.parse("handbook.pdf", saved(document))
    days = [["Days", ""], ["Oslo", "25"], ["Oslo", "30"]]
    body = ["# Handbook", "## Leave", "Unpaid leave exists.", "1. Ask\n2. Wait", days]
    assert outline(parsed) == [*body, "# ", "Internal"]
    assert (parsed.title, {each.page for each in parsed.blocks}) == ("Handbook", {None})


@needs_extra
async def test_a_slide_keeps_its_number_its_groups_and_its_notes(parser):
    import pptx

    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Plan"
    slide.shapes.add_group_shape().shapes.add_textbox(1, 1, 99, 99).text = "Grouped"
    slide.notes_slide.notes_text_frame.text = "Say this"
    parsed = await parser.parse("deck.pptx", saved(deck))
    assert outline(parsed) == ["# Plan", "Grouped", "Say this"]
    assert (parsed.pages, {each.page for each in parsed.blocks}) == (2, {2})


@needs_extra
async def test_raised_and_struck_figures_stay_apart_in_word(read):
    import docx

    document = docx.Document()
    for paragraph in (document.add_paragraph(), document.add_table(2, 2).cell(0, 0).paragraphs[0]):
        runs = [paragraph.add_run(each) for each in ("10", "1", "2", " for ", "100", "80")]
        runs[1].font.superscript = runs[2].font.superscript = runs[4].font.strike = True
        runs[5].font.strike = False
    assert await read("a.docx", saved(document)) == ["10^12 for ~~100~~ 80", [["10^12 for ~~100~~ 80"]]]


@needs_extra
async def test_an_untitled_slide_ends_the_section_and_keeps_its_figures_apart(parser):
    import pptx

    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = "Plan"
    box = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(1, 1, 99, 99)
    for words, style in [("10", {"baseline": "0"}), ("6", {"baseline": "30000"}), ("5", {"strike": "sngStrike"})]:
        (run := box.text_frame.paragraphs[0].add_run()).text = words
        run.font._element.attrib.update(style)
    parsed = await parser.parse("deck.pptx", saved(deck))
    assert [(each.page, each.text) for each in parsed.blocks] == [(1, "Plan"), (2, ""), (2, "10^6 ~~5~~")]


@needs_extra
async def test_a_sheet_shows_values_as_its_user_sees_them(parser):
    import xlsxwriter

    values = [
        (1.0, "General", "1"),
        (0.1 + 0.2, "General", "0.3"),
        (0.075, "0.0%", "7.5%"),
        (-1234.5, '"$"#,##0.00_);("$"#,##0.00)', "-$1,234.50"),
        (2.5, "#,##0\\ [$€-407]", "3 €"),
        (501, "00000", "00501"),
        (950, '[>=1000000]0.0,,"M";0', "950"),
        (2500000, '[>=1000000]0.0,,"M";0', "2.5M"),
        (-950, '[>=1000000]0.0,,"M";0', "-950"),
        (0.5, "[>=1]0;0.0%", "50.0%"),
        (-200, '#,##0 "Dr";#,##0 "Cr"', "200 Cr"),
        (-200, "$0;[Red]0", "-200"),
        (-200, "0;-0", "-200"),
        (-200, '_($* #,##0_);_($* (#,##0);_($* "-"_);_(@_)', "-$200"),
        (0, '0.0;-0.0;"-"', "0"),
        (7, '0" a;b"', "7 a;b"),
        (0.5, ".00", "0.50"),
        (1234567, "#,##0,", "1234567"),
        (1.5, "0/8", "1.5"),
        (date(2024, 3, 1), "dd/mm/yyyy", "2024-03-01"),
        (datetime(2024, 3, 1, 9, 30), "d mmm yy h:mm", "2024-03-01 09:30"),
        (True, "General", "TRUE"),
    ]
    with xlsxwriter.Workbook(made := BytesIO()) as book:
        sheet = book.add_worksheet("Costs")
        sheet.merge_range("B1:C1", "Costs of 2024")
        sheet.write_row("B3", ["Row", "Value"])
        for at, (value, style, _) in enumerate(values):
            sheet.write(3 + at, 1, at)
            sheet.write(3 + at, 2, value, book.add_format({"num_format": style}))
        sheet.write(3 + len(values), 1, len(values))
        sheet.write_rich_string(3 + len(values), 2, "10", book.add_format({"font_script": 1}), "6")
        values.append((None, "", "10^6"))
        book.add_worksheet("Empty")
        book.add_worksheet("Sum").write_formula("XFD9000", "=1+1", None, 2)
    parsed = await parser.parse("costs.xlsx", made.getvalue())
    rows = [["Row", "Value"], *([str(at), each[2]] for at, each in enumerate(values))]
    assert (outline(parsed), parsed.notices) == (["# Costs", "Costs of 2024", rows, "# Empty", "# Sum", [["2"]]], ())


@needs_extra
async def test_a_formula_that_was_never_calculated_is_noticed(parser):
    import openpyxl

    (book := openpyxl.Workbook()).active.append(["Sum", "=1+1"])
    assert "no saved value" in (await parser.parse("a.xlsx", saved(book))).notices[0]


@needs_extra
@needs_samples
@pytest.mark.parametrize("name", SAMPLES)
async def test_each_sample_yields_its_phrase_in_its_place(parser, name):
    expected = json.loads((DATA / "expected.json").read_text("utf-8"))[f"documents/{name}"]
    parsed = await parser.parse(name, (DATA / "documents" / name).read_bytes(), expected.get("password"))
    texts = [
        [cell for row in each.rows for cell in row] if each.kind == "table" else [each.text] for each in parsed.blocks
    ]
    at = next(at for at, each in enumerate(texts) if any(expected["phrase"] in cell for cell in each))
    assert parsed.blocks[at].page == expected.get("page", expected.get("slide"))
    if "sheet" in expected:
        assert [each.text for each in parsed.blocks[:at] if each.kind == "heading"][-1] == expected["sheet"]


@needs_extra
@needs_samples
@pytest.mark.parametrize(("password", "cause"), [(None, "Give its password"), ("hunter2", "the password is wrong")])
async def test_a_locked_pdf_asks_for_its_password(parser, password, cause):
    with pytest.raises(Unreadable, match=f"^a.pdf is encrypted.*{cause}") as raised:
        await parser.parse("a.pdf", (DATA / "documents" / "password.pdf").read_bytes(), password)
    assert "hunter2" not in str(raised.value)


@needs_extra
@pytest.mark.slow
@pytest.mark.parametrize("name", ["1000 pages.pdf", "100000 rows.csv", "100000 rows.xlsx"])
async def test_a_long_file_is_read_to_its_end(read, name):
    import xlsxwriter

    rows = [[at, "Oslo", f"Order {at}", at / 8] for at in range(100_000)]
    if name.endswith("xlsx"):
        with xlsxwriter.Workbook(made := BytesIO()) as book:
            sheet = book.add_worksheet()
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
        content = made.getvalue()
    elif name.endswith("csv"):
        content = "\n".join(",".join(map(str, row)) for row in rows)
    else:
        content = pdf(["Some words. " * 250 + f"\nOrder {at}" for at in range(99_000, 100_000)])
    assert "Order 99999" in str((await read(name, content))[-1])


def bad(kind):
    import docx
    import openpyxl

    word = saved(docx.Document())
    if kind in ("bomb", "lying bomb"):
        made = bytearray(repacked(word, {"word/big.xml": bytes(40 << 20)}))
        if kind == "lying bomb":
            struct.pack_into("<I", made, made.rindex(b"PK\1\2") + 24, 100)
        return bytes(made)
    if kind == "pixel bomb":
        made = bytearray(saved(picture([]), "PNG"))
        struct.pack_into(">II", made, 16, 60_000, 60_000)
        struct.pack_into(">I", made, 29, zlib.crc32(made[12:29]))
        return bytes(made)
    with ZipFile(plain := BytesIO(), "w") as archive:
        archive.writestr("a.txt", "Hello")
    return {
        "entities": repacked(word, {"word/document.xml": b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}),
        "broken part": repacked(word, {"word/document.xml": b"<a"}),
        "cut archive": word[:5000],
        "blank document": word,
        "blank workbook": saved(openpyxl.Workbook()),
        "plain archive": plain.getvalue(),
    }[kind]


@needs_extra
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", b"", "is empty"),
        ("a.md", b" \n", "has no text"),
        ("a.html", b"<script>a()</script>", "has no text"),
        ("a.pdf", pdf([""]), "has no text"),
        ("a.pdf", pdf(["Hello"])[:200], "is corrupt"),
        ("a.pdf", b"Not found", "is corrupt"),
        ("a.png", b"\x89PNG\r\n\x1a\nrubbish", "is corrupt"),
        ("a.txt", random.Random(1).randbytes(4000), "is in an unknown format"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "is in an old Office format"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is an encrypted Office file"),
        ("a.docx", "bomb", "is refused as an archive bomb: it unpacks to"),
        ("a.docx", "lying bomb", "is refused as an archive bomb: a part is larger"),
        ("a.docx", "entities", "is refused as an archive bomb: it defines XML entities"),
        ("a.png", "pixel bomb", "is refused as a pixel bomb"),
        ("a.docx", "broken part", "is corrupt"),
        ("a.docx", "cut archive", "is corrupt"),
        ("a.docx", "blank document", "has no text"),
        ("a.xlsx", "blank workbook", "has no text"),
        ("a.zip", "plain archive", "is an archive"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
async def test_a_bad_file_fails_alone_with_its_name_and_the_cause(read, name, content, cause):
    with pytest.raises(Unreadable, match=f"^{name} {cause}"):
        await read(name, bad(content) if isinstance(content, str) else content)
    assert await read("next.txt", "Fine") == ["Fine"]
