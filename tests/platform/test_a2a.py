"""The official A2A client, in both wire formats."""

import asyncio
import secrets
from contextlib import AsyncExitStack

import httpx
import pytest
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.compat.v0_3.types import AgentCard as OldCard
from a2a.types import TaskState
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict, ParseDict

from tests.outside import cell
from tests.platform.conftest import ok, refused

CARD = "/.well-known/agent-card.json"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
both = pytest.mark.parametrize("wire", ["1.0", "0.3"])


@pytest.fixture
async def connect(tenant):
    async with AsyncExitStack() as closing:

        async def connected(path="", wire="1.0", user="ada", role="user", streaming=True):
            headers = {"Authorization": f"Bearer {tenant.server.key(tenant.name, user, role)}"}
            http = await closing.enter_async_context(httpx.AsyncClient(headers=headers, trust_env=False, timeout=120))
            card = await A2ACardResolver(http, tenant.server.url + path).get_agent_card()
            del card.supported_interfaces[wire == "1.0"]
            assert [each.protocol_version for each in card.supported_interfaces] == [wire]
            return await create_client(card, ClientConfig(httpx_client=http, streaming=streaming))

        yield connected


def request(*parts, task=None, configuration=None, **more):
    parts = [{"text": each} if isinstance(each, str) else each for each in parts]
    message = {"messageId": secrets.token_hex(8), "role": "ROLE_USER", "parts": parts, "taskId": task and task.id}
    return ParseDict({"message": message | more, "configuration": configuration}, types.SendMessageRequest())


async def folded(updates):
    """The task as its updates leave it, with no second look."""
    async for update in updates:
        if update.HasField("task"):
            task = update.task
        elif update.HasField("artifact_update"):
            task.artifacts.append(update.artifact_update.artifact)
        else:
            task.status.CopyFrom(update.status_update.status)
    return task


async def say(client, *parts, **more):
    return await folded(client.send_message(request(*parts, **more)))


def asked(task):
    assert task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED, task
    return MessageToDict(task.status.message.parts[1].data)["approvals"][0]


def answer(task):
    assert task.status.state == TaskState.TASK_STATE_COMPLETED, task
    part = task.artifacts[0].parts[0]
    return MessageToDict(part.data) if part.HasField("data") else part.text


def decision(task, verdict="approve", **more):
    data = {"approval_id": asked(task)["id"], "decision": verdict} | more
    return {"data": data, "metadata": {"type": "stepwell.decision"}}


@pytest.mark.parametrize(("wire", "streaming"), [("1.0", True), ("0.3", True), ("1.0", False)])
async def test_a_client_drives_an_agent_through_an_approval_and_follows_it_up(tenant, bank, connect, wire, streaming):
    tenant.publish()
    tenant.model.says(cell("done = bank_refund(body={'ref': 'A'})"), "Refunded.", cell("final_answer(done)"))
    client = await connect(wire=wire, streaming=streaming)
    approver = await connect(wire=wire, streaming=streaming, user="boss", role="approver")
    task = await say(client, "Refund A")
    assert (asked(task)["tool"], "financial" in task.status.message.parts[0].text) == ("bank_refund", True)
    approving = request(decision(task, args={"body": {"ref": "B", "amount": 5}}), task=task)
    assert [answer(await folded(approver.send_message(approving))) for _ in "12"] == ["Refunded."] * 2
    assert [(each["ref"], repr(each["amount"])) for each in bank.received] == [("B", "5")]
    assert ok(tenant.approver.get(f"/v1/approvals/{asked(task)['id']}"))["decision"]["by"] == "boss"
    assert answer(await client.get_task(types.GetTaskRequest(id=task.id))) == "Refunded."
    assert answer(await say(client, "Which?", contextId=task.context_id)) == {"receipt": "B"}


@both
async def test_a_subscriber_hears_of_a_decision_made_elsewhere(tenant, connect, wire):
    tenant.publish()
    tenant.model.says(cell("final_answer(bank_refund(body={'ref': 'A'}))"))
    client = await connect(wire=wire)
    subscription = types.SubscribeToTaskRequest(id=(await say(client, "Refund")).id)
    updates = client.subscribe(subscription)
    tenant.decide(asked((await anext(updates)).task))
    *steps, artifact, last = [each async for each in updates]
    assert "Calling bank_refund" in [each.status_update.status.message.parts[0].text for each in steps]
    assert MessageToDict(artifact.artifact_update.artifact.parts[0].data) == {"receipt": "A"}
    assert last.status_update.status.state == TaskState.TASK_STATE_COMPLETED
    with pytest.raises(errors.UnsupportedOperationError, match="has ended"):
        await folded(client.subscribe(subscription))


