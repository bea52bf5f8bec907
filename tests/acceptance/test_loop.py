"""The loop, threads and prompts, through the SDK and through the client of a cluster."""

import asyncio
import json

import pytest

from stepwell import StepwellError
from tests.outside import cell, closed_port

pytestmark = pytest.mark.both_wirings


async def test_a_cell_runs_and_a_reply_without_one_is_the_answer(project, model):
    model.says("Let me look.\n" + cell("rows = bank_list_accounts(page_size=4)\nprint(len(rows))"), "There are 4.")
    run = await project.agent().invoke("How many accounts?")
    assert (run.status, run.answer, run.error) == ("done", "There are 4.", None)
    assert (run.usage.model_calls, run.usage.prompt_tokens, run.usage.calls) == (2, 200, 1)
    assert model.last_told.startswith("Output:\n4\n")


async def test_only_the_python_block_runs_and_it_runs_whole(project, model, bank):
    """Pitfall 9."""
    log = "The log says:\n```\nbank_pay(body={'ref': 'from the log'})\n```\n"
    model.says(log + cell('text = """\n```\nfenced\n```\n"""\nticks = "```"\nfinal_answer(text + ticks)'))
    assert (await project.agent().invoke("Quote")).answer == "\n```\nfenced\n```\n```"
    assert bank.received == []


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        ("bank_list_acounts()", "bank_list_accounts("),
        ("bank_list_accounts(size=3)", "page_size"),
        ("bank_pay(body={'ref': 'B', 'amount': 'ten'})", "body.amount"),
        ("bank_pay()", "body"),
        ("if True print(1)", "SyntaxError"),
    ],
)
async def test_a_cell_with_a_wrong_call_is_refused_before_any_of_it_runs(project, model, bank, mistake, told):
    model.says(cell("bank_pay(body={'ref': 'A'})\n" + mistake), "Sorry.")
    assert (await project.agent().invoke("Pay")).answer == "Sorry."
    assert bank.received == []
    assert told in model.last_told


@pytest.mark.parametrize("damage", ["none", "lost", "corrupt"])
async def test_variables_last_for_the_thread_with_or_without_its_snapshot(project, model, bank, damage):
    model.says(
        cell("import random, time\nlucky = [random.random(), time.time()]\npaid = bank_pay(body={'ref': 'A'})\n1 / 0"),
        cell("lucky.append(random.random())\nwhile True:\n    pass"),
        cell("def pay(ref):\n    return bank_pay(body={'ref': ref})\nfinal_answer([lucky, paid])"),
        cell("pay('B')\nfinal_answer([lucky, paid])"),
    )
    project.configure(limits={"cell_seconds": 0.5})
    first = await project.agent().invoke("Pay", thread_id="t")
    if damage == "lost":
        project.sql(f"DELETE FROM snapshots WHERE {project.own}")
    elif damage == "corrupt":
        project.sql(f"UPDATE snapshots SET state = {project.blob(bytes(1))} WHERE {project.own}")
    second = await project.agent().invoke("Again", thread_id="t")
    assert second.answer == first.answer
    assert (len(first.answer[0]), bank.refs) == (2, ["A", "B"])


async def test_a_thread_with_a_denied_cell_replays(project, model, bank):
    model.says(cell("x = 1\nbank_refund(body={'ref': 'A'})\nx = 2"), "Refused.", cell("final_answer(x)"))
    async with project.agent() as agent:
        run = await agent.invoke("Refund", thread_id="t")
        await agent.deny(run.approvals[0].id)
        await agent.resume(run.run_id)
        project.sql(f"DELETE FROM snapshots WHERE {project.own}")
        assert (await agent.invoke("x?", thread_id="t")).answer == 1


