"""macOS 14 and later: ScreenCaptureKit, CGEvent and Accessibility, through pyobjc."""

import platform
import plistlib
from collections.abc import Sequence
from pathlib import Path

from stepwell_host.desktop import Desktop, Overlay
from stepwell_host.faults import Fault

_LABEL = "dev.stepwell.host"


def open_desktop() -> Desktop:
    version = platform.mac_ver()[0]
    if int(version.partition(".")[0] or 0) < 14:
        raise Fault("unsupported", f"The host needs macOS 14 or later, and this is {version!r}. Update macOS.")
    from stepwell_host.macos.adapter import Mac

    return Mac()


def open_overlay() -> Overlay:
    from stepwell_host.macos.overlay import Panel

    return Panel()


def shell(command: str) -> list[str]:
    # A login shell, since launchd gives the host a bare PATH.
    return ["/usr/bin/env", "LC_ALL=en_US.UTF-8", "/bin/zsh", "-l", "-c", "--", command]


def start_at_login(command: Sequence[str] | None) -> str:
    path = Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
    if command is None:
        path.unlink(missing_ok=True)
        return str(path)
    agent = {
        "Label": _LABEL,
        "ProgramArguments": list(command),
        "RunAtLoad": True,
        "LimitLoadToSessionType": "Aqua",
        "ProcessType": "Interactive",
        # A host that has been stopped or revoked stays down.
        "KeepAlive": {"Crashed": True},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(plistlib.dumps(agent))
    # launchd passes over a file that others may write.
    path.chmod(0o644)
    return str(path)


def sealed(secret: bytes) -> bytes:
    """Unchanged: the Keychain would ask for a password at login whenever Python has been updated."""
    return secret


def unsealed(kept: bytes) -> bytes:
    return kept
