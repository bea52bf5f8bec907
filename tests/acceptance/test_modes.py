"""Modes, and the repairs that every mode has."""

import json

import pytest
from pydantic import BaseModel

from stepwell_planner import prompts
from stepwell_protocol.wording import tokens
from tests.outside import cell

pytestmark = pytest.mark.both_wirings

OK = '{"ok": true}'
PAY = cell('final_answer(bank_pay(body={"ref": "a"}))')


def subtasks(*tasks):
    return json.dumps(
        {"subtasks": [each if isinstance(each, dict) else {"kind": "api", "task": each} for each in tasks]}
    )


def text_of(prompt):
    return "\n".join(each["content"] for each in prompt)


async def test_balanced_makes_the_same_calls_as_fast_while_all_goes_well(project, model):
    asked = {}
    for mode in ("fast", "balanced"):
        project.configure(mode=mode)
        model.forget()
        model.says(cell("x = 2"), cell("final_answer(x)"))
        await project.agent().invoke("What is x?")
        asked[mode] = model.prompts

    assert asked["fast"] == asked["balanced"]
    assert len(asked["fast"]) == 2


@pytest.mark.parametrize(("settings", "plans"), [({}, True), ({"mode": "fast"}, False)])
async def test_a_task_of_several_parts_gets_a_plan_at_no_extra_call(project, model, settings, plans):
    project.configure(**settings)
    model.says(cell("final_answer(1)"))

    await project.agent().invoke("List the accounts, and pay the first one.")

    assert (prompts.PLAN_IN_CODE in model.last_told, len(model.prompts)) == (plans, 1)


async def test_a_plan_in_prose_is_not_taken_for_the_answer(project, model):
    model.says("Plan:\n1. List\n2. Pay", cell("final_answer('did')"))

    assert (await project.agent().invoke("List the accounts, and pay the first one.")).answer == "did"


async def test_accurate_gives_each_subtask_its_own_context_and_replans(project, model, bank):
    project.configure(mode="accurate")
    model.says(
        subtasks("Find the owner of account 2", "Pay them", "Tell the bank"),
        cell("accounts = bank_list_accounts()\nprint('chatter of step one')"),
        cell("final_answer(accounts[2]['owner'])"),
        subtasks({"kind": "api", "task": "Pay the owner", "variables": ["accounts"]}),
        cell('final_answer(bank_pay(body={"ref": result_1}))'),
        OK,
        subtasks(),
        cell("final_answer('Paid ' + result_2['receipt'])"),
        OK,
    )

    run = await project.agent().invoke("Pay the owner of account 2")

    assert (run.answer, bank.refs, model.replies) == ("Paid owner-2", ["owner-2"], [])
    second = model.prompts[4]
    assert [each["role"] for each in second] == ["system", "user"]
    assert "chatter" not in text_of(second)
    assert all(
        each in text_of(second) for each in ("result_1 = 'owner-2'", "accounts: list of 3", "Step: Pay the owner")
    )
    assert "Tell the bank" in text_of(model.prompts[3])
    assert '"owner": "owner-2"' in text_of(model.prompts[5])
    assert "Step 2: Pay the owner" in project.cli("runs", "show", run.run_id).stdout


async def test_a_subtask_parks_and_a_later_one_does_not_repeat_its_write_unasked(project, model, bank):
    project.configure(mode="custom", switches={"decompose": True})
    refund = cell('bank_refund(body={"ref": "r"})\nfinal_answer(bank_pay(body={"ref": "a"}))')
    model.says(subtasks("One", "Two"), refund, subtasks("Two"), PAY)
    agent = project.agent()
    run = await agent.invoke("Go")

    await agent.approve(run.approvals[0].id)
    run = await agent.resume(run.run_id)

    assert (run.status, run.approvals[0].tool, bank.refs) == ("waiting", "bank_pay", ["r", "a"])


async def test_a_subtask_that_is_stuck_is_replanned(project, model):
    project.configure(mode="custom", switches={"decompose": True})
    model.says(subtasks("One", "Two"), *[cell("1 / 0")] * 6, subtasks("Another way"), "Five", subtasks(), "It is five")

    assert (await project.agent().invoke("Go")).answer == "It is five"
    assert "It failed. The model is stuck" in text_of(model.prompts[7])


async def test_a_model_that_cannot_plan_or_check_still_does_the_task(project, model, bank):
    project.configure(mode="accurate")
    model.always = lambda asked: PAY if asked[0]["content"].startswith("You do tasks") else "no JSON"

    assert ((await project.agent().invoke("Pay a")).status, bank.refs) == ("done", ["a"])


async def test_a_write_that_disagrees_with_what_was_read_is_stopped_once(project, model, bank):
    project.configure(mode="custom", switches={"check_writes": True})
    wrong, invented = 'bank_pay(body={"ref": "a", "amount": 500})', 'bank_pay(body={"ref": "x@nowhere.example"})'
    model.says(
        cell(wrong), '{"ok": false, "why": "the task says 50"}', cell(invented), cell(f"# Sure\n{invented}"), "Done"
    )

    await project.agent().invoke("Pay 50")

    assert bank.refs == ["x@nowhere.example"]
    assert "the task says 50" in model.prompts[2][-1]["content"]
    assert "in neither the task nor anything that was read" in model.prompts[3][-1]["content"]


