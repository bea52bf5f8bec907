"""The shipped cases can be passed, and not by luck."""

import copy
from collections import Counter
from textwrap import dedent

import pytest

from stepwell.demo.world import FEW, World, serving
from stepwell.embedded import Embedded
from stepwell.evals import SHIPPED
from stepwell_evals import files
from stepwell_evals.cases import Call
from stepwell_evals.scoring import score
from tests.evals.references import READERS, REFERENCES

CASES = files.read(SHIPPED)
DUMPS = """[
    crm_list_accounts(), crm_list_deals(), crm_list_deals(stage="open"), contacts(), crm_list_contacts(),
    mail_list_inbox(), [crm_get_subscription(it["id"]) for it in crm_list_accounts()],
    *[crm_list_accounts(region=it) for it in ("south", "east", "west")],
]"""


@pytest.fixture
async def play(tmp_path):
    """Gives a program's answer and writes, from fresh data."""
    world, stack = World(), Embedded(tmp_path / "home")

    async def play(program, approve=()):
        vars(world.data).update(vars(World().data))
        world.outbox.clear()
        code = f"{READERS}{dedent(program)}\nfinal_answer(answer)"
        run = await stack.advance(await stack.submit_program(version, "A reference", code))
        while run.approvals:
            assert run.approvals[0].tool in approve
            await stack.decide(run.approvals[0].id, verdict="approve")
            run = await stack.advance(run.run_id)
        assert run.status == "done", run.error
        return run.answer, [Call(tool=tool, args=args) for tool, args in world.writes]

    with serving(world, tmp_path, whole=True) as version:
        yield play
        await stack.aclose()


def passes(case, answer, writes):
    return not score(case.expect, answer, writes, writes).faults


def test_there_are_ten_of_each_difficulty_and_every_third_is_for_tuning():
    assert [case.tags[0] for case in CASES] == [level for level in ("easy", "medium", "hard") for _ in range(10)]
    assert [case.tags[-1] for case in CASES] == ["tuning", "held-out", "held-out"] * 10
    assert Counter(case.name for case in CASES) == Counter([*REFERENCES])


async def test_each_is_passed_by_its_reference_and_by_no_wrong_empty_or_wholesale_outcome(play):
    dumps, _ = await play(f"answer = {DUMPS}")
    stray = Call(tool="crm_add_note", args={"account_id": 1, "body": {"text": "Hello"}})
    for case in CASES:
        answer, writes = await play(REFERENCES[case.name], case.approve)
        assert score(case.expect, answer, writes, writes).faults == (), (case.name, answer)
        assert not passes(case, answer, [*writes, stray]), case.name
        if case.expect.answer is not None:
            for wrong in (None, "", "Done.", 0, 120, *dumps, *map(str, dumps)):
                assert not passes(case, wrong, writes), (case.name, wrong)
        else:
            assert writes, case.name
        for at, write in enumerate(writes):
            others = writes[:at] + writes[at + 1 :]
            for wrong in (others, [*writes, write], [*others, elsewhere(write)]):
                assert not passes(case, answer, wrong), (case.name, wrong)


def elsewhere(write):
    """The same write, to another row or person."""
    args = copy.deepcopy(write.args)
    holder = args if len(args) > 1 or "body" not in args else args["body"]
    key = next(iter(holder))
    holder[key] += 1 if isinstance(holder[key], int) else ".org"
    return Call(tool=write.tool, args=args)


async def test_the_demo_itself_offers_three_tools(tmp_path):
    stack = Embedded(tmp_path / "home")
    with serving(World(), tmp_path) as version:
        assert [tool.name for tool in await stack.registry.tools(version)] == [*FEW["crm"], *FEW["mail"]]
        await stack.aclose()
