"""What the README and the manual show must work, and `proto/` must match the code."""

import re
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from stepwell import config
from stepwell_chassis.platform import PlatformFile
from stepwell_protocol.config import AgentConfig, Limits
from stepwell_protocol.events import KINDS
from stepwell_protocol.platform import Platform
from tests.deploy.chart import needs_helm, render
from tests.outside import cell

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    ("page", "code", "printed"),
    [
        ("README.md", "final_answer(refund(7))", "Approving refund {'order_id': 7}\nOrder 7 is refunded.\n"),
        ("docs/sdk.md", "import math\nfinal_answer(math.factorial(17))", "done 355687428096000\n"),
        ("docs/tools.md", "", ""),
        pytest.param(
            "docs/knowledge.md",
            "final_answer(knowledge_search('laptop')[0]['text'][-5:])",
            "4100. ['it.txt']\n",
            marks=pytest.mark.skipif(not find_spec("numpy"), reason="needs the knowledge extra"),
        ),
        ("docs/teams.md", "final_answer('Roses')", "Roses\n"),
        ("docs/frameworks.md", "final_answer(refund(7))", "Approving refund\nRefunded\n"),
    ],
)
def test_each_program_runs(model, page, code, printed):
    [program] = [block for block in blocks(ROOT / page, "python") if "from stepwell" in block]
    model.says(cell(code))
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    warning = "Search goes by keywords alone. STEPWELL_EMBEDDINGS is off.\n" * ("knowledge" in page)
    assert (done.returncode, done.stderr) == (0, warning)
    assert done.stdout.endswith(printed)


def test_each_platform_file_loads(tmp_path):
    examples = [block for page in PAGES for block in blocks(page, "yaml platform")]
    assert examples
    for example in examples:
        (tmp_path / "platform.yaml").write_text(example, encoding="utf-8")
        assert PlatformFile(tmp_path / "platform.yaml").current() != Platform()


@needs_helm
def test_the_chart_takes_each_example_of_values_and_of_a_platform_file(tmp_path):
    values = [block for page in PAGES for block in blocks(page, "yaml values")]
    assert values
    platforms = [yaml.safe_load(block) for page in PAGES for block in blocks(page, "yaml platform")]
    for example in (*values, *(yaml.safe_dump({"platform": each}) for each in platforms)):
        (tmp_path / "platform.yaml").write_text(render(example).kind("ConfigMap")["platform"]["data"]["platform.yaml"])
        assert PlatformFile(tmp_path / "platform.yaml").current().tenants


def test_each_config_loads(tmp_path):
    examples = [block for page in PAGES for block in blocks(page, "yaml")]
    assert examples
    for example in examples:
        (tmp_path / "stepwell.yaml").write_text(example, encoding="utf-8")
        assert config.Files(tmp_path / "stepwell.yaml").version().config != AgentConfig()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(\S+?)\)", page.read_text("utf-8"))
    ):
        text = (page.parent / path if path else page).read_text("utf-8", errors="replace")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_config_key_and_event_is_in_the_manual():
    settings, sdk = ((ROOT / "docs" / name).read_text("utf-8") for name in ("configuration.md", "sdk.md"))
    assert [key for key in (*AgentConfig.model_fields, *Limits.model_fields) if f"`{key}" not in settings] == []
    assert [kind for kind in KINDS if f"`{kind}`" not in sdk] == []


def test_the_schemas_are_those_that_make_proto_writes():
    stored = {file.name: file.read_text("utf-8") for file in (ROOT / "proto").glob("*.json")}
    assert stored == runpy.run_path(str(ROOT / "proto" / "generate.py"))["schemas"]()
