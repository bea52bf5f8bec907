import pytest

from benchmarks.browser.episodes import NOT_ATTEMPTED, played, solutions
from benchmarks.browser.pages import HTML, all_tasks
from tests.console.browser import needs_chromium

pytestmark = [
    needs_chromium,
    pytest.mark.skipif(not HTML.exists(), reason="needs the pages of MiniWoB++, which `make miniwob` installs"),
]

SEED = 1
SAMPLE = "click-link enter-date click-scroll-list use-autocomplete use-slider click-menu read-table drag-items"
SAMPLE += " click-shape highlight-text email-inbox-reply"


async def failures(folder, tasks):
    return [each for each in await played(folder, [(task, SEED) for task in tasks]) if not each.succeeded]


@pytest.fixture(autouse=True)
def _no_sandbox(monkeypatch):
    monkeypatch.setenv("STEPWELL_CHROMIUM_SANDBOX", "off")


def test_each_task_has_a_solution_or_a_reason():
    assert sorted([*solutions(), *" ".join(NOT_ATTEMPTED.values()).split()]) == all_tasks()


async def test_a_task_of_each_kind_earns_its_reward(tmp_path):
    assert {solutions()[task].kind for task in SAMPLE.split()} == {each.kind for each in solutions().values()}
    assert await failures(tmp_path, SAMPLE.split()) == []


@pytest.mark.slow
@pytest.mark.timeout(1800)
async def test_95_in_100_of_the_other_tasks_earn_theirs(tmp_path):
    tasks = [each for each in solutions() if each not in SAMPLE.split()]
    assert len(failed := await failures(tmp_path, tasks)) <= 0.05 * len(tasks), failed
