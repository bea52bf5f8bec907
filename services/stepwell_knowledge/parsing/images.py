"""A picture, or each page of a TIFF, by OCR."""

import math
from collections.abc import Callable
from io import BytesIO

from PIL import Image, ImageOps, ImageStat

from stepwell_knowledge.parsing import layout
from stepwell_knowledge.parsing.blocks import Parsed
from stepwell_knowledge.parsing.lines import Page
from stepwell_protocol.errors import Unreadable

_MOST_PIXELS = 120_000_000


def read(content: bytes, progress: Callable[[int, int], None]) -> Parsed:
    # Pillow checks only the first page, and mostly just warns.
    Image.MAX_IMAGE_PIXELS = None
    pages = []
    with Image.open(BytesIO(content), formats=["PNG", "JPEG", "TIFF", "GIF", "WEBP", "BMP"]) as image:
        # The frames of other formats are an animation, or previews.
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        for at in range(count):
            image.seek(at)
            if image.width * image.height > _MOST_PIXELS:
                size = f"{image.width:,} by {image.height:,}"
                raise Unreadable(f"is refused as a pixel bomb: it is {size}. Scale it to under 120 million pixels.")
            pages.append(_page(image))
            progress(at + 1, count)
    return Parsed(blocks=layout.blocks(pages), pages=count, notices=layout.unread(pages))


def _page(frame: Image.Image) -> Page:
    from stepwell_knowledge.parsing import ocr

    image = ImageOps.exif_transpose(frame)
    if image.mode.startswith("I"):
        # Converting would clip sixteen bits to white.
        image = image.point(lambda value: value / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image = image.reduce(math.ceil(math.sqrt(image.width * image.height / ocr.MOST_PIXELS)))
    if image.mode == "RGBA":
        # Light text was meant for a dark ground.
        light = ImageStat.Stat(image.convert("L"), image.getchannel("A")).mean[0] > 200 > ImageStat.Stat(image).mean[3]
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black" if light else "white"), image)
    return ocr.page(image.convert("RGB"))
