"""Agents over A2A: the official SDK's server, Stepwell's own, and ones that misbehave."""

import asyncio
import json
import threading
from contextlib import ExitStack

import pytest
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette

from stepwell.demo.world import hosted
from tests.acceptance.test_delegation import by_task
from tests.outside import Server, cell, closed_port
from tests.platform.conftest import Tenant

TRY = cell("""
try:
    final_answer(delegate_to_far("Do it", {"n": 2}))
except Exception as error:
    final_answer(f"{type(error).__name__}: {error}")
""")


class Far(AgentExecutor):
    def __init__(self):
        self.tasks, self.cancelled, self.does = [], threading.Event(), "answer"

    async def execute(self, context, event_queue):
        if is_new := context.current_task is None:
            self.tasks.append(context.message)
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        if self.does == "hang":
            await asyncio.Event().wait()
        if self.does == "ask" and is_new:
            return await task.requires_input(task.new_agent_message([new_text_part("Which colour?")]))
        if self.does == "fail":
            return await task.failed(task.new_agent_message([new_text_part("Out of paint")]))
        await task.add_artifact([new_text_part(f"Did: {context.get_user_input()}")])
        return await task.complete()

    async def cancel(self, context, event_queue):
        self.cancelled.set()
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


@pytest.fixture
def far():
    executor, skill = Far(), AgentSkill(id="paint", name="Paint", description="Paints walls", tags=["diy"])
    # Its card names another host, as one behind a proxy does.
    interface = AgentInterface(url="http://127.0.0.1:9/rpc", protocol_binding="JSONRPC", protocol_version="1.0")
    about = {"name": "Painter", "description": "A painter", "version": "1", "capabilities": AgentCapabilities()}
    card = AgentCard(**about, skills=[skill], supported_interfaces=[interface])
    handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card)
    with hosted(Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc")])) as url:
        executor.url = url
        yield executor


def supervise(project, url, **more):
    if tenant := getattr(project, "_tenant", None):
        tenant.permit(hosts=[url.removeprefix("http://").partition("/")[0]])
    project.write({"agents": {"far": {"a2a": url, **more}}})
    return project.agent()


@pytest.mark.both_wirings
async def test_a_remote_agent_has_a_card_and_gets_the_task_with_its_variables(project, model, far):
    model.says(TRY)

    assert (await supervise(project, far.url).invoke("Go")).answer == "Did: Do it"
    assert "A painter. Its skills: Paint: Paints walls" in model.prompts[0][0]["content"]
    assert far.tasks[0].parts[1].data.struct_value["n"] == 2


@pytest.mark.both_wirings
async def test_its_question_parks_the_team_until_a_person_answers(project, model, far):
    far.does, agent = "ask", supervise(project, far.url)
    model.says(TRY)
    run = await agent.invoke("Go")

    assert (run.approvals[0].kind, run.approvals[0].args) == ("question", {"question": "Which colour?"})
    await agent.answer(run.approvals[0].id, "Green")
    assert ((await agent.resume(run.run_id)).answer, len(far.tasks)) == ("Did: Green", 1)


@pytest.mark.both_wirings
async def test_cancelling_reaches_it(project, model, far):
    far.does, agent = "ask", supervise(project, far.url)
    model.says(TRY)

    await agent.cancel((await agent.invoke("Go")).run_id)

    assert far.cancelled.is_set()


@pytest.mark.parametrize(("does", "error"), [("hang", "TimeoutError"), ("fail", "Out of paint")])
async def test_one_that_is_slow_or_fails_is_an_error_and_gets_the_task_once(project, model, far, does, error):
    far.does, agent = does, supervise(project, far.url, timeout=0.5)
    model.says(cell('delegate_to_far("Do it")'), cell('delegate_to_far("do it!")'), "It cannot be done")

    assert (await agent.invoke("Go")).answer == "It cannot be done"
    assert error in model.prompts[1][-1]["content"]
    assert "this very task was given before" in model.last_told
    assert (len(far.tasks), far.cancelled.is_set()) == (1, does == "hang")


async def test_one_that_is_down_is_an_error_and_passes_its_turn_on(project, model, far):
    model.says(TRY)
    assert (await supervise(project, closed_port()).invoke("Go")).answer.startswith("ConnectionError")

    project.write({"agents": {"down": closed_port(), "up": far.url}, "routing": "round_robin"})
    assert (await project.agent().invoke("Paint")).answer == "Did: Paint"


@pytest.mark.parametrize(("point", "said"), [("intent.committed", 0), ("call.sent", 1)])
async def test_a_task_that_may_have_been_sent_before_a_crash_is_never_sent_again(project, model, far, point, said):
    supervise(project, far.url)
    model.says(TRY)
    project.crash(point, 1, "run", "Go")

    run = await project.agent().resume(project.only_run())

    assert ([each.kind for each in run.approvals], len(far.tasks)) == (["in_doubt"], said)


class Old(Server):
    """Speaks 0.3, or else answers with `nonsense`."""

    nonsense, sent = None, 0

    def answer(self, exchange, body):
        if body is None:
            card = {"name": "Old", "description": "Old", "url": self.url, "version": "1", "protocolVersion": "0.3.0"}
            modes = {"defaultInputModes": ["text"], "defaultOutputModes": ["text"], "capabilities": {}, "skills": []}
            return (
                exchange.reply(200, card | modes) if exchange.path.endswith("/agent.json") else exchange.reply(404, {})
            )
        self.sent += 1
        if self.nonsense == "drop":
            exchange.close_connection = True
            return None
        if self.nonsense:
            return exchange.reply(*self.nonsense)
        said = {
            "kind": "message",
            "messageId": "m",
            "role": "agent",
            "parts": [{"kind": "text", "text": body["method"]}],
        }
        return exchange.reply(200, {"jsonrpc": "2.0", "id": body["id"], "result": said})


async def test_an_agent_of_version_0_3(project, model):
    model.says(TRY)
    with Old() as old:
        assert (await supervise(project, old.url).invoke("Go")).answer == "message/send"


@pytest.mark.parametrize(
    "nonsense",
    [(200, "<html>"), (200, []), (200, {"jsonrpc": "2.0", "id": 1, "result": {"kind": "task"}}), (500, {}), "drop"],
    ids=json.dumps,
)
async def test_nonsense_is_an_error_that_code_can_catch(project, model, nonsense):
    model.says(TRY)
    with Old() as old:
        old.nonsense = nonsense
        run = await supervise(project, old.url).invoke("Go")

    assert (run.status, old.sent) == ("done", 1)
    assert "do not give it that task again" in run.answer


async def test_a_stepwell_agent_is_approved_where_it_runs_and_never_by_its_caller(project, model, single, brain, bank):
    brain.forget()
    brain.always = by_task(it='final_answer(bank_refund(body={"ref": "a", "amount": 7}))')
    model.says(cell('final_answer(delegate_to_far("Do it"))'))
    with ExitStack() as closing:
        (tenant := Tenant(single, brain, bank, closing)).publish()
        auth = {"type": "bearer", "value": single.key(tenant.name, "caller", "user")}
        agent = supervise(project, f"{single.url}/a2a", auth=auth)
        run = await agent.invoke("Go")
        await agent.answer(run.approvals[0].id, "approve")
        run = await agent.resume(run.run_id)
        assert (run.status, bank.refs) == ("waiting", [])

        [asked] = tenant.approver.get("/v1/approvals").json()["items"]
        tenant.settled({"run_id": tenant.decide(asked)["run_id"]})

        assert ((await agent.resume(run.run_id)).answer, bank.refs) == ({"receipt": "a"}, ["a"])
