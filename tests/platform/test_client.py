"""`Client` and `AsyncClient`, against real servers."""

import asyncio
import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stepwell import Agent, AsyncClient, Client, StepwellError
from tests.outside import cell
from tests.servers import Single

REFUND = cell("bank_pay(body={'ref': 'A'})\nfinal_answer(bank_refund(body={'ref': 'B'}))")


@pytest.fixture
def client(tenant, monkeypatch):
    tenant.publish()
    monkeypatch.setenv("STEPWELL_URL", tenant.server.url)
    monkeypatch.setenv("STEPWELL_TOKEN", tenant.server.key(tenant.name, "ada", "admin"))
    with Client() as made:
        yield made


def code_of(call, *args, **options):
    with pytest.raises(StepwellError) as raised:
        call(*args, **options)
    return raised.value.code


def text_of(events):
    text = ""
    for piece in (each for each in events if each.kind == "model.text"):
        text = ("" if piece.replaces else text) + piece.text
    return text


def test_a_run_is_streamed_until_it_waits_and_followed_from_there(client, tenant, bank):
    tenant.model.says(REFUND)
    first = list(client.stream("Refund", thread_id="a/b?c"))
    assert (text_of(first), first[-1].kind) == (REFUND, "run.waiting")
    [approval] = client.approvals()
    client.approve(approval.id, args={"body": {"ref": "C"}})
    rest = list(client.follow(approval.run_id, after=first[-1].seq))
    assert [each for each in first + rest if each.seq] == list(client.journal(approval.run_id))
    assert list(client.follow(approval.run_id, after=rest[-1].seq)) == []
    run = client.resume(approval.run_id)
    assert (run.answer, run.agent, run.user, bank.refs) == ({"receipt": "C"}, "bank", "ada", ["A", "C"])
    assert ([each.id for each in client.threads()], client.thread("a/b?c").runs) == (["a/b?c"], [run])


def test_a_run_is_started_without_waiting_once_for_its_key_and_cancelled(client, tenant):
    tenant.model.says(tenant.model.HOLD)
    run = client.start("Think", idempotency_key="order-7")
    tenant.model.holding.get(timeout=60)
    assert client.start("Think", idempotency_key="order-7").run_id == run.run_id
    assert [each.run_id for each in client.runs(status="running")] == [run.run_id]
    client.cancel(run.run_id)
    assert client.wait(run.run_id).status == "cancelled"


def test_threads_share_a_client_and_a_long_journal_is_paged(client, tenant):
    tenant.model.always = cell("final_answer(len([bank_list_accounts() for _ in range(55)]))")
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(client.invoke, ["One", "Two"]))
    assert [run.answer for run in runs] == [55, 55]
    seqs = [each.seq for each in client.journal(runs[0].run_id)]
    assert seqs == list(range(1, len(seqs) + 1))
    assert len(seqs) > 110


def test_tools_are_listed_described_and_called(client):
    assert len(client.tools()) == 4
    assert [each.name for each in client.tools("refund", limit=1)] == ["bank_refund"]
    assert client.describe_tool("bank_refund").risk == "financial"
    assert len(client.wait(client.start_call("bank_list_accounts", {"page-size": 2}).run_id).answer) == 2
    assert ([each.ok for each in client.check_tools()], client.accept_tools()) == ([True], [])


def test_a_draft_is_edited_tried_published_and_rolled_back(client, tenant):
    draft = client.draft()
    saved = client.save_draft(draft.config | {"instructions": "Be brief."}, revision=draft.revision)
    assert code_of(client.save_draft, draft.config, revision=draft.revision) == "stale_draft"
    assert (client.validate().ok, [each.path for each in client.diff().changes]) == (True, ["instructions"])
    tenant.model.says("Yes.")
    client.invoke("Ready?", draft=True)
    assert "Be brief." in tenant.model.prompts[0][0]["content"]
    assert client.publish("Shorter", revision=saved.revision).author == "ada"
    assert client.rollback().version == 1
    assert [(each.note, each.live) for each in client.versions()] == [("Shorter", False), ("", True)]


def test_a_problem_keeps_its_code_and_no_agent_is_guessed(client, tenant):
    key = client.create_key("bob", ["user"])
    with Client(token=key.token) as bob:
        assert (bob.me().user, code_of(bob.api_keys), code_of(bob.run, "..")) == ("bob", "forbidden", "not_found")
        assert code_of(client.revoke_key, key.token) == "bad_input"
        client.revoke_key(key.id)
        assert code_of(bob.me) == "unauthenticated"
    assert [each.user for each in client.api_keys() if each.revoked_at] == ["bob"]
    tenant.publish("other")
    with pytest.raises(StepwellError, match="has bank, other"):
        client.invoke("Go")
    assert code_of(client.invoke, "Go", agent="missing") == "not_found"


@pytest.mark.parametrize("stop", ["kill", "drain"])
async def test_a_wait_and_a_stream_outlive_a_single_server_s_restart(tmp_path, model, stop):
    model.says(model.HOLD, "Back.")
    with Single(tmp_path / "server", model.env) as server:
        async with AsyncClient(server.url, server.token, agent="plain") as client:
            await client.save_draft({}, revision=0)
            await client.publish()
            run = await client.start("Think")
            waiting, events = asyncio.create_task(client.wait(run.run_id)), client.follow(run.run_id)
            seen = [await anext(events)]
            await asyncio.to_thread(model.holding.get, timeout=60)
            await asyncio.to_thread(getattr(server.processes["gateway"], stop))
            server.processes["gateway"].start()
            seen += [each async for each in events]
            assert ((await waiting).answer, text_of(seen)) == ("Back.", "Back.")
            assert [each for each in seen if each.seq] == [each async for each in client.journal(run.run_id)]


def test_both_clients_have_the_same_methods_and_name_them_as_an_agent_does():
    def public(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert public(Client) ^ public(AsyncClient) == {"close", "aclose"}
    assert inspect.signature(Client, eval_str=True) == inspect.signature(AsyncClient)
    assert public(Agent) - public(AsyncClient) == {"from_file", "invoke_sync", "as_tool", "graph"}


def test_a_client_imports_no_web_framework_and_no_service():
    heavy = {"fastapi", "starlette", "uvicorn", "sqlalchemy", "pydantic_monty", "stepwell_registry"}
    code = f"import sys; from stepwell import Client; print(sys.modules.keys() & {heavy})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
