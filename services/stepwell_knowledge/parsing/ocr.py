"""The lines in a picture of a page, read by RapidOCR with the models in its wheel."""

import math
import os
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np
import rapidocr
from PIL import Image
from rapidocr.main import RapidOCR
from rapidocr.utils.process_img import get_rotate_crop_image

from stepwell_knowledge.parsing.lines import Line, Page

MOST_PIXELS = 25_000_000
"""An A1 sheet at 180 dpi."""
_SEARCHED_PIXELS = 2_000_000
"""Lines are found on a copy of this size, which bounds the memory, and read from the original."""
_SURE = 0.5


def page(image: Image.Image) -> Page:
    """It may lie on its side, upside down, or askew."""
    engine, pixels = _engine(), np.ascontiguousarray(np.asarray(image.convert("RGB"))[:, :, ::-1])
    scale = min(2, math.sqrt(_SEARCHED_PIXELS / (image.width * image.height)), 4000 / max(image.size))
    # The margin keeps a strip from being blown up to the least height that the detector takes.
    searched = Image.new("RGB", (max(736, round(image.width * scale)), max(736, round(image.height * scale))), "white")
    searched.paste(image.resize((math.ceil(image.width * scale), math.ceil(image.height * scale))))
    found = engine._load_det_model()(np.asarray(searched)[:, :, ::-1]).boxes  # type: ignore[no-untyped-call]
    boxes = [] if found is None else [(each / scale).astype(np.float32) for each in found]
    boxes = [each for each in boxes if min(math.dist(each[0], each[1]), math.dist(each[0], each[3])) >= 3]
    if not boxes:
        return Page([], scanned=True)
    # A crop that is much taller than wide comes back turned to the left.
    crops = [get_rotate_crop_image(pixels, each.copy()) for each in boxes]
    sides = [(math.dist(each[0], each[1]), math.dist(each[0], each[3])) for each in boxes]
    sideways = sum(height - width for width, height in sides) > 0
    crops = [
        np.rot90(crop) if sideways and down < 1.5 * across else crop
        for crop, (across, down) in zip(crops, sides, strict=True)
    ]
    # RapidOCR turns single lines over, often wrongly, and leaves their order. So the page turns as a whole.
    longest = sorted(crops, key=lambda each: -each.shape[1])[:3]
    upright = sum(engine.recognize_txt(longest).scores)
    over = (
        upright < 0.9 * len(longest)
        and sum(engine.recognize_txt([each[::-1, ::-1] for each in longest]).scores) > upright
    )
    read = engine.recognize_txt([each[::-1, ::-1] for each in crops] if over else crops)
    edges = sorted((each[3 if sideways else 1] - each[0] for each in boxes), key=lambda each: -math.hypot(*each))
    angle = median(math.atan2(down, across) for across, down in edges[: len(edges) // 3 + 1]) + math.pi * over
    turning = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    texts, room = read.txts or (), [each.shape[1] / each.shape[0] for each in crops]
    # Letters that it lacks are skipped with full confidence, which leaves too few for the length of their line.
    poor = [score < 0.8 or len(text) < 0.5 * each for text, score, each in zip(texts, read.scores, room, strict=True)]
    doubtful, lines = float(np.average(poor, weights=room)) > 0.3, []
    for box, text, score, unsure in zip(boxes, texts, read.scores, poor, strict=True):
        if score >= _SURE and text.strip() and not (doubtful and unsure):
            (left, top), (right, bottom) = (box @ turning).min(0).tolist(), (box @ turning).max(0).tolist()
            # The detector pads each line.
            pad = 0.15 * min(bottom - top, right - left)
            lines.append(Line(text.strip(), left + pad, top + pad, right - pad, bottom - pad, 0.8 * (bottom - top)))
    # A box's height depends on the letters in it, so only a great difference is a different size.
    usual = median([each.size for each in lines for _ in each.text] or [0])
    lines = [each._replace(size=usual) if each.size < 1.35 * usual else each for each in lines]
    return Page(lines, scanned=True, doubtful=doubtful)


@cache
def _engine() -> RapidOCR:
    # Given their paths, it never looks for models online.
    folder = Path(rapidocr.__file__).parent / "models"
    paths = {f"{part}.model_path": str(max(folder.glob(f"*_{part.lower()}_*.onnx"))) for part in ("Det", "Rec")}
    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": min(4, os.cpu_count() or 1)}
    return RapidOCR(params=paths | threads | {"Rec.rec_batch_num": 1})
