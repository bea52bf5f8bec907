import pytest

from stepwell_planner.routines.rehearsing import Recording, agrees
from stepwell_protocol.events import CallFinished, RunCreated

ROWS = [{"name": name, "sum": n, "region": "west"} for name, n in [("Acme", 9000), ("Borg Ltd", 1200), ("Cato", 5)]]
PROSE = "The top 2 are:\n1. Acme, with 9,000\n2. Borg Ltd, with 1,200"


@pytest.mark.parametrize(
    ("answer", "result", "wanted"),
    [
        (PROSE, ROWS[:2], True),
        (PROSE, "Acme: 9000, Borg Ltd: 1200.0", True),
        (PROSE, ROWS, False),
        (PROSE, ROWS[1::-1], False),
        (PROSE, ["Acme", "Borg Ltd"], False),
        ("There are 3 accounts.", 3, True),
        ("There are 3 accounts.", 4, False),
        ("Yes, there are some.", True, False),
        (["Acme"], "Acme", False),
    ],
)
def test_a_result_must_state_what_the_answer_did(answer, result, wanted):
    created = RunCreated(version="", seed="", task="Top 2 accounts")
    past = Recording(created, answer, [], [(None, CallFinished(cell=1, call=1, tool="t", result=ROWS))])
    assert agrees(result, past, wrote=False) is wanted
