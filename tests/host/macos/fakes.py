"""A pretend Mac behind pyobjc's modules. Its constants are the real ones, and its objects refuse what theirs would."""

import ctypes
import platform
import sys
from contextlib import nullcontext
from dataclasses import dataclass, field
from threading import Thread
from types import ModuleType, SimpleNamespace

import pytest
from PIL import Image

from stepwell_host import macos
from tests.host.macos.accessibility import Accessibility, Element
from tests.host.macos.metadata import PACKAGES, framework, source_of

COMMAND, SHIFT = 1 << 20, 1 << 17
AZERTY = {0: {12: "a", 0: "q", 6: "w", 1: "s", 18: "&"}, SHIFT: {18: "1", 44: "+"}, COMMAND: {12: "a", 0: "q", 1: "s"}}
RUSSIAN = {0: {8: "\N{CYRILLIC SMALL LETTER ES}"}, COMMAND: {8: "c"}}


class Object:
    """Of an Objective-C class. It keeps the last arguments of each selector in `got`."""

    def __init__(self, kind, of_class=False, **answers):
        self.kind, self.of_class, self.answers, self.got = kind, of_class, answers, {}

    def __getattr__(self, name):
        selector = name.replace("_", ":")
        assert source_of(selector, self.kind, self.of_class), f"{self.kind} has no {selector}"

        def send(*given):
            assert len(given) == selector.count(":")
            self.got[name] = given
            answer = self.answers.get(name, self if name.startswith("init") else None)
            return answer(*given) if callable(answer) else answer

        return send


@dataclass
class Event:
    kind: object
    place: tuple = ()
    code: int = 0
    flags: int = -1
    text: tuple = ()
    fields: dict = field(default_factory=dict)


