"""The pill's panel, and the stop hotkey."""

from collections.abc import Callable
from io import BytesIO

from PIL.Image import Image

from stepwell_host.desktop import Box
from stepwell_host.faults import Fault
from stepwell_host.keys import Chord
from stepwell_host.macos import layout, permissions
from stepwell_host.macos.frameworks import AX, AppKit, Native, Quartz, objc
from stepwell_host.macos.windows import PILL_LEVEL, PILL_TITLE


def serve(app: Native, seconds: float) -> None:
    with objc.autorelease_pool():
        until, mode = AppKit.NSDate.dateWithTimeIntervalSinceNow_(seconds), AppKit.NSDefaultRunLoopMode
        while event := app.nextEventMatchingMask_untilDate_inMode_dequeue_(AppKit.NSEventMaskAny, until, mode, True):
            app.sendEvent_(event)
        app.updateWindows()


class Panel:
    def __init__(self) -> None:
        permissions.require_desktop()
        self._app = AppKit.NSApplication.sharedApplication()
        self._app.setActivationPolicy_(AppKit.NSApplicationActivationPolicyAccessory)
        self._app.finishLaunching()
        style = AppKit.NSWindowStyleMaskBorderless | AppKit.NSWindowStyleMaskNonactivatingPanel
        self._panel = panel = AppKit.NSPanel.alloc().initWithContentRect_styleMask_backing_defer_(
            ((0, 0), (1, 1)), style, AppKit.NSBackingStoreBuffered, False
        )
        panel.setTitle_(PILL_TITLE)
        panel.setLevel_(PILL_LEVEL)
        panel.setCollectionBehavior_(
            AppKit.NSWindowCollectionBehaviorCanJoinAllSpaces
            | AppKit.NSWindowCollectionBehaviorFullScreenAuxiliary
            | AppKit.NSWindowCollectionBehaviorStationary
            | AppKit.NSWindowCollectionBehaviorIgnoresCycle
        )
        panel.setSharingType_(AppKit.NSWindowSharingNone)
        panel.setIgnoresMouseEvents_(True)
        panel.setHidesOnDeactivate_(False)
        panel.setCanHide_(False)
        panel.setHasShadow_(False)
        panel.setOpaque_(False)
        panel.setBackgroundColor_(AppKit.NSColor.clearColor())
        self._view = AppKit.NSImageView.alloc().initWithFrame_(((0, 0), (1, 1)))
        self._view.setImageScaling_(AppKit.NSImageScaleAxesIndependently)
        panel.setContentView_(self._view)
        self._monitors: list[Native] = []
        self._due: list[Callable[[], None]] = []

    def show(self, face: Image, box: Box) -> None:
        face.save(png := BytesIO(), "PNG")
        with objc.autorelease_pool():
            data = AppKit.NSData.dataWithBytes_length_(png.getvalue(), len(png.getvalue()))
            self._view.setImage_(AppKit.NSImage.alloc().initWithData_(data))
            # AppKit counts up from the foot of the main display.
            _, (_, height) = Quartz.CGDisplayBounds(Quartz.CGMainDisplayID())
            self._panel.setFrame_display_(((box.x, height - box.y - box.height), (box.width, box.height)), True)
            self._panel.orderFrontRegardless()

    def hide(self) -> None:
        self._panel.orderOut_(None)

    def watch(self, chord: Chord, pressed: Callable[[], None]) -> None:
        if chord[-1] in layout.FLAGS:
            raise Fault("bad_command", "A hotkey needs a key beside its modifiers. Write it as in ctrl+alt+escape.")
        # Without this the monitor is made, and hears nothing.
        if not AX.AXIsProcessTrusted():
            raise permissions.missing(permissions.ACCESSIBILITY)
        held = sum(layout.FLAGS[each] for each in chord[:-1])
        code, flags = layout.find(chord[-1], held, layout.current())
        flags |= held

        def heard(event: Native) -> None:
            # Further modifiers do not matter: the agent may be holding some.
            if event.keyCode() == code and event.modifierFlags() & flags == flags and not event.isARepeat():
                self._due.append(pressed)

        monitor = AppKit.NSEvent.addGlobalMonitorForEventsMatchingMask_handler_(AppKit.NSEventMaskKeyDown, heard)
        if monitor is None:
            raise Fault("unsupported", "macOS will not report keys to the host. Start it again at the Mac's screen.")
        self._monitors.append(monitor)

    def wait(self, seconds: float) -> None:
        serve(self._app, seconds)
        # Called from here, since an exception must not unwind through AppKit.
        while self._due:
            self._due.pop(0)()
