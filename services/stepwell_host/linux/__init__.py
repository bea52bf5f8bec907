"""Linux: X11 for windows, pictures and input, and AT-SPI for what is in the windows."""

from stepwell_host.desktop import Desktop, Overlay
from stepwell_host.linux.programs import shell, start_at_login

__all__ = ["open_desktop", "open_overlay", "sealed", "shell", "start_at_login", "unsealed"]


def open_desktop() -> Desktop:
    from stepwell_host.linux.adapter import LinuxDesktop

    return LinuxDesktop()


def open_overlay() -> Overlay:
    from stepwell_host.linux.overlay import LinuxOverlay

    return LinuxOverlay()


def sealed(secret: bytes) -> bytes:
    return secret


def unsealed(kept: bytes) -> bytes:
    return kept
