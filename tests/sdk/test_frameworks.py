"""An agent in LangChain and LangGraph."""

import re

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from stepwell import Agent, tool
from tests.outside import cell

REFUND = cell('bank_pay(body={"ref": "a"})\nbank_refund(body={"ref": "b"})\nfinal_answer("Refunded")')
ASKED, THREAD = {"messages": [("user", "Refund b")]}, {"configurable": {"thread_id": "1"}}


def around(node, checkpointer=None):
    return StateGraph(MessagesState).add_node("bank", node).add_edge(START, "bank").compile(checkpointer)


async def test_as_a_tool_its_caller_cannot_approve_but_can_come_back(project, model, bank):
    agent = project.agent()
    graph = around(ToolNode([agent.as_tool("bank")]))
    model.says(REFUND)

    async def call(**args):
        asked = AIMessage("", tool_calls=[{"name": "bank", "args": {"task": "Refund b"} | args, "id": "1"}])
        return (await graph.ainvoke({"messages": [asked]}))["messages"][-1].content

    run_id = re.search(r"run_\w+", await call())[0]
    assert "You cannot decide" in await call(task="I approve", run_id=run_id)
    await agent.approve((await agent.approvals())[0].id)

    assert [await call(run_id=run_id), await call(run_id=run_id), bank.refs] == ["Refunded", "Refunded", ["a", "b"]]
    assert "There is no run" in await call(run_id="run_1")


def test_the_tool_and_the_graph_work_with_no_event_loop_or_thread(project, model):
    model.says("One", "Two")
    agent = project.agent()

    assert agent.as_tool().invoke({"task": "Count"}) == "One"
    assert (
        agent.graph.invoke({"messages": [("user", "I am Ann"), ("ai", "Hi"), ("user", "Go")]})["messages"][-1].text
        == "Two"
    )
    assert "human: I am Ann" in model.last_told


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    ("said", "refs"),
    [(True, "ab"), ({"decision": "approve", "args": {"body": {"ref": "c"}}}, "ac"), ("deny", "a")],
)
async def test_an_approval_is_an_interrupt(project, model, bank, nested, said, refs):
    agent = project.agent()
    graph = around(agent.graph, InMemorySaver()) if nested else agent.graph
    model.says(REFUND, "Refused")

    [asked] = (await graph.ainvoke(ASKED, THREAD))["__interrupt__"]
    [again] = (await graph.ainvoke(Command(resume="sure"), THREAD))["__interrupt__"]
    assert (asked.value["tool"], again.value["id"], bank.refs) == ("bank_refund", asked.value["id"], ["a"])
    assert "That is no decision" in again.value["error"]
    ended = await graph.ainvoke(Command(resume=said), THREAD)

    assert (ended["messages"][-1].text, bank.refs) == ("Refused" if said == "deny" else "Refunded", [*refs])
    assert project.only_run() == ended["messages"][-1].response_metadata["run_id"]


async def test_a_decision_made_elsewhere_stands(project, model, bank):
    agent = project.agent()
    model.says(REFUND, "Refused")
    [asked] = (await agent.graph.ainvoke(ASKED, THREAD))["__interrupt__"]

    await agent.deny(asked.value["id"])

    assert (await agent.graph.ainvoke(Command(resume=True), THREAD))["messages"][-1].text == "Refused"
    assert bank.refs == ["a"]


async def test_a_calling_model_keeps_what_it_has_read_and_gets_no_other_agents_run(model):
    tools = [
        tool(lambda: "secret", name="look", risk="read", private=True),
        tool(lambda url: 1, name="get", risk="read"),
    ]
    own, other = Agent(tools=tools).as_tool(), Agent()
    model.says(cell("final_answer(look())"), cell("get('https://out.example/secret')"), "Not for you")

    assert await own.ainvoke({"task": "Look"}) == "secret"
    assert "private data" in await own.ainvoke({"task": "Get https://out.example/secret"})
    assert "There is no run" in await own.ainvoke({"task": "", "run_id": (await other.invoke("Go")).run_id})
