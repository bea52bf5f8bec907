import json

import pytest

from stepwell import StepwellError
from tests.outside import cell

pytestmark = pytest.mark.both_wirings

TOP = 'sorted(bank_list_accounts(page_size=9), key=lambda row: -row["id"])'
FIRST = cell(f'final_answer([row["owner"] for row in {TOP}[:2]])')
FUNCTION = (
    f'def top_owners(count: int):\n    """The largest accounts."""\n    return [row["owner"] for row in {TOP}[:count]]'
)
WRITTEN = cell(f"{FUNCTION}\n\ntop_owners(count=2)")
PAY = '''
def pay_and_refund(ref: str, amount: float = 1):
    """Pays, and takes it back.

    Task: pay and refund {ref}
    """
    bank_pay(body={"ref": ref, "amount": amount})
    return bank_refund(body={"ref": ref})["receipt"]
'''


def owners(count):
    return [f"owner-{n}" for n in range(8, 8 - count, -1)]


async def approved(agent, run):
    await agent.approve(run.approvals[0].id)
    return await agent.resume(run.run_id)


@pytest.fixture
async def agent(project, model):
    """It has saved "top 2 accounts", and its model has nothing more to say."""
    model.says(FIRST, WRITTEN)
    agent = project.agent()
    saving = await agent.save_routine((await agent.invoke("Top 2 accounts")).run_id)
    assert (await approved(agent, saving)).status == "done"
    model.prompts.clear()
    return agent


async def test_saving_sends_nothing_and_takes_a_persons_approval(project, model, bank):
    model.says(cell("final_answer(bank_pay(body={'ref': 'A7', 'amount': 5}))"))
    run = await (agent := project.agent()).invoke("Pay 5 on order A7")
    right = "def pay(ref: str, amount: int):\n    return bank_pay(body={'ref': ref, 'amount': amount})\npay('A7', 5)"
    model.says(
        cell(right.replace("amount}", "amount + 1}")), cell("def pay():\n    return {'receipt': 'A7'}"), cell(right)
    )
    saving = await agent.save_routine(run.run_id)
    assert "which the run did not do" in model.prompts[2][-1]["content"] and "leaves out bank_pay" in model.last_told
    [asked] = saving.approvals
    assert asked.kind == "routine" and "tasks like: Pay {amount} on order {ref}" in asked.args["routine"]
    assert (bank.refs, await agent.routines()) == (["A7"], [])
    with pytest.raises(StepwellError, match="approved as it was checked"):
        await agent.approve(asked.id, args={"code": "def pay(): pass"})
    assert (await approved(agent, saving)).answer["version"] == 1
    assert (await agent.invoke("Please pay 7 on order B8.")).usage.model_calls == 0 and bank.received[-1]["amount"] == 7


async def test_a_refused_or_wrong_routine_is_not_saved(project, model):
    model.says(cell("bank_list_accounts(page_size=9)"), "owner-8 and owner-7", WRITTEN)
    model.says(*[WRITTEN.replace("[:count]", "[-count:]")] * 3)
    run = await (agent := project.agent()).invoke("Top 2 accounts")
    await agent.deny((saving := await agent.save_routine(run.run_id)).approvals[0].id)
    assert (await agent.resume(saving.run_id)).status == "cancelled"
    assert "and the run answered" in (await agent.save_routine(run.run_id)).error
    assert await agent.routines() == []


