import pytest

from stepwell_evals import cuga
from stepwell_evals.cases import Call, Expect
from stepwell_evals.mentions import mentions
from stepwell_evals.scoring import score


@pytest.mark.parametrize(
    ("phrase", "right", "wrong"),
    [
        (
            "12",
            [12, 12.0, "12.", "(12)", "**12**", "Twelve", "12.00", [1, 12], {"n": 12}, "3, 12, 120", "12kg", "１２"],  # noqa: RUF001
            [
                120,
                112,
                12.5,
                0.12,
                -12,
                "12,000",
                "1,012",
                "12k",
                "A12",
                "2026-03-12",
                "12:30",
                "1.12.0",
                "12ab3",
                None,
            ],
        ),
        (
            "4759000",
            [
                *("$4,759,000.00", "4 759 000", "4\u202f759\u202f000 €", "4.759.000,00", "4'759'000", "47,59,000"),
                *("4.759 million", "$4.759M", "4759k", 4759000.0000000009),
            ],
            ["4,759,001", "14,759,000", "4.8M", "4,759", [4, 759, 0], "-$4,759,000"],
        ),
        ("$9,700,000", [9700000, "9.7 million"], [9, 97000000]),
        ("33.3", [33.333, "33,3 %", "33.30"], [33, 33.36, 333]),
        ("-5", [-5, "\u22125", "-$5"], [5, "3-5"]),
        ("21", ["twenty-one", "PO-21"], ["twenty", "one"]),
        ("1e+21", [1e21], [1, 21]),
        (
            "Garnet Retail",
            ["GARNET\n retail's", "_Garnet Retail_", {"Garnet Retail": 1}],
            ["Garnet", "Garnet Retailers"],
        ),
        ("no", ["No."], ["north", "not"]),
        ("thank*", ["Thanks!", "thank"], ["unthankful"]),
        ("Zoë", ["ZOE\u0308"], ["Zoey"]),
        ("東京", ["本社は東京です"], ["京都"]),
        ("✅", ["Done ✅"], ["Done"]),
    ],
)
def test_words_match_whole_and_numbers_by_value(phrase, right, wrong):
    assert [each for each in right if not mentions(each, phrase)] == []
    assert [each for each in wrong if mentions(each, phrase)] == []


@pytest.mark.parametrize(
    ("wanted", "right", "wrong"),
    [
        (0, ["0 deals", "zero"], [None, "", 10]),
        (False, [False, "No, it is not."], [True, None, "Yes and no"]),
        ([], [[]], [None, [1]]),
        (["a", 2], ["2 of A"], ["a", [2]]),
        ({"low": 1, "high": 9}, [{"high": 9, "low": 1, "more": 5}, "From 1 to 9"], [{"low": 9, "high": 1}]),
        ([{"id": 1, "n": 5}], [[{"id": 2}, {"id": 1, "n": 5}]], [[{"id": 1, "n": 6}, {"id": 2, "n": 5}], []]),
    ],
)
def test_an_answer_of_any_shape(wanted, right, wrong):
    passes = [not score(Expect(answer=wanted), each, [], []).faults for each in (*right, *wrong)]
    assert passes == [True] * len(right) + [False] * len(wrong)


def pay(**body):
    return Call(tool="pay", args={"body": body})


def test_writes_are_paired_one_to_one_in_any_order_and_calls_may_have_company():
    made = [pay(ref="A", amount=1), pay(ref="B", amount=2.0, memo="For the roof")]
    assert not score(Expect(writes=[pay(), pay(ref="A")]), None, made, made).faults
    assert not score(Expect(calls=[pay(amount=2, memo={"$contains": "roof"})]), None, made, made).faults
    assert not score(
        Expect(calls=[pay(ref=7, amount="2", to="Zoe\u0308")]), None, [pay(ref="7", amount=2.0, to="Zoë")], []
    ).faults
    marks = score(Expect(writes=[pay(ref="A"), pay(ref="A")]), None, made, made)
    assert [fault.partition(":")[0] for fault in marks.faults] == ["Missing", "Not expected"]
    assert marks.scores == {"tool_calls": 1 / 3}
    for wrong in (pay(amount=True), pay(ref="a"), pay(memo={"$contains": ["roof", "door"]}), pay(ref={})):
        assert score(Expect(calls=[wrong]), None, made, made).faults


def test_cugas_three_scores():
    wanted = [Call(tool="pay", args={"payeeId": 7}), Call(tool="list")]
    expect = cuga.CugaExpect(response="Paid 12 to Ada", keywords=["Ad", "12"], calls=wanted)
    marks = cuga.score(expect, "to Ada Paid 12 today", [Call(tool="list"), pay(payee_id=7)])
    assert (marks.scores, marks.faults) == ({"keywords": 1, "tool_calls": 1, "response": 1}, ())
    marks = cuga.score(expect, "Paid 120 to Ada", [Call(tool="list"), pay(payee_id=7, memo="x")])
    assert marks.scores == pytest.approx({"keywords": 1 / 2, "tool_calls": 1 / 3, "response": 28 / 29})
    assert cuga.score(cuga.CugaExpect(response="Paid 12 to Ada"), "I cannot.", []).faults
