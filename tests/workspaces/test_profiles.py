"""The full profiles, as `make packages` installs them."""

import shutil
from pathlib import Path

import pytest

from stepwell.demo.jobs import SKILLS
from stepwell_chassis import launcher
from tests.workspaces.confined import Bench

PACKAGES = Path(__file__).parents[2] / ".packages"
FULL = {"profile": ["py-full", "node-full"], "limits": {"megabytes": 1024}}
ROWS = b'[{"name": "A & B", "revenue": 1}, {"name": "C", "revenue": 2}]'

pytestmark = [
    pytest.mark.skipif(bool(launcher.lacking()), reason="needs Landlock"),
    pytest.mark.skipif(not (PACKAGES.is_dir() and shutil.which("node")), reason="needs Node.js and `make packages`"),
]


@pytest.fixture
async def bench(tmp_path):
    (tmp_path / "packages").symlink_to(PACKAGES)
    made = Bench(tmp_path, {})
    yield made
    await made.service.aclose()


async def test_python_makes_plots_and_office_files_that_node_reads(bench):
    code = """
import docx, pandas, pptx, pypdf
table = pandas.DataFrame({"n": [2, 3]})
table.to_excel("t.xlsx", index=False)
table.plot().figure.savefig("t.pdf")
docx.Document().save("t.docx")
pptx.Presentation().save("t.pptx")
len(pypdf.PdfReader("t.pdf").pages)
"""
    made = await bench.run(code, **FULL)
    assert (made.stdout, sorted(made.written)) == ("1\n", ["t.docx", "t.pdf", "t.pptx", "t.xlsx"])
    code = (
        "import E from 'exceljs'\nconsole.log((await new E.Workbook().xlsx.readFile('t.xlsx')).worksheets[0].rowCount)"
    )
    assert (await bench.run(code, "node", files=made.written, **FULL)).stdout == "3\n"


async def test_pandas_makes_markdown_and_styled_tables(bench):
    code = "import pandas\nt = pandas.DataFrame({'n': [2]})\nprint(t.to_markdown(index=False), t.style.to_html())"
    said = (await bench.run(code, **FULL)).stdout
    assert "|   2 |" in said and ">2</td>" in said


async def test_a_requirement_that_the_profile_meets_needs_no_install(bench):
    needs = {"has": ("Pandas>=2", "npm:docx"), "lacks": ("pandas<1",)}
    assert [*(await bench.service.prepare(bench.setup(requirements=needs, **FULL))).unmet] == ["lacks"]


async def test_another_program_finds_the_chart_in_the_demos_spreadsheet(bench):
    files = {
        "report.py": (SKILLS / "revenue-chart/chart.py").read_bytes(),
        "r": ROWS,
    }
    code = "import openpyxl, report\nreport.main('r', 'r.xlsx')\ns = openpyxl.load_workbook('r.xlsx').active\n"
    outcome = await bench.run(code + "[*s.values], s._charts[0].series[0].val.numRef.f", files=files, **FULL)
    assert outcome.stdout.endswith("([('Account', 'Revenue'), ('C', 2.0), ('A & B', 1.0)], 'Report!$B$2:$B$3')\n")
