import pytest
from PIL import Image, ImageDraw

from stepwell_host.change import Change, between
from tests.host.planted import font

FACE = font("DejaVuSans.ttf", 13)


def window(text="Total 41", caret=False, spinner=None, ticked=False, size=(1920, 1080)):
    draw = ImageDraw.Draw(picture := Image.new("RGB", size, "white"))
    draw.rectangle((0, 0, 700, 60), "#3584e4")
    draw.text((100, 100), text, "black", FACE)
    draw.rectangle((100, 200, 112, 212), outline="grey")
    if caret:
        draw.line((x := 100 + round(FACE.getlength(text)), 99, x, 116), "black")
    if ticked:
        draw.line((103, 206, 105, 209, 110, 202), "black")
    if spinner is not None:
        draw.arc((600, 600, 632, 632), spinner, spinner + 60, "black", 3)
    return picture


def test_the_same_picture_has_not_changed():
    assert between(window(), window()) == Change(0, 1, 0)


def test_a_carets_blink_is_no_change():
    assert between(window(), window(caret=True)).cells == between(window(caret=True), window()).cells == 0


@pytest.mark.parametrize("letter", "xil.1I!")
@pytest.mark.parametrize("caret", [False, True])
def test_one_typed_character_is_a_change_though_the_caret_was_blinking_there(letter, caret):
    earlier, before = window(caret=not caret), window(caret=caret)
    assert between(before, window(f"Total 41{letter}", caret=caret), earlier).cells > 0


@pytest.mark.parametrize("how", [{"ticked": True}, {"text": "Total 47"}])
def test_a_small_change_counts_though_the_whole_looks_the_same(how):
    change = between(window(), window(**how))
    assert change.cells > 0 and change.distance <= 2 and 0.999 < change.ssim < 1


def test_a_change_of_hue_alone_counts():
    assert between(Image.new("RGB", (32, 32), (200, 0, 0)), Image.new("RGB", (32, 32), (0, 102, 0))).cells == 4


def test_what_was_moving_by_itself_is_left_out():
    earlier, before = window(spinner=0), window(spinner=90)
    assert between(before, window(spinner=200)).cells > 0
    assert between(before, window(spinner=200), earlier).cells == 0
    assert between(before, window(spinner=200, ticked=True), earlier).cells > 0


def test_another_screen_is_far_by_every_measure():
    change = between(window(), Image.effect_mandelbrot((1920, 1080), (-2, -1, 1, 1), 20))
    assert change.distance > 16 and change.ssim < 0.6 and change.cells > 5000


def test_ssim_is_as_its_formula_gives_for_flat_greys():
    found = between(Image.new("L", (64, 64), 100), Image.new("L", (64, 64), 50)).ssim
    assert found == pytest.approx((2 * 100 * 50 + 6.5025) / (100**2 + 50**2 + 6.5025), abs=1e-4)


def test_a_change_of_size_counts():
    assert between(window(), window(size=(801, 603))).cells > 0