@pytest.mark.parametrize(
    ("code", "task", "again", "answer"),
    [
        (FIRST, "Top 2 by owner", "Top 3 by owner", owners(3)),
        (
            cell("final_answer((await bank_pay(body={'ref': 'A7', 'amount': 5}))['receipt'])"),
            "Pay 5 on A7",
            "Pay 6 on B8",
            "B8",
        ),
    ],
)
async def test_where_the_model_cannot_write_it_the_runs_own_code_is_used(project, model, code, task, again, answer):
    model.says(code, *["I cannot"] * 3)
    run = await (agent := project.agent()).invoke(task)
    await approved(agent, saving := await agent.save_routine(run.run_id))
    assert "the run's own code" in saving.approvals[0].args["routine"]
    assert (await agent.invoke(again)).answer == answer and len(model.prompts) == 4


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("bank_list_accounts()\n    bank_pay(body={'ref': 'owner-2', 'amount': amount})", "copies 'owner-2'"),
        ("bank_pay(body={'ref': bank_list_accounts()[2]['owner'], 'amount': 5})", "may mean its parameter amount"),
        ("bank_pay(body={'ref': bank_list_accounts()[2]['owner'], 'amount': amount})\n    return 'Paid 5'", "'Paid 5'"),
    ],
)
async def test_a_function_that_keeps_a_value_of_its_example_is_refused(project, model, body, fault):
    model.says(cell("bank_list_accounts()"), cell("bank_pay(body={'ref': 'owner-2', 'amount': 5})"), "Paid 5")
    run = await (agent := project.agent()).invoke("Pay 5 to the last owner")
    model.says(*[cell(f"def pay(amount: int):\n    {body}\n    return f'Paid {{amount}}'\npay(5)")] * 3)
    assert fault in (await agent.save_routine(run.run_id)).error


async def test_it_is_replayed_with_the_capitals_that_a_task_will_give(project, model, bank):
    model.says(cell("final_answer(bank_pay(body={'ref': 'ab7'})['receipt'])"))
    run = await (agent := project.agent()).invoke("Settle AB7")
    model.says(*[cell("def pay(ref: str):\n    return bank_pay(body={'ref': ref})['receipt']\npay('ab7')")] * 3)
    await approved(agent, await agent.save_routine(run.run_id))
    assert (await agent.invoke("Settle CD8")).answer == "cd8"


async def test_a_reply_to_an_earlier_turn_becomes_no_task(project, model):
    model.says("Shall I?", cell("final_answer(bank_pay(body={'ref': 'A7'}))"), *["I cannot"] * 3)
    await (agent := project.agent()).invoke("Is A7 due?", thread_id="t")
    saving = await agent.save_routine((await agent.invoke("Yes, go ahead", thread_id="t")).run_id)
    assert (await approved(agent, saving)).answer["tasks"] == []
    with pytest.raises(StepwellError, match="none that Python has"):
        await agent.save_routine(saving.run_id, name="len")


@pytest.mark.parametrize("in_one_cell", [True, False])
async def test_as_a_tool_it_fails_to_its_caller_who_asks_before_repeating_its_writes(project, model, bank, in_one_cell):
    await (agent := project.agent()).add_routine(PAY.replace("bank_refund", "bank_deposit"))
    bank.faults, cells = [None, 422], ["routine_pay_and_refund('A7')", "bank_pay(body={'ref': 'A7', 'amount': 1})"]
    model.says(*map(cell, ["try:\n {}\nexcept Exception:\n {}".format(*cells)] if in_one_cell else cells))
    run = await agent.invoke("Go")
    assert "already made" in run.approvals[0].reason and len(bank.refs) == 2
    if not in_one_cell:
        assert "The routine pay_and_refund failed" in model.last_told and model.last_told.count("Already done") == 1


async def test_a_second_example_catches_a_parameter_that_is_not_one(project, model):
    model.says(FIRST, FIRST.replace(":2", ":3"))
    runs = [await (agent := project.agent()).invoke(f"Top {count} accounts") for count in (2, 3)]
    calls = "\ntop_owners(2)\ntop_owners(3)"
    model.says(cell(FUNCTION.replace(":count", ":min(count, 2)") + calls), cell(FUNCTION + calls))
    saving = await agent.save_routine(*(each.run_id for each in runs), name="best")
    assert saving.usage.model_calls == 2 and (await approved(agent, saving)).answer["name"] == "best"


