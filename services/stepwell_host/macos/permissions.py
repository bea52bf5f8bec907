"""What macOS lets this process do, found without asking its user."""

import ctypes
import os
import sys
from queue import Empty, SimpleQueue
from threading import Thread

from stepwell_host.desktop import Capability
from stepwell_host.faults import Fault
from stepwell_host.macos.apps import BROWSERS
from stepwell_host.macos.frameworks import AX, Quartz

ACCESSIBILITY = "Accessibility"
SCREEN_RECORDING = "Screen & System Audio Recording"
_SETTINGS = "Open System Settings > Privacy & Security"
_CORE_SERVICES = "/System/Library/Frameworks/CoreServices.framework/CoreServices"
_CONSENTS = {0: "allowed", -600: "not running", -1743: "refused", -1744: "will ask"}
_PATIENCE = 3


def missing(permission: str) -> Fault:
    return Fault("permission_missing", f"macOS has not given the host {permission}. {_fix(permission)}")


def require_desktop() -> None:
    if Quartz.CGSessionCopyCurrentDictionary() is None:
        raise Fault("unsupported", "This login has no desktop, as over SSH. Start the host at the Mac's own screen.")


def check() -> None:
    session = Quartz.CGSessionCopyCurrentDictionary() or {}
    if session.get("CGSSessionScreenIsLocked") or not session.get(Quartz.kCGSessionOnConsoleKey):
        raise Fault("screen_locked", "The screen is locked, or another user has it. Unlock it as this user.")
    if not AX.AXIsProcessTrusted():
        raise missing(ACCESSIBILITY)


def capabilities() -> list[Capability]:
    trusted, recording = bool(AX.AXIsProcessTrusted()), bool(Quartz.CGPreflightScreenCaptureAccess())
    needs = {
        **dict.fromkeys(("accessibility", "windows", "tree", "input"), (ACCESSIBILITY, trusted)),
        **dict.fromkeys(("screen_recording", "capture"), (SCREEN_RECORDING, recording)),
    }
    found = [
        Capability(name, True) if ok else Capability(name, False, f"It needs {permission}.", _fix(permission))
        for name, (permission, ok) in needs.items()
    ]
    return [*found, Capability("clipboard", True), _automation(), _secure_input()]


def _fix(permission: str) -> str:
    # macOS asks about the program that is responsible for a process, which for a terminal's child is the terminal.
    who = f"the terminal that starts the host or, where it starts at login, {os.path.realpath(sys.executable)}"
    return f"{_SETTINGS} > {permission}, add and turn on {who}. Then start the host again."


def _secure_input() -> Capability:
    if pid := (Quartz.CGSessionCopyCurrentDictionary() or {}).get("kCGSSessionSecureInputPID"):
        detail = f"Process {pid} has secure input on, so the stop hotkey is not heard."
        return Capability("secure_input", False, detail, "Leave its password field, or turn off Secure Keyboard Entry.")
    return Capability("secure_input", True, "It is off.")


def _automation() -> Capability:
    answers: SimpleQueue[dict[str, str]] = SimpleQueue()
    # macOS may never answer, if a browser is busy.
    Thread(target=lambda: answers.put({name: _consent(id) for id, name in BROWSERS.items()}), daemon=True).start()
    try:
        consents = answers.get(timeout=_PATIENCE)
    except Empty:
        return Capability("automation", False, "macOS did not say.", "Quit and reopen the browsers.")
    detail = ", ".join(f"{name}: {consent}" for name, consent in consents.items())
    if refused := " and ".join(name for name, consent in consents.items() if consent == "refused"):
        fix = f"{_SETTINGS} > Automation, and turn on {refused} under the terminal or Python that runs the host."
        return Capability("automation", False, detail, fix)
    return Capability("automation", True, detail)


def _consent(bundle: str) -> str:
    # pyobjc does not wrap Apple Events' C functions.
    services = ctypes.CDLL(_CORE_SERVICES)
    target, name = ctypes.create_string_buffer(16), bundle.encode()
    by_bundle, anything = (ctypes.c_uint32(int.from_bytes(code, "big")) for code in (b"bund", b"****"))
    services.AECreateDesc(by_bundle, name, ctypes.c_long(len(name)), target)
    status = services.AEDeterminePermissionToAutomateTarget(target, anything, anything, False)
    services.AEDisposeDesc(target)
    return _CONSENTS.get(status, f"error {status}")
