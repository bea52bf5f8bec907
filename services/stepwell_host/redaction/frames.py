"""Pictures of the screen that are fit to leave the machine."""

import io
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from PIL import Image

from stepwell_host.desktop import Box, Desktop, Window
from stepwell_host.redaction import covers, ink, ocr
from stepwell_host.redaction.masking import MASK, Masker
from stepwell_host.redaction.scenes import Frame, Scene, Words
from stepwell_host.redaction.sightings import sighted

HIDDEN = (58, 60, 66)
"""The fill of what is not shown."""
COVERED = (0, 0, 0)
"""The fill of a secret. A blur could be undone."""
_TAKES = 3
_LEGIBLE = 0.3


@dataclass(frozen=True)
class _Shot:
    picture: Image.Image
    area: Box
    scene: Scene
    parts: dict[Window, list[Box]]
    secret: dict[Window, list[Box]]
    unsettled: list[Box]

    def pixels(self, box: Box) -> Box:
        across, down = self.picture.width / self.area.width, self.picture.height / self.area.height
        return _scaled(box._replace(x=box.x - self.area.x, y=box.y - self.area.y), across, down)

    def units(self, box: Box) -> Box:
        box = _scaled(box, self.area.width / self.picture.width, self.area.height / self.picture.height)
        return box._replace(x=box.x + self.area.x, y=box.y + self.area.y)


class Camera:
    def __init__(self, desktop: Desktop) -> None:
        self._desktop, self.reader = desktop, ocr.reader()
        self._sighted: dict[str, tuple[list[ocr.Row], Masker, list[Box]]] = {}

    def frame(
        self,
        scene: Callable[[], Scene],
        area: Box,
        size: tuple[int, int],
        masker: Masker,
        *,
        show_unchecked: bool = False,
    ) -> Frame:
        """Of the display at `area`, in `size` pixels. Only the shown windows are in it, less their secrets."""
        shot = self._shoot(scene, area, masker)
        deadline = time.monotonic() + (self.reader.seconds if self.reader else 0)
        canvas, words = Image.new("RGB", shot.picture.size, HIDDEN), list[Words]()
        notes = ["A part of the screen kept changing, and is blanked. Look again."] * bool(shot.unsettled)
        self._sighted = {key: each for key, each in self._sighted.items() if key in shot.scene.shown}
        for window, parts in shot.parts.items():
            whole, tree = ink.around(parts), covers.tree_of(shot.scene, window)
            at = shot.pixels(whole)
            picture = shot.picture.crop(ink.corners(at))
            hidden = [*covers.without([whole], parts), *shot.unsettled]
            _fill(picture, at, map(shot.pixels, [each.box for each in tree if each.password]), COVERED)
            _fill(picture, at, map(shot.pixels, hidden), HIDDEN)
            secret = [_from(shot.pixels(each), at) for each in shot.secret[window]]
            try:
                rows, seen = self._read(window, picture, masker, deadline)
            except ocr.Unread as why:
                rows, seen = [], []
                if not show_unchecked and (blanked := covers.unchecked(window, tree)):
                    _fill(picture, at, map(shot.pixels, blanked), HIDDEN)
                    notes.append(f"What could not be checked for secrets is blanked: {why}")
            for box in (*secret, *seen):
                picture.paste(COVERED, ink.corners(box.within(Box(0, 0, *picture.size)) or Box(0, 0, 0, 0)))
            for part in map(shot.pixels, parts):
                canvas.paste(picture.crop(ink.corners(_from(part, at))), part[:2])
            for text, box, sure in _told(rows, [*secret, *seen], masker):
                placed = shot.units(box._replace(x=box.x + at.x, y=box.y + at.y))
                if not any(each.has(*placed.centre) for each in hidden):
                    words.append(Words(text, placed, sure))
        canvas.resize(size, Image.Resampling.BICUBIC).save(jpeg := io.BytesIO(), "JPEG", quality=80)
        return Frame(jpeg.getvalue(), words, tuple(dict.fromkeys(notes)))

    def _shoot(self, scene: Callable[[], Scene], area: Box, masker: Masker) -> _Shot:
        before, takes = scene(), 0
        while True:
            # Text can scroll with no change to its node, so its place is asked for on both sides of the capture too.
            early = self._secret(before, area, masker)
            picture, after, takes = self._desktop.capture(area), scene(), takes + 1
            late = self._secret(after, area, masker)
            parts, unsettled = covers.visible(after, area), covers.unsettled(before, after, area, masker)
            for window, boxes in late.items():
                if moved := set(boxes) ^ set(early.get(window, boxes)):
                    swept = ink.around(list(moved))
                    unsettled += [both for part in parts[window] if (both := swept.within(part))]
            if not unsettled or takes == _TAKES:
                return _Shot(picture, area, after, parts, late, unsettled)
            before = after

    def _secret(self, scene: Scene, area: Box, masker: Masker) -> dict[Window, list[Box]]:
        return {
            window: covers.secret(window, covers.tree_of(scene, window), masker, self._desktop.spans)
            for window in covers.visible(scene, area)
        }

    def _read(
        self, window: Window, picture: Image.Image, masker: Masker, deadline: float
    ) -> tuple[list[ocr.Row], list[Box]]:
        if not self.reader:
            lacking = ocr.capability()
            raise ocr.Unread(f"{lacking.detail}. {lacking.fix}")
        try:
            rows = self.reader.read(picture, deadline)
        except ocr.Unread as why:
            raise ocr.Unread(f"{why}. Look again, or choose the other engine with STEPWELL_HOST_OCR.") from why
        had = self._sighted.get(window.id)
        if not had or had[0] is not rows or had[1] != masker:
            had = self._sighted[window.id] = rows, masker, sighted(rows, masker, picture.width)
        return rows, had[2]


def _told(rows: Sequence[ocr.Row], secret: Sequence[Box], masker: Masker) -> Iterator[tuple[str, Box, float]]:
    def covered(word: ocr.Word) -> bool:
        # A cover's margin may graze the next word or line.
        core = ink.grown(word.box, -min(2, word.box.width // 3), -(word.box.height // 4))
        return any(core.within(each) for each in secret)

    for run in (run for row in rows for run in row if run[0].text):
        groups = [(hidden, list(group)) for hidden, group in groupby(run, covered)]
        text = " ".join(MASK if hidden else " ".join(each.text for each in group) for hidden, group in groups)
        if (sure := fmean(each.sure for each in run)) >= _LEGIBLE or MASK in text:
            yield masker.mask(text), ink.around([each.box for each in run]), round(sure, 2)


def _fill(picture: Image.Image, at: Box, boxes: Iterator[Box], colour: tuple[int, int, int]) -> None:
    for box in boxes:
        if both := box.within(at):
            picture.paste(colour, ink.corners(_from(both, at)))


def _from(box: Box, origin: Box) -> Box:
    return box._replace(x=box.x - origin.x, y=box.y - origin.y)


def _scaled(box: Box, across: float, down: float) -> Box:
    """Rounded outwards."""
    left, top, right, bottom = ink.corners(box)
    x, y = math.floor(left * across), math.floor(top * down)
    return Box(x, y, math.ceil(right * across) - x, math.ceil(bottom * down) - y)
