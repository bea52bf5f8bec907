"""Pictures of the screen, with what is under the pill in place of the pill."""

from contextlib import suppress

from PIL import Image, ImageChops
from Xlib import X
from Xlib.ext import shape

from stepwell_host.desktop import Box
from stepwell_host.faults import Fault
from stepwell_host.linux import windows
from stepwell_host.linux.x11 import GONE, Server

_STRIP = 1 << 16
"""Pixels for each request. The library's time grows with the square of a reply's size."""


def capture(x: Server, area: Box) -> Image.Image:
    if area.width < 1 or area.height < 1:
        raise Fault("bad_command", "That area is empty. Give one with a width and a height.")
    picture = Image.new("RGB", (area.width, area.height))
    with x.alone():
        if not (seen := area.within(windows.inside(x, x.root.id))):
            return picture
        picture.paste(_pixels(x, x.root.id, seen)[0], (seen.x - area.x, seen.y - area.y))
        drawn = windows.showing(x)
        pills = [each for each, free in drawn.items() if free and windows.is_pill(x, each)]
        for pill in pills:
            if hole := windows.inside(x, pill).within(seen):
                patch = _rebuilt(x, hole, [each for each in drawn if each not in pills])
                picture.paste(patch, (hole.x - area.x, hole.y - area.y))
    return picture


def layout(x: Server) -> str:
    """Pillow's name for how this screen's pixels are stored."""
    depth, info = x.display.screen().root_depth, x.display.display.info
    bits = next(each.bits_per_pixel for each in info.pixmap_formats if each.depth == depth)
    if depth not in (24, 32) or bits != 32 or info.image_byte_order != X.LSBFirst:
        raise Fault("unsupported", f"This screen has {depth}-bit colour. Set the X server's depth to 24.")
    return "BGRX"


def _rebuilt(x: Server, hole: Box, stack: list[int]) -> Image.Image:
    """From the windows' own pixels, which the server keeps while the pill shows. The bare root comes out black."""
    patch = Image.new("RGB", (hole.width, hole.height))
    if not x.display.has_extension("Composite"):
        return patch
    blends = bool(x.display.get_selection_owner(x.atom(f"_NET_WM_CM_S{x.display.get_default_screen()}")))
    for window in stack:
        with suppress(*GONE):
            box = windows.inside(x, window)
            if not (part := box.within(hole)):
                continue
            colours, alpha = _pixels(x, window, part._replace(x=part.x - box.x, y=part.y - box.y))
            at = (part.x - hole.x, part.y - hole.y)
            if blends and alpha:
                under = patch.crop((*at, at[0] + part.width, at[1] + part.height))
                colours = ImageChops.add(colours, ImageChops.multiply(under, ImageChops.invert(alpha).convert("RGB")))
            patch.paste(colours, at, _outline(x, window, box, part))
    return patch


def _outline(x: Server, window: int, box: Box, part: Box) -> Image.Image | None:
    if not x.display.has_extension(shape.extname):
        return None
    mask = Image.new("1", (part.width, part.height))
    for each in x.window(window).shape_get_rectangles(shape.SK.Bounding).rectangles:
        left, top = box.x + each.x - part.x, box.y + each.y - part.y
        mask.paste(1, (left, top, left + each.width, top + each.height))
    return mask


def _pixels(x: Server, window: int, box: Box) -> tuple[Image.Image, Image.Image | None]:
    """Its colours, and its opacity if it has any."""
    order, rows, source = layout(x), max(1, _STRIP // box.width), x.window(window)
    strips = [
        source.get_image(box.x, box.y + top, box.width, min(rows, box.height - top), X.ZPixmap, 0xFFFFFFFF)
        for top in range(0, box.height, rows)
    ]
    data, size = b"".join(each.data for each in strips), (box.width, box.height)
    alpha = Image.frombytes("L", size, data[3::4]) if strips[0].depth == 32 else None
    return Image.frombytes("RGB", size, data, "raw", order), alpha
