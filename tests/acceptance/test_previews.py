"""One decision on all the calls that a parked cell would make."""

import pytest

from stepwell import tool
from tests.outside import cell

both_wirings = pytest.mark.both_wirings

LOOP = "for n in range({}):\n    bank_refund(body={{'ref': str(n)}})\nfinal_answer('All refunded')"
GATHER = """
import asyncio
await asyncio.gather(*(bank_refund(body={{'ref': str(n)}}) for n in range({})))
final_answer('All refunded')
"""


def previewed(run):
    [approval] = [each for each in run.approvals if each.preview]
    return approval


def refs(approval):
    return [each.args["body"]["ref"] for each in approval.preview.calls]


def kinds(project, kind):
    own = f"SELECT id FROM runs WHERE {project.own}"
    return [call for (call,) in project.sql(f"SELECT call FROM events WHERE run_id IN ({own}) AND kind = '{kind}'")]


@both_wirings
@pytest.mark.parametrize(("code", "count"), [(LOOP, 200), (GATHER, 30)], ids=["loop", "gather"])
async def test_many_refunds_take_one_decision_and_only_the_one_left_out_is_never_sent(
    project, model, bank, code, count
):
    model.says(cell(code.format(count)), "All but one.")
    async with project.agent() as agent:
        run = await agent.invoke("Refund all")
        approval = previewed(run)
        assert (refs(approval), approval.preview.partial) == ([str(n) for n in range(count)], False)
        assert bank.refs == []
        await agent.approve(approval.id, skip=[18])
        run = await agent.resume(run.run_id)
    assert (run.status, run.answer, run.usage.calls) == ("done", "All but one.", count - 1)
    assert sorted(map(int, bank.refs)) == [n for n in range(count) if n != 17]
    assert "left out these calls (1)" in model.last_told
    assert "bank_refund(body={'ref': '17'})" in model.last_told


@both_wirings
async def test_its_reads_are_journaled_and_no_write_is_made_even_one_that_would_not_ask(project, model, bank):
    code = """
bank_refund(body={'ref': 'first'})
for account in bank_list_accounts(page_size=2):
    print(bank_pay(body={'ref': account['owner']}))
final_answer('done')
"""
    model.says(cell(code), "One is left.")
    async with project.agent() as agent:
        run = await agent.invoke("Go")
        approval = previewed(run)
        assert refs(approval) == ["first", "owner-0", "owner-1"]
        assert [bool(each.reason) for each in approval.preview.calls] == [True, False, False]
        assert (bank.refs, bank.reads, kinds(project, "call.started"), run.usage.calls) == ([], 1, [-1], 0)
        await agent.approve(approval.id, calls=[1, 3])
        run = await agent.resume(run.run_id)
    assert (run.status, bank.refs, bank.reads) == ("done", ["first", "owner-1"], 2)
    assert "None\n{'receipt': 'owner-1'}" in model.last_told


@pytest.mark.parametrize(
    ("rest", "why"),
    [
        ("if r['receipt']:\n    bank_refund(body={'ref': 'c'})", "line 3 uses the result of a call"),
        ("bank_refund(body={'ref': f'after {r}'})", "takes the result of a call"),
        ("bank_deposit(body={'ref': 'c'})", "would be denied: bank_deposit is on this agent's deny list"),
        ("ask_user('More?')\nbank_refund(body={'ref': 'c'})", "ask a question"),
        ("1 / 0\nbank_refund(body={'ref': 'c'})", "would then fail"),
    ],
)
async def test_a_list_that_cannot_be_finished_says_so(project, model, bank, rest, why):
    project.configure(deny=["bank_deposit"])
    model.says(cell(f"bank_refund(body={{'ref': 'a'}})\nr = bank_refund(body={{'ref': 'b'}})\n{rest}"))
    async with project.agent() as agent:
        approval = previewed(await agent.invoke("Go"))
    assert (refs(approval), approval.preview.partial, bank.refs) == (["a", "b"], True, [])
    assert why in approval.preview.reason


async def test_a_loop_that_waits_for_its_own_writes_is_cut_off_and_reads_once(project, model, bank):
    model.says(cell("bank_refund(body={'ref': 'a'})\nwhile bank_list_accounts():\n    bank_refund(body={'ref': 'b'})"))
    async with project.agent() as agent:
        preview = previewed(await agent.invoke("Go")).preview
    assert (len(preview.calls), preview.reason, bank.reads) == (2000, "the list is full at 2000 calls", 1)


