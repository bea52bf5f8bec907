"""What the console gives as files."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from fastapi import Response

# A spreadsheet may split cells at a semicolon or a tab, whatever the quotes say, and may take full-width signs.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|\")*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r\n])")


def attachment(name: str, content: bytes, kind: str) -> Response:
    return Response(
        content,
        media_type=kind,
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"},
    )


def table(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    """As CSV, in which no text is a formula. The byte order mark is for Excel."""
    writer = csv.writer(text := io.StringIO())
    writer.writerows([_FORMULA.sub("'", it) if isinstance(it, str) else it for it in row] for row in (header, *rows))
    return attachment(name, text.getvalue().encode("utf-8-sig"), "text/csv")
