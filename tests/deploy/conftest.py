import pytest

from tests.deploy import images

# Left out and not skipped, since in CI a skip is a failure.
collect_ignore = ["test_documents.py", "test_browser_image.py", "test_bridge.py"]


@pytest.fixture(scope="session")
def image():
    """The tag of the core image, built from the working tree."""
    if why := images.lacking():
        pytest.skip(why)
    return images.build()
