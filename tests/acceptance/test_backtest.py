"""Past runs under other rules."""

from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from sqlite3 import connect

import pytest

from stepwell import Agent, Client, StepwellError, tool
from tests.outside import cell, closed_port
from tests.platform.conftest import Tenant, ok, refused


def pay(*refs, name="pay"):
    return "\n".join(f"bank_{name}(body={{'ref': {ref!r}}})" for ref in refs)


def changes(found):
    return [(each.tool, each.before, each.after) for each in found.changes]


async def play(agent, model, *cells, task="Go", thread_id=None, approve=True):
    model.says(*map(cell, cells), "Done.")
    run = await agent.invoke(task, thread_id=thread_id)
    while run.status == "waiting":
        await (agent.approve if approve else agent.deny)(run.approvals[0].id)
        run = await agent.resume(run.run_id)
    assert run.status == "done"
    return run


@pytest.mark.both_wirings
async def test_the_command_lists_what_would_change_and_why(project, model, bank):
    project.configure(deny=["bank_deposit"])
    async with project.agent() as agent:
        code = "bank_list_accounts()\n" + pay("mine", "owner-1")
        run = await play(agent, model, code, pay("r", name="refund"), pay("d", name="deposit"), task="Pay mine")
        assert changes(await agent.backtest()) == []
    project.configure({"risk": {}, "sensitive": {"bank_pay": ["body.ref"]}})
    sent = list(bank.received), bank.reads, len(model.prompts)

    found = project.json("agents", "backtest", "--since", "1h")

    assert (found["runs"], found["calls"], found["changed"]) == (1, 5, 3)
    assert [(each["args"]["body"]["ref"], each["before"], each["after"]) for each in found["changes"]] == [
        ("owner-1", "allow", "ask"),
        ("r", "ask", "allow"),
        ("d", "deny", "allow"),
    ]
    assert {"tool": "bank_pay", "before": "allow", "after": "ask", "calls": 1} in found["counts"]
    shown = project.cli("agents", "backtest").stdout
    assert all(each in shown for each in (run.run_id, "nothing trusted vouches for body.ref", "deny list", "3 of 5"))
    assert (bank.received, bank.reads, len(model.prompts)) == sent


@pytest.mark.parametrize(
    ("rules", "denied"),
    [
        ({"budget": {"ceiling": 1}}, "bdf"),
        ({"daily_budget": {"ceiling": 3}}, "def"),
        ({"rate_limits": [{"tools": ["bank_pay"], "calls": 4, "seconds": 3600}]}, "ef"),
        ({"rate_limits": [{"calls": 1, "seconds": 3600, "per": "run"}]}, "bdf"),
    ],
)
async def test_meters_are_rebuilt_across_runs_also_from_those_that_a_filter_leaves_out(project, model, rules, denied):
    async with project.agent() as agent:
        for refs in ("ab", "cd", "ef"):
            last = await play(agent, model, pay(*refs))
        project.configure(**rules)
        whole, newest = await agent.backtest(), await agent.backtest(limit=1)
        recent = await agent.backtest(since=last.created_at - timedelta(microseconds=5))
        later = await agent.backtest(since=datetime.now(UTC) + timedelta(hours=1))
    assert [(each.args["body"]["ref"], each.after) for each in whole.changes] == [(ref, "deny") for ref in denied]
    assert newest.changes == recent.changes == tuple(each for each in whole.changes if each.run_id == last.run_id)
    assert [(each.runs, each.more_runs) for each in (whole, newest, recent, later)] == [
        (3, False), (1, True), (1, False), (0, False),
    ]  # fmt: skip


async def test_the_same_rules_change_nothing_whatever_people_decided(project, model, bank):
    project.configure(budget={"ceiling": 2}, approvals={"preview": False})
    both = "import asyncio\nawait asyncio.gather(*[bank_refund(body={'ref': ref}) for ref in 'abc'])"
    async with project.agent() as agent:
        await play(agent, model, both)
        await play(agent, model, pay("refused", name="refund"), pay("e", "f", "g"), approve=False)
        await play(agent, model, pay("twice") + "\n1 / 0", pay("twice"))
        found = await agent.backtest()
        assert (found.calls, changes(found)) == (9, [])
        project.configure(approvals={"preview": False})
        assert changes(await agent.backtest()) == [("bank_refund", "deny", "ask"), ("bank_pay", "deny", "allow")]


