"""The `container` backend on a real engine."""

import os
import subprocess

import pytest

from stepwell_protocol.files import WorkspaceUnavailable
from tests.workspaces.confined import Confined, bench  # noqa: F401

pytestmark = pytest.mark.deployed


@pytest.fixture
def backend():
    return {"backend": "container", "engine": "docker", "image": os.environ.get("BASE_IMAGE")}


class TestContainer(Confined):
    async def test_closing_leaves_no_container(self, bench):
        name = (await bench.run("cat /proc/sys/kernel/hostname", "shell")).stdout.strip()

        def exists():
            return subprocess.run(["docker", "inspect", name], capture_output=True).returncode == 0

        assert exists()
        await bench.service.aclose()
        assert not exists()

    async def test_an_image_that_cannot_be_had_is_an_error(self, bench):
        with pytest.raises(WorkspaceUnavailable, match="cannot run python3 in localhost:1/absent"):
            await bench.run("1", image="localhost:1/absent")
