"""Every server scenario of the MCP conformance suite, against `stepwell serve` with a user's key."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from tests.mcp_suite.installed import HERE, node_program
from tests.servers import Single

CALLS = "simple-text image audio embedded-resource mixed-content error with-progress"
PASSED = ["server-initialize", "ping", "tools-list", "json-schema-2020-12", "dns-rebinding-protection"]
PASSED += [f"tools-call-{name}" for name in CALLS.split()]

pytestmark = pytest.mark.xdist_group("server-conformance")


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """Each scenario's checks, and the calls that were journaled meanwhile."""
    node, *suite = node_program("conformance", needs=22)
    folder = tmp_path_factory.mktemp("conformance")
    app = {"command": sys.executable, "args": [str(HERE / "upstream.py")]}
    config = {"model": "openai:unused", "tools": {"test": app, "json": app}, "expose": ["test_*", "json_schema_*"]}
    (folder / "stepwell.yaml").write_text(yaml.safe_dump(config))
    with Single(folder, {"OPENAI_API_KEY": "unused"}) as server:
        options = ["server", "--url", f"{server.url}/mcp/default", "--suite", "all", "-o", "results"]
        env = os.environ | {"BEARER": server.key("default", "suite", "user")}
        command = [node, "--require", str(HERE / "bearer.cjs"), *suite, *options]
        print(subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=250).stdout)
        calls = dict(server.sql("SELECT task, status FROM runs"))
    named = {
        re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", file.parent.name): file
        for file in folder.glob("results/*/checks.json")
    }
    return {name: json.loads(file.read_text()) for name, file in named.items()}, calls


def test_each_scenario_that_applies_passes_and_its_calls_pass_the_gate(outcomes):
    checks, calls = outcomes
    statuses = {name: {check["status"] for check in found} - {"INFO"} for name, found in checks.items()}
    assert sorted(name for name in checks if statuses[name] == {"SUCCESS"}) == sorted(PASSED)
    assert sorted(calls.values()) == ["done"] * 7 + ["failed"]
    assert statuses["server-sse-polling"] == statuses["server-sse-multiple-streams"] == {"WARNING"}


def test_the_manual_accounts_for_each_scenario(outcomes):
    page = (HERE.parents[1] / "docs" / "serving.md").read_text("utf-8").partition("## Conformance")[2]
    assert [name for name in outcomes[0] if f"`{name}`" not in page] == []
    assert f"{len(PASSED)} of its {len(outcomes[0])} " in page
