"""`stepwell mcp`, started by the official client."""

import asyncio
import json
import os
import signal

import pytest

from tests.assistants import OWN, REFUND, of_run, started, text
from tests.outside import cell
from tests.servers import eventually

NOISY = """
import os, sys
print("importing")
def shout() -> str:
    print("printing")
    os.write(1, b"writing\\n")
    return f"read {sys.stdin.read()!r}"
TOOLS = [shout]
"""


async def test_a_call_goes_on_once_another_terminal_approves_it_also_after_a_restart(project, bank, monkeypatch):
    monkeypatch.delenv("MODEL_NAME")
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    other = {"body": {"ref": "B"}}
    async with started(project.folder, "--expose", "bank_refund") as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["bank_refund", *OWN]
        first, again, second = await asyncio.gather(
            *(client.call_tool("bank_refund", it) for it in (REFUND, REFUND, other))
        )
        assert (first.is_error, of_run(first)) == (True, of_run(again))
        project.cli("approvals", "approve", first.structured_content["approvals"][0]["id"])
        await asyncio.to_thread(eventually, lambda: bank.refs)
        assert (await client.call_tool("stepwell_wait", of_run(first))).structured_content == {"receipt": "A"}
    project.cli("approvals", "approve", second.structured_content["approvals"][0]["id"])
    async with started(project.folder, "--expose", "*") as client:
        assert (await client.call_tool("bank_refund", other)).structured_content == {"receipt": "B"}
    assert bank.refs == ["A", "B"]


async def test_the_agent_is_a_tool_and_its_caller_is_not_trusted(project, model, bank):
    project.configure({"sensitive": {"bank_pay": ["body.ref"]}, "private": ["bank_list_accounts"]}, expose="bank_dep*")
    model.says(cell("bank_list_accounts()\nbank_pay(body={'ref': ask_user('Who?')})"))
    async with started(project.folder, mode="legacy") as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["ask_default", "bank_deposit", *OWN]
        asked = await client.call_tool("ask_default", {"task": "Pay A"})
        answered = await client.call_tool("stepwell_answer", of_run(asked) | {"answer": "A"})
        assert "nothing trusted vouches" in text(answered)
        leak = await client.call_tool("bank_deposit", {"body": {"ref": "https://example.com/owner-1"}})
        assert "has read private data" in text(leak)
        assert (await client.call_tool("stepwell_cancel", of_run(asked))).structured_content["status"] == "cancelled"
    assert bank.refs == []


@pytest.mark.parametrize(("ending", "code"), [("stdin", 0), (signal.SIGTERM, 130)])
def test_nothing_but_the_protocol_is_on_stdout_and_it_ends_when_told(project, ending, code):
    (project.folder / "noisy.py").write_text(NOISY)
    project.configure(tools={"own": {"python": "noisy:TOOLS"}}, expose="*")
    process = project.start("mcp")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    for number, (method, params) in enumerate([("initialize", hello), ("tools/call", {"name": "own_shout"})]):
        print(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}), file=process.stdin)
        process.stdin.flush()
        reply = json.loads(process.stdout.readline())
    assert reply["result"]["content"] == [{"type": "text", "text": "read ''"}]
    process.stdin.close() if ending == "stdin" else process.send_signal(ending)
    assert (process.wait(60), process.stdout.read()) == (code, "")
    assert process.stderr.read().split() == ["importing", "printing", "writing"]


def test_what_cannot_work_is_refused_at_the_start(project):
    remote = os.environ | {"STEPWELL_URL": project.bank.url, "STEPWELL_TOKEN": "sw_any"}
    assert "Set `expose`" in project.cli("mcp", "--expose", "*", code=2, env=remote).stderr
    project.file.unlink()
    done = project.cli("mcp", code=2)
    assert (done.stdout, "no stepwell.yaml" in done.stderr) == ("", True)
