"""Programs and projects that were written for CUGA."""

import json
import textwrap
from types import SimpleNamespace

import pytest
import yaml
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool

from stepwell import StepwellError
from stepwell.cuga import ActionResponse, ActionType, CugaAgent, CugaSupervisor
from tests.acceptance.test_delegation import by_task
from tests.outside import cell

YES = ActionResponse(action_id="tool_approval", response_type=ActionType.CONFIRMATION, confirmed=True, timestamp="now")


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def write(folder, **files):
    for name, text in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip())


def approval(*tools):
    return f"---\nname: Ask\nrequired_tools: {json.dumps(tools)}\n---\nSure?"


async def test_invoke_tracks_calls_takes_variables_and_keeps_a_thread(model):
    class Heard(BaseCallbackHandler):
        ends = ()

        def on_tool_end(self, output, **more):
            self.ends += (output,)

    model.says(cell("total = add(x, 3)\nfinal_answer(total)"), cell("final_answer(f'It was {total}')"), "Ann")
    agent = CugaAgent(tools=[add], special_instructions="Be brief", callbacks=[heard := Heard()], enable_skills=False)

    result = await agent.invoke("Add", track_tool_calls=True, variables={"x": 2}, user_context="Lives in Oslo")

    assert (str(result), result.error, heard.ends, [*result.variables]) == ("5", None, (5,), ["total"])
    assert [(each["name"], each["arguments"], each["result"]) for each in result.tool_calls] == [
        ("add", {"a": 2, "b": 3}, 5)
    ]
    assert all(each in str(model.prompts[0]) for each in ("Be brief", "Lives in Oslo"))
    assert (await agent.invoke("Again", config={"configurable": {"thread_id": result.thread_id}})).answer == "It was 5"
    assert (await agent.invoke([HumanMessage("I am Ann"), AIMessage("Hi"), HumanMessage("Who?")])).answer == "Ann"
    await agent.aclose()


async def test_skills_are_taken_from_the_folder_that_is_named(model, tmp_path):
    (skill := tmp_path / "elsewhere/.cuga/skills/a").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: greet\ndescription: Greets\n---\nSay hello.")
    for folder, enabled, names in [("", None, ["greet"]), (".cuga", True, ["greet"]), ("", False, [])]:
        agent = CugaAgent(skills_folder=str(tmp_path / "elsewhere" / folder), enable_skills=enabled)
        assert [each.name for each in await agent.stepwell.skills()] == names
        await agent.aclose()
    with pytest.raises(StepwellError, match="no skills/"):
        CugaAgent(skills_folder=str(tmp_path / "absent"))


@pytest.mark.parametrize(("response", "answer"), [(YES, "[\n  2,\n  3\n]"), ({"confirmed": False}, "Refused")])
async def test_one_response_decides_a_block(model, response, answer):
    model.says(cell("final_answer([add(1, n) for n in (1, 2)])"), "Refused")
    agent = CugaAgent()
    agent.add_tool(add)
    await agent.policies.add_tool_approval("Ask", required_tools=["add"])

    assert "paused for approval" in (await agent.invoke("Add", thread_id="t")).answer
    assert "paused for approval" in (await agent.invoke(None, thread_id="t")).answer
    with pytest.raises(StepwellError, match="decides nothing"):
        await agent.invoke(None, thread_id="t", action_response={"confirmed": "no"})
    assert (await agent.invoke(None, thread_id="t", action_response=response)).answer == answer


async def test_stream_and_a_tool_provider_and_the_folder_of_policies(model, tmp_path):
    class Provider:
        async def initialize(self):
            self.tools = [add]

        async def get_apps(self):
            return [SimpleNamespace(name="sums")]

        async def get_tools(self, app_name):
            return self.tools

    write(tmp_path, **{".cuga/tool_approvals/ask.md": approval("add", "another_agents_tool")})
    model.says(cell("final_answer(add(1, 2))"))
    agent = CugaAgent(tool_provider=Provider())

    first = [update async for _, update in agent.stream("Add", thread_id="t")]
    *_, last = [update async for _, update in agent.stream(None, thread_id="t", action_response=YES)]

    assert (first[0]["call_model"]["script"], [*first[-1]]) == ("final_answer(add(1, 2))", ["__interrupt__"])
    assert last["FinalAnswerAgent"]["final_answer"] == "3"


async def test_a_supervisor_gains_and_loses_agents(model):
    model.always = by_task(top='final_answer(delegate_to_sum_agent("Do sum"))', sum="final_answer(add(1, 2))")
    supervisor = CugaSupervisor(agents={"old": CugaAgent()}, cuga_lite_max_steps=5)
    supervisor.add_agent("sum agent", member := CugaAgent(tools=[add]))
    supervisor.remove_agent("old")
    await member.policies.add_tool_approval("Ask", required_tools=["add"])

    paused = await supervisor.invoke("Do top")

    assert (await supervisor.invoke(None, paused.thread_id, YES)).answer == "3"
    assert "delegate_to_old" not in model.prompts[0][0]["content"]


@pytest.fixture
def theirs(tmp_path, bank):
    """A project with two apps, and a policy on one of them."""
    write(
        tmp_path,
        **{
            "mcp_servers.yaml": f"""
                services:
                  - bank: {{url: "{bank.url}/openapi.json"}}
                  - other: {{url: "{bank.url}/openapi.json"}}
                  - runtime: {{type: trm, tools: [a]}}""",
            ".cuga/tool_approvals/ask.md": approval("bank_pay"),
            ".cuga/intent_guards/no.md": "---\nname: 'No'\ntriggers: {keywords: [salary]}\n---\nAsk HR",
        },
    )
    return tmp_path


