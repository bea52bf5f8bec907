"""Secrets that can be told by their shape alone. Each search takes time in step with the length of its text."""

import re
from collections.abc import Iterator

_KNOWN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        swh?_[\w-]{43,}+
      | sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}+ | sk-[A-Za-z0-9]{20}[\w-]*+
      | [sr]k_(?:live|test)_\w{10,}+ | whsec_[\w+/=]{20,}+
      | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,}+
      | gh[pousr]_\w{30,}+ | github_pat_\w{20,}+ | glpat-[\w-]{20,}+
      | (?:xox[a-z]|xapp)-[\w-]{10,}+ | hooks\.slack\.com/services/[\w/]{20,}+
      | AIza[\w-]{30,}+ | ya29\.[\w.-]{20,}+ | GOCSPX-[\w-]{20,}+
      | (?:hf|npm|gsk|shpat|dop_v1)_[A-Za-z0-9]{30,}+ | pypi-AgE[\w-]{20,}+ | SG\.[\w-]{20,30}+\.[\w-]{20,}+
      | eyJ[\w-]{10,}+(?:\.[\w-]*+){0,4}+
    )""",
    re.VERBOSE | re.ASCII,
)
_URL = re.compile(r"://[^\s:/@]{0,200}+:(?!\d{1,5}(?:[/\s]|\Z))((?:[^\s/@]{0,200}+@){0,3}[^\s/@]{1,200}+)@")
_BEARER = re.compile(
    r"(?:\bbearer(?= +(?![a-z]{1,15}\b[^\w-]|[a-z]{1,15}\Z))|authorization[\"']?: ?[\"']?(?:basic|token|bearer))"
    r" {1,4}+([\w.~+/=-]{8,}+)",
    re.IGNORECASE | re.ASCII,
)
_BEGIN = re.compile(r"-{3,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{3,5}")
_END = re.compile(r"-{3,5} ?END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{3,5}")
_CARD = re.compile(
    r"(?<![\w.])(?=[2-6])(?=(\d{13,19}|\d{4}([ -])\d{4}\2\d{4}\2\d{4}|\d{4}[ -]\d{6}[ -]\d{4,5})(?!\w|\.\d))", re.ASCII
)
_IBAN = re.compile(r"\b(?=([A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}))", re.ASCII)
_SSN = re.compile(r"(?<![\w-])(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?![\w-])", re.ASCII)
_RUN = re.compile(r"[A-Za-z0-9+/_-]{20,}+={0,2}")
_PART = re.compile(r"[A-Za-z0-9]{20,}+")
_PIECE = re.compile(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++")
_HEX = re.compile(r"(?:0x)?[0-9a-f]++|[0-9A-F]++")
NUMBERING = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d(?:T[\d-]{2,8}Z?)?", re.IGNORECASE)
_PATH = re.compile(r"(?<![^\s\"'(=])(?:~?/|\.\.?/|[A-Za-z]:\\)\S++")
_UNSAYABLE = re.compile(r"[b-df-hj-np-tv-xz]{4,}+", re.IGNORECASE)


def found(text: str) -> Iterator[tuple[int, int]]:
    for shape in (_KNOWN, _URL, _BEARER, _SSN):
        yield from (each.span(each.lastindex or 0) for each in shape.finditer(text))
    yield from (each.span(1) for each in _CARD.finditer(text) if _luhn(each[1]))
    yield from _ibans(text)
    yield from _private_keys(text)
    yield from _random(text)


def jumbled(token: str) -> bool:
    """Whether it is more like random characters than like words and numbers that have been run together."""
    pieces = _PIECE.findall(token)
    size = sum(map(len, pieces))
    if not size or all(map(str.isdigit, pieces)):
        return False
    unbroken = len(pieces) - len(re.findall(r"[A-Za-z0-9]++", token))
    worded = sum(len(each) for each in pieces if len(each) >= 3 and _sayable(each))
    amid = len(re.findall(r"[A-Za-z]\d++(?=[A-Za-z])", token))
    if (unbroken >= size / 5 and worded < 0.6 * size) or amid >= max(4, size / 11):
        return True
    vowels = sum(map(token.lower().count, "aeiouy"))
    return sum(map(len, _UNSAYABLE.findall(token))) >= 0.45 * size and vowels < size / 4 and len(set(token)) >= 10


def _sayable(piece: str) -> bool:
    return 0.2 <= sum(map(piece.lower().count, "aeiouy")) / len(piece) <= 0.7 and not _UNSAYABLE.match(piece)


def _random(text: str) -> Iterator[tuple[int, int]]:
    pathed = bytearray(len(text))
    for path in _PATH.finditer(text):
        pathed[path.start() : path.end()] = b"\1" * len(path[0])
    for run in _RUN.finditer(text):
        bare = NUMBERING.sub("", run[0])
        cased = bare not in (bare.lower(), bare.upper())
        if len(bare) >= 24 and cased and jumbled(bare) and not re.search(r"/[a-z]{3,}/[a-z]{3}", bare[:12]):
            yield run.span()
            continue
        for part in _PART.finditer(text, *run.span()):
            # A folder that is named by a hash is no secret.
            if _HEX.fullmatch(part[0]):
                if len(part[0]) >= 32 and not part[0].isdigit() and len(set(part[0])) > 6 and not pathed[part.start()]:
                    yield part.span()
            elif jumbled(part[0]):
                yield part.span()


def _luhn(number: str) -> bool:
    digits = [int(each) for each in reversed(number) if each.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0


def _ibans(text: str) -> Iterator[tuple[int, int]]:
    for each in _IBAN.finditer(text):
        # A word in capitals may follow it.
        for end in (len(each[1]), *(at for at in range(len(each[1]) - 1, 14, -1) if each[1][at] == " ")):
            bare = each[1][:end].replace(" ", "")
            if len(bare) >= 15 and int("".join(str(int(one, 36)) for one in bare[4:] + bare[:4])) % 97 == 1:
                yield each.start(), each.start() + end
                break


def _private_keys(text: str) -> Iterator[tuple[int, int]]:
    at = 0
    while begin := _BEGIN.search(text, at):
        end = _END.search(text, begin.end())
        at = end.end() if end else len(text)
        yield begin.start(), at
