"""A run's budgets, the variables that set them, and `--read-only`."""

import pytest

from stepwell import Agent, StepwellError
from tests.outside import cell

THINK = cell("print(1)")
PRICED = {"name": "openai:scripted", "prices": {"input": 1000, "output": 0}}
"""Each scripted reply then costs 10 cents."""


@pytest.mark.parametrize("budget", [{"tokens": 330}, {"usd": 0.3}])
async def test_a_run_that_has_used_up_its_budget_asks_the_model_no_more(model, budget):
    model.always = THINK
    async with Agent(model=PRICED, budget=budget) as agent:
        run = await agent.invoke("Think")
    assert (run.status, run.resumable, len(model.prompts)) == ("failed", False, 3)
    assert f"budget.{next(iter(budget))} is" in run.error


async def test_what_was_spent_before_a_wait_still_counts(project, model):
    project.configure(budget={"tokens": 220})
    model.says(THINK, cell("bank_refund(body={'ref': 'a'})"), "Done.")
    async with project.agent() as agent:
        run = await agent.invoke("Go")
        await agent.approve(run.approvals[0].id)
        assert "used up its budget" in (await agent.resume(run.run_id)).error


async def test_a_budget_that_warns_says_so_once_and_stops_nothing(model):
    model.says(THINK, cell("print(2)"), "Done.")
    async with Agent(budget={"tokens": 150, "policy": "warn"}) as agent:
        events = [event async for event in agent.stream("Think")]
    warnings = [event.reason for event in events if event.kind == "budget.passed"]
    assert (warnings, events[-1].status) == (["the run has used up its budget (budget.tokens is 150)"], "done")


async def test_dollars_are_not_budgeted_blindly(project, model, bank):
    project.configure(budget={"usd": 5})
    model.says(cell("bank_pay(body={'ref': 'a'})"))
    async with project.agent() as agent:
        run = await agent.invoke("Go")
    assert (run.status, bank.refs, "Give the model its `prices`" in run.error) == ("failed", [], True)


@pytest.mark.parametrize(("policy", "sent"), [("block", 2), ("WARN", 4)])
async def test_the_environment_beats_the_file_s_budget(project, model, bank, monkeypatch, policy, sent):
    project.configure(budget={"ceiling": 100})
    monkeypatch.setenv("AGENT_BUDGET_CEILING", "2")
    monkeypatch.setenv("AGENT_BUDGET_POLICY", policy)
    model.says(cell("for n in range(4):\n    bank_pay(body={'ref': str(n)})"), "Done.")
    async with project.agent() as agent:
        await agent.invoke("Go")
    assert len(bank.refs) == sent


@pytest.mark.parametrize("name", ["AGENT_BUDGET_CEILING", "AGENT_BUDGET_POLICY", "AGENT_ESCALATION_MAX"])
async def test_a_variable_that_makes_no_sense_stops_the_start(project, monkeypatch, name):
    monkeypatch.setenv(name, "-1")
    async with project.agent() as agent:
        with pytest.raises(StepwellError, match=f"{name} must be"):
            await agent.invoke("Go")


async def test_a_call_costs_what_its_app_says(project, model, bank):
    project.configure(bank={"cost": {"bank_list_accounts": 2, "bank_pay": 3}}, budget={"ceiling": 6})
    model.says(cell("bank_list_accounts()\nbank_pay(body={'ref': 'a'})\nbank_list_accounts()"), "Done.")
    async with project.agent() as agent:
        assert ((await agent.invoke("Go")).usage.cost_units, bank.reads) == (5, 1)


@pytest.mark.both_wirings
def test_read_only_denies_every_call_that_is_not_a_read(project, model, bank):
    model.says(cell("bank_list_accounts()\nbank_refund(body={'ref': 'a'})"), "I may not.")
    assert project.json("run", "Go", "--read-only")["status"] == "done"
    assert (bank.reads, bank.refs, "read-only" in model.last_told) == (1, [], True)


async def test_a_run_that_is_resumed_read_only_makes_no_approved_call(project, model, bank):
    model.says(cell("bank_refund(body={'ref': 'a'})"), "I may not.")
    async with project.agent() as agent:
        run = await agent.invoke("Go")
        await agent.approve(run.approvals[0].id)
    project.cli("resume", run.run_id, "--read-only")
    assert (bank.refs, "read-only" in model.last_told) == ([], True)
