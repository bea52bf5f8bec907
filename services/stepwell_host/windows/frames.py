"""Top-level windows: which there are, whose they are, and where."""

import ctypes
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_uint8, c_uint32, sizeof
from functools import cache
from pathlib import PureWindowsPath
from typing import Literal

from stepwell_host.desktop import Arrangement, Box, Window
from stepwell_host.faults import Fault
from stepwell_host.windows import inputs, session
from stepwell_host.windows.native import (
    Rect,
    ThreadInfo,
    callback,
    decoded,
    dwmapi,
    kernel32,
    process,
    refused,
    text_from,
    user32,
)
from stepwell_host.windows.screens import PILL

GW_OWNER, GA_PARENT, GA_ROOT, GWL_STYLE, GWL_EXSTYLE = 4, 1, 2, -16, -20
WS_CAPTION, WS_POPUP, WS_EX_TOOLWINDOW = 0xC00000, 0x80000000, 0x80
WS_EX_NOACTIVATE, WS_EX_DLGMODALFRAME, LWA_ALPHA = 0x8000000, 1, 2
DWMWA_EXTENDED_FRAME_BOUNDS, DWMWA_CLOAKED = 9, 14
SW_MAXIMIZE, SW_MINIMIZE, SW_RESTORE, WM_SYSCOMMAND, SC_CLOSE = 3, 6, 9, 0x112, 0xF060
SWP_NOZORDER, SWP_NOACTIVATE, SWP_ASYNCWINDOWPOS = 4, 0x10, 0x4000
MENU = "#32768"
_SETTLING = 0.25
"""Seconds. A window's state is reported before it has finished changing, and a change within that can be undone."""
_POPUPS = (MENU, "ComboLBox", "tooltips_class32", "Xaml_WindowedPopupClass", "Auto-Suggest Dropdown")
_SHELL = {"Progman": "desktop", "WorkerW": "desktop", "Shell_TrayWnd": "taskbar", "Shell_SecondaryTrayWnd": "taskbar"}


def class_of(window: int) -> str:
    return text_from(user32.GetClassNameW, window, 256)


def style_of(window: int, which: int = GWL_STYLE) -> int:
    return int(user32.GetWindowLongW(window, which)) & 0xFFFFFFFF


def pid_of(window: int) -> int:
    user32.GetWindowThreadProcessId(window, byref(pid := c_uint32()))
    return pid.value


def rect_of(window: int) -> Box:
    user32.GetWindowRect(window, byref(rect := Rect()))
    return rect.box


def thread_of(window: int) -> ThreadInfo:
    """The foreground's, for 0."""
    info = ThreadInfo(sizeof(ThreadInfo))
    user32.GetGUIThreadInfo(user32.GetWindowThreadProcessId(window, None), byref(info))
    return info


def within(parent: int) -> list[int]:
    """All below a window, each before its children. For 0, the top-level windows from front to back."""
    found: list[int] = []

    def note(window: int, _: int) -> int:
        found.append(window)
        return 1

    noting = callback(note, "int handle lparam")
    if parent:
        user32.EnumChildWindows(parent, noting, 0)
    else:
        user32.EnumWindows(noting, 0)
    return found


def handle_of(window: Window) -> int:
    if not user32.IsWindowVisible(handle := int(window.id)):
        raise Fault("window_vanished", f"The window {window.title!r} has closed. Look again.")
    return handle


def windows() -> list[Window]:
    ours, about = session.integrity(os.getpid()), cache(_about)
    return [_described(each, about, ours) for each in _top_level() if _covers(each)]


def active() -> str:
    window = user32.GetForegroundWindow()
    # Wine makes the bare desktop the foreground, and that has no parent.
    return str(window) if window and user32.GetAncestor(window, GA_PARENT) else ""


def activate(window: Window) -> None:
    handle = handle_of(window)
    if user32.IsIconic(handle):
        user32.ShowWindowAsync(handle, SW_RESTORE)
    if not user32.IsWindowEnabled(handle):
        handle = user32.GetLastActivePopup(handle)
    if user32.GetForegroundWindow() == handle:
        return
    # The source of the last input may set the foreground. An empty event does nothing else, as a tap of Alt would.
    user32.SendInput(1, byref(inputs.mouse(0)), sizeof(inputs.Input))
    if user32.SetForegroundWindow(handle):
        return
    with attached(user32.GetForegroundWindow()):
        done = user32.SetForegroundWindow(handle)
    if not done:
        user32.SwitchToThisWindow(handle, True)


@contextmanager
def attached(window: int) -> Iterator[bool]:
    """Share its thread's input state, unless it hangs: then we would hang too."""
    threads = kernel32.GetCurrentThreadId(), user32.GetWindowThreadProcessId(window, None)
    joined = not user32.IsHungAppWindow(window) and bool(user32.AttachThreadInput(*threads, True))
    try:
        yield joined
    finally:
        if joined:
            user32.AttachThreadInput(*threads, False)