class Mac:
    """A Retina display, and a plain one to its left and higher up. A pixel's colour says which point it shows."""

    def __init__(self):
        self.ax, self.apps, self.drawn, self.posted, self.made = Accessibility(), {}, [], [], {}
        self.screens = {2: ((-100, -20, 100, 80), 1), 1: ((0, 0, 800, 600), 2)}
        self.session, self.recording, self.refusal = {"kCGSSessionOnConsoleKey": True}, True, None
        self.layout, self.board, self.consents, self.bits = AZERTY, {}, {}, 32
        self.queue, self.monitors, self.shareable = [], [], []
        self.installed = {"TextEdit": "/Applications/TextEdit.app", "com.google.Chrome": "/Applications/Chrome.app"}
        self._classes()

    def app(self, pid, name, bundle):
        folder = f"/Applications/{name}.app"
        self.apps[pid] = Object(
            "NSRunningApplication",
            executableURL=Object("NSURL", path=f"{folder}/Contents/MacOS/{name}"),
            bundleURL=Object("NSURL", path=folder),
            bundleIdentifier=bundle,
            localizedName=name,
            activationPolicy=0,
        )
        self.ax.apps[pid] = Element("AXApplication", Windows=[], settable={"AXFrontmost", "AXHidden"})
        return self.ax.apps[pid]

    def draw(self, number, pid, box, title="", level=0, showing=True, alpha=1):
        """In front of the others."""
        info = {"Number": number, "OwnerPID": pid, "Layer": level, "Name": title, "Alpha": alpha}
        info["Bounds"] = dict(zip(("X", "Y", "Width", "Height"), map(float, box), strict=True))
        self.drawn.insert(0, (showing, {f"kCGWindow{name}": value for name, value in info.items()}))

    def window(self, number, pid, box, title, *children, showing=True, **more):
        self.draw(number, pid, box, title, showing=showing)
        settable = {"AXMinimized", "AXMain", "AXPosition", "AXSize"}
        made = Element("AXWindow", box, *children, Title=title, settable=settable, actions=["AXRaise"], **more)
        self.ax.apps[pid].has["AXWindows"].insert(0, made)
        self.ax.apps[pid].has["AXFocusedWindow"], self.ax.front = made, pid
        return made

    def names(self):
        return self._graphics() | self._events() | self.ax.functions()

    def _graphics(self):
        def bounds(id):
            box = self.screens[id][0]
            return box[:2], box[2:]

        return {
            "autorelease_pool": nullcontext,
            "CGSessionCopyCurrentDictionary": lambda: self.session,
            "CGPreflightScreenCaptureAccess": lambda: self.recording,
            "CGWindowLevelForKey": lambda key: 2147483630,
            "CGWindowListCopyWindowInfo": lambda which, _: [info for on, info in self.drawn if on or not which & 1],
            "CGGetActiveDisplayList": lambda *_: (0, tuple(self.screens), len(self.screens)),
            "CGMainDisplayID": lambda: 1,
            "CGDisplayBounds": bounds,
            "CGDisplayCopyDisplayMode": lambda id: self.screens[id],
            "CGDisplayModeGetWidth": lambda mode: mode[0][2],
            "CGDisplayModeGetPixelWidth": lambda mode: mode[0][2] * mode[1],
            "CGImageGetBitsPerPixel": lambda image: image.bits,
            "CGImageGetBitsPerComponent": lambda image: image.bits // 4,
            "CGImageGetAlphaInfo": lambda image: 2,
            "CGImageGetBitmapInfo": lambda image: 8194,
            "CGImageGetWidth": lambda image: image.width,
            "CGImageGetHeight": lambda image: image.height,
            "CGImageGetBytesPerRow": lambda image: len(image.data) // image.height,
            "CGImageGetDataProvider": lambda image: image,
            "CGDataProviderCopyData": lambda image: image.data,
        }

    def _events(self):
        return {
            "CFPreferencesAppSynchronize": lambda _: True,
            "CFPreferencesCopyAppValue": lambda *_: str(self.layout),
            "CGEventSourceCreate": lambda _: object(),
            "CGEventSourceSetLocalEventsSuppressionInterval": lambda *_: None,
            "CGEventSourceFlagsState": lambda _: self.posted[-1].flags if self.posted else 0,
            "CGEventCreate": lambda _: Event(None, (5.2, 6.0)),
            "CGEventGetLocation": lambda event: event.place,
            "CGEventCreateMouseEvent": lambda _, kind, place, button: Event(kind, place, button),
            "CGEventCreateKeyboardEvent": lambda _, code, down: Event("down" if down else "up", code=code),
            "CGEventCreateScrollWheelEvent": lambda _, unit, wheels, *by: Event(("wheel", *by)),
            "CGEventSetLocation": lambda event, place: setattr(event, "place", place),
            "CGEventSetFlags": lambda event, flags: setattr(event, "flags", flags),
            "CGEventSetIntegerValueField": lambda event, which, value: event.fields.update({which: value}),
            "CGEventKeyboardSetUnicodeString": lambda event, *text: setattr(event, "text", text),
            "CGEventPost": lambda _, event: self.posted.append(event),
        }

    def _classes(self):
        def typed(event):
            return Object("NSEvent", charactersByApplyingModifiers_=lambda f: self.layout.get(f, {}).get(event.code))

        def url(bundle):
            return Object("NSURL", path=self.installed[bundle]) if bundle in self.installed else None

        self.pasteboard = Object(
            "NSPasteboard",
            types=lambda: list(self.board),
            stringForType_=lambda kind: self.board.get(kind),
            clearContents=lambda: self.board.clear(),
            setString_forType_=lambda text, kind: not self.board.update({kind: text}),
        )
        self.application = Object(
            "NSApplication",
            nextEventMatchingMask_untilDate_inMode_dequeue_=lambda *_: self.queue.pop(0) if self.queue else None,
            sendEvent_=lambda event: [each(event) for each in self.monitors],
        )
        workspace = Object(
            "NSWorkspace", URLForApplicationWithBundleIdentifier_=url, fullPathForApplication_=self.installed.get
        )
        self.classes = {
            "NSApplication": {"sharedApplication": self.application},
            "NSPasteboard": {"generalPasteboard": self.pasteboard},
            "NSWorkspace": {"sharedWorkspace": workspace},
            "NSRunningApplication": {"runningApplicationWithProcessIdentifier_": self.apps.get},
            "NSData": {"dataWithBytes_length_": lambda data, length: data[:length]},
            "NSEvent": {
                "eventWithCGEvent_": typed,
                "addGlobalMonitorForEventsMatchingMask_handler_": lambda _, heard: self.monitors.append(heard) or heard,
            },
            "SCShareableContent": {
                "getShareableContentExcludingDesktopWindows_onScreenWindowsOnly_completionHandler_": self._content
            },
            "SCScreenshotManager": {"captureImageWithFilter_configuration_completionHandler_": self._screenshot},
        }

    def class_named(self, kind):
        def alloc():
            answers = {
                "contentView": Object("NSView"),
                "isVisible": lambda: bool(self.queue),
                "addItemWithTitle_action_keyEquivalent_": Object("NSMenuItem"),
            }
            self.made[kind] = Object(kind, **answers)
            return self.made[kind]

        return Object(kind, True, alloc=alloc, **self.classes.get(kind, {}))

    def _content(self, _desktop, _showing, done):
        displays = [Object("SCDisplay", displayID=id) for id in (1, 2)]
        content = Object("SCShareableContent", windows=self.shareable, displays=displays)
        if self.refusal != "silence":
            error = self.refusal and Object("NSError", code=self.refusal, localizedDescription="it broke")
            Thread(target=done, args=(None if error else content, error)).start()

    def _screenshot(self, only, how, done):
        (left, top, *_), _ = self.screens[only.got["initWithDisplay_excludingWindows_"][0].displayID()]
        [((x, y), (across, down))], [width], [height] = (how.got[f"set{n}_"] for n in ("SourceRect", "Width", "Height"))
        points = Image.new("RGB", (across, down))
        points.putdata([colour(left + x + i, top + y + j) for j in range(down) for i in range(across)])
        pixels = points.resize((width, height), Image.Resampling.NEAREST).convert("RGBA")
        data = pixels.tobytes("raw", "BGRA", 4 * width + 24)
        done(SimpleNamespace(width=width, height=height, bits=self.bits, data=data), None)

    def core_services(self, _path):
        def create(kind, name, size, target):
            target.value = name[-15:]

        def determine(target, kind, id, ask):
            assert not ask
            return next((status for name, status in self.consents.items() if name[-15:] == target.value), -600)

        return SimpleNamespace(
            AECreateDesc=create, AEDeterminePermissionToAutomateTarget=determine, AEDisposeDesc=lambda _: 0
        )


def colour(x, y):
    return x % 256, y % 256, 7


def _module(name, mac, names):
    known, module = framework(name), ModuleType(name)

    def find(attribute):
        if attribute in known.functions:
            return names[attribute]
        if attribute in known.constants:
            return known.constants[attribute]
        if attribute in known.classes:
            return mac.class_named(attribute)
        raise AttributeError(attribute)

    module.__getattr__ = find
    return module


def _unload():
    for name in [each for each in sys.modules if each.startswith("stepwell_host.macos.")]:
        del sys.modules[name]
        vars(macos).pop(name.rpartition(".")[2], None)


def pretended():
    """For a fixture to yield from. The adapter is loaded afresh, and is gone afterwards."""
    mac = Mac()
    names = mac.names()
    with pytest.MonkeyPatch.context() as patch:
        for name in PACKAGES:
            patch.setitem(sys.modules, name, _module(name, mac, names))
        patch.setattr(platform, "mac_ver", lambda: ("14.5", ("", "", ""), "arm64"))
        patch.setattr(ctypes, "CDLL", mac.core_services)
        yield mac
    _unload()
