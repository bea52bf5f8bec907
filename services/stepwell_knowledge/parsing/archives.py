"""Checks an Office file's archive before any library opens it."""

import copy
import re
import zipfile
from io import BytesIO

from stepwell_protocol.errors import Unreadable

MOST_BYTES, MOST_MEMBERS = 1 << 30, 20_000
_SMALL, _RATIO = 32 << 20, 100
"""An archive may unpack to that size, or to so many times its own. Sheets of like rows reach about 30."""
_KINDS = {
    "word": b"wordprocessingml.|ms-word.",
    "xl": b"spreadsheetml.|ms-excel.",
    "ppt": b"presentationml.|ms-powerpoint.",
}


def checked(content: bytes) -> str | None:
    """Whether it is for `word`, `xl` or `ppt`. Raises `Unreadable`."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        members = archive.infolist()
        size = sum(each.file_size for each in members)
        if len(members) > MOST_MEMBERS or size > min(MOST_BYTES, max(_SMALL, _RATIO * len(content))):
            raise _bomb(f"it unpacks to {size >> 20:,} MB in {len(members):,} parts")
        if "[Content_Types].xml" not in archive.namelist():
            return None
        for member in members:
            _check(archive, member)
        types = archive.read("[Content_Types].xml")
    return next((kind for kind, names in _KINDS.items() if re.search(rb"(%b)[\w.]+\.main\+xml" % names, types)), None)


def _check(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    if member.flag_bits & 1:
        raise Unreadable("is an encrypted archive, which is not opened. Save a copy without the password.")
    # Python unpacks the other methods with no bound, and Office never writes them.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _bomb("it is packed as Office never packs")
    # Python stops at the stated size, and would report a lie only as a bad checksum.
    probe = copy.copy(member)
    probe.file_size += 1 << 22
    with archive.open(probe) as part:
        size = len(start := part.read(1 << 16))
        while size <= member.file_size and (more := part.read(1 << 20)):
            size += len(more)
    if size > member.file_size:
        raise _bomb("a part is larger than it claims")
    # Office never writes entities either, though a picture in SVG may have some.
    if b"<!ENTITY" in start.replace(b"\0", b"") and member.filename.lower().endswith((".xml", ".rels")):
        raise _bomb("it defines XML entities")


def _bomb(sign: str) -> Unreadable:
    return Unreadable(f"is refused as an archive bomb: {sign}. If you trust it, save a new copy, or split it.")
