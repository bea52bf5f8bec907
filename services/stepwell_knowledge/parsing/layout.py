"""Pages of lines as blocks, from where the lines lie and how large they are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_low

from stepwell_knowledge.parsing.blocks import Block, Heading, Paragraph, Table
from stepwell_knowledge.parsing.columns import regions
from stepwell_knowledge.parsing.lines import BREAK, ITEM, Line, Page, Row, rows_of, wrapped
from stepwell_knowledge.parsing.tables import table, table_end


def blocks(pages: Sequence[Page]) -> list[Block]:
    usual = _usual([line for page in pages if not page.scanned for line in page.lines])
    found: list[Block] = []
    # How large the headings are whose sections are open.
    ranks: list[float] = []
    for number, page in enumerate(pages, 1):
        own, full = _usual(page.lines), sum(len(each.text) for each in page.lines) > 500
        size, bold = own if page.scanned or (full and own > usual) else usual
        for part in _page_parts(page.lines):
            if isinstance(part, Table):
                found.append(part.model_copy(update={"page": number}))
                continue
            text, first, last = _prose(*part), part[0][0], found[-1] if found else None
            prominent = first.size > 1.14 * size or (first.bold and not bold and first.size > 0.95 * size)
            # OCR cannot see weight.
            prominent |= page.scanned and text.isupper() and len(text) > 5 and len(part[0]) == 1
            if prominent and len(part[0]) <= 3 and _reads_as_heading(text):
                ranks = [*(each for each in ranks if each > 1.04 * first.size / size), first.size / size]
                found.append(Heading(text=text, level=len(ranks), page=number))
            elif isinstance(last, Paragraph) and last.page == number and first.long and _runs_on(last.text, text):
                found[-1] = Paragraph(text="".join(wrapped(last.text, text)), page=number)
            else:
                found.append(Paragraph(text=text, page=number))
    return _unbroken(found)


def unread(pages: Sequence[Page]) -> tuple[str, ...]:
    blank = [number for number, each in enumerate(pages, 1) if each.scanned and not (each.lines or each.doubtful)]
    doubtful = [number for number, each in enumerate(pages, 1) if each.doubtful]
    unsure = "OCR was unsure of these pages, which may be blurred, handwritten, or in a script that it lacks"
    return notice("OCR found no text on these pages", blank) + notice(unsure, doubtful)


def notice(what: str, pages: list[int]) -> tuple[str, ...]:
    more = f" and {len(pages) - 10} more" if len(pages) > 10 else ""
    return (f"{what}: {', '.join(map(str, pages[:10]))}{more}.",) if pages else ()


def _unbroken(found: list[Block]) -> list[Block]:
    """A hyphen at a line's end stays if the document has that compound, or has both halves but not the whole."""
    texts = (each.text.lower() for each in found if not isinstance(each, Table))
    words = {word for text in texts for word in re.findall(rf"[\w{BREAK}-]+", text)}

    def mended(match: re.Match[str]) -> str:
        head, tail = match[1].lower(), match[2].lower()
        halves = all(len(each) > 3 and each in words for each in (head, tail)) and head + tail not in words
        return match[0].replace(BREAK, "-" if halves or f"{head}-{tail}" in words else "")

    return [
        each.model_copy(update={"text": re.sub(rf"\b(\w+){BREAK}(\w+)", mended, each.text)})
        if not isinstance(each, Table) and BREAK in each.text
        else each
        for each in found
    ]


def _usual(lines: list[Line]) -> tuple[float, bool]:
    """The size and weight of most of the text."""
    counts: Counter[tuple[float, bool]] = Counter()
    for each in lines:
        counts[max(round(each.size, 1), 0.1), each.bold] += len(each.text)
    return counts.most_common(1)[0][0] if counts else (1, False)


def _reads_as_heading(text: str) -> bool:
    worded = sum(map(str.isalpha, text)) >= max(2, len(text) / 2)
    return worded and len(text) <= 150 and text[-1] not in ".,;" and not text[0].islower()


def _runs_on(before: str, after: str) -> bool:
    """From the foot of one column to the head of the next."""
    return len(before) > 80 and (before[-1].isalpha() or before[-1] in ",-") and after[0].islower()


def _page_parts(lines: list[Line]) -> Iterator[Table | tuple[list[Line], float]]:
    """A paragraph's lines come with their right margin."""
    for turn, _ in Counter(each.turn for each in lines).most_common():
        for region in regions([each for each in lines if each.turn == turn]):
            margin = max(each.right for each in region)
            yield from (each if isinstance(each, Table) else (each, margin) for each in _parts(rows_of(region)))


def _parts(rows: list[Row]) -> Iterator[Table | list[Line]]:
    """Tables, and the lines of each paragraph."""
    pitches = [below[0].top - above[0].top for above, below in pairwise(rows) if above[0].long]
    pitch = median_low(pitches) if len(pitches) > 2 else 0
    paragraph: list[Line] = []
    at = 0
    while at < len(rows):
        if (end := table_end(rows, at)) > at:
            yield from filter(None, [paragraph, table(rows[at:end])])
            paragraph, at = [], end
            continue
        line, *rest = rows[at]
        for each in rest:
            line = line.joined(each)
        if paragraph and not _continues(paragraph[-1], line, pitch):
            yield paragraph
            paragraph = []
        paragraph.append(line)
        at += 1
    if paragraph:
        yield paragraph


def _continues(last: Line, line: Line, pitch: float) -> bool:
    step = line.top - last.top
    close = not pitch or step < max(1.5 * line.size, 1.3 * pitch)
    if not last.text.endswith((".", ":", "?", "!")) and line.text[0].islower() and step < 2.6 * line.size and close:
        return last.bold <= line.bold or last.long
    alike = last.bold == line.bold and abs(last.size - line.size) < 0.08 * line.size
    indented = last.text.endswith(".") and 0.8 < (line.left - last.left) / line.size < 4 and not ITEM.match(last.text)
    return (
        alike
        and not indented
        and step < max((1.7 if line.bold else 1.5) * line.size, min(1.2 * pitch, 2.6 * line.size))
    )


def _prose(lines: list[Line], margin: float) -> str:
    parts = [lines[0].text]
    for last, line in pairwise(lines):
        # A line that had room for the next word was ended on purpose.
        room = margin - last.right > (len(line.text.split(" ")[0]) + 6) * 0.6 * line.size and not line.text[0].islower()
        parts[-1:] = [parts[-1], "\n", line.text] if room or ITEM.match(line.text) else wrapped(parts[-1], line.text)
    return re.sub(r"( ?\.){6,}", " …", re.sub(r"(?m)^[\ue000-\uf8ff] ", "• ", "".join(parts)))
