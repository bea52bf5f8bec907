"""The programs that turn a picture of a line into words. Neither writes to disk or uses the network."""

import io
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from PIL import Image, ImageOps

from stepwell_host.desktop import Box
from stepwell_host.redaction import ink

_SIGNS = {"十": "+", "一": "-"}
"""What RapidOCR takes these for when they stand alone."""


class Unread(Exception):
    """The engine failed, or ran out of time."""


class Word(NamedTuple):
    text: str
    box: Box
    sure: float


class Engine(Protocol):
    """`deadline` is by `time.monotonic`."""

    name: str

    def scan(self, picture: Image.Image, deadline: float) -> list[list[Word]]:
        """The words of each line that it finds by itself, as in a photograph."""

    def read(self, strips: Sequence[Image.Image], deadline: float) -> Iterator[list[Word]]:
        """The words in each, which is one line, dark on white. Their boxes are rough."""


class Tesseract:
    name = "tesseract"

    def __init__(self, program: str) -> None:
        self._program = program

    def scan(self, picture: Image.Image, deadline: float) -> list[list[Word]]:
        scale = 2 if picture.width * picture.height < 1_000_000 else 1
        page = picture.convert("L").resize((picture.width * scale, picture.height * scale), Image.Resampling.BICUBIC)
        lines: list[tuple[Box, list[Word]]] = []
        for row in self._run([page, ImageOps.invert(page)], "11", deadline):
            box = Box(*(max(1, int(each) // scale) for each in row[6:10]))
            if row[0] == "4":
                lines.append((box, []))
            elif row[0] == "5" and row[11].strip():
                (line, words), text = lines[-1], row[11].strip()
                # It sometimes gives a word the box of its last letters alone.
                start = ink.corners(words[-1].box)[2] + 2 if words else line.x
                left = min(start, box.x) if box.width < len(text) * line.height / 4 else box.x
                box = line._replace(x=left, width=box.x + box.width - left)
                words.append(Word(text, box, max(0, float(row[10]) / 100)))
        return [words for _, words in lines if words]

    def read(self, strips: Sequence[Image.Image], deadline: float) -> Iterator[list[Word]]:
        # In lots, so that what has been read is kept when time runs out.
        for start in range(0, len(strips), 150):
            lot = strips[start : start + 150]
            found = self._lines(lot, "7", deadline)
            # It drops a line that it doubts, as it does many a token, unless it is told to take it raw.
            if dropped := [at for at, each in enumerate(lot) if not found[at] and each.width > 3 * each.height]:
                for at, words in zip(dropped, self._lines([lot[at] for at in dropped], "13", deadline), strict=True):
                    found[at] = words
            yield from found

    def _lines(self, strips: Sequence[Image.Image], layout: str, deadline: float) -> list[list[Word]]:
        pages = [_fitted(each, 30, 12) for each in strips]
        found: list[list[Word]] = [[] for _ in strips]
        for row in self._run(pages, layout, deadline):
            if row[0] == "5" and row[11].strip():
                at = int(row[1]) - 1
                scale = strips[at].width / (pages[at].width - 24)
                box = Box(round((int(row[6]) - 12) * scale), 0, round(int(row[8]) * scale), strips[at].height)
                found[at].append(Word(row[11].strip(), box, max(0, float(row[10]) / 100)))
        return found

    def _run(self, pages: Sequence[Image.Image], layout: str, deadline: float) -> list[list[str]]:
        pages[0].save(sent := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:], dpi=(300, 300))
        settings = ("-c", "tessedit_create_tsv=1", "-c", "tessedit_do_invert=0")
        hidden = 0
        if sys.platform == "win32":
            hidden = subprocess.CREATE_NO_WINDOW
        try:
            done = subprocess.run(
                [self._program, "stdin", "stdout", "--psm", layout, *settings],
                input=sent.getvalue(),
                capture_output=True,
                timeout=max(0, deadline - time.monotonic()),
                # Its threads spend longer waiting for each other than they save.
                env=os.environ | {"OMP_THREAD_LIMIT": "1"},
                creationflags=hidden,
            )
        except subprocess.TimeoutExpired:
            raise Unread("tesseract ran out of time") from None
        except OSError as error:
            raise Unread(f"tesseract did not start ({error.strerror})") from None
        rows = [each.split("\t") for each in done.stdout.decode(errors="replace").splitlines()]
        rows = [each for each in rows if len(each) == 12 and each[0].isdigit()]
        if done.returncode or not rows:
            why = done.stderr.decode(errors="replace").strip().partition("\n")[0][:200]
            raise Unread(f"tesseract failed ({why or 'it gave no answer'})")
        return rows


class Rapid:
    name = "rapidocr"

    def __init__(self) -> None:
        self._loaded: Any = None

    def scan(self, picture: Image.Image, deadline: float) -> list[list[Word]]:
        scale = min(1.5, (1_500_000 / (picture.width * picture.height)) ** 0.5)
        page = picture.resize((max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))
        found = self._call("det", page.crop((0, 0, max(64, page.width), max(64, page.height))), deadline)
        lines = []
        for quad in [] if found is None else (found / scale).tolist():
            first, second, third, fourth = quad
            width = max(8, round(48 * math.dist(first, second) / max(1, math.dist(first, fourth))))
            level = picture.transform(
                (width, 48), Image.Transform.QUAD, (*first, *fourth, *third, *second), Image.Resampling.BICUBIC
            )
            (left, right), (top, bottom) = ((int(min(each)), int(max(each))) for each in zip(*quad, strict=True))
            words, half = self._words(level, deadline), (bottom - top) // 3
            # It gives the middles of letters.
            places = [
                (left + each.box.x * (right - left) // width, each.box.width * (right - left) // width)
                for each in words
            ]
            boxes = [Box(x - half, top, across + 2 * half + 1, max(1, bottom - top)) for x, across in places]
            lines.append([each._replace(box=box) for each, box in zip(words, boxes, strict=True)])
        return [each for each in lines if each]

    def read(self, strips: Sequence[Image.Image], deadline: float) -> Iterator[list[Word]]:
        for strip in strips:
            page = _fitted(strip, 32, 8)
            scale = strip.width / (page.width - 16)
            yield [
                Word(
                    _SIGNS.get(text, text),
                    Box(round((box.x - 8) * scale), 0, round(box.width * scale), strip.height),
                    sure,
                )
                for text, box, sure in self._words(page, deadline)
            ]

    def _words(self, line: Image.Image, deadline: float) -> list[Word]:
        words, fresh = list[Word](), True
        for letter, place, sure in self._call("rec", line, deadline):
            x = round(place * line.width)
            if letter.isspace():
                fresh = True
            elif fresh or x - words[-1].box.x - words[-1].box.width > line.height:
                words.append(Word(letter, Box(x, 0, 0, line.height), sure))
                fresh = False
            else:
                text, box, had = words[-1]
                words[-1] = Word(
                    text + letter, box._replace(width=x - box.x), (had * len(text) + sure) / (len(text) + 1)
                )
        return words

    def _call(self, model: str, page: Image.Image, deadline: float) -> Any:
        if time.monotonic() > deadline:
            raise Unread("RapidOCR ran out of time")
        try:
            import numpy as np

            self._loaded = self._loaded or _rapid()
            pixels = np.asarray(page.convert("RGB"))[:, :, ::-1]
            if model == "det":
                return self._loaded._load_det_model()(pixels).boxes
            # Its own call pads each line to 320 pixels, and does not say where the letters are.
            reading = self._loaded._load_rec_model()
            odds = reading.session((pixels.transpose(2, 0, 1)[None] / 127.5 - 1).astype(np.float32))[0]
            best = odds.argmax(1).tolist()
            return [
                (reading.postprocess_op.character[each], (at + 0.5) / len(best), float(odds[at, each]))
                for at, each in enumerate(best)
                if each and (not at or each != best[at - 1])
            ]
        except Exception as error:  # Its libraries' errors have no other class in common.
            raise Unread(f"RapidOCR failed ({type(error).__name__}: {str(error)[:200]})") from error


def _rapid() -> Any:
    import rapidocr
    from rapidocr.main import RapidOCR

    # Given their paths, it never looks for models online.
    folder = Path(rapidocr.__file__).parent / "models"
    paths = {f"{part}.model_path": str(max(folder.glob(f"*_{part.lower()}_*.onnx"))) for part in ("Det", "Rec")}
    threads = {"EngineConfig.onnxruntime.intra_op_num_threads": max(1, min(4, (os.cpu_count() or 1) // 2))}
    return RapidOCR(params=paths | threads | {"Global.log_level": "error", "Det.limit_side_len": 64})


def _fitted(strip: Image.Image, height: int, margin: int) -> Image.Image:
    width = max(1, round(strip.width * height / strip.height))
    return ImageOps.expand(strip.resize((width, height), Image.Resampling.BICUBIC), margin, 255)
