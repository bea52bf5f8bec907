"""Bytes as text, judged from the whole file.

Charset-normalizer samples a file, and misreads one in which only a few names are beyond ASCII. So this asks which
encoding makes those words look most like some language.
"""

import codecs
import re
from contextlib import suppress
from itertools import product

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROLS = re.compile(r"[\0-\x08\x0e-\x19\x1c-\x1f]")
_WESTERN = ("àâçèéêëîïôùûœäöüß", "áéíñóúüàâãçêôõªºèìòù", "åäæéöøü")
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýžäľôćđ", "áéíóöőúüű", "ăâîşţ")
# The letters of a language or a family. In a tie the first encoding wins.
_LATIN = [
    *product(["cp1252"], _WESTERN),
    ("cp1254", "çğıöşüİâ"),
    *product(["cp1250", "iso8859_2"], _CENTRAL),
    ("cp1252", "áðéíóúýþæö"),
    ("cp1257", "ąčęėįšųūžāēģīķļņ"),
    *product(["mac_roman", "cp850"], _WESTERN),
]
_COMMONEST = [
    ("cp1251", "оеаинтсрвлкмі"),
    ("cp1253", "αοιετσνηυρπκςάί"),
    ("cp1255", "יוהלארמתבשם"),
    ("cp1256", "اليمونرتبهةع"),
    ("cp874", "านรอกเงมยลวดทสตะ\u0e48\u0e49\u0e31\u0e35"),
    *product(["koi8_r", "cp866"], ["оеаинтсрвлкм"]),
]
_SIGNS = "\xa0€£¥¢§©®™°±²³µ·«»¿¡¼½¾\xd7\u2013—\u2018\u2019“”„•…"
# Each standard keeps its punctuation and its common characters between certain bytes.
_EASTERN = {
    "cp949": rb"[\xa1\xa3\xb0-\xc8][\xa1-\xfe]",
    "gb18030": rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]",
    "cp932": rb"[\x81-\x83\x88-\x98\xee\xfb].",
    "euc_jp": rb"[\xa1\xa4\xa5\xb0-\xcf].",
    "cp950": rb"[\xa1\xa4-\xc6].",
}


def decoded(content: bytes, declared: str | None = None) -> str | None:
    """None if it is not text. What cannot be decoded becomes U+FFFD."""
    if (encoding := _unicode(content) or _declared(declared) or _guessed(content)) is None:
        return None
    text = content.decode(encoding, "replace").rstrip("\0")
    return None if len(_CONTROLS.findall(text)) > len(text) / 50 else text


def _unicode(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    if b"\0" in content.rstrip(b"\0"):
        # Spaces, commas and line ends are in every script's text, and show how wide a character is.
        wide = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
        plain = {each: len(re.findall(r"[ -~\t\n]", content[: 1 << 16].decode(each, "replace"))) for each in wide}
        if plain[best := max(wide, key=plain.__getitem__)] > min(len(content), 1 << 16) / 50:
            return best
    if content.isascii():
        return "iso2022_jp_ext" if b"\x1b$B" in content else "ascii"
    # A stray byte does not undo UTF-8, which other encodings seldom spell by chance.
    text = content.decode(errors="ignore")
    lost, kept = len(content) - len(text.encode()), len(text) - len(text.encode("ascii", "ignore"))
    return "utf-8" if lost * 2 <= kept else None


def _declared(label: str | None) -> str | None:
    """As browsers take it. A page that says UTF-8 has been found not to be."""
    wider = {"iso8859-1": "cp1252", "shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949"}
    with suppress(LookupError, UnicodeError):
        name = codecs.lookup(label or "").name
        b"a".decode(name, "replace")
        return None if name.startswith(("utf", "ascii")) else wider.get(name, name)
    return None


def _guessed(content: bytes) -> str | None:
    # Only words beyond ASCII tell encodings apart, wherever they are.
    words = [word for word in dict.fromkeys(re.split(rb"[\0-\x2f]+", content)) if not word.isascii()]
    sample = b" ".join(words[:: len(words) // 1000 + 1])[: 1 << 14]
    # Accents do not come in long runs.
    latin = 1 - len(b"".join(re.findall(rb"[\x80-\xff]{4,}", sample))) / len(sample)
    fits = [(latin * _share(sample, each, letters + _SIGNS), each) for each, letters in _LATIN]
    fits += [(_eastern(sample, each), each) for each in _EASTERN]
    # The commonest letters make up about two thirds of a text, and none stands in a Latin word.
    apart = b" ".join(word for word in sample.split() if not re.search(rb"[A-Za-z][\xc0-\xff]|[\xc0-\xff][a-z]", word))
    weight = len(apart) / len(sample)
    fits += [(min(0.95, 1.3 * weight * _share(apart, each, letters)), each) for each, letters in _COMMONEST]
    fit, encoding = max(fits, key=lambda each: each[0])
    return encoding if fit > 0.25 or len(content.decode("ascii", "ignore")) > 0.9 * len(content) else None


def _share(sample: bytes, encoding: str, letters: str) -> float:
    """Of the characters beyond ASCII, those that are among `letters` and in a likely place."""
    text, likely = f" {sample.decode(encoding, 'replace')} ", set(letters + letters.upper())
    fitting = [
        this in likely
        and not (before.islower() and this.isupper())
        and not (this in "£¥³±¼¾§©«»„“”" and before.isalpha() and after.isalpha())
        for before, this, after in zip(text, text[1:], text[2:], strict=False)
        if not this.isascii()
    ]
    return sum(fitting) / (len(fitting) or 1)


def _eastern(sample: bytes, encoding: str) -> float:
    beyond = [each for each in sample.decode(encoding, "replace") if not each.isascii()]
    common = sum(bool(re.fullmatch(_EASTERN[encoding], each.encode(encoding, "replace"), re.S)) for each in beyond)
    # An accent and the letter after it can pass for one character, but seldom for two in a row.
    paired = len("".join(re.findall(r"[^\0-\x7f]{2,}", sample.decode(encoding, "replace")))) / (len(beyond) or 1)
    return (common - 4 * beyond.count("\ufffd")) / (len(beyond) or 1) * min(1, 0.3 + paired)