async def test_only_a_marked_decision_from_one_who_may_make_it_counts(tenant, bank, connect):
    tenant.publish(approvals={"approvers": ["cfo"]})
    tenant.model.always = cell("final_answer(bank_refund(body={'ref': 'A'}))")
    admin, user = await connect(user="root", role="admin"), await connect()
    own, theirs = await say(admin, "Refund"), await say(user, "Refund")
    for part in ("approve", str(decision(own)), {"data": decision(own)["data"]}, {"data": decision(own)}):
        assert asked(await say(admin, part, task=own)) == asked(own)
    for client in (user, await connect(user="boss", role="approver")):
        with pytest.raises(errors.InvalidRequestError, match="may not decide"):
            await say(client, decision(theirs), task=theirs)
    for task, part, why in (
        (theirs, decision(own), "its own task"),
        (None, decision(own), "taskId"),
        (own, decision(own, "sure"), "decision: Input should be"),
    ):
        with pytest.raises(errors.InvalidParamsError, match=why):
            await say(admin, part, task=task)
    assert (len(ok(tenant.admin.get("/v1/approvals"))["items"]), bank.refs) == (2, [])


@both
async def test_a_reply_answers_one_question_and_vouches_for_nothing(tenant, bank, connect, wire):
    tenant.publish(tools={"bank": tenant.config["tools"]["bank"] | {"sensitive": {"bank_pay": ["body.ref"]}}})
    tenant.model.says(cell("who = ask_user('Who?')\nask_user('Why?')\nbank_pay(body={'ref': who})"))
    client = await connect(wire=wire)
    task = await say(client, "Pay A")
    assert task.status.message.parts[0].text == "Who?"
    first = request("A", task=task)
    assert [asked(await folded(client.send_message(first)))["args"] for _ in "12"] == [{"question": "Why?"}] * 2
    with pytest.raises(errors.InvalidRequestError, match="Only ada"):
        await say(await connect(user="root", role="admin"), "Because", task=task)
    assert ("nothing trusted vouches" in asked(await say(client, "Because", task=task))["reason"], bank.refs) == (
        True,
        [],
    )


@both
async def test_text_data_and_images_reach_the_agent_and_a_repeated_message_starts_nothing(tenant, connect, wire):
    tenant.publish()
    tenant.model.says(cell("final_answer([7, 2**60])"))
    client = await connect(wire=wire)
    message = request("Look", {"data": {"ids": [7, 1.5]}}, {"raw": PNG, "mediaType": "image/png"})
    first, second = await asyncio.gather(*(folded(client.send_message(message)) for _ in "12"))
    assert (first.id, len(tenant.model.prompts), answer(first)) == (second.id, 1, [7, str(2**60)])
    assert ('Look\\n\\nData, as JSON: {"ids": [7, 1.5]}' in (told := str(tenant.model.last_told)), PNG in told) == (
        True,
        True,
    )
    with pytest.raises(errors.InvalidParamsError, match="messageId was used for another"):
        await say(client, "Else", messageId=message.message.message_id)
    with pytest.raises(errors.UnsupportedOperationError, match="has ended"):
        await say(client, "More", task=first)
    for part in ({"url": f"{tenant.bank.url}/accounts"}, {"raw": "JVBERg=="}):
        with pytest.raises(errors.ContentTypeNotSupportedError, match=r"parts\.1"):
            await say(client, "Look", part)
    for part, why in ((" ", "no text"), ({"data": {"id": 2**60}}, "as a string")):
        with pytest.raises(errors.InvalidParamsError, match=why):
            await say(client, part)


@both
async def test_a_task_is_cancelled_or_fails_and_is_seen_only_as_its_run_is(tenant, connect, wire):
    tenant.publish()
    tenant.model.says(tenant.model.HOLD, 401)
    client = await connect(wire=wire, streaming=False)
    task = await say(client, "Think", configuration={"returnImmediately": True})
    await asyncio.to_thread(tenant.model.holding.get, timeout=60)
    with pytest.raises(errors.TaskNotFoundError):
        await (await connect(wire=wire, user="bob")).cancel_task(types.CancelTaskRequest(id=task.id))
    await client.cancel_task(types.CancelTaskRequest(id=task.id))
    assert tenant.settled({"run_id": task.id})["status"] == "cancelled"
    assert (await client.cancel_task(types.CancelTaskRequest(id=task.id))).status.state == TaskState.TASK_STATE_CANCELED
    failed = await say(client, "Again")
    assert failed.status.state == TaskState.TASK_STATE_FAILED
    assert "refused the key" in failed.status.message.parts[0].text
    with pytest.raises(errors.InvalidRequestError, match="needs the role user"):
        await say(await connect(wire=wire, user="boss", role="approver"), "Go")


