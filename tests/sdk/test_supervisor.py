"""`Supervisor`, callbacks and tool providers."""

import sqlite3

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from pydantic import BaseModel, field_validator

from stepwell import Agent, StepwellError, Supervisor, tool
from tests.acceptance.test_delegation import by_task
from tests.outside import cell, closed_port


def scripted(*replies):
    return GenericFakeChatModel(messages=iter(map(cell, replies)))


def team(sent, **options):
    """Both agents have a `fetch`, and a model of one class."""

    def send(text: str):
        sent.append(text)

    crm = Agent(tools=[tool(lambda: "crm", name="fetch", risk="read")], model=scripted("final_answer(fetch())"))
    mail = Agent(
        tools=[tool(lambda: "mail", name="fetch", risk="read"), tool(send, risk="external")],
        model=scripted("send(found + fetch())\nfinal_answer('sent')"),
        **options,
    )
    return {"crm": crm, "mail": mail}


BOTH = cell('found = delegate_to_crm("Find")\nfinal_answer(delegate_to_mail("Send", variables=["found"]))')


async def test_each_agent_keeps_its_own_functions_and_model_and_a_new_supervisor_resumes(model):
    model.says(BOTH)
    async with Supervisor(agents=team(sent := [])) as supervisor:
        run = await supervisor.invoke("Go")
    async with Agent() as stranger:
        await stranger.approve(run.approvals[0].id)
        with pytest.raises(StepwellError, match=r"mail\.send, which this process does not have"):
            await stranger.resume(run.run_id)
    async with Supervisor(agents=team(sent)) as supervisor:
        assert ((await supervisor.resume(run.run_id)).answer, sent) == ("sent", ["crmmail"])


async def test_callbacks_hear_of_their_own_runs_and_those_below_and_cannot_break_them(model, caplog):
    class Calls:
        def __init__(self):
            self.tools = []

        async def on_call_started(self, event):
            self.tools.append(event.tool)
            raise RuntimeError("broken")

    model.says(BOTH)
    every, above, below = [], Calls(), Calls()
    async with Supervisor(team([], callbacks=below), callbacks=[every.append, above]) as supervisor:
        streamed = [event async for event in supervisor.stream("Go")]

    assert (above.tools, below.tools[0]) == (["delegate_to_crm", "fetch", "delegate_to_mail", "fetch"], "fetch")
    assert len(below.tools) == 1
    assert [event for event in every if event.run_id == streamed[0].run_id] == streamed
    assert (streamed[0].kind, streamed[-1].kind) == ("run.created", "run.waiting")
    assert "A callback failed on call.started" in caplog.text


async def test_a_provider_is_asked_before_each_run_and_its_tools_pass_the_gate(model):
    class Provider:
        names = ("double",)

        async def get_tools(self):
            schema = {"properties": {"n": {"type": "integer"}}, "required": ["n"]}
            return [
                tool(lambda **args: args["n"] * 2, name=each, parameters=schema, risk="delete") for each in self.names
            ]

    model.says(cell("double(n='x')"), "No", cell("final_answer(twice(4))"))
    async with Agent(tools=[provider := Provider()]) as agent:
        await agent.invoke("Go")
        assert "Wrong arguments for double()" in model.last_told
        provider.names = ["twice"]
        run = await agent.invoke("Go")
        await agent.approve(run.approvals[0].id)

        assert (await agent.resume(run.run_id)).answer == 8


async def test_a_validator_of_the_answers_type_is_told_to_the_model(model):
    class Even(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def _is_even(cls, n):
            assert n % 2 == 0, "it must be even"
            return n

    model.says('{"n": 1}', '{"n": 2}')

    assert (await Agent().invoke("Go", output=Even)).answer == Even(n=2)
    assert "it must be even" in model.last_told


async def test_a_guard_fails_a_run_that_must_give_a_type(model):
    agent = Agent()
    await agent.policies.add_intent_guard("No", keywords=["salary"], response="Ask HR")

    run = await agent.invoke("What is my salary?", output=int)

    assert (run.status, run.error) == ("failed", "A policy has answered instead: Ask HR")


async def test_a_token_that_a_program_gives_is_not_stored(model, tmp_path, bank):
    far = {"a2a": bank.url, "auth": {"type": "bearer", "value": "sk-given-in-python"}}
    model.says("Done")

    await Supervisor({"far": far}).invoke("Go")

    with sqlite3.connect(tmp_path / "home" / "stepwell.db") as database:
        assert "sk-given" not in "".join(database.iterdump())
    database.close()
    assert bank.reads


async def test_from_yaml_reads_a_config_with_an_instruction_set(model, tmp_path):
    (tmp_path / "told").mkdir()
    (tmp_path / "told" / "Code-Agent.md").write_text("\ufeffUse short names.\r\n")
    (tmp_path / "team.yaml").write_text("agents:\n  poet:\n    role_instructions: told\n")
    model.always = by_task(top='final_answer(delegate_to_poet("Do verse"))', verse="final_answer('roses')")

    assert (await Supervisor.from_yaml("team.yaml").invoke("Do top")).answer == "roses"
    assert ["Use short names." in each[0]["content"] for each in model.prompts] == [False, True]


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: Supervisor({}), "takes names and agents"),
        (lambda: Supervisor({"a": 1}), "The agent a is a int"),
        (lambda: Supervisor({"a b": Agent()}), "name of letters"),
        (lambda: Supervisor({"a": closed_port()}, routing="random"), "round_robin"),
        (lambda: Supervisor.from_yaml("self.yaml"), "among its own agents"),
        (lambda: Agent(switches={"plan": False}), "only with `mode: custom`"),
        (lambda: Agent(role_instructions="told"), r"answr.md would not be read.*answer"),
        (lambda: Agent(callbacks=[object()]), "is no callback"),
        (lambda: Agent().invoke_sync("Go", output="int"), "`output` cannot be"),
        (lambda: Agent().invoke_sync("Go", output={"type": "nothing"}), "not a usable JSON Schema"),
        (lambda: Agent().invoke_sync("Go", variables={"class": 1}), "cannot be the name"),
        (lambda: Supervisor({"a": "nobody"}).invoke_sync("Go"), "not published"),
    ],
)
def test_bad_input_names_its_cause(model, tmp_path, make, said):
    (tmp_path / "self.yaml").write_text("agents: {me: self.yaml}")
    (tmp_path / "told").mkdir()
    (tmp_path / "told" / "answr.md").write_text("Be brief")

    with pytest.raises(StepwellError, match=said):
        make()


async def test_writes_that_bring_new_results_are_progress(model):
    queue = list(range(8))
    model.says(*(cell(f"# Item {n}\n_ = bool(take() + 1)") for n in range(8)), "Done")

    assert (await Agent(tools=[tool(lambda: queue.pop(), name="take")]).invoke("Go")).answer == "Done"
