"""What Windows keeps for this user: the start at login, and secrets."""

import ctypes
import subprocess
import sys
from collections.abc import Sequence
from ctypes import Structure, byref
from pathlib import Path
from typing import Any

from stepwell_host.faults import Fault
from stepwell_host.windows import registry
from stepwell_host.windows.native import crypt32, fields, kernel32, refused

RUN, NAME = r"Software\Microsoft\Windows\CurrentVersion\Run", "StepwellHost"
LONGEST_RUN, CRYPTPROTECT_UI_FORBIDDEN = 260, 1


class Blob(Structure):
    _fields_ = fields("uint size; ptr data")


def windowless(command: Sequence[str]) -> list[str]:
    """The same, by the Python that opens no console."""
    program, rest = Path(command[0]), list(command[1:])
    if program.stem.lower() == "stepwell-host" and not getattr(sys, "frozen", False):
        program, rest = Path(sys.executable), ["-m", "stepwell_host", *rest]
    quiet = program.with_name("pythonw.exe")
    return [str(quiet), *rest] if program.stem.lower() == "python" and quiet.is_file() else list(command)


def start_at_login(command: Sequence[str] | None) -> str:
    line = subprocess.list2cmdline(windowless(command)) if command else None
    if line and len(line) > LONGEST_RUN:
        raise Fault("unsupported", f"Windows starts no command of over {LONGEST_RUN} characters. Use shorter paths.")
    try:
        registry.write(RUN, NAME, line)
    except OSError as error:
        raise Fault("permission_missing", f"The Run key cannot be written ({error}). Ask an administrator.") from error
    return rf"HKEY_CURRENT_USER\{RUN}\{NAME}"


def sealed(secret: bytes) -> bytes:
    return _through(crypt32.CryptProtectData, secret, "seal the host's secret", "Sign in with a password, and retry.")


def unsealed(kept: bytes) -> bytes:
    then = "It is damaged, or is another user's or another machine's. Enrol this host again."
    return _through(crypt32.CryptUnprotectData, kept, "unseal the host's secret", then)


def _through(function: Any, data: bytes, what: str, then: str) -> bytes:
    buffer = ctypes.create_string_buffer(data)
    given, made = Blob(len(data), ctypes.addressof(buffer)), Blob()
    if not function(byref(given), None, None, None, None, CRYPTPROTECT_UI_FORBIDDEN, byref(made)):
        raise refused(what, then, "permission_missing")
    try:
        return ctypes.string_at(made.data, made.size)
    finally:
        kernel32.LocalFree(made.data or 0)
