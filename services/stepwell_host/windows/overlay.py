"""The pill's window, and the stop hotkey."""

import ctypes
import struct
import time
from collections.abc import Callable
from ctypes import byref

from PIL import Image

from stepwell_host.desktop import Box
from stepwell_host.faults import Fault
from stepwell_host.keys import Chord
from stepwell_host.windows import inputs
from stepwell_host.windows.frames import SWP_NOACTIVATE, WS_EX_NOACTIVATE, WS_EX_TOOLWINDOW, WS_POPUP
from stepwell_host.windows.native import Message, create, dwmapi, gdi32, refused, register, user32
from stepwell_host.windows.screens import PILL, STEP_ASIDE, WDA_EXCLUDEFROMCAPTURE

WS_EX_TOPMOST, WS_EX_TRANSPARENT, WS_EX_LAYERED, LWA_COLORKEY = 8, 0x20, 0x80000, 1
WM_PAINT, WM_CLOSE, WM_HOTKEY, PM_REMOVE, QS_ALLINPUT, MOD_NOREPEAT = 0xF, 0x10, 0x312, 1, 0x4FF, 0x4000
SW_HIDE, SWP_SHOWWINDOW, HWND_TOPMOST = 0, 0x40, -1
_MODIFIERS = {"alt": 1, "ctrl": 2, "shift": 4, "meta": 8}
_CLEAR = 0xFF00FF
_LONGEST_ASIDE = 3
"""Seconds, after which the process that was capturing is taken for dead."""


class Pill:
    def __init__(self) -> None:
        self._box: Box | None = None
        self._face: Image.Image | None = None
        self._asides: list[float] = []
        self._watched: list[Callable[[], None]] = []
        self._procedure = register(PILL, self._serve)
        style = WS_EX_LAYERED | WS_EX_TOPMOST | WS_EX_NOACTIVATE | WS_EX_TOOLWINDOW | WS_EX_TRANSPARENT
        self._window = create(PILL, "Stepwell", WS_POPUP, Box(0, 0, 0, 0), extended=style)
        # A colour key, since a window with an alpha for each pixel may be refused an affinity.
        user32.SetLayeredWindowAttributes(self._window, _CLEAR, 0, LWA_COLORKEY)
        user32.SetWindowDisplayAffinity(self._window, WDA_EXCLUDEFROMCAPTURE)

    def show(self, face: Image.Image, box: Box) -> None:
        face = face.convert("RGBA").resize((box.width, box.height), Image.Resampling.LANCZOS)
        self._box, self._face = box, Image.new("RGB", face.size, _CLEAR)
        self._face.paste(face.convert("RGB"), mask=face.getchannel("A").point(lambda alpha: 255 * (alpha >= 128)))
        self._place()

    def hide(self) -> None:
        self._box = None
        self._place()

    def watch(self, chord: Chord, pressed: Callable[[], None]) -> None:
        found = None if chord[-1] in _MODIFIERS else inputs.located(chord[-1], user32.GetKeyboardLayout(0), True)
        if not found:
            raise Fault("bad_command", f"{'+'.join(chord)} cannot be a hotkey here. End it with a key such as f12.")
        modifiers = sum(_MODIFIERS[each] for each in {*chord[:-1], *found[1]})
        if not user32.RegisterHotKey(self._window, len(self._watched), modifiers | MOD_NOREPEAT, found[0]):
            then = "Another program may have it. Choose another hotkey."
            raise refused(f"give the host {'+'.join(chord)}", then, "unsupported")
        self._watched.append(pressed)

    def wait(self, seconds: float) -> None:
        deadline, message = time.monotonic() + seconds, Message()
        while True:
            while user32.PeekMessageW(byref(message), 0, 0, 0, PM_REMOVE):
                # Not in the window's procedure, where an exception would be lost.
                if message.message == WM_HOTKEY and message.wparam < len(self._watched):
                    self._watched[message.wparam]()
                else:
                    user32.DispatchMessageW(byref(message))
            if self._asides and self._asides[-1] < time.monotonic() - _LONGEST_ASIDE:
                self._asides.clear()
                self._place()
            if (left := deadline - time.monotonic()) <= 0:
                return
            user32.MsgWaitForMultipleObjects(0, None, False, int(min(left, 0.25) * 1000) + 1, QS_ALLINPUT)

    def _place(self) -> None:
        if self._box is None or self._asides:
            user32.ShowWindow(self._window, SW_HIDE)
        else:
            user32.SetWindowPos(self._window, HWND_TOPMOST, *self._box, SWP_NOACTIVATE | SWP_SHOWWINDOW)
            user32.InvalidateRect(self._window, None, False)
            user32.UpdateWindow(self._window)

    def _serve(self, window: int, message: int, wparam: int, lparam: int) -> int:
        if message == STEP_ASIDE:
            shown = bool(user32.IsWindowVisible(window))
            self._asides = [*self._asides, time.monotonic()] if wparam else self._asides[1:]
            self._place()
            if wparam and shown:
                dwmapi.DwmFlush()
            return shown
        if message == WM_PAINT and self._face:
            width, height = self._face.size
            header = struct.pack("<IiiHH24x", 40, width, -height, 1, 32)
            surface = user32.BeginPaint(window, painting := ctypes.create_string_buffer(72))
            pixels = self._face.tobytes("raw", "BGRX")
            gdi32.SetDIBitsToDevice(surface, 0, 0, width, height, 0, 0, 0, height, pixels, header, 0)
            user32.EndPaint(window, painting)
            return 0
        return 0 if message == WM_CLOSE else int(user32.DefWindowProcW(window, message, wparam, lparam))
