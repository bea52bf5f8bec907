"""Displays, and pictures of them through ScreenCaptureKit."""

from collections.abc import Callable
from queue import Empty, SimpleQueue

from PIL import Image

from stepwell_host.desktop import Box, Display
from stepwell_host.faults import Fault
from stepwell_host.macos import permissions
from stepwell_host.macos.frameworks import Native, Quartz, ScreenCaptureKit
from stepwell_host.macos.windows import is_pill

_PATIENCE = 10
_ALPHA_FIRST = (Quartz.kCGImageAlphaFirst, Quartz.kCGImageAlphaPremultipliedFirst, Quartz.kCGImageAlphaNoneSkipFirst)


def displays() -> dict[int, Display]:
    """By id, the main one first. NSScreen's would go stale in a thread with no run loop."""
    _, ids, _ = Quartz.CGGetActiveDisplayList(32, None, None)
    main, found = Quartz.CGMainDisplayID(), dict[int, Display]()
    for id in sorted(ids or (), key=lambda each: each != main):
        (x, y), (width, height) = Quartz.CGDisplayBounds(id)
        box, mode = Box(round(x), round(y), round(width), round(height)), Quartz.CGDisplayCopyDisplayMode(id)
        # A mirror has the same bounds, and one that has just been unplugged has no mode.
        if mode is not None and all(each.box != box for each in found.values()):
            found[id] = Display(box, Quartz.CGDisplayModeGetPixelWidth(mode) / Quartz.CGDisplayModeGetWidth(mode))
    return found


def capture(area: Box) -> Image.Image:
    """At the scale of the finest display under it. What lies on none is black."""
    if not Quartz.CGPreflightScreenCaptureAccess():
        raise permissions.missing(permissions.SCREEN_RECORDING)
    parts = {id: (each, part) for id, each in displays().items() if (part := each.box.within(area))}
    if not parts:
        raise Fault("bad_command", f"No display shows {tuple(area)}. Look again, or wake the display.")
    scale = max(display.scale for display, _ in parts.values())
    content = _awaited(
        lambda done: (
            ScreenCaptureKit.SCShareableContent.getShareableContentExcludingDesktopWindows_onScreenWindowsOnly_completionHandler_(
                True, False, done
            )
        )
    )
    # From macOS 15 on, ScreenCaptureKit ignores a window's own wish not to be shared.
    pills = [each for each in content.windows() if is_pill(each.windowLayer(), each.title())]
    offered = {each.displayID(): each for each in content.displays()}
    whole = Image.new("RGB", _pixels(area, scale))
    for id, (display, part) in parts.items():
        if id not in offered:
            raise Fault("host_fault", "A display went away while it was being captured. Look again.")
        picture = _shot(offered[id], pills, display, part).resize(_pixels(part, scale))
        whole.paste(picture, (round((part.x - area.x) * scale), round((part.y - area.y) * scale)))
    return whole


def _pixels(box: Box, scale: float) -> tuple[int, int]:
    return round(box.width * scale), round(box.height * scale)


def _shot(source: Native, pills: list[Native], display: Display, part: Box) -> Image.Image:
    only = ScreenCaptureKit.SCContentFilter.alloc().initWithDisplay_excludingWindows_(source, pills)
    how = ScreenCaptureKit.SCStreamConfiguration.alloc().init()
    width, height = _pixels(part, display.scale)
    how.setSourceRect_(((part.x - display.box.x, part.y - display.box.y), (part.width, part.height)))
    how.setWidth_(width)
    how.setHeight_(height)
    how.setShowsCursor_(False)
    how.setColorSpaceName_(Quartz.kCGColorSpaceSRGB)
    image = _awaited(
        lambda done: ScreenCaptureKit.SCScreenshotManager.captureImageWithFilter_configuration_completionHandler_(
            only, how, done
        )
    )
    return _decoded(image)


def _decoded(image: Native) -> Image.Image:
    if (bits := Quartz.CGImageGetBitsPerPixel(image)) != 32 or Quartz.CGImageGetBitsPerComponent(image) != 8:
        raise Fault("unsupported", f"macOS gave a picture with unknown {bits}-bit pixels. Turn HDR off in Displays.")
    order = "XRGB" if Quartz.CGImageGetAlphaInfo(image) in _ALPHA_FIRST else "RGBX"
    if Quartz.CGImageGetBitmapInfo(image) & Quartz.kCGImageByteOrderMask == Quartz.kCGImageByteOrder32Little:
        order = order[::-1]
    data = bytes(Quartz.CGDataProviderCopyData(Quartz.CGImageGetDataProvider(image)))
    size = Quartz.CGImageGetWidth(image), Quartz.CGImageGetHeight(image)
    return Image.frombytes("RGB", size, data, "raw", order, Quartz.CGImageGetBytesPerRow(image))


def _awaited(start: Callable[[Callable[[Native, Native], None]], object]) -> Native:
    """The answer comes on a queue of the system's, so this needs no run loop."""
    answers: SimpleQueue[tuple[Native, Native]] = SimpleQueue()
    start(lambda result, error: answers.put((result, error)))
    try:
        result, error = answers.get(timeout=_PATIENCE)
    except Empty:
        raise Fault("host_fault", "ScreenCaptureKit did not answer. Answer any dialog of macOS, and retry.") from None
    if result is not None:
        return result
    if error is not None and error.code() == ScreenCaptureKit.SCStreamErrorUserDeclined:
        raise permissions.missing(permissions.SCREEN_RECORDING)
    why = "no reason given" if error is None else error.localizedDescription()
    raise Fault("host_fault", f"ScreenCaptureKit failed: {why}. Look again.")
