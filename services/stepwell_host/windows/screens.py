"""Displays, and pictures of them, in physical pixels."""

import time
from contextlib import ExitStack
from ctypes import Structure, byref, c_uint32, sizeof
from importlib import import_module

from PIL import Image

from stepwell_host.desktop import Box, Display
from stepwell_host.faults import Fault
from stepwell_host.windows.native import Rect, callback, fields, gdi32, send, shcore, user32

PILL = "StepwellPill"
"""The class of the pill's window."""
STEP_ASIDE = 0x8001
"""A message to the pill: 1 before a capture, and 0 after. It answers 1 if it has left the screen for that."""
WDA_EXCLUDEFROMCAPTURE, LOGPIXELSX, MONITORINFOF_PRIMARY = 0x11, 88, 1


class MonitorInfo(Structure):
    _fields_ = fields("uint size; rect whole work; uint flags")


def declare_awareness() -> None:
    """Without it, Windows scales positions and pictures, each display's differently."""
    version_2, version_1 = -4, -3
    modern = hasattr(user32, "SetProcessDpiAwarenessContext") and user32.SetProcessDpiAwarenessContext(version_2)
    if not modern and shcore.SetProcessDpiAwareness(2):
        user32.SetProcessDPIAware()
    # A manifest may have settled the process's awareness already. A thread's can still be changed.
    if hasattr(user32, "SetThreadDpiAwarenessContext") and not user32.SetThreadDpiAwarenessContext(version_2):
        user32.SetThreadDpiAwarenessContext(version_1)


def plane() -> Box:
    """What holds all displays."""
    return Box(*(user32.GetSystemMetrics(each) for each in (76, 77, 78, 79)))


def displays() -> list[Display]:
    found: list[tuple[bool, Display]] = []

    def note(monitor: int, *_: object) -> int:
        info = MonitorInfo(sizeof(MonitorInfo))
        if user32.GetMonitorInfoW(monitor, byref(info)):
            found.append((not info.flags & MONITORINFOF_PRIMARY, Display(info.whole.box, _dpi(monitor) / 96)))
        return 1

    user32.EnumDisplayMonitors(0, None, callback(note, "int handle handle ptr lparam"), 0)
    return [display for _, display in sorted(found, key=lambda each: each[0])]


def capture(area: Box) -> Image.Image:
    if area.width <= 0 or area.height <= 0:
        raise Fault("bad_command", "That area is empty. Give one with a width and a height.")
    with ExitStack() as after:
        stuck = []
        for pill, box in _pills_in(area):
            after.callback(user32.PostMessageW, pill, STEP_ASIDE, 0, 0)
            if not _stepped_aside(pill, box):
                stuck.append(box)
        picture = _grab(area)
    for x, y, width, height in stuck:
        picture.paste("gray", (x - area.x, y - area.y, x - area.x + width, y - area.y + height))
    return picture


def _grab(area: Box) -> Image.Image:
    mss = import_module("mss")
    try:
        # A new one each time, since its device context does not follow a change of displays.
        with getattr(mss, "MSS", mss.mss)() as screen:
            shot = screen.grab({"left": area.x, "top": area.y, "width": area.width, "height": area.height})
    except mss.ScreenShotError as error:
        raise Fault("host_fault", f"Windows refused a capture ({error}). See that the screen is unlocked.") from error
    return Image.frombytes("RGB", (area.width, area.height), shot.raw, "raw", "BGRX")


def _dpi(monitor: int) -> int:
    across, down = c_uint32(), c_uint32()
    if shcore.GetDpiForMonitor(monitor, 0, byref(across), byref(down)) == 0:
        return across.value
    screen = user32.GetDC(0)
    dpi: int = gdi32.GetDeviceCaps(screen, LOGPIXELSX)
    user32.ReleaseDC(0, screen)
    return dpi


def _pills_in(area: Box) -> list[tuple[int, Box]]:
    """Those that Windows does not itself leave out. One that is hidden counts, as it may be about to return."""
    found, pill = [], 0
    while pill := user32.FindWindowExW(0, pill, PILL, None):
        affinity, rect = c_uint32(), Rect()
        excluded = user32.GetWindowDisplayAffinity(pill, byref(affinity)) and affinity.value == WDA_EXCLUDEFROMCAPTURE
        if not excluded and user32.GetWindowRect(pill, byref(rect)) and (box := rect.box.within(area)):
            found.append((pill, box))
    return found


def _stepped_aside(pill: int, box: Box) -> bool:
    before = last = _grab(box)
    try:
        if not send(pill, STEP_ASIDE, 1):
            return True
    except TimeoutError:
        return not user32.IsWindowVisible(pill)
    # With no compositor, its picture stays until the programs below have drawn over it.
    for _ in range(25):
        time.sleep(0.02)
        earlier, last = last, _grab(box)
        if before != last == earlier:
            return True
    return False