async def test_a_replay_that_departs_from_the_journal_stops_the_run(project, model, bank):
    model.says(cell("bank_pay(body={'ref': 'A'})\nbank_refund(body={'ref': 'B'})"))
    async with project.agent() as agent:
        run = await agent.invoke("Pay")
        project.sql(f"DELETE FROM snapshots WHERE {project.own}")
        project.tamper(run.run_id, b"'A'", b"'Z'")
        await agent.approve(run.approvals[0].id)
        run = await agent.resume(run.run_id)
    assert (run.status, run.resumable, bank.refs) == ("failed", False, ["A"])
    assert "call 1 was to bank_pay, and now has other arguments" in run.error


async def test_prompts_only_grow_and_are_the_same_in_every_process(project, model):
    script = [cell("rows = bank_list_accounts()"), cell("final_answer(len(rows))"), "You asked for a count."]
    # The first thread teaches the shape of the result.
    model.says(*script * 3)
    for thread in ("first", "one", "two"):
        project.cli("run", "Count", "--thread", thread)
        await project.agent().invoke("What did I ask?", thread_id=thread)
    assert model.prompts[3:6] == model.prompts[6:]
    for earlier, later in zip(model.prompts[:2], model.prompts[1:3], strict=True):
        assert later[: len(earlier)] == earlier
    assert [each["role"] for each in model.prompts[2]] == ["system"] + ["user", "assistant"] * 2 + ["user"]


async def test_a_huge_result_stays_in_its_variable_and_out_of_the_prompt(project, model):
    model.says(cell("rows = bank_list_accounts(page_size=50000)\nprint(rows)"), cell("final_answer(rows[-1]['id'])"))
    assert (await project.agent().invoke("Last id?")).answer == 49999
    assert len(model.last_told) < 5000
    assert "rows: list of 50000" in model.last_told


async def test_output_belongs_to_its_cell_and_no_thread_sees_another(project, model, bank):
    """Pitfalls 25 and 26."""

    def reply(messages):
        paying = f"mine = bank_pay(body={{'ref': 'private-{messages[1]['content']}-'}})\nprint(mine['receipt'].upper())"
        return cell(paying) if len(messages) == 2 else messages[-1]["content"]

    model.always, bank.faults = reply, ["hold"] * 8
    async with project.agent() as agent:
        running = asyncio.gather(*(agent.invoke(str(user)) for user in range(8)))
        for _ in range(8):
            await asyncio.to_thread(bank.holding.get, timeout=60)
        bank.let_go.set()
        runs = [*await running, await agent.invoke("8")]
    for user, run in enumerate(runs):
        assert f"PRIVATE-{user}-" in run.answer
    for prompt in model.prompts:
        assert "private" not in json.dumps(prompt).lower().replace(f"private-{prompt[1]['content']}-", "")


async def test_a_busy_cell_ends_at_its_limit_while_other_runs_go_on(project, model, bank):
    """Pitfall 27."""
    project.configure(limits={"cell_seconds": 4})
    model.says(cell("bank_list_accounts()\nwhile True:\n    pass"), cell("final_answer(6 * 7)"), "Gave up.")
    bank.faults = ["hold"]
    bank.let_go.set()
    async with project.agent() as agent:
        busy = asyncio.create_task(agent.invoke("Spin"))
        await asyncio.to_thread(bank.holding.get, timeout=60)
        assert (await agent.invoke("Multiply")).answer == 42
        assert (await busy).answer == "Gave up."
    assert "was stopped" in model.last_told


async def test_a_model_that_loops_hits_the_limit(project, model):
    project.configure(limits={"cells": 3})
    model.always = cell("print('again')")
    run = await project.agent().invoke("Loop")
    assert (run.status, run.resumable, run.usage.model_calls) == ("failed", False, 4)
    assert "limits.cells" in run.error


async def test_code_that_calls_for_ever_hits_the_limit(project, model, bank):
    project.configure(limits={"calls": 7})
    model.says(cell("while True:\n    try:\n        bank_list_accounts()\n    except:\n        pass"))
    run = await project.agent().invoke("Loop")
    assert (run.status, bank.reads) == ("failed", 7)
    assert "limits.calls" in run.error


