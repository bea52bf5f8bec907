"""Which key types what. Run as a program, it prints that for the current layout."""

import json
import subprocess
import sys
from typing import TypeAlias

from stepwell_host.faults import Fault
from stepwell_host.macos.frameworks import AppKit, Quartz

Layers: TypeAlias = list[tuple[int, dict[str, int]]]
"""For each set of modifier flags, the code of the key that types each character."""

_FUNCTION_KEYS = (122, 120, 99, 118, 96, 97, 98, 100, 101, 109, 103, 111, 105, 107, 113, 106, 64, 79, 80, 90)
CODES = {
    "ctrl": 59, "alt": 58, "shift": 56, "meta": 55, "enter": 36, "tab": 48, "escape": 53, "space": 49,
    "backspace": 51, "delete": 117, "insert": 114, "home": 115, "end": 119, "pageup": 116, "pagedown": 121,
    "up": 126, "down": 125, "left": 123, "right": 124, "menu": 110,
    **{f"f{number}": code for number, code in enumerate(_FUNCTION_KEYS, 1)},
}  # fmt: skip
"""Those that no layout moves."""
FLAGS = {
    "ctrl": Quartz.kCGEventFlagMaskControl,
    "alt": Quartz.kCGEventFlagMaskAlternate,
    "shift": Quartz.kCGEventFlagMaskShift,
    "meta": Quartz.kCGEventFlagMaskCommand,
}
_SHIFT, _OPTION, _COMMAND = FLAGS["shift"], FLAGS["alt"], FLAGS["meta"]
# The main block, and the two keys that a Japanese keyboard adds to it.
_TYPING = [code for code in (*range(51), 93, 94) if code not in CODES.values()]


def current() -> Layers:
    """Only on a main thread: elsewhere, macOS ends a process that asks for the layout."""
    events = {c: AppKit.NSEvent.eventWithCGEvent_(Quartz.CGEventCreateKeyboardEvent(None, c, True)) for c in _TYPING}
    return [
        (flags, {str(events[code].charactersByApplyingModifiers_(flags) or ""): code for code in reversed(_TYPING)})
        for flags in (0, _SHIFT, _OPTION, _OPTION | _SHIFT, _COMMAND, _COMMAND | _SHIFT)
    ]


def find(key: str, held: int, layers: Layers) -> tuple[int, int]:
    """Its code, and the flags that it needs beside those held."""
    if key in CODES:
        return CODES[key], 0
    character = "+" if key == "plus" else key
    plain, commanded = ([each for each in layers if each[0] & _COMMAND == flag] for flag in (0, _COMMAND))
    # Command has a layer of its own: Latin on a Russian layout, QWERTY on one of the Dvoraks.
    for flags, codes in [*commanded, *plain] if held & _COMMAND else [*plain, *(commanded if held & ~_SHIFT else ())]:
        if character in codes:
            return codes[character], flags & ~_COMMAND
    raise Fault("unsupported", f"This Mac's keyboard layout has no {key!r} key. Type it as text, or use a menu.")


class Layout:
    """For any thread. A process of its own reads the layout, each time that the user has chosen another."""

    def __init__(self) -> None:
        self._chosen: str | None = None
        self._layers: Layers = []

    def refresh(self) -> None:
        Quartz.CFPreferencesAppSynchronize("com.apple.HIToolbox")
        chosen = str(Quartz.CFPreferencesCopyAppValue("AppleCurrentKeyboardLayoutInputSourceID", "com.apple.HIToolbox"))
        if chosen != self._chosen:
            self._chosen = chosen
            try:
                command = [sys.executable, "-P", "-m", "stepwell_host.macos.layout"]
                self._layers = json.loads(subprocess.run(command, capture_output=True, check=True, timeout=20).stdout)
            except (subprocess.SubprocessError, OSError, ValueError):
                self._layers = []

    def layers(self) -> Layers:
        self.refresh()
        if not self._layers:
            self._chosen = None
            how = f"{sys.executable} -m stepwell_host.macos.layout"
            raise Fault("host_fault", f"The keyboard's layout could not be read. Run `{how}` to see why.")
        return self._layers


if __name__ == "__main__":
    json.dump(current(), sys.stdout)
