"""Under Wine: a window with each kind of control, which writes what it hears to a file."""

import ctypes
import struct
import sys
import threading
from ctypes import addressof, byref, c_size_t

from stepwell_host.desktop import Box
from stepwell_host.windows.native import Message, create, register, send, user32

SHOWN, KEPT = 0x50000000, []
POINTER = {0x201: "left", 0x204: "right", 0x207: "middle", 0x20A: "wheel", 0x20E: "across"}


def text(words):
    KEPT.append(ctypes.create_unicode_buffer(words))
    return addressof(KEPT[-1])


def packed(shape, *values):
    KEPT.append(ctypes.create_string_buffer(struct.pack(shape, *values), 256))
    return addressof(KEPT[-1])


def fill(window):
    def add(number, kind, words, style, *box):
        return create(kind, words, SHOWN | style, Box(*box), window, number)

    add(1, "Static", "&Name:", 0, 10, 10, 70, 20)
    add(2, "Edit", "Ada", 0x80, 90, 10, 150, 22)
    add(3, "Static", "Password", 0, 10, 40, 70, 20)
    add(4, "Edit", "hunter2", 0x20, 90, 40, 150, 22)
    add(5, "Button", "&Save && go", 1, 10, 70, 110, 24)
    add(6, "Button", "Urgent", 3, 130, 70, 80, 24)
    add(7, "Button", "Never", 0x8000000, 10, 100, 80, 24)
    create("Button", "Hidden", 0x40000000, Box(100, 100, 80, 24), window, 8)
    add(9, "Static", "Colour", 0, 10, 130, 70, 20)
    combo, choices = add(10, "ComboBox", "", 3, 90, 130, 150, 120), add(11, "ListBox", "", 1, 10, 160, 110, 60)
    for each in ("Red", "Green", "Blue"):
        send(combo, 0x143, 0, text(each))
    for each in range(50):
        send(choices, 0x180, 0, text(f"Choice {each}"))
    files, tree = add(12, "SysListView32", "", 1, 260, 10, 240, 100), add(13, "SysTreeView32", "", 7, 260, 120, 240, 90)
    for index, each in enumerate(("File", "Size")):
        send(files, 0x1061, index, packed("IiiQ", 6, 0, 100, text(each)))
    for index in range(200):
        send(files, 0x104D, 0, packed("IiiIIQ", 1, index, 0, 0, 0, text(f"résumé {index}")))
        send(files, 0x1074, index, packed("IiiIIQ", 1, index, 1, 0, 0, text(f"{index} kB")))
    root = send(tree, 0x1132, 0, packed("QqIQIIQ", 0, -0xFFFE, 1, 0, 0, 0, text("Root")))
    send(tree, 0x1132, 0, packed("QqIQIIQ", root, -0xFFFE, 1, 0, 0, 0, text("Leaf")))
    send(tree, 0x1102, 2, root)
    tabs = add(14, "SysTabControl32", "", 0, 260, 220, 240, 30)
    for index, each in enumerate(("General", "Advanced")):
        send(tabs, 0x133E, index, packed("IIIQ", 1, 0, 0, text(each)))
    add(15, "msctls_statusbar32", "Ready", 0, 0, 0, 0, 0)
    add(16, "msctls_trackbar32", "", 0, 10, 230, 200, 26)
    add(17, "Static", "Notes", 0, 10, 260, 70, 20)
    add(18, "RICHEDIT50W", "rich", 4, 90, 260, 150, 40)


def menus(window):
    raw = ctypes.WinDLL("user32")
    bar, file = raw.CreateMenu(), raw.CreatePopupMenu()
    for flags, number, words in ((0, 50, "&Open\tCtrl+O"), (0x800, 0, None), (8, 51, "Wrap"), (1, 52, "Print")):
        raw.AppendMenuW(file, flags, number, words)
    raw.AppendMenuW(bar, 0x10, c_size_t(file), "&File")
    raw.SetMenu(window, bar)


def main(title, log):
    def note(*what):
        with open(log, "a") as file:
            print(*what, file=file)

    def serve(window, message, wparam, lparam):
        if message == 0x111:
            note("command", wparam & 0xFFFF, wparam >> 16)
        elif message == 0x4E:
            note("notify", *struct.unpack("8xQi", ctypes.string_at(lparam, 20)))
        elif message == 0x114:
            note("scroll", wparam >> 16)
        elif message == 0x100:
            note("key", hex(wparam), hex(lparam >> 16 & 0x1FF))
        elif message in POINTER:
            note(POINTER[message], ctypes.c_int16(wparam >> 16).value)
        elif message == 2:
            user32.PostQuitMessage(0)
        return user32.DefWindowProcW(window, message, wparam, lparam)

    ctypes.WinDLL("comctl32").InitCommonControls()
    ctypes.WinDLL("msftedit")
    KEPT.append(register("Form", serve, 16))
    window = create("Form", title, 0xCF0000, Box(700, 300, 530, 440))
    menus(window)
    fill(window)
    user32.ShowWindow(window, 5)
    message = byref(Message())
    while user32.GetMessageW(message, 0, 0, 0) > 0:
        user32.TranslateMessage(message)
        user32.DispatchMessageW(message)


def beside(title, log):
    """In the caller's process, the only one whose menus Wine lets it read."""
    threading.Thread(target=main, args=(title, log), daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