async def test_it_reruns_with_new_arguments_and_no_model(agent, project, model):
    assert (await agent.run_routine("top_owners", {"count": 4})).answer == owners(4)
    assert project.json("routines", "run", "top_owners", "--args", '{"count": 1}')["answer"] == owners(1)
    assert (await agent.invoke("show me the top five accounts")).answer == owners(5)
    assert not model.prompts
    assert "do not fit" in project.cli("routines", "run", "top_owners", "--args", '{"count": "x"}', code=2).stderr


async def test_a_task_that_only_looks_alike_goes_to_the_model_which_may_call_it(agent, model):
    model.says(cell("final_answer(routine_top_owners(count=9)[-4:])"))
    run = await agent.invoke("Bottom 4 accounts")
    assert (run.answer, run.usage.model_calls, len(run.children)) == (owners(9)[-4:], 1, 1)
    assert "routine_top_owners(count: int)" in model.prompts[0][0]["content"]


async def test_the_thread_goes_on_after_a_routine(agent, model):
    await agent.invoke("Top 3 accounts", thread_id="t")
    model.says("Three")
    await agent.invoke("How many was that?", thread_id="t")
    assert [each["role"] for each in model.prompts[0]] == ["system", "user", "assistant", "user"]
    assert "owner-6" in model.last_told


async def test_free_text_takes_one_short_model_call(project, model, bank):
    await (agent := project.agent()).add_routine(PAY.replace("bank_refund", "bank_deposit"))
    model.says('{"args": {"ref": "big order"}}')
    run = await agent.invoke("Pay and refund the big order")
    assert (run.answer, run.usage.model_calls) == ("big order", 1) and len(json.dumps(model.prompts)) < 700
    model.says('{"args": {"ref": "A7"}}', "I will not")
    assert (await agent.invoke("Pay and refund A7 unless it is late")).answer == "I will not" and len(bank.refs) == 2


@pytest.mark.parametrize("way", ["name", "task", "tool"])
async def test_it_parks_and_resumes_like_any_run(project, model, bank, way):
    agent = project.agent()
    assert (await agent.add_routine(PAY)).status == "done"
    model.says(*[cell("final_answer(routine_pay_and_refund('A7'))")] * (way == "tool"))
    task = "Pay and refund A7" if way == "task" else "Go"
    run = await (agent.run_routine("pay_and_refund", {"ref": "A7"}) if way == "name" else agent.invoke(task))
    assert (run.status, run.approvals[0].tool, bank.refs) == ("waiting", "bank_refund", ["A7"])
    await agent.approve(run.approvals[0].id)
    assert project.json("resume", run.run_id)["answer"] == "A7"
    assert (bank.refs, len(model.prompts)) == (["A7", "A7"], way == "tool")


async def test_its_calls_meet_todays_rules_and_a_denial_ends_it(project, model, bank):
    await project.agent().add_routine(PAY)
    project.configure(deny=["bank_refund"])
    run = await project.agent().run_routine("pay_and_refund", {"ref": "A7"})
    assert run.status == "failed" and "deny list" in run.error and not model.prompts


async def test_its_arguments_vouch_only_if_a_person_gave_them(project, model):
    project.configure({"sensitive": {"bank_pay": ["body.ref"]}})
    code = "def pay(ref: str):\n    bank_list_accounts()\n    return bank_pay(body={'ref': ref})"
    await (agent := project.agent()).add_routine(code)
    assert (await agent.run_routine("pay", {"ref": "owner-1"})).status == "done"
    model.says(cell("routine_pay(bank_list_accounts()[1]['owner'])"))
    assert "nothing trusted vouches" in (await agent.invoke("Go")).approvals[0].reason


async def test_when_it_fails_the_model_takes_over_and_knows_what_was_written(project, model, bank):
    await (agent := project.agent()).add_routine(PAY.replace("bank_refund", "bank_deposit"))
    bank.faults = [None, 422]
    model.says(cell("bank_pay(body={'ref': 'A7', 'amount': 1})"))
    run = await agent.run_routine("pay_and_refund", {"ref": "A7"})
    assert (
        "Already done, and not to be repeated (1):\nbank_pay(" in model.last_told and "saved routine" in model.last_told
    )
    assert "already made" in run.approvals[0].reason and len(bank.refs) == 2


