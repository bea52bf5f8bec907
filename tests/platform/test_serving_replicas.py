"""MCP and A2A, with requests spread over two gateways."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.assistants import REFUND
from tests.outside import cell
from tests.platform.conftest import Tenant, events, ok
from tests.servers import Cluster, lacking

pytestmark = [pytest.mark.slow, pytest.mark.skipif(bool(lacking()), reason=lacking() or "")]


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def test_twins_make_one_run_and_either_gateway_goes_on_where_the_other_stopped(tmp_path, model, bank):
    with Cluster(tmp_path / "cluster", model.env, replicas={"gateway": 2}) as cluster, ExitStack() as closing:
        tenant = Tenant(cluster, model, bank, closing)
        tenant.publish(expose="*")
        model.says(cell("final_answer(bank_refund(body={'ref': 'B'}))"))
        first, second = (cluster.processes[name].url for name in ("gateway", "gateway-2"))
        call = rpc("tools/call", name="bank_refund", arguments=REFUND)
        message = {"messageId": "1", "role": "user", "parts": [{"kind": "text", "text": "Refund B"}]}

        def send(url, path, body):
            return ok(tenant.user.post(url + path, json=body))["result"]

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda url: send(url, "/mcp/bank", call), [first, second] * 3))
            tasks = list(
                pool.map(lambda url: send(url, "/a2a", rpc("message/send", message=message)), [first, second] * 3)
            )
        waiting = ok(tenant.approver.get("/v1/approvals"))["items"]
        assert [each["args"]["body"]["ref"] for each in waiting] == ["A", "B"]

        with tenant.user.stream("POST", f"{second}/a2a", json=rpc("tasks/resubscribe", id=tasks[0]["id"])) as stream:
            updates = events(stream)
            next(updates)
            assert cluster.processes["gateway-2"].drain() == 0
            assert {each["result"]["status"]["state"] for each in updates} <= {"input-required"}
        for approval in waiting:
            tenant.decide(approval)
            tenant.settled(approval)
        assert "receipt" in send(first, "/mcp/bank", call)["content"][0]["text"]
        assert send(first, "/a2a", rpc("tasks/get", id=tasks[0]["id"]))["status"]["state"] == "completed"
        assert bank.refs == ["A", "B"]
