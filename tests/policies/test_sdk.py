"""`agent.policies`, and how triggers match."""

import getpass
import json

import pytest

from stepwell import Agent, StepwellError
from stepwell_search import model as search
from tests.outside import cell, closed_port
from tests.search.conftest import embedder, embeddings  # noqa: F401


def refund(amount: int) -> str:
    return "refunded"


def guard(*triggers, **more):
    return {"type": "intent_guard", "name": "G", "triggers": [*triggers], "response": "No."} | more


def keywords(*words, **more):
    return {"type": "keyword", "value": words} | more


async def test_each_type_is_added_with_cuga_s_arguments(model):
    agent = Agent(tools=[refund])
    policies = agent.policies
    said = {"response": "{policy} bars {user_input} {x}", "response_type": "template"}
    ids = [
        await policies.add_intent_guard(name="Gifts", keywords=["gift", "voucher"], **said, priority=1),
        await policies.add_playbook(name="Refunds", content="Be kind.", keywords=["refund"], description="How"),
        await policies.add_tool_guide(name="Cents", content="In cents.", target_tools=["refund"], prepend=True),
        await policies.add_tool_approval("Large", [], ["runtime_tools"], "Too much", condition="amount > 5"),
        await policies.add_output_formatter("Short", "Done.", "direct", keywords=["refunded"], policy_id="short"),
    ]
    assert [each["id"] for each in await policies.list()] == ids
    assert (await agent.invoke("A gift")).answer == "Gifts bars A gift {x}"
    model.says(cell("refund(5)\nfinal_answer(refund(6))"))
    run = await agent.invoke("Refund")
    assert ("In cents." in model.prompts[0][0]["content"], "Be kind." in model.last_told) == (True, True)
    assert run.approvals[0].args == {"amount": 6}
    await policies.clear()
    await agent.approve(run.approvals[0].id)
    assert (await agent.resume(run.run_id)).answer == "Done."
    model.says("Here.")
    assert (await agent.invoke("A gift")).answer == "Here."


async def test_adding_and_loading_lose_no_policy(tmp_path, model):
    (tmp_path / "a.json").write_text(json.dumps([guard(keywords("a"), id="a"), guard(keywords("b"), id="b")]))
    (tmp_path / "c.json").write_text(json.dumps([guard(keywords("c"), id="c"), guard(keywords("other"), id="b")]))
    policies = (agent := Agent(policies="a.json")).policies
    assert [await policies.add_intent_guard("Same", [word]) for word in "xyx"] == [
        "intent_guard_same",
        "intent_guard_same_2",
        "intent_guard_same",
    ]
    with pytest.raises(StepwellError, match="the id `b` is taken"):
        await policies.load_from_json("c.json")
    assert (await policies.get("c"), await policies.delete("a"), await policies.delete("a")) == (None, True, False)
    assert len(await policies.list("intent_guard")) == 3
    assert await policies.load_from_json("c.json", clear_existing=True) == {"count": 2, "ids": ["c", "b"]}
    assert [each["triggers"][0]["value"] for each in await policies.list()] == [["c"], ["other"]]
    with pytest.raises(StepwellError, match=r"test_sdk.py, line \d+: this playbook has no trigger"):
        await policies.add_playbook("Never", "Text")
    await policies.add_tool_guide("Lost", "Text", ["*"], target_apps=["crm"])
    with pytest.raises(StepwellError, match=r"test_sdk.py, line \d+: the policy 'Lost' names the app crm"):
        await agent.invoke("Go")


