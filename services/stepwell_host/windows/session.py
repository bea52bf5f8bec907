"""Whether input from this process would arrive: its desktop, the lock, and integrity levels."""

import ctypes
import os
import struct
from ctypes import byref, c_size_t, c_uint32, c_void_p
from dataclasses import dataclass

from stepwell_host.faults import Fault
from stepwell_host.windows.native import advapi32, decoded, kernel32, process, user32, wtsapi32

UOI_FLAGS, UOI_NAME, WSF_VISIBLE, DESKTOP_SWITCHDESKTOP = 1, 2, 1, 0x100
WTS_CONNECT_STATE, WTS_SESSION_INFO_EX, WTS_SESSIONSTATE_LOCK = 8, 25, 0
TOKEN_QUERY, TOKEN_INTEGRITY_LEVEL = 8, 25
LOG_IN = "Start the host from a signed-in desktop, and not as a service or over SSH."


@dataclass(frozen=True)
class Session:
    interactive: bool
    connected: bool
    locked: bool
    desktop: str
    input_desktop: str | None
    """None where it may not be opened, as the secure desktop may not."""


def obstacle(session: Session) -> Fault | None:
    if not session.interactive:
        return Fault("permission_missing", f"This process has no desktop. {LOG_IN}")
    if not session.connected:
        return Fault("screen_locked", "This Windows session is disconnected. Ask its owner to connect to it again.")
    if session.locked:
        return Fault("screen_locked", "The screen is locked. Ask its owner to unlock it.")
    if session.input_desktop != session.desktop:
        shown = "The screen is locked, or shows a security prompt or a screen saver."
        return Fault("screen_locked", f"{shown} Ask its owner to unlock it or to answer.")
    return None


def current() -> Session:
    number = c_uint32(1)
    kernel32.ProcessIdToSessionId(os.getpid(), byref(number))
    flags = int.from_bytes(_about(user32.GetProcessWindowStation(), UOI_FLAGS, 12)[8:], "little")
    name = None
    if desktop := user32.OpenInputDesktop(0, False, DESKTOP_SWITCHDESKTOP):
        name = decoded(_about(desktop, UOI_NAME))
        user32.CloseDesktop(desktop)
    return Session(
        interactive=number.value != 0 and bool(flags & WSF_VISIBLE),
        connected=not any(_asked(WTS_CONNECT_STATE)),
        # The picture before the password prompt is on the ordinary desktop, so only the session tells of it.
        locked=says_locked(_asked(WTS_SESSION_INFO_EX)),
        desktop=decoded(_about(user32.GetThreadDesktop(kernel32.GetCurrentThreadId()), UOI_NAME)),
        input_desktop=name,
    )


def says_locked(info: bytes) -> bool:
    """From a WTSINFOEXW, whose level is followed by a union that is aligned to 8 bytes."""
    return len(info) >= 20 and struct.unpack_from("<I12xi", info) == (1, WTS_SESSIONSTATE_LOCK)


def integrity(pid: int) -> int | None:
    token, label = c_size_t(), ctypes.create_string_buffer(128)
    with process(pid) as handle:
        if not (handle and advapi32.OpenProcessToken(handle, TOKEN_QUERY, byref(token))):
            return None
    read = advapi32.GetTokenInformation(token, TOKEN_INTEGRITY_LEVEL, label, len(label), byref(c_uint32()))
    kernel32.CloseHandle(token)
    # A label's SID has 8 bytes of header, and then the level.
    return c_uint32.from_address(c_size_t.from_buffer(label).value + 8).value if read else None


def outranks(theirs: int | None, ours: int | None) -> bool:
    """A process that keeps its level from us counts as above us."""
    return theirs is None or ours is None or theirs > ours


def _about(handle: int, what: int, size: int = 512) -> bytes:
    buffer = ctypes.create_string_buffer(size)
    user32.GetUserObjectInformationW(handle, what, buffer, size, byref(c_uint32()))
    return buffer.raw


def _asked(what: int) -> bytes:
    """Empty where the session service does not say."""
    answer, size, this_session = c_void_p(), c_uint32(), 0xFFFFFFFF
    if not wtsapi32.WTSQuerySessionInformationW(0, this_session, what, byref(answer), byref(size)):
        return b""
    try:
        return ctypes.string_at(answer, size.value)
    finally:
        wtsapi32.WTSFreeMemory(answer)
