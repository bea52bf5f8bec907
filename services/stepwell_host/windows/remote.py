"""Memory in a control's own process. Windows copies nothing across for the common controls' messages."""

import ctypes
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_int32

from stepwell_host.desktop import Box
from stepwell_host.windows.frames import pid_of
from stepwell_host.windows.native import Rect, decoded, kernel32, process, send

PROCESS_VM_OPERATION, PROCESS_VM_READ, PROCESS_VM_WRITE, PROCESS_QUERY_LIMITED_INFORMATION = 8, 0x10, 0x20, 0x1000
MEM_COMMIT, MEM_RESERVE, MEM_RELEASE, PAGE_READWRITE = 0x1000, 0x2000, 0x8000, 4
ROOM = 1024
"""For text, in UTF-16 units."""
_HEAD, _SIZE = 256, 256 + 2 * 65536


def layout(fields: str, narrow: bool) -> struct.Struct:
    """`P` is a pointer of that process, which may be a 32-bit one."""
    return struct.Struct(fields.replace("P", "I" if narrow else "Q"))


class Remote:
    """A structure at `address`, and its text at `text_at`."""

    def __init__(self, window: int, handle: int, address: int) -> None:
        self._window, self._handle, self.address, self.text_at = window, handle, address, address + _HEAD
        kernel32.IsWow64Process(handle, byref(narrow := c_int32()))
        self._narrow = bool(narrow.value)

    def ask(self, message: int, wparam: int, fields: str, *values: int) -> tuple[int, ...] | None:
        """The structure as the control has left it. None if it has answered 0."""
        shape = layout(fields, self._narrow)
        data = shape.pack(*values).ljust(_HEAD + 2, b"\0")
        kernel32.WriteProcessMemory(self._handle, self.address, data, len(data), None)
        answer = send(self._window, message, wparam, self.address)
        return shape.unpack(self._read(self.address, shape.size)) if answer else None

    def size(self, fields: str) -> int:
        return layout(fields, self._narrow).size

    def pointer(self, answered: int) -> int:
        """A 32-bit control's answer arrives with its sign extended."""
        return answered & 0xFFFFFFFF if self._narrow else answered

    def box(self, message: int, wparam: int, fields: str = "", *values: int) -> Box:
        """Empty if there is none."""
        found = self.ask(message, wparam, fields, *values) is not None
        return Rect.from_buffer_copy(self._read(self.address, 16)).box if found else Box(0, 0, 0, 0)

    def text(self, address: int = 0) -> str:
        """A control may point to text of its own, where reading too far would fail."""
        address = address or self.text_at
        in_page = min(4096 - address % 4096, 2 * ROOM)
        return decoded(self._read(address, in_page) + self._read(address + in_page, 2 * ROOM - in_page))

    def _read(self, address: int, size: int) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        kernel32.ReadProcessMemory(self._handle, address, buffer, size, None)
        return buffer.raw


@contextmanager
def remote(window: int) -> Iterator[Remote]:
    """Raises `PermissionError` where that process is closed to us."""
    access = PROCESS_VM_OPERATION | PROCESS_VM_READ | PROCESS_VM_WRITE | PROCESS_QUERY_LIMITED_INFORMATION
    with process(pid_of(window), access) as handle:
        address = handle and kernel32.VirtualAllocEx(handle, None, _SIZE, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE)
        if not address:
            raise PermissionError(f"the process of window {window} cannot be read")
        yield Remote(window, handle, address)
        # Not after a timeout: the control may yet write there, and would crash.
        kernel32.VirtualFreeEx(handle, address, 0, MEM_RELEASE)
