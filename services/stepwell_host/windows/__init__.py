"""The adapter for Windows 10 and 11."""

from stepwell_host.desktop import Desktop, Overlay
from stepwell_host.windows import automation, screens, session
from stepwell_host.windows.account import sealed, start_at_login, unsealed
from stepwell_host.windows.adapter import WindowsDesktop
from stepwell_host.windows.overlay import Pill
from stepwell_host.windows.shells import shell

__all__ = ["open_desktop", "open_overlay", "sealed", "shell", "start_at_login", "unsealed"]


def open_desktop() -> Desktop:
    _enter()
    return WindowsDesktop(automation.connect)


def open_overlay() -> Overlay:
    _enter()
    return Pill()


def _enter() -> None:
    screens.declare_awareness()
    if (fault := session.obstacle(session.current())) and fault.code == "permission_missing":
        raise fault
