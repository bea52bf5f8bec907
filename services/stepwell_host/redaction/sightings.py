"""Which of the words that were read from a window are secret. It errs towards covering."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from stepwell_host.desktop import Box
from stepwell_host.redaction import ink, labels, misread
from stepwell_host.redaction.masking import Masker
from stepwell_host.redaction.ocr import Row, Word

_CONTROLS = re.compile(
    r"\W*(?:ok|cancel|show|hide|copy|paste|login|submit|next|back|close|save|apply|continue|unlock|reveal|help|reset"
    r"|change|generate|connect|confirm|required|optional|yes|no|edit|delete|username|email|name|\w)?\W*",
    re.IGNORECASE,
)
_EVERYDAY = re.compile(r"(?:[$€£][\d,.]+|\d\d?:\d\d(?::\d\d)?|\d{4}-\d\d-\d\d|~?(?:/[a-z][a-z._-]+){2,})[.,]?")


def sighted(rows: Sequence[Row], masker: Masker, width: int) -> list[Box]:
    """What to cover, in the pixels of a picture that is so wide."""
    lines = [[word for run in row for word in run] for row in rows]
    # An engine sees spaces where there are none.
    secret = _matched(rows, masker, -math.inf) | _matched(rows, masker, 0.27)
    blocks = []
    if masker.usual:
        secret |= {word for at in range(len(rows)) for word in _answers(rows, at)}
        blocks = list(_private_keys(lines, width))
        secret |= {word for row in rows for run in row for word in _split(run)}
    _spread(secret, lines, width)
    return blocks + [box for line in lines for box in _covers(line, secret)]


def _spelled(row: Row, least: float) -> tuple[str, list[Word | None]]:
    """Its text, and the word that each character is of. A gap is a space if it is that share of the height."""
    text, owners = "", list[Word | None]()
    for run in row:
        for last, word in zip([None, *run], run, strict=False):
            space = " " * (word.box.x - _right(last) >= least * word.box.height) if last else "  " * bool(text)
            text += space + (word.text or "?")
            owners += [None] * len(space) + [word] * len(word.text or "?")
    return text, owners


def _matched(rows: Sequence[Row], masker: Masker, least: float) -> set[Word]:
    spelled = [_spelled(row, least) for row in rows]
    texts, owners = [text for text, _ in spelled], [word for _, words in spelled for word in (*words, None)]
    whole = "\n".join(texts)
    spans = Masker(masker.literals, [each.pattern for each in masker.patterns], usual=False).spans(whole)
    letters = misread.folded(whole)
    spans += [span for each in masker.literals for span in misread.literal(each, letters)]
    for text, start in zip(texts, accumulate((len(each) + 1 for each in texts), initial=0), strict=False):
        # An owner's pattern should match in spite of a stray space, or a letter for a digit.
        places = [at for at, each in enumerate(text) if each != " "]
        tight = text.replace(" ", "")
        found = [
            (places[each.start()], places[each.end() - 1] + 1)
            for pattern in masker.patterns
            for spelling in (tight, tight.translate(str.maketrans("OoIlSB@", "0011580")))
            for each in pattern.finditer(spelling)
            if each[0]
        ]
        found += [*masker.spans(text), *misread.shapes(text)] if masker.usual else []
        spans += [(start + first, start + last) for first, last in found]
    return {word for first, last in spans for word in owners[first:last] if word}


def _split(run: Sequence[Word]) -> Iterator[Word]:
    """Pieces that make a token once they are put together."""
    for odd, group in groupby(run, lambda each: _odd(each) or bool(re.fullmatch("[a-f]+", each.text))):
        pieces = list(group)
        if odd and len(pieces) > 1 and max(len(each.text) for each in pieces) >= 7:
            yield from pieces if any(misread.tokens_in("".join(each.text for each in pieces))) else ()


def _answers(rows: Sequence[Row], at: int) -> Iterator[Word]:
    """The value beside a label, or else beneath it."""
    for place, run in enumerate(rows[at]):
        text = " ".join(each.text for each in run)
        if not labels.asks(misread.respelled(text)) or (len(run) > 4 and text[-1] not in ":="):
            continue
        label = ink.around([each.box for each in run])
        beneath = [
            other
            for row in rows[at + 1 : at + 5]
            for other in row
            if other[0].box.y < label.y + 4 * max(12, label.height)
            and ink.around([each.box for each in other]).within(Box(label.x, label.y, label.width + 40, 10_000))
        ]
        # One of a row of tabs or headings has others close before it.
        alone = not place or label.x - _right(rows[at][place - 1][-1]) > 4 * label.height
        beside = [
            other
            for other in rows[at][place + 1 :]
            if _value(other, sure=text[-1] in ":=" or (alone and len(other) == 1))
        ]
        if place and text[-1] not in ":=":
            yield from _column(rows[at + 1 :], label)
        yield from beside[0] if beside else next((each for each in beneath if _value(each, sure=False)), [])


def _column(rows: Sequence[Row], heading: Box) -> Iterator[Word]:
    """The cells under a table's heading."""
    last = heading
    for row in rows:
        for place, run in enumerate(row):
            box = ink.around([each.box for each in run])
            if box.y - last.y > 4 * max(12, heading.height):
                return
            if place and box.x < heading.x + heading.width and box.x + box.width > heading.x:
                text = " ".join(each.text for each in run)
                yield from () if _CONTROLS.fullmatch(text) or labels.asks(text) else run
                last = box


