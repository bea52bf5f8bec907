"""The adapter for Windows 10 and 11."""

from stepwell_host.desktop import Desktop
from stepwell_host.windows import screens, session
from stepwell_host.windows.account import sealed, start_at_login, unsealed
from stepwell_host.windows.adapter import WindowsDesktop

__all__ = ["open_desktop", "sealed", "start_at_login", "unsealed"]


def open_desktop() -> Desktop:
    _enter()
    return WindowsDesktop()


def _enter() -> None:
    screens.declare_awareness()
    if (fault := session.obstacle(session.current())) and fault.code == "permission_missing":
        raise fault
