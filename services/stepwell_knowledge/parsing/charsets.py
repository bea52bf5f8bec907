"""Bytes as text, judged from the whole file."""

import codecs
import re
from contextlib import suppress

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROLS = re.compile(r"[\0-\x08\x0e-\x19\x1c-\x1f]")


def decoded(content: bytes, declared: str | None = None) -> str | None:
    """None if it is not text."""
    if (encoding := _encoding(content, declared)) is None:
        return None
    text = content.decode(encoding, "replace").rstrip("\0")
    return None if len(_CONTROLS.findall(text)) > len(text) / 50 else text


def _encoding(content: bytes, declared: str | None) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    with suppress(UnicodeError):
        content.decode()
        return "utf-8"
    from charset_normalizer import from_bytes

    best = from_bytes(content).best()
    return declared or (best.encoding if best else None)