async def test_a_call_that_turns_out_different_asks_again_and_the_rest_stay_accepted(project, model, bank):
    code = """
bank_refund(body={'ref': 'a'})
bank_refund(body={'ref': 'b', 'amount': price()})
bank_refund(body={'ref': 'c'})
final_answer('done')
"""
    prices = [5, 500]

    def price() -> int:
        return prices.pop(0)

    model.says(cell(code))
    async with project.agent(tools=[tool(price, risk="read")]) as agent:
        run = await agent.invoke("Go")
        assert previewed(run).preview.calls[1].args["body"]["amount"] == 5
        await agent.approve(previewed(run).id, calls="all")
        [again] = (await agent.resume(run.run_id)).approvals
        assert (again.args["body"], again.preview, bank.refs) == ({"ref": "b", "amount": 500}, None, ["a"])
        await agent.approve(again.id)
        assert (await agent.resume(run.run_id)).status == "done"
    assert bank.refs == ["a", "b", "c"]


async def test_an_acceptance_is_used_once_and_ends_with_its_cell(project, model, bank):
    counts = [2, 0]

    def count() -> int:
        return counts.pop(0)

    first = "bank_refund(body={'ref': 'a'})\nfor _ in range(count()):\n    bank_refund(body={'ref': 'b'})"
    model.says(cell(first), cell("bank_refund(body={'ref': 'b'})"))
    async with project.agent(tools=[tool(count, risk="read")]) as agent:
        run = await agent.invoke("Go")
        assert refs(previewed(run)) == ["a", "b", "b"]
        await agent.approve(previewed(run).id, calls="all")
        run = await agent.resume(run.run_id)
    assert ([each.args["body"]["ref"] for each in run.approvals], bank.refs) == (["b"], ["a"])


@both_wirings
@pytest.mark.parametrize("retried_by", ["loop", "model"])
async def test_a_plain_write_that_was_left_out_asks_when_it_is_tried_again(project, model, bank, retried_by):
    refund, pay = "bank_refund(body={'ref': 'a'})", "bank_pay(body={'ref': 'b'})"
    looping = [cell(f"{refund}\nwhile not {pay}:\n    pass")]
    model.says(*looping if retried_by == "loop" else (cell(f"{refund}\n{pay}"), cell(pay)))
    async with project.agent() as agent:
        run = await agent.invoke("Go")
        await agent.approve(previewed(run).id, skip=[2])
        [again] = (await agent.resume(run.run_id)).approvals
    assert (again.tool, "left this very call out" in again.reason, bank.refs) == ("bank_pay", True, ["a"])


async def test_a_cell_of_a_later_run_is_previewed_with_the_thread_s_variables_and_functions(project, model, bank):
    earlier = "wanted = ['x', 'y']\ndef refund(ref): return bank_refund(body={'ref': ref})\nfinal_answer('ready')"
    model.says(cell(earlier), cell("for ref in wanted:\n    refund(ref)\nwanted.clear()"))
    async with project.agent() as agent:
        await agent.invoke("Get ready", thread_id="t")
        project.sql("DELETE FROM snapshots")
        assert refs(previewed(await agent.invoke("Go", thread_id="t"))) == ["x", "y"]


async def test_reads_made_ahead_leave_half_of_a_rate_limit_to_the_real_cell(project, model, bank):
    project.configure(rate_limits=[{"tools": ["bank_list_accounts"], "calls": 6}])
    model.says(
        cell("for n in range(1, 9):\n    bank_refund(body={'ref': bank_list_accounts(page_size=n)[-1]['owner']})")
    )
    async with project.agent() as agent:
        preview = previewed(await agent.invoke("Go")).preview
    assert (bank.reads, preview.partial) == (3, True)


async def test_previews_can_be_turned_off(project, model):
    project.configure(approvals={"preview": False})
    model.says(cell(LOOP.format(3)))
    async with project.agent() as agent:
        assert [each.preview for each in (await agent.invoke("Go")).approvals] == [None]


@pytest.mark.parametrize("point", ["intent.before", "result.committed"])
async def test_a_kill_amid_accepted_calls_repeats_none_and_asks_nobody(project, model, bank, point):
    model.says(cell(LOOP.format(6)), "All but one.")
    async with project.agent() as agent:
        run = await agent.invoke("Refund all")
        await agent.approve(previewed(run).id, skip=[2])
        project.crash(point, 4, "resume", run.run_id)
        project.sql("DELETE FROM snapshots")
        assert (await agent.resume(run.run_id)).status == "done"
    assert bank.refs == ["0", "2", "3", "4", "5"]


async def test_a_parameter_s_own_name_works_in_a_replay_too(project, model, bank):
    model.says(
        cell("rows = bank_list_accounts(**{'page-size': 2})\nfor r in rows: bank_refund(body={'ref': r['owner']})")
    )
    async with project.agent() as agent:
        run = await agent.invoke("Go")
        assert refs(previewed(run)) == ["owner-0", "owner-1"]
