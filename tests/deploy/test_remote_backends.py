"""The `e2b` and `opensandbox` backends, through their real SDKs."""

import asyncio
import os

import pytest

from stepwell.demo.world import hosted
from stepwell_protocol.files import WorkspaceUnavailable
from tests.deploy.providers import Provider
from tests.servers import eventually
from tests.workspaces.confined import Confined, bench  # noqa: F401

pytestmark = pytest.mark.deployed


@pytest.fixture
def provider(monkeypatch):
    made = Provider(os.environ.get("BASE_IMAGE", "python:3.12-slim-bookworm"))
    with hosted(made.app) as made.url:
        monkeypatch.setenv("E2B_SANDBOX_URL", made.url)
        yield made
        for name in [*made.alive]:
            made.kill(name)


@pytest.fixture(params=["e2b", "opensandbox"])
def backend(request, provider):
    return {"backend": request.param, "url": provider.url, "api_key": "env://KEY"}


class TestRemote:
    test_files = Confined.test_a_box_follows_the_files_that_it_is_given
    test_listener = Confined.test_code_cannot_reach_a_listener
    test_read_only = Confined.test_the_system_and_the_skills_are_read_only

    async def test_a_sandbox_has_no_network_is_replaced_when_lost_and_is_ended(self, bench, provider):
        await bench.run("1", files={"a": b"kept"})
        await asyncio.to_thread(eventually, lambda: len(provider.alive) == 1)
        provider.kill(*provider.alive)
        assert (await bench.run("cat a", "shell", files={"a": b"kept"})).stdout == "kept"
        assert (await bench.run("f() { f | f & }; f; while :; do :; done", "shell")).limit == "processes"
        await bench.service.aclose()
        assert not provider.alive
        for asked in provider.asked:
            assert asked.get("allow_internet_access") is False or asked["networkPolicy"]["defaultAction"] == "deny"

    async def test_a_wrong_key_is_an_error_that_does_not_show_it(self, bench):
        with pytest.raises(WorkspaceUnavailable, match="could not be started") as raised:
            await bench.service.prepare(bench.setup().model_copy(update={"key": "e2b_abcdef"}))
        assert "e2b_abcdef" not in str(raised.value)
