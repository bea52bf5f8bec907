"""Each screen, full and empty: wide and light, and narrow and dark."""

import secrets

import pytest

from tests.console.browser import DESKTOP, PHONE, barriers, needs_axe, needs_chromium, overflowing, tab
from tests.console.showcase import EMPTY, SCREENS, open_screen, showcase

pytestmark = [needs_chromium, needs_axe, pytest.mark.xdist_group("screens")]


@pytest.fixture(scope="module")
def shown(single, brain):
    pytest.importorskip("numpy", reason="needs the knowledge extra")
    brain.forget()
    with showcase(single, brain, f"t{secrets.token_hex(4)}") as made:
        yield made


@pytest.mark.parametrize("name", [*SCREENS, *EMPTY])
def test_it_has_no_barrier_no_overflow_and_no_error(browser, single, shown, name):
    token = f"{single.token}&tenant=empty" if name in EMPTY else shown.token
    for look in (DESKTOP, PHONE | {"color_scheme": "dark"}):
        page = open_screen(tab(browser, single.url, token, **look), *(EMPTY.get(name) or shown.screen(name)))
        assert (barriers(page), overflowing(page), page.errors) == ([], [], [])
        page.context.close()


def test_those_checks_can_fail(browser, single):
    page = open_screen(tab(browser, single.url, **PHONE), "/login")
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    page.evaluate("document.querySelector('.panel').style.width = '900px'")
    assert "button-name" in barriers(page)[0] and overflowing(page)
