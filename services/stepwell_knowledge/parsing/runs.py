"""Writes marks into the text of a Word or PowerPoint file, since Docling drops its runs' formats in most places."""

import re
from io import BytesIO
from itertools import groupby
from typing import Any
from zipfile import ZipFile

from docx.opc.oxml import serialize_part_xml
from docx.oxml.parser import parse_xml

from stepwell_knowledge.parsing.marks import Mark, marked

_PARTS = re.compile(r"(word|ppt/slides|ppt/notesSlides)/[^/]+\.xml")
_SIGNS = re.compile(rb"vertAlign|strike|baseline=|rStyle")


def with_marks(content: bytes) -> BytesIO:
    with ZipFile(BytesIO(content)) as old:
        names = dict.fromkeys(old.namelist())
        defined = parse_xml(old.read("word/styles.xml")).findall("{*}style") if "word/styles.xml" in names else []
        styles = {_attribute(each, "styleId"): _mark(each.find("{*}rPr"), {}) for each in defined}
        changed = {name: part for name in filter(_PARTS.fullmatch, names) if (part := _part(old.read(name), styles))}
        if not changed:
            return BytesIO(content)
        with ZipFile(made := BytesIO(), "w") as new:
            for name in names:
                new.writestr(name, changed.get(name) or old.read(name))
    made.seek(0)
    return made


def _part(xml: bytes, styles: dict[str, Mark]) -> bytes | None:
    """None if it needs no mark."""
    if not _SIGNS.search(xml):
        return None
    root: Any = parse_xml(xml)
    changed = False
    for _, group in groupby(root.iter("{*}t", "{*}br", "{*}tab"), lambda each: next(each.iterancestors("{*}p"), None)):
        nodes = list(group)
        runs: list[tuple[str, Mark]] = [
            (each.text or "", _mark(each.getparent().find("{*}rPr"), styles)) if each.tag[-2:] == "}t" else (" ", "")
            for each in nodes
        ]
        for node, (old, _), new in zip(nodes, runs, marked(runs), strict=True):
            if new != old:
                node.text, changed = new, True
    return serialize_part_xml(root) if changed else None


def _mark(properties: Any, styles: dict[str, Mark]) -> Mark:
    """Word gives a run's format as elements, and PowerPoint as attributes."""
    if properties is None:
        return ""
    given = {each.tag.rpartition("}")[2]: _attribute(each, "val") for each in properties.iterchildren("{*}*")}
    struck = any(given.get(each, "0") not in ("0", "false", "off") for each in ("strike", "dstrike"))
    if struck or properties.get("strike", "noStrike") != "noStrike":
        return "struck"
    shift = properties.get("baseline", "").strip("0.%")
    if given.get("vertAlign") == "subscript" or shift.startswith("-"):
        return "lowered"
    if given.get("vertAlign") == "superscript" or shift:
        return "raised"
    return styles.get(given["rStyle"], "") if "rStyle" in given and not given.keys() & {"vertAlign", "strike"} else ""


def _attribute(element: Any, name: str) -> str:
    """In whichever namespace: strict files have their own."""
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")
