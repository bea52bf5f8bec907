import random
from io import BytesIO

import pytest
from PIL import Image, ImageDraw

from stepwell_bridge.shapes import MOST_PROPOSALS, proposals
from stepwell_host.linux import open_desktop
from stepwell_screens.elements import Box, Refusal
from tests.desktops import needs, started
from tests.servers import eventually

WHOLE = Box(0, 0, 1280, 800)


def saved(picture, kind="JPEG"):
    picture.save(made := BytesIO(), kind, quality=80)
    return made.getvalue()


def overlap(a, b):
    width = max(0, min(a.x + a.width, b.x + b.width) - max(a.x, b.x))
    shared = width * max(0, min(a.y + a.height, b.y + b.height) - max(a.y, b.y))
    return shared / (a.width * a.height + b.width * b.height - shared)


def form(paper, ink):
    picture = Image.new("RGB", (1280, 800), paper)
    pen = ImageDraw.Draw(picture)
    pen.rectangle((20, 20, 700, 500), outline="#888")
    pen.rectangle((40, 40, 400, 100), outline="#888")
    pen.rounded_rectangle((50, 55, 150, 85), 6, outline="#888")
    pen.rounded_rectangle((200, 54, 320, 86), 16, fill="#27c")
    pen.rectangle((50, 130, 350, 152), outline="#888")
    pen.rectangle((50, 180, 63, 193), outline="#888")
    pen.regular_polygon((500, 70, 12), 5, fill="#d33")
    for x, y, words in ((80, 62, "Save"), (240, 62, "Send"), (54, 133, "Hilda Lindqvist"), (72, 179, "Send a copy")):
        pen.text((x, y), words, ink, font_size=14)
    pen.text((50, 250), "All fields are needed.\nThis cannot be undone, so read each line twice.", ink, font_size=14)
    controls = [(50, 55, 100, 30), (200, 54, 120, 32), (50, 130, 300, 22), (50, 180, 14, 14), (488, 58, 24, 22)]
    return saved(picture), [Box(*each) for each in controls]


@pytest.fixture
def desktop():
    yield from started("linux")


@pytest.mark.parametrize(("paper", "ink"), [("#eee", "#000"), ("#222", "#eee")])
def test_controls_are_proposed_and_neither_words_nor_panels(paper, ink):
    jpeg, controls = form(paper, ink)
    found = proposals(jpeg, WHOLE)
    assert [each for each in controls if not any(overlap(each, it) > 0.6 for it in found)] == []
    assert len(found) == len(controls)


def test_only_the_part_that_is_asked_for_is_searched():
    jpeg, controls = form("#eee", "#000")
    (found,) = proposals(jpeg, Box(180, 45, 180, 50))
    assert overlap(found, controls[1]) > 0.8
    assert proposals(jpeg, Box(-5000, -5000, 1e9, 1e9)) == proposals(jpeg, WHOLE)
    for nowhere in (Box(2000, 0, 50, 50), Box(0, 0, -5, 0), Box(float("nan"), 0, 50, 50)):
        assert proposals(jpeg, nowhere) == []


@needs("galculator")
def test_a_calculators_keys_are_found_where_its_tree_has_them(desktop, monkeypatch):
    for name, value in desktop.env.items():
        monkeypatch.setenv(name, value)
    desktop.start("galculator")
    screen = open_desktop()

    def all_found():
        window = eventually(screen.windows)[0]
        keys = [each.box for each in screen.tree(window) if each.role == "button"]
        found = proposals(saved(screen.capture(screen.displays()[0].box)), Box(*window.box))
        return len(keys) > 20 and all(any(overlap(key, it) > 0.5 for it in found) for key in keys) and (keys, found)

    try:
        keys, found = eventually(all_found, 20)
    finally:
        screen.close()
    assert len(found) < len(keys) + 10


def test_what_is_no_jpeg_of_a_screens_size_is_refused():
    jpeg, _ = form("#eee", "#000")
    for bad in (b"", saved(Image.new("RGB", (64, 64)), "PNG"), jpeg[: len(jpeg) // 2]):
        with pytest.raises(Refusal, match="no readable JPEG"):
            proposals(bad, WHOLE)
    at = jpeg.index(b"\xff\xc0") + 5
    for large in (
        *(jpeg[:at] + side.to_bytes(2) * 2 + jpeg[at + 4 :] for side in (8000, 60000)),
        jpeg + bytes(1 << 24),
    ):
        with pytest.raises(Refusal, match="too large"):
            proposals(large, WHOLE)


def test_a_busy_picture_gives_a_bounded_list():
    grid = Image.new("L", (1280, 800), "white")
    for at in range(0, 1280, 20):
        grid.paste(0, (at, 0, at + 1, 800))
        grid.paste(0, (0, at, 1280, at + 1))
    noise = Image.frombytes("L", (1280, 800), random.Random(1).randbytes(1280 * 800))
    assert 0 < len(proposals(saved(grid), WHOLE)) <= MOST_PROPOSALS
    assert len(proposals(saved(noise), WHOLE)) <= MOST_PROPOSALS
