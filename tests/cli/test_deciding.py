"""Previews, plans, questions and notices, for somebody with no server."""

import asyncio
import logging

import pytest

from stepwell import Agent, StepwellError
from tests.cli.test_terminal import Terminal
from tests.outside import cell
from tests.platform.neighbours import Receiver

REFUND = cell("final_answer(bank_refund(body={'ref': 'A'}))")
SIDE_BY_SIDE = cell("import asyncio\nawait asyncio.gather(*[bank_refund(body={'ref': ref}) for ref in 'ABC'])")


def test_a_long_preview_is_shown_whole_and_a_slip_decides_nothing(project, model, bank):
    code = """
for n in range(200):
    receipt = bank_refund(body={'ref': f'R{n + 1}' if n else '\\x1b[2J\\n  2  harmless()\\u202e'})
if receipt['receipt']:
    bank_list_accounts()
"""
    model.says(cell(code), "Done.")
    [approval] = asyncio.run(project.agent().invoke("Refund")).approvals
    shown = project.cli("approvals", "show", approval.id).stdout
    rows = [line for line in shown.splitlines() if line[:3].strip().isdigit()]
    assert (len(rows), rows[-1]) == (200, '200  bank_refund(body={"ref": "R200"})')
    assert "This list is partial" in shown
    assert not {"\x1b", "\u202e"} & {*shown}
    assert "no call 201" in project.cli("approvals", "approve", approval.id, "--skip", "201", code=2).stderr
    assert "takes numbers" in project.cli("approvals", "approve", approval.id, "--skip", "", code=2).stderr
    said = project.cli("approvals", "approve", approval.id, "--skip", "1,5-199", "--skip", "3").stdout
    assert "approved 3 of its 200 calls" in said
    asyncio.run(project.agent().resume(approval.run_id))
    assert bank.refs == ["R2", "R4", "R200"]


def test_a_plan_a_question_and_a_preview_are_decided_at_the_prompt(project, model, bank):
    project.configure(approvals={"plan": True}, bank={"sensitive": {"bank_refund": ["body.ref"]}})
    refs = "[ask_user('Which order?'), *[each['owner'] for each in bank_list_accounts()]]"
    code = f"import asyncio\nrefs = {refs}\nawait asyncio.gather(*[bank_refund(body={{'ref': r}}) for r in refs])"
    model.says("1. Refund all.", "1. Ask.\n2. Refund.", cell(code), "All done.")
    terminal = Terminal(project, "run", "Refund")
    assert "│ 1. Refund all." in terminal.expect("Approve?").partition("A plan to approve")[2]
    terminal.type("n ask me first")
    assert "│ 2. Refund." in terminal.expect("Approve?")
    terminal.type("y")
    assert "│ Which order?" in terminal.expect("Your answer")
    terminal.type("no 7")
    card = terminal.expect("Approve?")
    assert 'body.ref is "owner-2". Its source: the result of bank_list_accounts' in card
    assert "vouches for a value in: 2, 3, 4" in card
    for slip in ("s", "all but 2", "skip 9"):
        terminal.type(slip)
        terminal.expect("Approve?")
    terminal.type("s 2, 4")
    assert "Approve?" not in terminal.expect("All done.\r\n")
    assert (terminal.process.wait(60), sorted(bank.refs)) == (0, ["no 7", "owner-1"])


async def test_calls_side_by_side_are_denied_together_unless_one_is_approved_already(project, model, bank):
    model.says(SIDE_BY_SIDE, SIDE_BY_SIDE, "Stopped.")
    async with project.agent() as agent:
        [first] = [each for each in (await agent.invoke("Refund")).approvals if each.preview]
        await agent.approve(first.siblings[1].approval_id)
        with pytest.raises(StepwellError, match=r"Call 3 cannot be denied: .* approved it"):
            await agent.deny(first.id, calls="all")
        for wrong in ({"skip": ""}, {"skip": [0]}, {"calls": [True]}, {"calls": [1], "skip": [2]}, {"calls": "some"}):
            with pytest.raises(StepwellError):
                await agent.approve(first.id, **wrong)
        assert len(await agent.approvals()) == 2
        await agent.cancel(first.run_id)
        [first] = [each for each in (await agent.invoke("Refund")).approvals if each.preview]
        await agent.deny(first.id, calls="all", reason="Wrong month")
        assert ((await agent.resume(first.run_id)).answer, bank.refs) == ("Stopped.", [])
    assert "Wrong month" in model.last_told


def test_a_list_shows_one_card_for_many_calls_side_by_side(project, model):
    model.says(cell("import asyncio\nawait asyncio.gather(*(bank_refund(body={'ref': str(n)}) for n in range(9)))"))
    project.cli("run", "Go", code=3)
    shown = project.cli("approvals", "list").stdout
    assert (shown.count("to approve"), "Preview: 9 calls" in shown, len(project.json("approvals", "list"))) == (
        1,
        True,
        9,
    )


async def test_time_escalates_with_no_process_running(project, model):
    project.configure(approvals={"escalate_to": ["somebody-else"], "escalate_after_seconds": 60, "escalation_max": 1})
    model.says(REFUND)
    async with project.agent() as agent:
        [approval] = (await agent.invoke("Refund")).approvals
        project.sql("UPDATE approvals SET escalates_at = escalates_at - 61")
        with pytest.raises(StepwellError, match=r"nobody decided in time\. Ask somebody-else"):
            await agent.approve(approval.id)
        assert (await agent.resume(approval.run_id)).approvals[0].approvers == ("somebody-else",)
    assert project.sql("SELECT count(*) FROM events WHERE kind = 'approval.escalated'") == [(1,)]


async def test_an_agent_s_own_slack_is_told_and_a_failure_waits_for_the_next_process(project, model, caplog):
    caplog.set_level(logging.INFO)
    project.configure(approvals={"webhooks": {"team": {"format": "slack", "url": "env://SLACK", "details": False}}})
    model.says(cell("bank_refund(body={'ref': 'private'})"))
    with Receiver() as slack:
        async with project.agent() as agent:
            run = await agent.invoke("Refund")
        assert (run.status, "env://SLACK is not set" in caplog.text) == ("waiting", True)
        (project.folder / ".env").write_text(f"SLACK={slack.url}/services/hush-hush")
        project.sql("UPDATE outbox SET due_at = 0")
        async with project.agent() as agent:
            await agent.cancel(run.run_id)
    told = [each["text"].partition(" (")[0] for each in slack.messages(2)]
    assert told == ["A call needs approval", "A request is settled: withdrawn"]
    assert (b"private" in slack.received[0][2], "hush-hush" in caplog.text) == (False, False)
    assert project.sql("SELECT * FROM outbox") == []


@pytest.mark.parametrize(
    ("approvals", "told"),
    [
        ({"approvers": ["role:boss"]}, "names no role"),
        ({"webhooks": {"a": {"format": "slack", "url": "https://slack.example/hush"}}}, "env://NAME"),
        ({"webhooks": {"a": {"url": "https://a.example/?key=hush", "secret": "env://S"}}}, "may hold a credential"),
        ({"webhooks": {"a": {"url": "https://a.example"}}}, "needs a `secret`"),
    ],
)
def test_a_wrong_setting_stops_the_start(approvals, told):
    with pytest.raises(StepwellError, match=told) as raised:
        Agent(approvals=approvals)
    assert "hush" not in str(raised.value)
