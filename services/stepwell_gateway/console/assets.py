"""The stylesheet and the scripts. Their address holds a digest of them all, so a browser may keep them for ever."""

import hashlib
from functools import cache
from pathlib import Path

from fastapi import Response

from stepwell_gateway.console.visits import new_router
from stepwell_protocol.errors import NotFound

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

router = new_router()


@cache
def _files() -> dict[str, bytes]:
    found = sorted(Path(__file__).with_name("static").iterdir())
    return {each.name: each.read_bytes() for each in found if each.suffix in _TYPES}


@cache
def edition() -> str:
    return hashlib.sha256(b"".join(_files().values())).hexdigest()[:12]


@router.get("/static/{wanted}/{name}")
async def asset(wanted: str, name: str) -> Response:
    if name not in _files():
        raise NotFound("There is no such file. Reload the page.")
    # During an upgrade, a page of one release may ask a gateway of another.
    keeping = {"Cache-Control": "public, max-age=31536000, immutable"} if wanted == edition() else {}
    return Response(_files()[name], media_type=_TYPES[Path(name).suffix], headers=keeping)
