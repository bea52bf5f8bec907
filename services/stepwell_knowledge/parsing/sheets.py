"""A workbook, with values as its user sees them.

Docling's backend holds every cell as several objects, which a long sheet cannot afford. This streams the rows.
"""

import operator
import re
import zipfile
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache
from io import BytesIO

import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock

from stepwell_knowledge.parsing import grids
from stepwell_knowledge.parsing.blocks import Block, Heading, Parsed
from stepwell_knowledge.parsing.marks import Mark, marked

_WORDS = r"""((?:"[^"]*"|\[[^]]*]|[\\_*].|[^#\d?,."])*+)"""
_FIGURES = re.compile(rf"{_WORDS}((?:[#,]*#)?,?(?=0)|[#,]*#|)(0*)(?:\.(0*)(#*))?(,*){_WORDS}")
"""A section of a number format that is no fraction and has no exponent."""
_SECTION = re.compile(r"""((?:"[^"]*"|\[[^]]*]|[\\_*].|[^;])*+);""")
_CONDITION = re.compile(r"\[(<>|[<>]=?|=) *(-?\d*\.?\d+(?:[eE][-+]?\d+)?)]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}
_LITERAL = re.compile(r'"([^"]*)"|\[\$([^]-]*)[^]]*]|\\(.)|\[[^]]*]|[_*].')
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')


def read(content: bytes) -> Parsed:
    book = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True, keep_links=False, rich_text=True)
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
        case CellRichText():
            return "".join(marked([(str(each), _mark(each)) for each in value]))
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


def _mark(run: str | TextBlock) -> Mark:
    if isinstance(run, str):
        return ""
    if run.font.strike:
        return "struck"
    return "raised" if run.font.vertAlign == "superscript" else "lowered" if run.font.vertAlign == "subscript" else ""


def _number(value: float, style: str) -> str:
    """The plain value, where the format is not understood."""
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    if style == "General" or not abs(value) < 1e21:
        return plain
    sections = _sections(style)
    chosen = next((section for section, test, bound in sections if not test or _TESTS[test](value, bound)), "")
    if not (text := _figures(size := abs(Decimal(plain)), chosen)) or value >= 0:
        return text or plain
    # Words of its own, such as Cr, stand for the sign. A colour is lost here, and brackets are easily missed.
    own = set(re.sub(r"[-\u2212\d\s().,]", "", text)) - set(_figures(size, sections[0][0]) or text)
    if own and not _CONDITION.search(style):
        return text
    return "-" + re.sub(r"^([^\w(]*)\((.*)\)|^(\D*)[-\u2212]|[-\u2212]\s*$", r"\1\2\3", text).strip()


@lru_cache(256)
def _sections(style: str) -> list[tuple[str, str, float]]:
    """Each with the comparison that chooses it. Unless they say otherwise: positive, negative, zero."""
    sections = [each for each in _SECTION.findall(style + ";")[:3] if "@" not in _LITERAL.sub("", each)]
    usual = [[], [""], [">=", ""], [">", "<", ""]][len(sections)]
    stated = map(_CONDITION.search, sections)
    return [
        (section, found[1], float(found[2])) if found else (section, test, 0)
        for section, found, test in zip(sections, stated, usual, strict=True)
    ]


def _figures(number: Decimal, section: str) -> str | None:
    if not (found := _FIGURES.fullmatch(section)) or not any(found.group(2, 3, 4, 5)):
        return None
    before, after = (_LITERAL.sub(lambda each: each[1] or each[2] or each[3] or "", found[at]) for at in (1, 7))
    # A comma at the end divides by a thousand, which misleads unless a unit says so.
    if found[6] and not re.search(r"(?i)\b(k|m[mn]?|bn?|t|tsd|mio|mrd|thousands?|[mb]illions?)\b", after):
        return None
    number = number.scaleb(2 * _LITERAL.sub("", found[1] + found[7]).count("%") - 3 * len(found[6]))
    fixed, optional = len(found[4] or ""), len(found[5] or "")
    with localcontext(rounding=ROUND_HALF_UP):
        whole, _, part = f"{number:{',' * (',' in found[2])}.{fixed + optional}f}".partition(".")
    digits = f"{whole.zfill(len(found[3]))}.{part[:fixed]}{part[fixed:].rstrip('0')}".rstrip(".")
    return f"{before.lstrip()}{digits}{after}"


def _uncalculated(content: bytes) -> bool:
    with zipfile.ZipFile(BytesIO(content)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as part:
                    if _UNCALCULATED.search(part.read(1 << 20)):
                        return True
    return False
