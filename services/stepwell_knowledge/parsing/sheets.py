"""A workbook, with values as its user sees them.

Docling's backend holds every cell as several objects, which a long sheet cannot afford. This streams the rows.
"""

import re
import zipfile
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from io import BytesIO

import openpyxl

from stepwell_knowledge.parsing import grids
from stepwell_knowledge.parsing.blocks import Block, Heading, Parsed

_WORDS = r"""((?:"[^"]*"|\[[^]]*]|[\\_*].|[^#0?,"])*+)"""
_FIGURES = re.compile(rf"{_WORDS}([#,]*)(0*)(?:\.(0*)(#*))?{_WORDS}")
"""A number format that is no fraction and has no exponent."""
_LITERAL = re.compile(r'"([^"]*)"|\[\$([^]-]*)[^]]*]|\\(.)|\[[^]]*]|[_*].')
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')


def read(content: bytes) -> Parsed:
    book = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True, keep_links=False)
    blocks: list[Block] = []
    for name in book.sheetnames:
        blocks.append(Heading(text=name))
        if (sheet := book[name]) in book.worksheets:
            # The stated size is often wrong, either way.
            sheet.reset_dimensions()
            blocks += grids.blocks(
                {
                    cell.column: text
                    for cell in row
                    if cell.value is not None and (text := shown(cell.value, cell.number_format).strip())
                }
                for row in sheet.iter_rows()
            )
    notice = "Some formulas have no saved value. Open it in a spreadsheet program and save it, to have them read."
    return Parsed(
        blocks=blocks if any(each.kind != "heading" for each in blocks) else [],
        notices=(notice,) if _uncalculated(content) else (),
    )


def shown(value: object, style: str) -> str:
    """Dates are in ISO order, since a workbook leaves the order of most to its reader's locale."""
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, style)
        case datetime() if value.time() == time() or "h" not in style.lower():
            return value.date().isoformat()
        case datetime() | time():
            return str(value.replace(microsecond=0)).removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number(value: float, style: str) -> str:
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    found = None if style == "General" else _FIGURES.fullmatch(style.partition(";")[0])
    if not found or not (found[2] or found[3]) or not abs(value) < 1e21:
        return plain
    before, after = (_LITERAL.sub(lambda each: each[1] or each[2] or each[3] or "", found[at]) for at in (1, 6))
    number = abs(Decimal(plain)) * (100 if "%" in _LITERAL.sub("", found[1] + found[6]) else 1)
    fixed, optional = len(found[4] or ""), len(found[5] or "")
    with localcontext(rounding=ROUND_HALF_UP):
        whole, _, part = f"{number:{',' * (',' in found[2])}.{fixed + optional}f}".partition(".")
    digits = f"{whole.zfill(len(found[3]))}.{part[:fixed]}{part[fixed:].rstrip('0')}".rstrip(".")
    return f"{'-' * (value < 0)}{before.lstrip()}{digits}{after}"


def _uncalculated(content: bytes) -> bool:
    with zipfile.ZipFile(BytesIO(content)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as part:
                    if _UNCALCULATED.search(part.read(1 << 20)):
                        return True
    return False