async def test_a_doubted_answer_goes_back_once(project, model):
    project.configure(mode="custom", switches={"check_answer": True})
    model.says(cell("final_answer(2)"), '{"ok": false, "why": "there are three"}', cell("final_answer(3)"))

    assert (await project.agent().invoke("How many accounts?")).answer == 3
    assert "there are three" in model.last_told


async def test_each_role_is_told_its_own_instructions(project, model):
    roles = [
        "answer",
        "api_planner",
        "code_agent",
        "plan_controller",
        "reflection",
        "shortlister",
        "task_decomposition",
    ]
    project.configure(mode="accurate", role_instructions={role: f"<{role}>" for role in roles})
    model.says(subtasks("One", "Two"), cell("1 / 0"), "1", subtasks(), "Done", OK)

    await project.agent().invoke("Go")

    told = [[role for role in roles if f"<{role}>" in text_of(each)] for each in model.prompts]
    usual = ["answer", "api_planner", "code_agent", "shortlister"]
    assert told[:4] == [["task_decomposition"], usual, sorted([*usual, "reflection"]), ["plan_controller"]]
    assert told[5] == ["answer"]


async def test_a_guard_on_subtasks_ends_the_run(project, model, bank):
    guard = {"type": "intent_guard", "name": "No", "response": "Not that"}
    guard["triggers"] = {"keywords": ["wire"], "target": "sub_task"}
    project.configure(mode="accurate", policies=[guard])
    model.says(subtasks("Wire it all", "Report"))

    assert (await project.agent().invoke("Tidy up")).answer == "Not that"


async def test_150_cells_stay_inside_a_context_of_8000_tokens(project, model, bank):
    project.configure(limits={"cells": 200, "context_tokens": 8000})
    steps = [f"v{n} = {n}\nprint([(n, 'row-{n}', n * 7919 % 1000) for n in range(60)])" for n in range(148)]
    total = "final_answer(" + " + ".join(f"v{n}" for n in range(148)) + ")"
    model.says(cell('bank_pay(body={"ref": "first"})'), *map(cell, steps), cell(total))

    run = await project.agent().invoke("Add up the ledger")

    assert (run.answer, len(model.prompts)) == (sum(range(148)), 150)
    sizes = [tokens(text_of(each)) for each in model.prompts]
    assert max(sizes) <= 6000 < tokens("".join(each[-1]["content"] for each in model.prompts)) / 10
    last = text_of(model.prompts[-1])
    assert all(each in last for each in ("Add up the ledger", "bank_pay(body={'ref': 'first'})", "v0, v1", "row-147"))
    assert all([each["role"] for each in asked[1::2]] == ["user"] * (len(asked) // 2) for asked in model.prompts)


async def test_a_model_that_finds_the_prompt_too_long_gets_a_shorter_one(project, model):
    steps = [cell(f"v = {n}\nprint('word{n} ' * 400)") for n in range(12)] + [cell("final_answer(v)")]
    model.always = lambda asked: 413 if len(text_of(asked)) > 14_000 else steps.pop(0)

    assert (await project.agent().invoke("Go")).answer == 11
    assert len(model.prompts) <= 15


async def test_a_long_thread_is_compacted_and_keeps_its_variables(project, model):
    project.configure(limits={"context_tokens": 3000})
    agent = project.agent()
    for n in range(12):
        model.says(cell(f"kept{n} = {n}\nprint('word ' * 300)"), f"Answer {n}")
        await agent.invoke(f"Task {n}", thread_id="long")
    model.says(cell("final_answer(kept0 + kept11)"))

    assert (await agent.invoke("Add them", thread_id="long")).answer == 11
    assert max(tokens(text_of(each)) for each in model.prompts) <= 2250
    assert "Answer 11" in text_of(model.prompts[-1])


async def test_a_rejected_call_is_not_sent_again_until_something_has_changed(project, model, bank):
    bank.faults = [422]
    same = 'bank_pay(body={"ref": "a"})'
    model.says(cell(same), cell(f"# Again\n{same}"), cell('bank_pay(body={"ref": "b"})'), cell(f"x = {same}"), "Done")

    await project.agent().invoke("Go")

    assert bank.refs == ["a", "b", "a"]
    assert "rejected before" in model.prompts[2][-1]["content"]


async def test_a_call_that_a_person_has_refused_is_not_put_to_them_again(project, model, bank):
    refund = 'bank_refund(body={"ref": "a"})'
    model.says(cell(refund), cell(f"x = {refund}"), "I was refused")
    agent = project.agent()
    run = await agent.invoke("Go")

    await agent.deny(run.approvals[0].id, reason="too much")

    assert ((await agent.resume(run.run_id)).answer, bank.refs) == ("I was refused", [])
    assert "too much" in model.last_told


async def test_a_model_that_gets_nowhere_is_told_and_then_stopped(project, model):
    model.always = lambda asked: cell(f"# Try {len(asked)}\nprint(len(bank_list_accounts()))")

    run = await project.agent().invoke("Go")

    assert (run.status, len(model.prompts)) == ("failed", 6)
    assert "is stuck" in run.error
    assert "had this very result before" in model.last_told


async def test_a_write_is_not_run_again_only_to_add_the_answer(project, model, bank):
    model.says(cell('bank_pay(body={"ref": "a"})'), cell("bank_pay(body={'ref': 'a'})\nfinal_answer(1)"), "Paid")

    assert ((await project.agent().invoke("Go")).answer, bank.refs) == ("Paid", ["a"])


async def test_polling_is_not_stagnation(project, model):
    model.says(*[cell("import time\ntime.sleep(0.001)\nprint(len(bank_list_accounts()))")] * 8, "Done")

    assert (await project.agent().invoke("Go")).answer == "Done"


async def test_the_shape_of_a_result_with_no_schema_is_learned_without_its_values(project, model):
    shape = 'bank_list_accounts(...) -> list[{"id": int, "owner": str, "seen": None}]'
    agent = project.agent()
    model.says(cell("print(len(bank_list_accounts()))"), "Three", "Hello")

    await agent.invoke("Count")
    assert shape in model.last_told
    await agent.invoke("In another thread")

    assert shape in model.prompts[-1][0]["content"]
    assert "owner-" not in text_of(model.prompts[-1])


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("bank_list_accounts(pagesize=2)", "`page_size`"),
        ('bank_pay(ref="a")', "`body.ref`"),
        ('bank_pay(body={"ref": "a", "ammount": 1})', "`body.amount`"),
        ("bank_list_acounts()", "bank_list_accounts("),
    ],
)
async def test_a_near_miss_gets_a_suggestion(project, model, code, hint):
    model.says(cell(code), "Done")

    await project.agent().invoke("Go")

    assert hint in model.last_told


