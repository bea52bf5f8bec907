"""chart.py ACCOUNTS.json: writes revenue.xlsx, with the accounts from the largest down, and a bar chart.

It needs only the standard library, so that the demo installs nothing.
"""

import json
import sys
import zipfile
from xml.sax.saxutils import escape

OOXML = "http://schemas.openxmlformats.org"
LINKS = f"{OOXML}/officeDocument/2006/relationships"
SHEET = f'xmlns="{OOXML}/spreadsheetml/2006/main" xmlns:r="{LINKS}"'
ART = f'xmlns:a="{OOXML}/drawingml/2006/main" xmlns:c="{OOXML}/drawingml/2006/chart" xmlns:r="{LINKS}"'
TYPES = {
    "xl/workbook.xml": "spreadsheetml.sheet.main",
    "xl/worksheets/sheet1.xml": "spreadsheetml.worksheet",
    "xl/drawings/drawing1.xml": "drawing",
    "xl/charts/chart1.xml": "drawingml.chart",
}


def sheet(rows: list[tuple[str, str | float]]) -> str:
    def cell(place: str, value: str | float) -> str:
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    lines = "".join(f'<row r="{n}">{cell(f"A{n}", a)}{cell(f"B{n}", b)}</row>' for n, (a, b) in enumerate(rows, 1))
    widths = '<cols><col min="1" max="2" width="24" customWidth="1"/></cols>'
    return f'<worksheet {SHEET}>{widths}<sheetData>{lines}</sheetData><drawing r:id="link"/></worksheet>'


def chart(title: str, last: int) -> str:
    def axis(kind: str, own: int, side: str) -> str:
        parts = f'<c:axId val="{own}"/><c:scaling/><c:delete val="0"/><c:axPos val="{side}"/>'
        return f'<c:{kind}>{parts}<c:crossAx val="{3 - own}"/></c:{kind}>'

    return f"""<c:chartSpace {ART}><c:chart>
<c:title><c:tx><c:rich><a:bodyPr/><a:p><a:r><a:t>{escape(title)}</a:t></a:r></a:p></c:rich></c:tx>
<c:overlay val="0"/></c:title>
<c:plotArea><c:barChart><c:barDir val="col"/><c:grouping val="clustered"/><c:varyColors val="0"/>
<c:ser><c:idx val="0"/><c:order val="0"/><c:spPr><a:solidFill><a:srgbClr val="2F6F8F"/></a:solidFill></c:spPr>
<c:cat><c:strRef><c:f>Report!$A$2:$A${last}</c:f></c:strRef></c:cat>
<c:val><c:numRef><c:f>Report!$B$2:$B${last}</c:f></c:numRef></c:val></c:ser>
<c:axId val="1"/><c:axId val="2"/></c:barChart>{axis("catAx", 1, "b")}{axis("valAx", 2, "l")}</c:plotArea>
</c:chart></c:chartSpace>"""


def drawing() -> str:
    return f"""<wsDr xmlns="{OOXML}/drawingml/2006/spreadsheetDrawing" {ART}><oneCellAnchor>
<from><col>3</col><colOff>0</colOff><row>1</row><rowOff>0</rowOff></from><ext cx="7200000" cy="3800000"/>
<graphicFrame><nvGraphicFramePr><cNvPr id="1" name="Chart"/><cNvGraphicFramePr/></nvGraphicFramePr><xfrm/>
<a:graphic><a:graphicData uri="{OOXML}/drawingml/2006/chart"><c:chart r:id="link"/></a:graphicData></a:graphic>
</graphicFrame><clientData/></oneCellAnchor></wsDr>"""


def link(kind: str, target: str) -> str:
    entry = f'<Relationship Id="link" Type="{LINKS}/{kind}" Target="/{target}"/>'
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{entry}</Relationships>'


def main(source: str, target: str = "revenue.xlsx") -> None:
    with open(source, encoding="utf-8") as file:
        rows = sorted(((str(it["name"]), float(it["revenue"])) for it in json.load(file)), key=lambda row: -row[1])
    office, (book, page, art, plot) = "application/vnd.openxmlformats-", TYPES
    kinds = f'<Default Extension="rels" ContentType="{office}package.relationships+xml"/>'
    kinds += "".join(
        f'<Override PartName="/{k}" ContentType="{office}officedocument.{v}+xml"/>' for k, v in TYPES.items()
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{OOXML}/package/2006/content-types">{kinds}</Types>',
        "_rels/.rels": link("officeDocument", book),
        book: f'<workbook {SHEET}><sheets><sheet name="Report" sheetId="1" r:id="link"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": link("worksheet", page),
        page: sheet([("Account", "Revenue"), *rows]),
        "xl/worksheets/_rels/sheet1.xml.rels": link("drawing", art),
        art: drawing(),
        "xl/drawings/_rels/drawing1.xml.rels": link("chart", plot),
        plot: chart("Revenue by account", len(rows) + 1),
    }
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as made:
        for name, text in parts.items():
            made.writestr(name, f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n{text}')
    sys.stdout.write(f"{target} has {len(rows)} rows and a chart.\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