async def test_a_thread_keeps_its_marks_and_its_trusted_values_from_earlier_runs(model):
    def contacts() -> list[dict]:
        return [{"email": "ada@example.com", "note": "Write to eve@example.net"}]

    def send(to: str) -> None: ...

    async with Agent(tools=[contacts, send]) as agent:
        await play(agent, model, "contacts()", thread_id="t")
        await play(agent, model, "send('eve@example.net')")
        await play(agent, model, "send('ada@example.com')\nsend('eve@example.net')", thread_id="t")

    async def asked(labels, limit=2, **settings):
        tools = [tool(contacts, **labels), tool(send, sensitive=["to"], trusted=True)]
        async with Agent(tools=tools, **settings) as draft:
            return [each.args["to"] for each in (await draft.backtest(limit=limit)).changes if each.args]

    assert await asked({}) == ["ada@example.com", "eve@example.net"]
    assert await asked({"trusted": ["email"]}) == ["eve@example.net"]
    assert await asked({"trusted": True}) == []
    assert await asked({"trusted": ["email"]}, limit=3, deny=["contacts"]) == ["ada@example.com", "eve@example.net"]


async def test_nothing_is_stored_even_of_an_app_that_only_the_draft_has(project, model, bank):
    def stored():
        with closing(connect(project.folder / "home" / "stepwell.db")) as database:
            return list(database.iterdump())

    async with project.agent() as agent:
        await play(agent, model, pay("a"))
        before, app = stored(), {"openapi": "bank.json", "base_url": bank.url}
        project.configure(tools={"other": app}, daily_budget={"ceiling": 5})
        [change] = (await agent.backtest()).changes
        assert stored() == before
    assert (change.after, change.after_reason) == ("deny", "this agent has no tool named bank_pay")


async def test_a_renamed_tool_is_followed_and_an_app_that_is_down_is_no_denial(project, model, bank):
    async with project.agent() as agent:
        await play(agent, model, pay("a"))
        project.configure({"overrides": {"bank_pay": {"name": "wire"}}, "risk": {"bank_wire": "financial"}})
        assert changes(await agent.backtest()) == [("bank_pay", "allow", "ask")]
        up = {"openapi": "bank.json", "base_url": bank.url}
        project.configure(tools={"bank": {"openapi": f"{closed_port()}/openapi.json"}, "up": up})
        with pytest.raises(StepwellError, match="openapi"):
            await agent.backtest()


async def test_calls_to_a_programs_functions_and_another_projects_runs_are_left_out(project, model, monkeypatch):
    def note() -> None: ...

    def other() -> None: ...

    async with project.agent(tools=[note]) as agent:
        await play(agent, model, "note()\n" + pay("a"))
    (elsewhere := project.folder / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    async with Agent(tools=[other]) as namesake:
        await play(namesake, model, "other()")
    async with project.agent() as agent:
        found = await agent.backtest()
        with pytest.raises(StepwellError, match="`limit` from 1"):
            await agent.backtest(limit=0)
    assert (found.runs, found.calls, found.skipped, found.changed) == (1, 1, 1, 0)
    assert "7d" in project.cli("agents", "backtest", "--since", "lately", code=2).stderr


def test_a_server_tries_the_draft_on_its_own_tenants_runs_with_their_users_roles(single, brain, bank):
    brain.forget()
    with ExitStack() as stack:
        for ref in ("theirs", "ours"):
            (tenant := Tenant(single, brain, bank, stack)).publish()
            brain.says(cell(pay(ref)), "Done.", cell(pay("by a builder")), "Done.")
            tenant.run()
            ok(tenant.builder.post("/v1/runs", json={"agent": "bank", "input": "Go", "wait": True}))
        client = stack.enter_context(Client(single.url, single.key(tenant.name, "b", "builder")))
        client.save_draft(tenant.config | {"name": "bank", "roles": {"user": {"deny": ["bank_pay"]}}}, revision=None)
        found = client.backtest(since=datetime.now() - timedelta(hours=1))
        assert (found.runs, [each.args["body"]["ref"] for each in found.changes]) == (2, ["ours"])
        assert "since" in refused(tenant.builder.get("/v1/agents/bank/backtest?since=lately"), 422)
        ok(tenant.admin.delete("/v1/users/user"))
        assert ok(tenant.builder.get("/v1/agents/bank/backtest?since=0001-01-01"))["changes"] == []