class Owner(BaseModel):
    title: str
    id: int


async def test_a_typed_answer_is_sent_back_until_it_fits(project, model):
    model.says(cell("final_answer({'title': 'Ann'})"), '{"title": "Ann", "id": 7}')

    run = await project.agent().invoke("Who?", output=Owner, variables={"rows": [1, 2]})

    assert run.answer == Owner(title="Ann", id=7)
    assert all(each in model.prompts[0][-1]["content"] for each in ('"title": {"type": "string"}', "rows: list of 2"))
    assert '"id" is a required property' in model.last_told


async def test_an_answer_that_never_fits_fails_the_run(project, model):
    model.always = "Ann"

    run = await project.agent().invoke("Who?", output=list[int])

    assert (run.status, run.answer, len(model.prompts)) == ("failed", None, 3)


async def test_a_typed_answer_and_its_variables_outlast_a_wait(project, model):
    model.says(cell('bank_refund(body={"ref": who})\nfinal_answer({"title": who, "id": 1})'))
    run = await project.agent().invoke("Go", output=Owner, variables={"who": "Ann"})
    other = project.agent()

    await other.approve(run.approvals[0].id)
    project.sql("DELETE FROM snapshots")

    assert (await other.resume(run.run_id, output=Owner)).answer == Owner(title="Ann", id=1)


def test_the_command_takes_a_schema_and_variables(project, model):
    (project.folder / "s.json").write_text('{"type": "integer"}')
    model.says("two", cell("final_answer(n * 2)"))

    assert project.json("run", "Go", "--schema", "s.json", "--variables", '{"n": 1}')["answer"] == 2
    assert "cannot be the name" in project.cli("run", "Go", "--variables", '{"a b": 1}', code=2).stderr


async def test_what_a_person_has_answered_outlasts_a_subtask_and_a_compaction(project, model):
    project.configure(mode="custom", switches={"decompose": True}, limits={"context_tokens": 3000})
    filler = [cell(f"print('word{n} ' * 300)") for n in range(6)]
    model.says(
        subtasks("One", "Two"), cell("ask_user('Whom?')"), *filler, "Asked", subtasks("Two"), "Did", subtasks(), "Done"
    )
    agent = project.agent()
    run = await agent.invoke("Go")

    await agent.answer(run.approvals[0].id, "Never Bob")

    assert (await agent.resume(run.run_id)).answer == "Done"
    assert all("Never Bob" in text_of(each) for each in model.prompts[2:])


async def test_many_variables_fit_a_small_context(project, model):
    project.configure(limits={"context_tokens": 4000})
    model.says(cell("final_answer(len(v59))"))

    run = await project.agent().invoke("Go", variables={f"v{n}": list(range(500)) for n in range(60)})

    assert (run.answer, tokens(text_of(model.prompts[0])) < 3000) == (500, True)