def _value(run: Sequence[Word], *, sure: bool) -> bool:
    text = " ".join(each.text for each in run)
    if not text:
        return run[0].box.width > 3 * run[0].box.height
    if _CONTROLS.fullmatch(text) or text.endswith(":") or labels.asks(text):
        return False
    return sure or (len(run) == 1 and not text.istitle()) or any(map(_odd, run))


def _odd(word: Word) -> bool:
    if _EVERYDAY.fullmatch(word.text):
        return False
    return not labels.plain(word.text) or word.sure < 0.6 or len(word.text) > 15 or word.text.isupper()


def _private_keys(lines: Sequence[Sequence[Word]], width: int) -> Iterator[Box]:
    """From a first line to a last one, or to the window's edge where the other is out of view."""
    top, done = None, 0
    for line in lines:
        text, box = " ".join(each.text for each in line), ink.around([each.box for each in line])
        if not (misread.near("PRIVATE KEY", text) and sum(map(str.isupper, text)) >= 10):
            continue
        if top is None and misread.near("BEGIN", text):
            top = box.y
        elif top is not None or "END" in text:
            top, done = done if top is None else top, box.y + box.height
            yield Box(0, top - 2, width, done - top + 4)
            top = None
    if top is not None:
        yield Box(0, top - 2, width, 100_000)


def _spread(secret: set[Word], lines: Sequence[Sequence[Word]], width: int) -> None:
    """To the other pieces of a token that was split, or wrapped."""
    places = {word: (row, at) for row, line in enumerate(lines) for at, word in enumerate(line)}
    left = list(secret)
    while left:
        row, at = places[word := left.pop()]
        line, tall = lines[row], max(10, word.box.height)
        near = [
            other
            for level in lines[max(0, row - 1) : row + 2]
            for other in level
            if abs(other.box.centre[1] - word.box.centre[1]) < 0.5 * max(word.box.height, other.box.height)
            and (apart := max(other.box.x - _right(word), word.box.x - _right(other))) < 1.5 * tall
            and (_odd(other) or apart < 0.27 * tall)
            and not (other.box.x < word.box.x and (other.text[-1:] in (":", "=") or labels.asks(other.text)))
        ]
        ends = not any(each.text for each in line[at + 1 :] if each.box.width > 2 * tall or len(each.text) > 1)
        if ends and (below := _neighbour(lines, row, 1, word)):
            first = next((each for each in below if each.text or each.box.width > tall), below[0])
            full = width - _right(word) < 4 * tall
            near += [first] * (full or (_odd(first) and len(first.text or "????") > 3 and first.text[-1:] != ":"))
        if not any(each.text for each in line[:at]) and (above := _neighbour(lines, row, -1, word)):
            last = next((each for each in reversed(above) if len(each.text) > 1 or each.box.width > tall), above[-1])
            full = _right(last) >= width - 4 * tall or (len(last.text) > 12 and _right(last) >= _right(word) - tall)
            near += [last] * (full and _odd(last))
        left += [each for each in near if each not in secret]
        secret.update(near)


def _neighbour(lines: Sequence[Sequence[Word]], row: int, way: int, word: Word) -> Sequence[Word]:
    """The next line up or down in the same text."""
    for at in (row + way, row + 2 * way):
        if 0 <= at < len(lines) and any(each.box.width > 4 for each in lines[at]):
            apart = abs(lines[at][0].box.centre[1] - word.box.centre[1])
            if 0.6 * word.box.height < apart < 2.1 * max(10, word.box.height):
                return lines[at]
    return []


def _covers(line: Sequence[Word], secret: set[Word]) -> Iterator[Box]:
    """Words that follow each other get one cover, which does not give their lengths away."""
    last = None
    for word in line:
        if word in secret:
            joined = last and word.box.x - _right(last) < 3 * word.box.height
            yield ink.grown(ink.around([word.box, last.box]) if last and joined else word.box, 2, 1)
        last = word if word in secret else None


def _right(word: Word) -> int:
    return word.box.x + word.box.width
