"""What Compose makes of the settings, and what `make up` says when it cannot start."""

import json
import re

import pytest

from tests.deploy import images
from tests.deploy.compose import PREPARE, Stack

pytestmark = pytest.mark.deployed


@pytest.fixture
def stack(tmp_path):
    if why := images.lacking():
        pytest.skip(why)
    return Stack(tmp_path)


def services(stack):
    return json.loads(stack.compose("config", "--format", "json"))["services"]


def test_without_secrets_compose_says_to_run_make_up(stack):
    assert "run `make up`" in stack.refuses("docker", "compose", "up")
    assert stack.containers() == {}


def test_a_docker_that_does_not_answer_is_named(stack):
    stack.env["DOCKER_HOST"] = f"unix://{stack.folder.parent}/no.sock"
    assert "Docker does not answer. Start it" in stack.refuses("make", "up")


def test_a_store_that_does_not_start_is_shown_with_its_log(stack, image):
    stack.set(STACK_IMAGE=image, STACK_POSTGRES_IMAGE=image, STACK_REDIS_IMAGE=image)
    broken = {"user": "10001", "entrypoint": ["sh", "-c", "echo The disk is full; exit 1"], "restart": "no"}
    override = {"services": {"postgres": broken, "redis": broken}}
    (stack.folder / "docker-compose.override.yml").write_text(json.dumps(override))
    try:
        said = stack.refuses("make", "up")
    finally:
        stack.remove()
    assert "The disk is full" in said and "Stepwell did not come up" in said


def test_qdrant_is_there_unless_switched_off(stack):
    stack.run(PREPARE, "demo")
    assert "qdrant" in (found := services(stack))
    assert found["knowledge"]["environment"]["STEPWELL_QDRANT_URL"] == "http://qdrant:6333"
    stack.set(STACK_QDRANT="off")
    stack.run(PREPARE)
    assert (found := services(stack)).keys() & {"qdrant", "demo"} == {"demo"}
    assert found["knowledge"]["environment"]["STEPWELL_QDRANT_URL"] == ""


def test_profiles_are_remembered_until_others_are_chosen_and_a_typo_changes_nothing(stack):
    stack.run(PREPARE, "demo,monitoring")
    stack.run(PREPARE)
    assert "Choose from bridge, browser, demo and monitoring" in stack.refuses("make", "up", "PROFILES=monitor")
    assert services(stack).keys() >= {"demo", "prometheus"}
    stack.run(PREPARE, "")
    assert not services(stack).keys() & {"demo", "prometheus"}


def test_the_user_s_own_collector_beats_the_profile_s(stack):
    stack.set(OTEL_EXPORTER_OTLP_ENDPOINT="http://mine:4318")
    stack.run(PREPARE, "monitoring")
    assert services(stack)["planner"]["environment"]["OTEL_EXPORTER_OTLP_ENDPOINT"] == "http://mine:4318"


def test_every_image_can_be_replaced(stack):
    names = ["", "BROWSER_", "POSTGRES_", "REDIS_", "QDRANT_", "PROMETHEUS_", "GRAFANA_", "COLLECTOR_"]
    stack.set(**{f"STACK_{name}IMAGE": "localhost/mine:1" for name in names})
    stack.run(PREPARE, "bridge,browser,demo,monitoring")
    assert {each["image"] for each in services(stack).values()} == {"localhost/mine:1"}


def test_a_key_for_a_langchain_provider_brings_its_packages(stack):
    stack.run(PREPARE)
    build = services(stack)["migrate"]["build"]
    assert (build["target"], build["args"]["EXTRAS"]) == ("knowledge", "")
    stack.set(ANTHROPIC_API_KEY="sk-ant", STACK_EXTRAS="local")
    assert services(stack)["migrate"]["build"]["args"]["EXTRAS"] == "local,langchain"


def test_the_browser_and_its_address_come_and_go_with_their_profile(stack):
    def addresses():
        return {services(stack)[name]["environment"]["STEPWELL_BROWSER_URL"] for name in ("gateway", "registry")}

    stack.run(PREPARE, "browser")
    browser = services(stack)["browser"]
    assert addresses() == {f"http://{browser['networks']['browser']['aliases'][0]}:8000"}
    assert (browser["build"]["target"], browser["environment"]["STEPWELL_CHROMIUM_SANDBOX"]) == ("browser", "off")
    stack.run(PREPARE, "")
    assert "browser" not in services(stack) and addresses() == {""}


def test_settings_from_before_the_bridge_gain_its_token_and_its_address_goes_with_its_profile(stack):
    def addresses():
        return {services(stack)[name]["environment"]["STEPWELL_BRIDGE_URL"] for name in ("gateway", "registry")}

    stack.run(PREPARE)
    stack.dotenv.write_text(re.sub(r"STACK_BRIDGE_.*\n", "", stack.dotenv.read_text()))
    secrets = {name: value for name, value in stack.settings.items() if len(value) == 64}
    assert "run `make up`" in stack.refuses("docker", "compose", "config")
    stack.run(PREPARE, "bridge")
    bridge = services(stack)["bridge"]
    assert addresses() == {f"http://{bridge['networks']['bridge']['aliases'][0]}:8000"}
    assert len(token := bridge["environment"]["STEPWELL_BRIDGE_TOKEN"]) == 64 and token not in secrets.values()
    assert secrets.items() < stack.settings.items()
    stack.run(PREPARE, "")
    assert "bridge" not in services(stack) and addresses() == {""}
