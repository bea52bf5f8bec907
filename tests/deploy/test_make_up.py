"""What `make up` writes and says before it starts anything, on a machine with no Docker."""

import re
import shutil

import pytest
import yaml

from stepwell_chassis.platform import PlatformFile
from stepwell_chassis.settings import read_dotenv
from stepwell_chassis.telemetry import destinations
from stepwell_models.providers import PROVIDERS
from tests.deploy.compose import PREPARE, Stack
from tests.deploy.images import ROOT
from tests.servers import USUAL

COMPOSE = (ROOT / "docker-compose.yml").read_text()
SECRETS = set(re.findall(r"\$\{(\w+):\?", COMPOSE))
PROGRAMS = "cat chmod cp dirname grep make mkdir od printenv rm sed sort tail touch tr"


@pytest.fixture
def stack(tmp_path):
    if lacking := [name for name in ("git", *PROGRAMS.split()) if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(lacking)}")
    made = Stack(tmp_path / "checkout")
    (programs := tmp_path / "bin").mkdir()
    for name in PROGRAMS.split():
        (programs / name).symlink_to(shutil.which(name))
    made.env["PATH"] = str(programs)
    return made


def test_it_says_where_to_get_docker_and_writes_nothing(stack):
    before = stack.dotenv.read_text()
    assert "This needs Docker with Compose" in stack.refuses("make", "up")
    assert stack.dotenv.read_text() == before


def test_a_first_start_leaves_private_secrets_and_permits_that_containers_can_read(stack):
    stack.dotenv.unlink()
    stack.run(PREPARE, umask=0o077)
    assert stack.dotenv.stat().st_mode & 0o777 == 0o600 and read_dotenv(stack.dotenv).keys() >= SECRETS
    platform = stack.folder / "deploy/compose/config/platform.yaml"
    assert platform.stat().st_mode & 0o004 and platform.parent.stat().st_mode & 0o005 == 0o005
    assert "default" in PlatformFile(platform).current().tenants


def test_secrets_are_made_once_and_join_the_user_s_own_settings(stack):
    own = stack.dotenv.read_text() + "# Mine\nexport STACK_ADMIN_TOKEN='chosen-by-the-user-1'\nNOTE=$(touch ran)"
    stack.dotenv.write_text(own)
    before = read_dotenv(stack.dotenv)
    stack.run(PREPARE)
    first, after = stack.dotenv.read_text(), read_dotenv(stack.dotenv)
    assert first.startswith(f"{own}\n") and not (stack.folder / "ran").exists()
    assert stack.dotenv.stat().st_mode & 0o777 == 0o600
    # The CLI and the SDK read this file too, and know none of these names.
    chosen = {"COMPOSE_PROFILES", "STACK_QDRANT_URL"}
    assert (made := after.keys() - before.keys() - chosen) == SECRETS - {"STACK_ADMIN_TOKEN"}
    assert all(name.startswith("STACK_") and len(after[name]) == 64 for name in made)
    assert len({after[name] for name in made}) == len(made)
    stack.env["STACK_JOURNAL_KEY"] = ""
    stack.run(PREPARE)
    assert stack.dotenv.read_text() == first


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "To try Stepwell without one: make up PROFILES=demo"),
        ({"MODEL_NAME": "local"}, "STACK_EXTRAS=local"),
        ({"MODEL_NAME": "local", "STACK_EXTRAS": "langchain,local"}, ""),
        ({"MODEL_NAME": "ollama:qwen3", "OLLAMA_HOST": "localhost:11434"}, "OLLAMA_HOST names that container"),
        ({"MODEL_NAME": "a", "OPENAI_BASE_URL": "'http://127.0.0.1/v1'"}, "write host.docker.internal"),
        ({"MODEL_NAME": "a", "STEPWELL_EMBEDDINGS_URL": "http://localhost:11434/v1"}, "EMBEDDINGS_URL names that"),
        ({"MODEL_NAME": "a", "OPENAI_BASE_URL": "http://localhost.example.com/v1"}, ""),
    ],
)
def test_it_says_when_the_model_cannot_work(stack, settings, said):
    stack.set(**settings)
    notes = stack.run(PREPARE)
    assert said in notes and bool(notes) == bool(said)


def test_a_wrong_switch_is_refused(stack):
    stack.set(STACK_QDRANT="maybe")
    assert "on or off" in stack.refuses(PREPARE)


def test_no_key_is_passed_on_without_the_address_that_it_is_for():
    services = yaml.safe_load(COMPOSE)["services"]
    models = {name for provider in PROVIDERS.values() for name in (*provider.keys, *provider.urls)}
    assert models - services["planner"]["environment"].keys() == set()

    class Asked(dict):
        def get(self, name, default=None):
            return self.setdefault(name, default)

    asked = Asked(LANGFUSE_PUBLIC_KEY="a", LANGFUSE_SECRET_KEY="b", LANGCHAIN_TRACING="true", LANGCHAIN_API_KEY="c")
    asked["PHOENIX_COLLECTOR_ENDPOINT"] = "http://phoenix"
    assert len(destinations.destinations(asked)) == 3
    for name in set(USUAL) - {"sandbox"}:
        assert asked.keys() - services[name]["environment"].keys() == set()
