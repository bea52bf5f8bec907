import pytest

from tests.console.browser import chromium, tab
from tests.platform.conftest import server, tenant  # noqa: F401


@pytest.fixture(scope="module")
def browser():
    with chromium() as made:
        yield made


@pytest.fixture
def visit(browser, tenant):  # noqa: F811
    """Opens a page as one of the tenant's clients. No script of any page may have thrown by the end."""
    pages = []

    def opened(client, path="/", **options):
        token = client.headers["Authorization"].removeprefix("Bearer ")
        pages.append(page := tab(browser, tenant.server.url, token, **options))
        page.goto(path)
        return page

    yield opened
    for page in pages:
        page.context.close()
    assert [each for page in pages for each in page.errors if "Failed to load resource" not in each] == []