async def test_among_several_agents_a_message_names_its_own_and_tasks_are_listed(tenant, connect):
    for name in ("bank", "bank two"):
        tenant.publish(name)
    tenant.model.always = "Hello."
    client = await connect("/a2a")
    with pytest.raises(errors.InvalidParamsError, match="several agents: bank, bank two"):
        await say(client, "Hi")
    tasks = [await say(client, "@bank two, hi"), await say(client, "Hi", metadata={"agent": "bank"})]
    tasks += [await say(client, "Hi", contextId=tasks[0].context_id), await say(await connect("/a2a/bank two"), "Hi")]
    tenant.publish("default")
    tasks.append(await say(client, "Hi"))
    with pytest.raises(errors.InvalidParamsError, match="several agents"):
        await say(client, "@bnak Hi")
    runs = [tenant.settled({"run_id": each.id}) for each in tasks]
    assert [run["agent"] for run in runs] == ["bank two", "bank", "bank two", "bank two", "default"]
    assert runs[0]["task"] == "hi"
    tenant.run()
    page = await client.list_tasks(types.ListTasksRequest(page_size=3))
    rest = await client.list_tasks(types.ListTasksRequest(page_token=page.next_page_token))
    assert ([each.id for each in (*page.tasks, *rest.tasks)], page.total_size) == ([each.id for each in tasks][::-1], 5)
    assert (await client.list_tasks(types.ListTasksRequest(context_id=tasks[0].context_id))).total_size == 2
    assert not (await client.list_tasks(types.ListTasksRequest(status=TaskState.TASK_STATE_REJECTED))).tasks
    with pytest.raises(errors.TaskNotCancelableError):
        await client.cancel_task(types.CancelTaskRequest(id=tasks[0].id))


async def test_a_card_tells_a_stranger_nothing_and_nobody_the_instructions(tenant, server, connect):
    tenant.publish(description="Moves money.", instructions="SECRET")
    own = ok(tenant.user.get(CARD))
    assert (own["name"], OldCard.model_validate(own).url) == ("bank", f"{server.url}/a2a")
    assert (own["description"], "SECRET" in str(own)) == ("Moves money.", False)
    tenant.publish("mail")
    for wire in ("1.0", "0.3"):
        card = await (await connect(wire=wire)).get_extended_agent_card(types.GetExtendedAgentCardRequest())
        assert [skill.id for skill in card.skills] == ["bank", "mail"]
    assert "bank" not in tenant.member("admin", tenant=f"{tenant.name}-other").get(CARD).text
    with server.http("sw_guess") as stranger:
        refused(stranger.get(CARD), 401)
        del stranger.headers["Authorization"]
        named = {"Stepwell-Tenant": tenant.name}
        assert "bank" not in stranger.get(CARD, headers=named).text
        real, unreal = (stranger.get(f"/a2a/{name}{CARD}", headers=named).text for name in ("bank", "nobody"))
        assert real.replace("/a2a/bank", "/a2a/nobody") == unreal
        proxied = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "example.com", "X-Forwarded-Prefix": "/agents"}
        assert ok(stranger.get(CARD, headers=proxied))["url"] == "https://example.com/agents/a2a"


def test_the_log_quotes_no_request(tenant, server):
    for method, version in (("SendMessage", "1.0"), ("message/send", "0.3")):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": {"parts": "QUOTED"}}}
        assert ok(tenant.user.post("/a2a", json=body, headers={"A2A-Version": version}))["error"]["code"] == -32602
    assert "QUOTED" not in server.logs()


@pytest.mark.slow
async def test_a_long_run_keeps_a_stock_client_s_stream_and_lets_an_mcp_client_go(tenant, server):
    tenant.publish()
    tenant.model.always = lambda messages: tenant.model.hold() or "Done."
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "ask_bank", "arguments": {"task": "Go"}},
    }
    async with httpx.AsyncClient(headers=dict(tenant.user.headers), trust_env=False) as http:
        streaming = asyncio.create_task(say(await create_client(server.url, ClientConfig(httpx_client=http)), "Think"))
        held = ok(await asyncio.to_thread(tenant.user.post, "/mcp", json=call))["result"]["structuredContent"]
        assert (held["status"], "call stepwell_wait" in held["note"]) == ("running", True)
        tenant.model.let_go.set()
        assert answer(await streaming) == tenant.settled(held)["answer"] == "Done."
