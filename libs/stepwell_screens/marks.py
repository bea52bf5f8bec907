"""Draws on a screenshot: blanks over secrets, numbered frames around elements, and a crosshair."""

import io
from collections.abc import Iterable, Mapping

from PIL import Image, ImageDraw, ImageFont

from stepwell_screens.elements import Box

QUALITY = 70
MOST_PIXELS = 40_000_000
_COLOURS = ("#d1002e", "#0057d9", "#00753a", "#8a2be2", "#b34700")


def drawn(
    picture: bytes,
    width: float,
    blanks: Iterable[Box],
    marks: Mapping[str, Box],
    aimed: Box | None,
    crosshair: tuple[float, float] | None = None,
) -> bytes:
    """From a JPEG to a JPEG. `width` is the picture's in the boxes' units. Raises `OSError` or `ValueError`."""
    try:
        opened = Image.open(io.BytesIO(picture), formats=["JPEG"])
    except Image.DecompressionBombError as error:
        raise ValueError(error) from None
    if opened.width * opened.height > MOST_PIXELS:
        raise ValueError("it is too large")
    image = opened.convert("RGB")
    pen, scale, font = ImageDraw.Draw(image), image.width / max(width, 1), ImageFont.load_default(13)

    def corners(box: Box, margin: float) -> tuple[float, float, float, float]:
        x, y, across, down = (each * scale for each in box)
        return x - margin, y - margin, x + max(across, 0) + margin, y + max(down, 0) + margin

    for box in blanks:
        pen.rectangle(corners(box, 2), fill="#333")
    for at, box in enumerate(marks.values()):
        pen.rectangle(corners(box, 1), outline=_COLOURS[at % len(_COLOURS)], width=2)
    for at, (label, box) in enumerate(marks.items()):
        left, top, _, _ = corners(box, 1)
        left, top = max(left, 0), max(top - 14, 0)
        pen.rectangle((left, top, left + pen.textlength(label, font) + 4, top + 14), fill=_COLOURS[at % len(_COLOURS)])
        pen.text((left + 2, top - 1), label, "white", font)
    if aimed:
        pen.rectangle(corners(aimed, 9), outline="white", width=8)
        pen.rectangle(corners(aimed, 7), outline=_COLOURS[0], width=4)
    for colour, thick in (("white", 7), (_COLOURS[0], 3)) if crosshair else ():
        x, y = (each * scale for each in crosshair or ())
        pen.ellipse(
            (x - 13 - thick // 2, y - 13 - thick // 2, x + 13 + thick // 2, y + 13 + thick // 2), None, colour, thick
        )
        for across, down in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            pen.line((x + 5 * across, y + 5 * down, x + 26 * across, y + 26 * down), colour, thick)
    image.save(made := io.BytesIO(), "JPEG", quality=QUALITY)
    return made.getvalue()
