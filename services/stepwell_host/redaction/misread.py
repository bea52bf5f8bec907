"""Secrets in text that OCR has read, and so has misspelled and split."""

import re
import unicodedata
from collections.abc import Iterator

from stepwell_host.redaction import labels, tokens

_ALIKE = {each: group[0] for group in ("0oqdø@", "1il|!j", "5s$", "2z", "8b", "9g", "vu", "ce") for each in group}
_DIGIT = r"[\dOoQDIlSsBZ|@ø]"
_CARD = re.compile(
    rf"(?<![\w.,])(?:{_DIGIT}{{14,19}}|{_DIGIT}{{4}}(?:[ .-]{{0,2}}{_DIGIT}{{4}}){{3}}"
    rf"|{_DIGIT}{{4}}(?:[ -]{_DIGIT}{{3,6}}){{3}}|{_DIGIT}{{4}}[ -]?{_DIGIT}{{6}}[ -]?{_DIGIT}{{4,5}})(?![.,]?\d)"
)
_IBAN = re.compile(rf"\b[A-Z][A-Z1l£]{{0,2}} ?£?{_DIGIT}{{2}}(?: {{0,2}}[A-Z\dol@]){{11,32}}+")
_DASH = r"[ .·]{0,2}[-\u2013—~][ -]{0,2}"
_SSN = re.compile(rf"(?<![\w-]){_DIGIT}{{3}}{_DASH}{_DIGIT}{{2}}{_DASH}{_DIGIT}{{4}}(?![\d-])")
_PREFIX = re.compile(
    r"(?<![A-Za-z])(?:(?i:swh?[_ ]{1,2}(?=\S{0,12}\d)|sk[-_ ]{1,2}(?:ant|pro|[l1i]ive|test)|gh[pousr]_|github.pat"
    r"|x[o0]x[abprs]-)|A[KS][I1lT]A|A[I1l]za|ey[J\]])\S{6,}+"
)
_URL = re.compile(r"(?://|[:;] ?[/l1I]{2}) ?(?:[^\s:;/@]{1,60}+ ?[:;] ?)?((?:[^\s@]{1,100}+ ?){1,3}+)(?<!/)@")
_LONG = re.compile(r"\S{16,}+")
_LABELS = ("password", "passphrase", "passwort", "kennwort", "contrasena", "apikey", "secret", "token", "bearer")
_LABELLED = re.compile(r"([^\s:;=]{5,40}+) ?[:;=]")


def folded(text: str) -> tuple[str, list[int]]:
    """Its letters and digits, with those that look alike made the same, and where each of them was."""
    kept = [
        (_ALIKE.get(letter, letter), at)
        for at, each in enumerate(text)
        if (letter := unicodedata.normalize("NFKD", each)[0].lower()[0]).isalnum() or letter in _ALIKE
    ]
    return "".join(letter for letter, _ in kept), [at for _, at in kept]


def literal(secret: str, text: tuple[str, list[int]]) -> Iterator[tuple[int, int]]:
    """In folded text: all of it with one letter in four wrong, or a long part of it, as when it is half out of view."""
    (wanted, _), (letters, places) = folded(secret), text
    if len(wanted) < 4:
        return
    ends = _ends(wanted, letters, len(wanted) // 4 if len(wanted) >= 8 else len(wanted) // 6)
    # Its ends are uncertain by a letter, which may be the next word's.
    found = [(max(0, end + 2 - len(wanted)), max(0, end - 1)) for end in ends]
    parts = {wanted[at : at + 10] for at in range(len(wanted) - 9)}
    found += [(at, at + 9) for at in range(len(letters) - 9) if letters[at : at + 10] in parts]
    yield from ((places[first], places[last] + 1) for first, last in found)


def shapes(line: str) -> Iterator[tuple[int, int]]:
    """No checksum is asked for, since one wrong digit would fail it."""
    for shape in (_CARD, _IBAN, _SSN):
        yield from (each.span() for each in shape.finditer(line) if sum(map(str.isdigit, each[0])) >= 7)
    yield from (each.span(1) for each in _URL.finditer(line))
    yield from tokens_in(line)
    yield from labels.values(respelled(line))


def tokens_in(line: str) -> Iterator[tuple[int, int]]:
    yield from (each.span() for each in _PREFIX.finditer(line))
    for each in _LONG.finditer(line):
        if not re.match(r"~?/[a-z]+/|[A-Z]:\\|\w+://|\S+@\S+:[~/]", each[0]) and _random(each[0]):
            yield each.span()


def respelled(line: str) -> str:
    """With labels that were nearly read put right, and everything where it was."""

    def right(found: re.Match[str]) -> str:
        word, sign = found[1], found[0][len(found[1]) :].replace(";", ":")
        bare = word.rstrip("\"'”")
        for label in _LABELS:
            end, wanted = folded(bare[-len(label) :])[0], folded(label)[0]
            if len(bare) >= len(label) - 1 and any(_ends(wanted, " " + end, 1 + (len(label) >= 8))):
                spelled = "passwd" if len(label) >= 8 else "token"
                return spelled.rjust(len(word)) + sign if not labels.is_secret_label(bare) else word + sign
        return found[0]

    return _LABELLED.sub(right, line)


def near(wanted: str, line: str) -> bool:
    return any(_ends(folded(wanted)[0], " " + folded(line)[0], len(wanted) // 5))


def _random(word: str) -> bool:
    bare = tokens.NUMBERING.sub("", word)
    if re.search(r"\.[a-z]{2,4}\W?$", bare):
        bare = max(re.split(r"[._/-]", bare), key=len)
    letters, digits = sum(map(str.isalpha, bare)), sum(map(str.isdigit, bare))
    if letters >= 2 and digits >= 8 and re.search(r"[\da-fA-FlIOoS]{30}", bare):
        return True
    return letters >= 5 and letters + digits >= 16 and tokens.jumbled(re.sub(r"[|@$!]", "1", bare))


def _ends(wanted: str, text: str, wrong: int) -> Iterator[int]:
    """Where `wanted` best ends in `text` with at most so many edits, by Myers's bit vectors."""
    where: dict[str, int] = {}
    for at, each in enumerate(wanted):
        where[each] = where.get(each, 0) | 1 << at
    full, last = (1 << len(wanted)) - 1, 1 << len(wanted) - 1
    up, down, edits = full, 0, len(wanted)
    best: tuple[int, int] | None = None
    for at, each in enumerate(text):
        same = where.get(each, 0)
        level = (((same & up) + up) ^ up) | same | down
        more, fewer = down | ~(level | up) & full, up & level
        edits += bool(more & last) - bool(fewer & last)
        up, down = (fewer << 1 | ~(level | more << 1)) & full, more << 1 & level & full
        if edits <= wrong:
            best = min(best or (edits, -at), (edits, -at))
        elif best:
            yield -best[1]
            best = None
    if best:
        yield -best[1]
