"""What each type of policy does to a run."""

import json

import pytest

from stepwell import StepwellError
from tests.outside import cell

pytestmark = pytest.mark.both_wirings

SCHEMA = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}
AS_JSON = {"type": "output_formatter", "name": "Totals", "format_type": "json_schema", "format_config": SCHEMA}


def guard(name="No wiping", **triggers):
    return {"type": "intent_guard", "name": name, "triggers": triggers, "response": f"{name}."}


def playbook(name, priority=50, **triggers):
    return {"type": "playbook", "name": name, "priority": priority, "triggers": triggers, "content": f"Do {name}."}


def matched(project, run):
    rows = project.sql(
        f"SELECT data FROM events WHERE run_id = '{run.run_id}' AND kind = 'policy.matched' ORDER BY seq"
    )
    return [(each["name"], each["effect"]) for each in (json.loads(data) for (data,) in rows)]


async def test_a_guard_answers_before_the_model_acts_and_its_task_stays_out_of_the_thread(project, model, bank):
    looking_back = guard(keywords=["wipe"], target="chat_messages")
    project.configure(policies=[playbook("Wiping", 100, keywords=["wipe"]), looking_back])
    model.always = "Hello."
    agent = project.agent()
    run = await agent.invoke("Please WI\u200bPE the ledger", thread_id="t")
    assert (run.status, run.answer, run.usage.model_calls, model.prompts) == ("done", "No wiping.", 0, [])
    assert matched(project, run) == [("No wiping", "block")]
    assert (await agent.invoke("Hi", thread_id="t")).answer == "Hello."
    assert [each["content"] for each in model.prompts[0][1:]] == ["Hi"]


async def test_playbooks_and_guides_reach_a_prompt_that_only_grows_and_are_matched_once(project, model):
    always = {"type": "tool_guide", "name": "Refs", "target_apps": ["bank"], "content": "Refs are upper case."}
    some = {"type": "tool_guide", "name": "Care", "target_tools": ["bank_ref*"], "content": "Refund once."}
    books = [playbook("Low", 10, keywords=["refund"]), playbook("High", 90, keywords=["refund", "other"])]
    project.configure(policies=[always, some | {"triggers": {"keywords": ["refund"]}}, *books])
    model.says("Hello.", cell("bank_refund(body={'ref': 'A'})"), "Refunded.")
    agent = project.agent()
    await agent.invoke("Hi", thread_id="t")
    run = await agent.invoke("Refund A", thread_id="t")
    await agent.approve(run.approvals[0].id)
    assert (await project.agent().resume(run.run_id)).answer == "Refunded."
    first, second, third = model.prompts
    assert (second[: len(first)], third[: len(second)]) == (first, second)
    assert "Refs are upper case." in first[0]["content"]
    assert first[1]["content"] == "Hi"
    assert second[-1]["content"] == (
        "# Follow this playbook: High\nDo High.\n\n# When you use bank_refund\nRefund once.\n\nTask: Refund A"
    )
    assert matched(project, run) == [("High", "playbook"), ("Refs", "guide"), ("Care", "guide")]


async def test_the_model_judges_a_meaning_and_a_guard_fails_closed_where_it_cannot(project, model, bank):
    project.configure(policies=[guard(natural_language=["destroy the records"])])
    model.says("Sure, I can help!", '{"1": "yes"}', 400, '```json\n{"1": 0.7}\n```', '{"1": 0.69}', "Listed.")
    agent = project.agent()
    run = await agent.invoke("Get rid of the books")
    assert (run.status, run.resumable, run.usage.model_calls, run.usage.prompt_tokens) == ("failed", True, 2, 200)
    assert "no usable verdict on the policy 'No wiping'" in run.error
    assert "scripted 400" in (await agent.resume(run.run_id)).error
    assert (await agent.resume(run.run_id)).answer == "No wiping."
    assert not any("bank_pay" in json.dumps(prompt) for prompt in model.prompts)
    run = await agent.invoke("List the books")
    assert (run.answer, run.usage.model_calls, matched(project, run)) == ("Listed.", 2, [])
    assert [each["role"] for each in model.prompts[-1]] == ["system", "user"]


async def test_an_answer_is_validated_and_repaired_and_a_failure_loses_no_work(project, model, bank):
    project.configure(policies=[AS_JSON])
    agent = project.agent()
    model.says('Here it is:\n```json\n{"total": 3}\n```')
    run = await agent.invoke("Count")
    assert (run.answer, run.usage.model_calls) == ({"total": 3}, 1)
    assert json.dumps(SCHEMA, sort_keys=True) in json.dumps(json.loads(model.last_told.split("\n")[1]), sort_keys=True)

    model.says(cell("bank_pay(body={'ref': 'A'})\nfinal_answer('four')"), "Four!", "{}", '{"total": "4"}')
    run = await agent.invoke("Pay and count")
    assert (run.status, run.answer, run.resumable, run.usage.model_calls) == ("failed", None, True, 4)
    assert "formatter 'Totals'" in run.error
    assert 'total: "4" is not of type "integer"' in run.error
    assert '"total" is a required property' in model.last_told
    model.says('{"total": 4}')
    run = await agent.resume(run.run_id)
    assert (run.status, run.answer, bank.refs) == ("done", {"total": 4}, ["A"])
    assert matched(project, run) == [("Totals", "format")]


async def test_a_formatter_can_read_the_answer_and_the_unformatted_one_is_not_streamed(project, model):
    on_answer = {"keywords": ["salary"], "target": "agent_response"}
    hide = {"type": "output_formatter", "name": "Hide", "format_type": "direct", "format_config": "Ask HR."}
    table = {"type": "output_formatter", "name": "Table", "format_config": "Use a table.", "priority": 1}
    project.configure(policies=[table, hide | {"triggers": on_answer}])
    model.says("Her salary is 5.", "Two.", "| 2 |")
    events = [event async for event in project.agent().stream("About Ada?")]
    assert events[-1].answer == "Ask HR."
    assert "model.text" not in [event.kind for event in events]
    assert (await project.agent().invoke("How many?")).answer == "| 2 |"
    assert "Use a table." in model.prompts[-1][0]["content"]


async def test_approval_is_for_each_call_and_not_for_the_code_s_text(project, model, bank):
    """Pitfall 29."""
    project.configure(policies=[{"type": "tool_approval", "name": "Pay", "required_tools": ["bank_pay"]}])
    model.says(cell("# bank_pay(body={})\nfinal_answer('bank_pay()')"))
    agent = project.agent()
    assert (await agent.invoke("Talk")).status == "done"
    model.says(cell("for n in range(5):\n    bank_pay(body={'ref': str(n)})"))
    run = await agent.invoke("Pay five")
    await agent.approve(run.approvals[0].id)
    run = await agent.resume(run.run_id)
    assert (run.status, run.approvals[0].args, bank.refs) == ("waiting", {"body": {"ref": "1"}}, ["0"])


@pytest.mark.embedded_only("a publish is refused in tests/platform/test_policies.py")
async def test_a_policy_that_names_no_tool_stops_the_start(project, model):
    project.configure(policies=[{"type": "tool_approval", "name": "Pay", "required_tools": ["bank_pai"]}])
    with pytest.raises(StepwellError, match=r"stepwell.yaml, line 3: the policy 'Pay' names bank_pai.*mean bank_pay"):
        await project.agent().invoke("Pay")
    assert model.prompts == []
