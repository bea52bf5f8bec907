"""A harmless window for the self-test: a field, and a button that clears it."""

import sys
from ctypes import byref

from stepwell_host.desktop import Box
from stepwell_host.windows.native import Message, create, gdi32, register, send, user32

WM_DESTROY, WM_SETFOCUS, WM_SETFONT, WM_COMMAND, DEFAULT_GUI_FONT, COLOR_BTNFACE = 2, 7, 0x30, 0x111, 17, 15
WS_OVERLAPPEDWINDOW, WS_CHILD, WS_VISIBLE, WS_BORDER, WS_TABSTOP = 0xCF0000, 0x40000000, 0x10000000, 0x800000, 0x10000
ES_AUTOHSCROLL, SW_SHOW, CLEAR = 0x80, 5, 101


def main(title: str) -> None:
    field = 0

    def serve(window: int, message: int, wparam: int, lparam: int) -> int:
        if message == WM_SETFOCUS:
            user32.SetFocus(field)
        elif message == WM_COMMAND and wparam == CLEAR:
            user32.SetWindowTextW(field, "")
        elif message == WM_DESTROY:
            user32.PostQuitMessage(0)
        return int(user32.DefWindowProcW(window, message, wparam, lparam))

    _kept = register("StepwellSample", serve, COLOR_BTNFACE + 1)
    window, child = create("StepwellSample", title, WS_OVERLAPPEDWINDOW, Box(120, 120, 480, 190)), WS_CHILD | WS_VISIBLE
    label = create("Static", "&Text:", child, Box(16, 16, 430, 20), window)
    field = create("Edit", "", child | WS_BORDER | WS_TABSTOP | ES_AUTOHSCROLL, Box(16, 40, 430, 28), window, 100)
    button = create("Button", "&Clear", child | WS_TABSTOP, Box(16, 84, 100, 30), window, CLEAR)
    for each in (label, field, button):
        send(each, WM_SETFONT, gdi32.GetStockObject(DEFAULT_GUI_FONT))
    user32.ShowWindow(window, SW_SHOW)
    user32.SetFocus(field)
    message = byref(Message())
    while user32.GetMessageW(message, 0, 0, 0) > 0:
        if not user32.IsDialogMessageW(window, message):
            user32.TranslateMessage(message)
            user32.DispatchMessageW(message)


if __name__ == "__main__":
    main(sys.argv[1])
