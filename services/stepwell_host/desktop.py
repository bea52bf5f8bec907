"""What an adapter does for its system. It decides nothing, and checks none of the owner's rules.

All positions are in the units that the system's pointer takes, on one plane over all displays, and may be negative:
pixels on X11 and Windows, points on macOS. One thread opens a `Desktop` and makes all calls to it. Whatever the
system refuses is a `Fault`.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeAlias, cast

from stepwell_host.faults import Fault
from stepwell_host.keys import Chord

if TYPE_CHECKING:
    from PIL.Image import Image

Platform: TypeAlias = Literal["linux", "windows", "macos"]
Button: TypeAlias = Literal["left", "right", "middle"]
Arrangement: TypeAlias = Literal["minimize", "maximize", "restore", "close", "place"]
Role: TypeAlias = Literal[
    "button", "link", "checkbox", "radio", "switch", "textbox", "spinbutton", "slider", "combobox", "listbox", "option",
    "menubar", "menu", "menuitem", "tab", "tree", "treeitem", "table", "row", "cell", "listitem", "toolbar", "group",
    "dialog", "document", "heading", "text", "img", "status", "progressbar", "scrollbar", "canvas", "terminal",
]  # fmt: skip
State: TypeAlias = Literal[
    "focused", "checked", "mixed", "selected", "expanded", "collapsed", "disabled", "readonly", "multiline", "default"
]
"""`default` is the button that Enter presses."""

MOST_NODES = 3000
LONGEST_VALUE = 100_000


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def centre(self) -> tuple[int, int]:
        return self.x + self.width // 2, self.y + self.height // 2

    def has(self, x: int, y: int) -> bool:
        return self.x <= x < self.x + self.width and self.y <= y < self.y + self.height

    def within(self, other: "Box") -> "Box | None":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = (
            min(self.x + self.width, other.x + other.width),
            min(self.y + self.height, other.y + other.height),
        )
        return Box(x, y, right - x, bottom - y) if right > x and bottom > y else None


@dataclass(frozen=True)
class Display:
    box: Box
    scale: float = 1
    """What the user has set, such as 1.5 for 144 dpi, or 2 for Retina."""


@dataclass(frozen=True)
class Window:
    id: str
    app: str
    """Its program's file name in lower case, with no folder and no `.exe`. Empty where that cannot be told."""
    pid: int
    title: str
    box: Box
    """With its title bar, and with no shadow."""
    kind: Literal["window", "dialog", "popup"] = "window"
    """A popup is a menu, a list that has dropped down, or a tooltip."""
    state: Literal["normal", "minimized", "maximized"] = "normal"
    owner: str = ""
    """The window that a dialog or a popup belongs to, where that is known."""
    aliases: tuple[str, ...] = ()
    """Its app's other names in lower case, such as an X11 class or a bundle id."""
    elevated: bool = False
    """The system would drop our input to it."""

    @property
    def handle(self) -> str:
        """What an agent knows it by. The system may give its id to another program's window once it has closed."""
        return f"{self.id}/{self.pid}"


@dataclass(frozen=True)
class Node:
    key: str
    """The same for as long as it is the same element."""
    depth: int
    role: Role
    name: str
    box: Box
    value: str | None = None
    """A field's text, up to `LONGEST_VALUE`, with \\n between lines. A password's is never read."""
    states: tuple[State, ...] = ()
    acts: bool = False
    """It takes clicks or keys."""
    password: bool = False
    shortcuts: tuple[str, ...] = ()
    """The chords that set it off, as in `alt+d`."""


@dataclass(frozen=True)
class Capability:
    name: str
    ok: bool
    detail: str = ""
    fix: str = ""


