import os
import re

import pytest

from tests.console.browser import CHROMIUM
from tests.outside import Bank, Model
from tests.sampling import mark_the_rest_slow

pytest.register_assert_rewrite("tests.workspaces.confined")

EXCUSED = "the hub refused"
SETTINGS = re.compile(
    r"(MODEL_NAME|AGENT_SETTING_CONFIG|REASONING_EFFORT|LLM_AUTH_HEADER)$"
    r"|STEPWELL_(MODEL|DEBUG|URL|TOKEN|AGENT|TENANT|LOG_LEVEL|LOG_FORMAT|METRICS_PORT)$"
    r"|(OPENAI|AZURE_OPENAI|GROQ|OPENROUTER|MINIMAX|LITELLM|RITS|VLLM|OLLAMA|LLAMACPP|CUGA)_"
    r"|(ANTHROPIC|GOOGLE|GEMINI|WATSONX|LANGSMITH|LANGCHAIN|LANGFUSE|PHOENIX|OTEL)_"
)


@pytest.fixture(autouse=True)
def _own_settings(tmp_path, monkeypatch):
    """No test sees the developer's model, key, server or runs."""
    for name in [name for name in os.environ if SETTINGS.match(name)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("STEPWELL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("STEPWELL_EMBEDDINGS", "off")
    monkeypatch.setenv("STEPWELL_USER_SKILLS", "off")
    monkeypatch.setenv("STEPWELL_CHROMIUM_SANDBOX", "off")


@pytest.fixture
def model(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with Model() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def brain():
    """The scripted model that the servers are set up with."""
    with Model() as server:
        yield server


@pytest.fixture(scope="session")
def single(tmp_path_factory, brain):
    from tests.servers import Single

    with Single(tmp_path_factory.mktemp("single"), brain.env) as server:
        yield server


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, brain):
    from tests.servers import Cluster, lacking

    if why := lacking():
        pytest.skip(why)
    replicas = {"browser": 2 * bool(CHROMIUM), "bridge": 2}
    with Cluster(tmp_path_factory.mktemp("cluster"), brain.env, replicas=replicas) as server:
        yield server


@pytest.fixture
def bank():
    with Bank() as server:
        yield server


@pytest.fixture
def project(tmp_path, model, bank):
    from tests.project import Project

    made = Project(tmp_path, bank)
    yield made
    made.close()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    mark_the_rest_slow(items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _strictly((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _strictly((yield))


def _strictly(report):
    """CI installs everything that a test can need, so there a skip is a failure."""
    if os.environ.get("FAIL_ON_SKIP") and report.skipped and EXCUSED not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"Skipped, although FAIL_ON_SKIP is set: {report.longrepr}"
    return report