SUPERVISOR = """
    supervisor: {name: boss, special_instructions: Be brief}
    agents:
      - {name: payer, description: Pays, apps: [bank]}
      - {name: reader, mcp_servers: [{name: other}], include_by_app: {other: [list_accounts]}}
"""
PAYS = by_task(top='final_answer(delegate_to_payer("Do pay"))', pay='final_answer(bank_pay(body={"ref": "a"}))')


async def test_from_yaml_reads_cugas_file(theirs, model, bank):
    own = "from stepwell.cuga import CugaAgent\nagent = CugaAgent(auto_load_policies=False)"
    write(
        theirs, **{"team.yaml": SUPERVISOR + "      - {name: own, import_from: my_agents.agent}", "my_agents.py": own}
    )
    model.always = PAYS
    supervisor = await CugaSupervisor.from_yaml("team.yaml")

    paused = await supervisor.invoke("Do top")

    assert all(
        each in model.prompts[0][0]["content"] for each in ("Be brief", "to_own(", "tools: other_list_accounts\n")
    )
    assert bank.refs == []
    assert "receipt" in (await supervisor.invoke(None, paused.thread_id, YES)).answer
    assert (await supervisor.invoke("My salary?")).answer == "Ask HR"


def test_import_writes_a_config_that_runs_and_lists_the_rest(theirs, project, model):
    settings = """
        [features]
        cuga_mode = "fast"
        [advanced_features]
        cuga_lite_max_steps = 9
        tool_call_timeout = -1
        enable_shell_tool = true
        e2b_sandbox = false
        mode = "web"
    """
    extra = {".cuga/playbooks/bad.md": "---\nname: Bad\n---\n", ".cuga/skills/a/SKILL.md": "x"}
    extra["configurations/instructions/default/api_code_planner.md"] = "Plan well"
    write(
        theirs, **{"settings.toml": settings, ".env": "DYNACONF_ADVANCED_FEATURES__MAX_TOOL_CALLS_PER_RUN=7"}, **extra
    )
    assert "exists already" in project.cli("import", "cuga", ".", code=2).stderr

    left = "\n".join(project.json("import", "cuga", ".", "--force")["not_carried"])

    config = yaml.safe_load(project.file.read_text())
    assert (config["mode"], config["limits"]) == ("fast", {"cells": 9, "calls": 7})
    assert config["role_instructions"] == "configurations/instructions/default"
    assert all(each in left for each in ("tool_call_timeout", "runtime", "bad.md", "skills/a/SKILL.md, line 1"))
    assert (config["workspace"], config["skills"]) == (True, True)
    assert "e2b" not in left and "then `task_mode: web`" in left
    model.always = PAYS
    assert project.json("run", "Do pay", code=3)["approvals"][0]["tool"] == "bank_pay"


def test_import_gives_a_supervisors_agents_their_policies_and_copies_no_token(theirs, project, model):
    more = """
      - {name: far, a2a_protocol: {endpoint: "http://127.0.0.1:9", auth: {type: bearer, token: sk-abc123}}}
      - {name: coder, acp_protocol: {enabled: true, command: x}}
    """
    write(theirs, **{"supervisor.yaml": SUPERVISOR + more, ".env": "FAR_TOKEN=sk-abc123"})

    said = project.cli("import", "cuga", ".", "--force").stdout

    assert "sk-abc123" not in said + project.file.read_text()
    assert all(each in said for each in ("A supervisor of payer, reader, far", "does not speak ACP", "FAR_TOKEN"))
    model.always = PAYS
    assert project.json("run", "Do top", code=3)["approvals"][0]["tool"] == "bank_pay"


def test_import_refuses_a_folder_that_is_no_project(project):
    (project.folder / "empty").mkdir()

    assert "has no settings.toml" in project.cli("import", "cuga", "empty", code=2).stderr


@pytest.mark.parametrize("target", ["required_apps: [sums]", "required_tools: [add-up]"])
@pytest.mark.parametrize("whose", ["agent", "supervisor"])
async def test_a_folders_approval_binds_the_tool_that_it_means(model, tmp_path, target, whose):
    write(tmp_path, **{"rules/tool_approvals/ask.md": f"---\nname: Ask\n{target}\n---\nSure?"})
    provider = SimpleNamespace(
        get_apps=lambda: ["sums"], get_tools=lambda app: [add.model_copy(update={"name": "add-up"})]
    )
    model.always = by_task(top='delegate_to_a("Do sum")', sum="final_answer(add_up(1, 2))")
    agent = CugaAgent(tool_provider=provider, cuga_folder="rules" if whose == "agent" else None)
    supervisor = CugaSupervisor({"a": agent}, cuga_folder="rules" if whose == "supervisor" else None)

    assert "paused for approval" in (await supervisor.invoke("Do top")).answer


async def test_an_approval_that_no_agent_takes_is_not_passed_over_in_silence(theirs, project, model, caplog):
    model.says("Hello")
    await CugaAgent(tools=[add]).invoke("Hi")
    assert "names bank_pay, which no agent here has" in caplog.text

    supervisor = CugaSupervisor({"a": CugaAgent(tools=[add])})
    await supervisor.policies.add_tool_approval("Typo", required_tools=["ad"])
    with pytest.raises(StepwellError, match="names ad, which no agent"):
        await supervisor.invoke("Hi")

    write(
        theirs,
        **{"supervisor.yaml": SUPERVISOR, ".cuga/tool_approvals/b.md": "---\nname: B\nrequired_apps: [bnak]\n---\n"},
    )
    assert "names the app bnak" in str(project.json("import", "cuga", ".", "--force")["not_carried"])
