import pytest

from stepwell_host import macos
from tests.host.macos.fakes import pretended


@pytest.fixture
def mac():
    yield from pretended()


@pytest.fixture
def desktop(mac):
    mac.app(10, "TextEdit", "com.apple.TextEdit")
    return macos.open_desktop()
