"""The little of the XKB extension that typing needs. python-xlib has none of it."""

import struct
from functools import lru_cache
from typing import Any, NamedTuple

from Xlib.protocol import rq

from stepwell_host.faults import Fault
from stepwell_host.linux.x11 import Server

_CORE_KEYBOARD, _KEYSYMS = 0x100, 2
_HEAD = (rq.Card8("opcode"), rq.Card8("minor"), rq.RequestLength(), rq.Binary("body"))


class _Question(rq.ReplyRequest):  # type: ignore[misc]
    _request = rq.Struct(*_HEAD)
    _reply = rq.Struct(rq.ReplyCode(), rq.Pad(1), rq.Card16("sequence_number"), rq.ReplyLength(), rq.Binary("raw"))


class _Order(rq.Request):  # type: ignore[misc]
    _request = rq.Struct(*_HEAD)


class State(NamedTuple):
    held: int
    locked: int
    group: int


class Xkb:
    def __init__(self, x: Server) -> None:
        if not (extension := x.display.query_extension("XKEYBOARD")):
            raise Fault("unsupported", "This X server has no XKEYBOARD extension. Turn that on.")
        self.display, self._opcode = x.display, extension.major_opcode
        self._send(_Question, 0, struct.pack("=HH", 1, 0))

    def state(self) -> State:
        raw = self._send(_Question, 4, struct.pack("=H2x", _CORE_KEYBOARD)).raw
        return State(held=raw[1] | raw[2], locked=raw[3], group=raw[4])

    def lock(self, modifiers: int, on: bool) -> None:
        self._send(_Order, 5, struct.pack("=HBB8x", _CORE_KEYBOARD, modifiers, modifiers if on else 0))

    def keys(self, group: int) -> dict[int, tuple[int, ...]]:
        """Each keycode's symbols in that layout, level by level."""
        raw = self._send(_Question, 8, struct.pack("=HH20x", _CORE_KEYBOARD, _KEYSYMS)).raw
        return _parsed(bytes(raw), group)

    def _send(self, kind: Any, minor: int, body: bytes) -> Any:
        return kind(display=self.display.display, opcode=self._opcode, minor=minor, body=body)


@lru_cache(1)
def _parsed(raw: bytes, group: int) -> dict[int, tuple[int, ...]]:
    keys, at, first, count = {}, 32, raw[9], raw[12]
    for code in range(first, first + count):
        info, width, length = struct.unpack_from("=4xBBH", raw, at)
        symbols, groups = struct.unpack_from(f"={length}I", raw, at + 8), info & 0xF
        own = group
        if group >= groups > 0:
            # A key with fewer layouts says whether to use its last, a given one, or to wrap around.
            own = groups - 1 if info & 0x40 else (info >> 4 & 3 if info & 0x80 else group) % groups
        keys[code] = symbols[own * width : (own + 1) * width] if any(symbols) else ()
        at += 8 + 4 * length
    return keys