def arrange(window: Window, how: Arrangement, box: Box | None) -> None:
    handle = handle_of(window)
    if how == "close":
        if not user32.IsWindowEnabled(handle):
            raise Fault("window_covered", f"{window.title!r} is waiting on a dialog. Answer that first.")
        if not user32.PostMessageW(handle, WM_SYSCOMMAND, SC_CLOSE, 0):
            raise refused("close the window")
    elif how == "place":
        if box is None:
            raise Fault("bad_command", "To place a window takes a box. Give one.")
        _place(handle, box)
    elif how == "restore":
        _restore(handle)
    else:
        user32.ShowWindowAsync(handle, SW_MINIMIZE if how == "minimize" else SW_MAXIMIZE)
        time.sleep(_SETTLING)


def _place(window: int, box: Box) -> None:
    # A window moves itself as it is restored, and resizes itself on a display of another scale.
    for _ in range(3):
        _restore(window)
        # Windows counts the invisible borders, and `box` does not.
        outer, inner = rect_of(window), _bounds(window)
        wanted = (asked + whole - seen for asked, whole, seen in zip(box, outer, inner, strict=True))
        if not user32.SetWindowPos(window, 0, *wanted, SWP_NOZORDER | SWP_NOACTIVATE | SWP_ASYNCWINDOWPOS):
            raise refused("place the window")
        time.sleep(_SETTLING)
        if _bounds(window) == box:
            return


def _restore(window: int) -> None:
    deadline = time.monotonic() + 2
    # One that was minimised while it was maximised takes two steps.
    for is_so in (user32.IsIconic, user32.IsZoomed):
        if is_so(window):
            user32.ShowWindowAsync(window, SW_RESTORE)
            while is_so(window) and time.monotonic() < deadline:
                time.sleep(0.01)


def _top_level() -> list[int]:
    """EnumWindows leaves out the bands above the desktop's, which hold the Start menu and notifications."""
    listed, above, window = within(0), [], 0
    for _ in range(200):
        if not (window := user32.FindWindowExW(0, window, "Windows.UI.Core.CoreWindow", None)):
            break
        above.append(window)
    return list(dict.fromkeys([*(each for each in above if each not in listed), *listed]))


def _covers(window: int) -> bool:
    if not user32.IsWindowVisible(window) or class_of(window) in (PILL, "SysShadow"):
        return False
    cloaked, alpha, flags = c_uint32(), c_uint8(), c_uint32()
    if dwmapi.DwmGetWindowAttribute(window, DWMWA_CLOAKED, byref(cloaked), 4) == 0 and cloaked.value:
        return False
    layered = user32.GetLayeredWindowAttributes(window, None, byref(alpha), byref(flags))
    return min(rect_of(window)[2:]) > 0 and not (layered and flags.value & LWA_ALPHA and not alpha.value)


def _bounds(window: int) -> Box:
    failed = dwmapi.DwmGetWindowAttribute(window, DWMWA_EXTENDED_FRAME_BOUNDS, byref(rect := Rect()), sizeof(Rect))
    return rect_of(window) if failed or rect.right <= rect.left else rect.box


def _about(pid: int) -> tuple[str, int | None]:
    path = ctypes.create_string_buffer(2 * 32768)
    with process(pid) as handle:
        kernel32.QueryFullProcessImageNameW(handle, 0, path, byref(size := c_uint32(32768)))
    name = PureWindowsPath(decoded(path.raw[: 2 * size.value])).name
    return name.lower().removesuffix(".exe"), session.integrity(pid)


def _described(window: int, about: Callable[[int], tuple[str, int | None]], ours: int | None) -> Window:
    name, pid, owner = class_of(window), pid_of(window), user32.GetWindow(window, GW_OWNER)
    if about(pid)[0] == "applicationframehost":
        # It only frames a Store app, whose own window is its child unless it is minimised.
        pid = next((each for each in map(pid_of, within(window)) if each != pid), pid)
    app, level = about(pid)
    kind = kind_of(name, style_of(window), style_of(window, GWL_EXSTYLE), bool(owner))
    if kind == "popup" and (name in (MENU, "ComboLBox") or not owner):
        thread = thread_of(window)
        roots = (user32.GetAncestor(each, GA_ROOT) for each in (thread.menu_owner, thread.active, owner))
        owner = next((each for each in roots if each and class_of(each) != name), 0)
    return Window(
        id=str(window),
        app=app,
        pid=pid,
        title=text_from(user32.InternalGetWindowText, window),
        box=_bounds(window),
        kind=kind,
        state="minimized" if user32.IsIconic(window) else "maximized" if user32.IsZoomed(window) else "normal",
        owner=str(owner) if owner and owner != window else "",
        aliases=(_SHELL[name],) if app == "explorer" and name in _SHELL else (),
        elevated=session.outranks(level, ours),
    )


def kind_of(name: str, style: int, extended: int, owned: bool) -> Literal["window", "dialog", "popup"]:
    if name in _SHELL:
        return "window"
    bare = style & WS_POPUP and style & WS_CAPTION != WS_CAPTION
    if name in _POPUPS or (bare and name != "#32770" and extended & (WS_EX_TOOLWINDOW | WS_EX_NOACTIVATE)):
        return "popup"
    return "dialog" if owned or name == "#32770" or extended & WS_EX_DLGMODALFRAME else "window"
