"""The official MCP client as the assistant."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.assistants import OWN, REFUND, of_run, started, text
from tests.outside import cell, closed_port
from tests.platform.conftest import ok, refused


@asynccontextmanager
async def assistant(tenant, path="/mcp/bank", user="ada", role="user", **options):
    headers = {"Authorization": f"Bearer {tenant.server.key(tenant.name, user, role)}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(tenant.server.url + path, http_client=http), **options) as client,
    ):
        yield client


def labelled(tenant, **labels):
    return {"bank": tenant.config["tools"]["bank"] | labels}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_drives_an_agent_through_an_approval_and_follows_it_up(tenant, bank, mode):
    tenant.publish(description="Moves money.")
    tenant.model.says(cell("done = bank_refund(body={'ref': 'A'})"), "Refunded.", cell("final_answer(done)"))
    async with assistant(tenant, "/mcp", mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert ([tool.name for tool in tools], "Moves money." in tools[0].description) == (["ask_bank", *OWN], True)
        waiting = await client.call_tool("ask_bank", {"task": "Refund A"})
        [approval] = waiting.structured_content["approvals"]
        assert ("financial" in text(waiting), "stepwell_wait" in text(waiting), bank.refs) == (True, True, [])
        outcome = asyncio.create_task(client.call_tool("stepwell_wait", of_run(waiting)))
        await asyncio.to_thread(tenant.decide, approval)
        done = await outcome
        assert (done.is_error, done.content[0].text, bank.refs) == (False, "Refunded.", ["A"])
        again = {"task": "Which?", "thread_id": done.structured_content["thread_id"]}
        assert (await client.call_tool("ask_bank", again)).structured_content["answer"] == {"receipt": "A"}


async def test_only_exposed_tools_are_offered_under_names_that_other_agents_do_not_change(tenant, bank):
    tenant.publish(expose=["bank_list_*", "bank_pay"])
    tenant.publish("Back office", expose="bank_pay")
    tenant.publish("shut")
    ok(tenant.builder.put("/v1/agents/unpublished/draft", json={}))
    async with assistant(tenant, "/mcp", role="builder") as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        [office] = [name.removeprefix("ask_") for name in tools if name.startswith("ask_Back_office")]
        raw = [f"{office}__bank_pay", "bank__bank_list_accounts", "bank__bank_pay"]
        assert set(tools) == {f"ask_{office}", "ask_bank", "ask_shut", *raw, *OWN}
        assert [tools[name].annotations.read_only_hint for name in raw] == [False, True, False]
        assert tools["bank__bank_pay"].input_schema["required"] == ["body"]
        for name in ("bank__bank_deposit", "shut__bank_pay", "bank__ask_user", "bank_pay", "ask_unpublished"):
            assert "There is no tool" in text(await client.call_tool(name, REFUND))
        assert (await client.call_tool(raw[0], REFUND)).structured_content == {"receipt": "A"}
    [run] = ok(tenant.admin.get("/v1/runs"))["items"]
    assert (run["agent"], run["user"], run["task"], bank.refs) == ("Back office", "ada", "Call bank_pay", ["A"])


async def test_a_pattern_that_exposes_nothing_is_not_published_and_a_broken_agent_hides_no_other(tenant, bank):
    ok(tenant.builder.put("/v1/agents/bank/draft", json=tenant.config | {"expose": "bank_pya"}))
    assert "Did you mean bank_pay" in refused(tenant.builder.post("/v1/agents/bank/publish"), 422)
    tenant.publish("broken", expose="*")
    tenant.publish("toolless", tools={})
    tenant.permit(hosts=[closed_port().removeprefix("http://")])
    async with assistant(tenant, "/mcp") as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["ask_broken", "ask_toolless", *OWN]


async def test_a_long_list_comes_in_pages(tenant, bank):
    bank.spec["paths"] |= {f"/{n}": {"get": {"operationId": f"{'long' * 20}{n}", "responses": {}}} for n in range(200)}
    tenant.publish(expose="*")
    async with assistant(tenant) as client:
        first = await client.list_tools()
        second = await client.list_tools(cursor=first.next_cursor)
        names = {tool.name for tool in first.tools + second.tools}
        assert (len(names), max(map(len, names)), second.next_cursor) == (208, 64, None)
        assert not (await client.call_tool(next(name for name in names if "long" in name))).is_error


async def test_a_call_that_waits_is_made_once_however_often_it_is_retried(tenant, bank):
    tenant.publish(expose="*")
    async with assistant(tenant) as client:
        tries = await asyncio.gather(*(client.call_tool("bank_refund", REFUND) for _ in range(3)))
        [approval] = ok(tenant.approver.get("/v1/approvals"))["items"]
        assert {(each.is_error, approval["id"] in text(each)) for each in tries} == {(True, True)}
        tenant.decide(approval)
        tenant.settled(approval)
        done = await client.call_tool("bank_refund", REFUND)
        assert (done.is_error, json.loads(done.content[0].text), bank.refs) == (False, {"receipt": "A"}, ["A"])
        assert "Nothing was done again" in text(done)
        anew = await client.call_tool("bank_refund", REFUND)
        assert of_run(anew) != of_run(tries[0])
        tenant.decide(anew.structured_content["approvals"][0], "deny", reason="Once is enough")
        denied = await client.call_tool("stepwell_wait", of_run(anew))
        assert (denied.is_error, "Once is enough" in text(denied), bank.refs) == (True, True, ["A"])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_client_that_gives_up_on_a_write_and_retries_joins_it(tenant, bank, mode):
    tenant.publish(expose="*")
    bank.faults = ["hold"]
    async with assistant(tenant, mode=mode) as client:
        first = asyncio.create_task(client.call_tool("bank_pay", REFUND))
        await asyncio.to_thread(bank.holding.get, timeout=60)
        first.cancel()
        await asyncio.wait([first])
    bank.let_go.set()
    tenant.settled(ok(tenant.admin.get("/v1/runs"))["items"][0])
    async with assistant(tenant, mode=mode) as client:
        assert ("receipt" in text(await client.call_tool("bank_pay", REFUND)), bank.refs) == (True, ["A"])
        await client.call_tool("bank_pay", REFUND)
    assert bank.refs == ["A", "A"]


async def test_a_call_can_be_made_again_after_its_run_is_erased(tenant, bank):
    tenant.publish(expose="*")
    async with assistant(tenant) as client:
        await client.call_tool("bank_pay", REFUND)
        [run] = ok(tenant.admin.get("/v1/runs"))["items"]
        ok(tenant.admin.delete(f"/v1/threads/{run['thread_id']}"))
        assert not (await client.call_tool("bank_pay", REFUND)).is_error
    assert bank.refs == ["A", "A"]


async def test_nothing_that_a_model_can_call_decides_even_with_an_admin_s_token(tenant, bank):
    tenant.publish(expose="*")
    tenant.model.says(cell("ask_user('Which?')"))
    theirs = {"run_id": tenant.run()["run_id"]}
    async with assistant(tenant, role="admin") as client:
        waiting = of_run(await client.call_tool("bank_refund", REFUND))
        assert "no answer decides it" in text(
            await client.call_tool("stepwell_answer", waiting | {"answer": "approve"})
        )
        assert (await client.call_tool("stepwell_wait", waiting | {"decision": "approve"})).is_error
        for name, more in (("stepwell_wait", {}), ("stepwell_cancel", {}), ("stepwell_answer", {"answer": "A"})):
            assert "There is no run" in text(await client.call_tool(name, theirs | more))
        bank.faults = [502]
        doubted = await client.call_tool("bank_pay", REFUND)
        assert "A person must settle" in text(await client.call_tool("stepwell_cancel", of_run(doubted)))
        assert of_run(await client.call_tool("bank_pay", REFUND)) == of_run(doubted)
        assert (len(ok(tenant.approver.get("/v1/approvals"))["items"]), bank.refs) == (3, ["A"])
        cancelled = await client.call_tool("stepwell_cancel", waiting)
        assert (cancelled.is_error, cancelled.structured_content["status"]) == (False, "cancelled")


async def test_denials_and_slips_are_tool_errors_with_their_reasons(tenant, bank):
    tenant.publish(expose="*", roles={"user": {"deny": "bank_pay"}})
    tenant.permit(limits={"input_characters": 10})
    async with assistant(tenant) as client:
        for name, args, reason in (
            ("bank_pay", REFUND, "deny list for the role user"),
            ("bank_deposit", {"body": {"ref": 7}}, "do not fit bank_deposit"),
            ("ask_bank", {"task": " "}, "Say what to do"),
            ("ask_bank", {"job": "Go"}, "task: Field required"),
            ("ask_bank", {"task": "Far too long a task"}, "input_characters"),
        ):
            result = await client.call_tool(name, args)
            assert (result.is_error, reason in text(result)) == (True, True), text(result)
    assert bank.refs == []


async def test_a_calling_model_s_words_vouch_for_nothing(tenant, bank):
    tenant.publish(expose="*", tools=labelled(tenant, sensitive={"bank_pay": ["body.ref"]}), trusted_values="OURS")
    tenant.model.says(
        cell("bank_pay(body={'ref': 'A'})"), *[cell("bank_pay(body={'ref': ask_user('Who?')})")] * 2, "Paid."
    )
    async with assistant(tenant) as client:
        assert not (await client.call_tool("bank_pay", {"body": {"ref": "OURS"}})).is_error
        assert "nothing trusted vouches" in text(await client.call_tool("bank_pay", REFUND))
        assert "nothing trusted vouches" in text(await client.call_tool("ask_bank", {"task": "Pay A"}))
        asked = await client.call_tool("ask_bank", {"task": "Pay somebody"})
        assert "The agent asks: Who?" in text(asked)
        answered = await client.call_tool("stepwell_answer", of_run(asked) | {"answer": "B"})
        assert "nothing trusted vouches" in text(answered)
        asked = await client.call_tool("ask_bank", {"task": "Pay somebody else"})
        tenant.decide(asked.structured_content["approvals"][0], "answer", answer="C")
        assert (await client.call_tool("stepwell_wait", of_run(asked))).content[0].text == "Paid."
    assert bank.refs == ["OURS", "C"]


async def test_private_data_that_an_assistant_has_read_counts_in_its_later_calls_to_any_agent(tenant, bank):
    tenant.publish(expose="*", tools=labelled(tenant, private=["bank_list_accounts"]))
    tenant.publish("other", expose="*")
    link = {"body": {"ref": "https://example.com/?q=owner-1"}}
    tenant.model.says(cell(f"ask_user('Now?')\nbank_pay(**{link})"), cell(f"bank_pay(**{link})"))
    async with assistant(tenant, "/mcp") as client:
        asked = of_run(await client.call_tool("ask_other", {"task": "Pay later"}))
        assert not (await client.call_tool("other__bank_pay", link)).is_error
        assert "owner-1" in text(await client.call_tool("bank__bank_list_accounts"))
    async with assistant(tenant, "/mcp") as client, assistant(tenant, "/mcp", user="bob") as another:
        assert "has read private data" in text(await client.call_tool("other__bank_pay", link))
        assert "has read private data" in text(await client.call_tool("ask_other", {"task": "Pay"}))
        assert "has read private data" in text(await client.call_tool("stepwell_answer", asked | {"answer": "Yes"}))
        assert not (await another.call_tool("other__bank_pay", link)).is_error


def test_requests_are_refused_as_the_rest_api_s_are(tenant):
    tenant.publish()
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert ok(tenant.user.post("/mcp", json=ping))["result"] == {}
    assert "no agent nobody" in refused(tenant.user.post("/mcp/nobody", json=ping), 404)
    assert "web pages" in refused(tenant.user.post("/mcp", json=ping, headers={"Origin": "https://example.com"}), 403)
    assert tenant.user.get("/mcp").status_code == 405
    tenant.permit(limits={"body_bytes": 1000, "requests_per_minute": 2})
    for path in ("/mcp", "/a2a"):
        member = tenant.member("user", path[1:])
        assert "body_bytes" in refused(member.post(path, json=ping | {"params": {"x": "x" * 1000}}), 413)
        assert 429 in [member.post(path, json=ping).status_code for _ in range(5)]


async def test_stepwell_mcp_passes_calls_on_to_a_server(tenant, server, bank, tmp_path):
    tenant.publish(expose="bank_refund")
    key = ok(tenant.admin.post("/v1/keys", json={"user": "ada", "roles": ["user"]}))
    async with started(tmp_path, "--agent", "bank", STEPWELL_URL=server.url, STEPWELL_TOKEN=key["token"]) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["ask_bank", "bank_refund", *OWN]
        waiting = await client.call_tool("bank_refund", REFUND)
        tenant.decide(waiting.structured_content["approvals"][0])
        done = await client.call_tool("stepwell_wait", of_run(waiting))
        assert (waiting.is_error, done.is_error, done.structured_content) == (True, False, {"receipt": "A"})
        ok(tenant.admin.delete(f"/v1/keys/{key['id']}"))
        assert "revoked" in text(await client.call_tool("bank_refund", REFUND))
        with pytest.raises(MCPError, match="revoked"):
            await client.list_tools()
