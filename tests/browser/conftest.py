"""The tests here share one Chromium for each module, and so one event loop. Each has a context of its own."""

import os

import pytest
import pytest_asyncio

from tests.browser.driver import Tab
from tests.browser.sites import Site
from tests.console.browser import CHROMIUM


def new_service(pages=64, **env):
    from stepwell_browser.service import BrowserService
    from stepwell_chassis.telemetry.metrics import Meter

    if not CHROMIUM:
        pytest.skip("needs chromium")
    return BrowserService({**os.environ, "STEPWELL_CHROMIUM_SANDBOX": "off", **env}, pages, Meter())


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def service():
    yield (made := new_service())
    await made.aclose()


@pytest.fixture
def site():
    with Site() as made:
        yield made


@pytest.fixture
def other():
    with Site() as made:
        yield made


@pytest_asyncio.fixture(loop_scope="module")
async def visit(service, site):
    """Opens a page of the site that has this HTML."""

    async def opened(html, *also, **settings):
        site.pages["/"] = html
        tab = Tab(service, site.host, *also, **settings)
        tab.opened = await tab.open(site.url)
        return tab

    yield opened
    for key in [*service._sessions]:
        await service._close(key)