async def test_an_empty_or_cut_off_reply_is_neither_an_answer_nor_a_cell(project, model, bank):
    cut = {"content": "```python\nbank_pay(body={'ref': 'A'})\n", "finish_reason": "length"}
    model.says(" ", cut, " ", "At last.")
    async with project.agent() as agent:
        run = await agent.invoke("Pay")
        assert (run.status, run.resumable, bank.received) == ("failed", True, [])
        assert (await agent.resume(run.run_id)).answer == "At last."


@pytest.mark.parametrize(("mode", "reflects"), [("fast", False), ("balanced", True)])
async def test_only_balanced_mode_asks_for_reflection_after_a_failure(project, model, mode, reflects):
    project.configure(mode=mode)
    model.says(cell("1 / 0"), "Sorry.")
    await project.agent().invoke("Divide")
    assert ("another way" in model.last_told) == reflects


@pytest.mark.embedded_only("a planner's environment cannot be changed while it runs")
async def test_a_run_outlives_an_unreachable_model(project, model, monkeypatch):
    model.says("Hello.")
    with monkeypatch.context() as broken:
        broken.setenv("OPENAI_BASE_URL", closed_port())
        run = await project.agent().invoke("Greet")
    assert (run.status, run.resumable, "OPENAI_BASE_URL" in run.error) == ("failed", True, True)
    assert (await project.agent().resume(run.run_id)).answer == "Hello."


async def test_a_run_outlives_a_bad_key(project, model, bank):
    model.says(cell("paid = bank_pay(body={'ref': 'A'})"), 401, cell("final_answer(paid)"))
    run = await project.agent().invoke("Pay")
    assert (run.status, run.resumable) == ("failed", True)
    assert "OPENAI_API_KEY" in run.error
    run = await project.agent().resume(run.run_id)
    assert (run.answer, run.error, bank.refs) == ({"receipt": "A"}, None, ["A"])


async def test_a_failed_run_is_not_resumed_once_its_thread_has_moved_on(project, model):
    model.says(401, "Hello.")
    async with project.agent() as agent:
        failed = await agent.invoke("Pay", thread_id="t")
        await agent.invoke("Greet", thread_id="t")
        with pytest.raises(StepwellError, match="moved on"):
            await agent.resume(failed.run_id)


@pytest.mark.embedded_only("a draft may neither spell out a secret nor name a variable of its author's")
@pytest.mark.parametrize("value", ["env://BANK_TOKEN", "tok-5f2a9c77"])
async def test_a_credential_reaches_its_api_and_nothing_else(project, model, bank, monkeypatch, value):
    monkeypatch.setenv("BANK_TOKEN", "tok-5f2a9c77")
    project.configure(bank={"auth": {"type": "bearer", "value": value}})
    model.says(cell("bank_refund(body={'ref': 'A'})\nprint(bank_list_accounts()[0]['seen'])"), "Done.")
    async with project.agent() as agent:
        run = await agent.invoke("Look")
        await agent.approve(run.approvals[0].id)
    project.cli("resume", run.run_id)
    assert "Bearer [secret]" in model.last_told or "Output:\n[secret]" in model.last_told
    for stored in (project.folder / "home").glob("stepwell.db*"):
        assert b"tok-5f2a9c77" not in stored.read_bytes()


async def test_past_thirty_tools_the_model_sees_the_best_matches_and_can_search(project, model, bank):
    summaries = {f"widget_{n}": f"Count the widgets of kind k{n}x" for n in range(200)}
    for name, summary in (summaries | {"water_plants": "Give the ferns a drink"}).items():
        bank.spec["paths"][f"/{name}"] = {"get": {"operationId": name, "summary": summary, "responses": {}}}
    project.update_spec()
    model.says(cell("found = find_tools('ferns')"), cell("final_answer(len(bank_water_plants()))"))
    run = await project.agent().invoke("Count widgets of kind k77x")
    system, task = (each["content"] for each in model.prompts[0])
    assert "bank_widget_77()" in task
    assert "find_tools(" in system
    assert "water_plants" not in system + task
    assert len(system + task) < 2500
    assert "bank_water_plants()" in model.last_told
    assert (run.answer, run.usage.model_calls) == (3, 2)
