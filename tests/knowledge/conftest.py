from importlib.util import find_spec

import pytest

from stepwell import Agent
from tests.knowledge.meanings import Meanings
from tests.search.conftest import embedder, embeddings  # noqa: F401


@pytest.fixture
def needs_extra():
    if not find_spec("docling"):
        pytest.skip("needs the knowledge extra")


@pytest.fixture
def meanings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with Meanings() as made:
        for name, value in made.env.items():
            monkeypatch.setenv(name, value)
        yield made


@pytest.fixture
async def agents(needs_extra, monkeypatch, tmp_path):
    """Makes an agent, which reads the environment as it then is."""
    monkeypatch.chdir(tmp_path)
    made = []
    yield lambda **settings: made.append(Agent(**settings)) or made[-1]
    for each in made:
        await each.aclose()