class Desktop(Protocol):
    platform: Platform

    def capabilities(self) -> list[Capability]:
        """At least `windows`, `tree`, `input`, `capture` and `clipboard`, and each permission. It changes nothing."""

    def check(self) -> None:
        """Raises `screen_locked`, or `permission_missing` where input would be dropped. It is called often."""

    def displays(self) -> list[Display]:
        """The main one first."""

    def windows(self) -> list[Window]:
        """Of every app, front to back: all that can cover another, and those that are minimised. Never the pill."""

    def active(self) -> str:
        """The window that would get a key now, or that has a menu open. Empty for none. It is called for each key."""

    def tree(self, window: Window) -> list[Node]:
        """Those that are showing, each before those within it, without the window itself or bare containers.

        A node is in the tree of one window: an open menu's items are in either the popup's or its owner's. It is empty
        for a program that offers none, or does not answer.
        """

    def node(self, key: str) -> Node | None:
        """One from the last trees, as it is now, at depth 0. None once it is gone or hidden."""

    def spans(self, key: str, start: int, end: int) -> list[Box] | None:
        """Where those characters of a node's value are drawn. None where that cannot be told for certain."""

    def capture(self, area: Box) -> "Image":
        """RGB, with neither the pointer nor the pill. It has more pixels than `area` has units on Retina."""

    def press(self, key: str) -> bool:
        """Set a node off without the pointer, and return even if that opens a dialog. False if nothing was done."""

    def focus(self, key: str) -> bool:
        """Give a node of the active window the keyboard. False if nothing was done."""

    def set_value(self, key: str, value: str) -> bool:
        """Replace a field's text, or set a slider's number or a list's choice. False if nothing was done."""

    def pointer(self) -> tuple[int, int]: ...

    def move(self, x: int, y: int) -> None:
        """With a button down, this drags."""

    def button(self, button: Button, down: bool, count: int = 1) -> None:
        """`count` says which click of a double or triple one it is."""

    def wheel(self, across: int, down: int) -> None:
        """In notches."""

    def modifiers(self) -> set[str]:
        """Those of `keys.MODIFIERS` that are down, by whoever's hand."""

    def key(self, key: str, down: bool) -> None:
        """By a name from `keys`, whatever the layout."""

    def write(self, character: str) -> None:
        """Type one code point that is no control character, whatever the layout and Caps Lock."""

    def steady(self) -> AbstractContextManager[object]:
        """Where the system allows it, no other program can move the focus within this. It holds one key's calls."""

    def flush(self) -> None:
        """Return once the input so far has reached its program, as far as can be told, and undo what typing it took."""

    def activate(self, window: Window) -> None:
        """Ask that it be restored, raised and given the keyboard. The caller waits for that."""

    def arrange(self, window: Window, how: Arrangement, box: Box | None = None) -> None:
        """`box` is for `place`. To close is to ask the program, as its close button does."""

    def clipboard(self) -> str | None:
        """Empty if it holds no text. None if a password manager has marked it as concealed."""

    def set_clipboard(self, text: str) -> None: ...

    def launcher(self, app: str, opened: Sequence[str], flags: Sequence[str] = ()) -> list[str] | None:
        """The command that starts an installed app by its name, with files or URLs to open. None for no such app."""

    def address(self, window: Window) -> str:
        """The URL in a browser's window, where the system can ask the browser for that. Otherwise empty."""

    def sample(self, title: str, folder: Path) -> list[str] | None:
        """The command for a harmless window that has `title` in its own, and an empty text field with the focus."""

    def close(self) -> None: ...


class Overlay(Protocol):
    """The pill's window: above all others, never focused, in no task bar, and in none of `Desktop.capture`'s pictures.

    It lives on the main thread of a process of its own, beside that process's `Desktop`.
    """

    def show(self, face: "Image", box: Box) -> None:
        """`face` is RGBA, and may have more pixels than `box` has units."""

    def hide(self) -> None: ...

    def watch(self, chord: Chord, pressed: Callable[[], None]) -> None:
        """Call that within `wait`, whichever window has the keyboard. Raises if the chord cannot be had."""

    def wait(self, seconds: float) -> None:
        """Serve the window for so long."""


class System(Protocol):
    """Each adapter's package. Importing it loads none of the system's libraries."""

    def open_desktop(self) -> Desktop:
        """Raises `permission_missing` or `unsupported` where this process has no desktop."""

    def open_overlay(self) -> Overlay: ...

    def shell(self, command: str) -> list[str]:
        """The command that runs this in the system's shell, with UTF-8 output and its exit status."""

    def start_at_login(self, command: Sequence[str] | None) -> str:
        """In this user's own graphical session. None undoes it. Returns where that is written."""

    def sealed(self, secret: bytes) -> bytes:
        """For a file that only this user can read. Where the system can, for this user on this machine alone."""

    def unsealed(self, kept: bytes) -> bytes: ...


def platform() -> Platform:
    known: dict[str, Platform] = {"linux": "linux", "win32": "windows", "darwin": "macos"}
    if sys.platform not in known:
        raise Fault("unsupported", f"There is no host for {sys.platform}. Use Windows, macOS, or Linux with X11.")
    return known[sys.platform]


def system() -> System:
    return cast(System, import_module(f"stepwell_host.{platform()}"))
