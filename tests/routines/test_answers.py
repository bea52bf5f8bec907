import pytest

from stepwell_planner.routines.rehearsing import Recording, agrees
from stepwell_protocol.events import CallFinished, CallStarted, RunCreated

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
        ("There are 3 accounts.", -3, False),
        ("There are 3: Acme, Borg Ltd and Cato.", [row["name"] for row in ROWS], True),
        ("Yes, there are some.", True, True),
        ("No, none.", True, False),
        (["Acme"], "Acme", False),
    ],
)
def test_a_result_must_state_what_the_answer_did(answer, result, wanted):
    created = RunCreated(version="", seed="", task="Top 2 accounts")
    past = Recording(created, answer, [], [(None, CallFinished(cell=1, call=1, tool="t", result=ROWS))])
    assert agrees(result, past, wrote=False) is wanted


def test_of_the_work_on_files_the_last_write_of_each_must_be_made():
    results = [{"files": []}, {"files": ["a"]}, "b", {"files": ["a"]}]
    own = {"cell": 1, "tool": "t"}
    calls = [
        (
            CallStarted(**own, call=at, issued="", args={}, risk="write", confined=True),
            CallFinished(**own, call=at, result=it),
        )
        for at, it in enumerate(results)
    ]
    assert [each.call for each in Recording(None, None, [], calls).lasting] == [2, 3]