@pytest.mark.parametrize(
    ("policy", "task", "refused"),
    [
        (guard(keywords("wipe", "all")), "wipe one", False),
        (guard(keywords("wipe", "all data")), "ALL\n  data: \uff57ipe it", True),
        (guard(keywords("wipe", "all", operator="or")), "wipe one", True),
        (guard(keywords("SQL", case_sensitive=True)), "sql", False),
        (guard(keywords("wipe"), {"type": "tool", "value": "refund"}), "wipe", False),
        (guard(keywords("wipe"), {"type": "app", "value": "python"}), "wipe", True),
        (guard({"type": "state", "key": "user_id", "value": getpass.getuser()}), "Go", True),
        (guard({"type": "state", "key": "turn", "value": 2}), "Go", False),
        (guard({"type": "state", "key": "untrusted", "value": False}), "Go", True),
        (guard({"type": "state", "key": "task", "operator": "regex", "value": r"\d{16}"}), "1" * 16, True),
        (guard({"type": "always"}, enabled=False), "Go", False),
        (guard({"type": "always"}, allow_override=True), "Go", False),
    ],
)
async def test_triggers(model, policy, task, refused):
    model.always = "Yes."
    async with Agent(tools=[refund, write], deny=["refund"], policies=policy) as agent:
        assert (await agent.invoke(task)).answer == ("No." if refused else "Yes.")


def write(text: str) -> None:
    pass


async def test_a_guard_on_a_state_that_no_run_has_stops_the_start(model):
    with pytest.raises(StepwellError, match="a run's state has no `tier`"):
        await Agent(policies=guard({"type": "state", "key": "tier", "value": "free"})).invoke("Go")


async def test_an_app_that_is_down_excuses_only_its_own_tools(project, model):
    def configure(tool):
        project.configure(policies={"type": "tool_approval", "name": "A", "required_tools": [tool]})
        text = project.file.read_text().replace("tools:\n  bank", f"tools:\n  crm: {{mcp: '{closed_port()}'}}\n  bank")
        project.file.write_text(text)
        return project.agent()

    model.always = "Yes."
    assert (await configure("crm_send").invoke("Go")).answer == "Yes."
    with pytest.raises(StepwellError, match="names bank_pai"):
        await configure("bank_pai").invoke("Go")


async def test_embeddings_settle_the_clear_cases_and_the_model_the_rest(model, embeddings):  # noqa: F811
    agent = Agent()
    await agent.policies.add_intent_guard("Wiping", intent_examples=["delete all customer records"], response="No.")
    chatter = " ".join(f"The weather on day {day} was mild." for day in range(40))
    run = await agent.invoke(f"{chatter} Delete all the customer records.")
    assert (run.answer, model.prompts) == ("No.", [])
    model.says("Sunny.")
    assert (await agent.invoke("What's the weather?")).usage.model_calls == 1
    model.says('{"1": 0.1}', "Listed.", '{"1": 1}')
    assert (await agent.invoke("List all customer records")).answer == "Listed."
    assert (await agent.invoke("删除所有客户记录")).answer == "No."

    await agent.policies.clear()
    for name, example in [("Refund", "refund my order"), ("Cancel", "cancel my order")]:
        await agent.policies.add_playbook(name, "Text", natural_language_trigger=[example])
    model.says('{"1": 0.2, "2": 0.9}', "Done.", "Hm?", "Hm?", "Done.")
    await agent.invoke("Refund my order")
    assert "playbook: Cancel" in model.last_told
    await agent.invoke("Refund my order")
    assert "playbook: Refund" in model.last_told


class Broken:
    def embed(self, texts):
        raise RuntimeError("out of memory")


@pytest.mark.parametrize("fault", ["missing", "raising"])
async def test_a_guard_fails_closed_with_its_embedder_and_a_playbook_goes_to_the_model(
    model, monkeypatch, tmp_path, fault
):
    monkeypatch.setenv("STEPWELL_EMBEDDINGS", str(tmp_path))
    if fault == "raising":
        monkeypatch.setattr(search, "embedder", lambda env: Broken())
    agent = Agent()
    await agent.policies.add_playbook("Care", "Be careful.", natural_language_trigger=["delete records"])
    model.says('{"1": 1}', "Done.")
    assert (await agent.invoke("Remove one")).answer == "Done."
    assert "Be careful." in model.last_told
    await agent.policies.add_intent_guard("Wiping", intent_examples=["delete everything"])
    run = await agent.invoke("Remove all")
    assert (run.status, run.resumable, run.usage.model_calls) == ("failed", True, 0)
    assert "the guard 'Wiping' cannot be matched" in run.error