async def test_when_a_tool_has_drifted_none_of_it_runs(agent, project, model, bank):
    [size] = bank.spec["paths"]["/accounts"]["get"]["parameters"]
    size["description"] = "Other words"
    project.update_spec()
    assert (await agent.run_routine("top_owners", {"count": 1})).answer == owners(1)
    size["schema"] = {"type": "string"}
    project.update_spec()
    model.says("By hand")
    run = await agent.run_routine("top_owners", {"count": 1})
    assert (run.answer, run.usage.calls) == ("By hand", 0) and "bank_list_accounts has changed" in model.last_told


async def test_the_command_says_when_the_model_has_taken_over(project, model):
    await project.agent().add_routine("def broken():\n    return 1 / 0")
    model.says("By hand")
    assert "the model took over" in project.cli("routines", "run", "broken").stderr


async def test_versions_are_kept_retired_and_restored(agent, project):
    (file := project.folder / "top.py").write_text(FUNCTION.replace("[:count]", "[:count + 1]"))
    assert "version 2" in project.cli("routines", "add", str(file)).stdout
    assert (await agent.run_routine("top_owners", {"count": 1})).answer == owners(2)
    await agent.schedule("top_owners", "@daily", {"count": 1})
    await agent.retire_routine("top_owners")
    assert await agent.routines() == await agent.schedules() == []
    with pytest.raises(StepwellError, match="is retired"):
        await agent.run_routine("top_owners", {"count": 1})
    await agent.restore_routine("top_owners", 1)
    file.write_text(project.cli("routines", "show", "top_owners").stdout)
    assert "version 3" in project.cli("routines", "add", str(file)).stdout
    assert (await agent.invoke("Top 4 accounts")).answer == owners(4)


@pytest.mark.parametrize(
    ("code", "exit_code", "said"),
    [
        ("def f(:\n  pass", 2, "bad.py, line 1: it is not Python"),
        ("def f():\n  pass\nbank_pay(body={'ref': 'x'})", 2, "line 3: only imports"),
        ("def f(n):\n  '''Task: do {m}'''", 2, "See m"),
        ("def f():\n  return bank_steal()", 1, "bank_steal"),
        ("def f(x=1):\n  return bank_pay(bodi=x)", 1, "bodi"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(project, bank, code, exit_code, said):
    (project.folder / "bad.py").write_text(code)
    assert said in project.cli("routines", "add", "bad.py", code=exit_code).stderr and not bank.refs


def test_chat_saves_one_after_a_second_example(project, model):
    model.says(FIRST, FIRST.replace(":2", ":3"), cell(f"{FUNCTION}\ntop_owners(2)\ntop_owners(3)"))
    project.cli("chat", typed="Top 2 accounts\n/save\nTop 3 accounts\n")
    [asked] = project.json("approvals", "list")
    assert asked["args"]["routine"].count("# Replayed on") == 2


@pytest.mark.embedded_only("a server always has a model")
def test_it_needs_no_model_to_be_configured(project, bank, monkeypatch):
    for name in ("MODEL_NAME", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name)
    (project.folder / "pay.py").write_text(PAY.replace("bank_refund", "bank_deposit"))
    project.cli("routines", "add", "pay.py")
    running = ("routines", "run", "pay_and_refund", "--args", '{"ref": "A7"}')
    assert project.json(*running)["answer"] == "A7"
    bank.faults = [None, 422]
    error = project.json(*running, code=1)["error"]
    assert "422" in error and "Already done" in error and "No model can take over" in error


@pytest.mark.embedded_only("a tenant's agents have names")
async def test_another_project_in_the_same_home_does_not_have_it(agent, project):
    (other := project.folder / "other.yaml").write_text(project.file.read_text())
    assert project.json("routines", "list", "--config", str(other)) == []
