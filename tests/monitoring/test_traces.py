"""A served run is one trace, through HTTP, the queue and a park."""

import pytest

from tests.monitoring.collector import paths
from tests.monitoring.conftest import PRICED
from tests.outside import cell
from tests.platform.conftest import ok
from tests.servers import Cluster, eventually

pytestmark = pytest.mark.xdist_group("monitoring")

LEG = "POST /v1/runs > invoke_agent bank"


def named(spans, name):
    return [span for span in spans if span.name == name]


def test_a_run_that_parks_is_one_connected_trace_from_gateway_to_tool(tenant, server):
    tenant.permit(models=PRICED)
    tenant.publish()
    tenant.model.says(cell("bank_list_accounts()\nbank_refund(body={'ref': 'private-ref'})"), "A private answer.")
    [approval] = (run := tenant.run("A private task", thread_id="t1"))["approvals"]
    if isinstance(server, Cluster):
        # Only the database can carry the trace over the park.
        for name in ("planner", "registry"):
            assert server.processes[name].drain() == 0
            server.processes[name].start()
        server.wait_until_ready()
    tenant.decide(approval)
    assert tenant.until(run, "done")
    expected = [
        "POST /v1/runs",
        *["POST /v1/runs > queued", LEG, f"{LEG} > chat scripted", f"{LEG} > cell"] * 2,
        *[f"{LEG} > cell > execute_tool bank_refund"] * 2,
        f"{LEG} > cell > execute_tool bank_list_accounts",
        f"{LEG} > cell > preview",
        "POST /v1/runs > approval bank_refund",
    ]
    spans = server.collector.trace(run["run_id"], len(expected))
    assert (paths(spans), len(spans), len({span.trace for span in spans})) == (sorted(expected), len(expected), 1)

    services = {span.name.split()[0]: span.service.removeprefix("stepwell-") for span in spans}
    if isinstance(server, Cluster):
        across = {"POST": "gateway", "chat": "planner", "execute_tool": "registry", "approval": "approval"}
        assert services.items() >= across.items()
    about = {"stepwell.run_id": run["run_id"], "stepwell.tenant": tenant.name, "gen_ai.agent.name": "bank"}
    assert all(span.attributes.items() >= about.items() and span.error is None for span in spans)
    usage = {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10, "llm.token_count.prompt": 100}
    chat = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "scripted"}
    said = named(spans, "chat scripted")[0].attributes
    assert said.items() >= (usage | chat | {"gen_ai.conversation.id": "t1", "openinference.span.kind": "LLM"}).items()
    assert said["gen_ai.usage.cost"] == pytest.approx(0.0003)
    outcomes = {name: sorted(each.attributes["stepwell.outcome"] for each in named(spans, name)) for name in _ENDED}
    assert outcomes == _ENDED
    assert b"private" not in server.collector.raw.lower()


_ENDED = {
    "invoke_agent bank": ["done", "waiting"],
    "execute_tool bank_refund": ["ok", "waiting"],
    "approval bank_refund": ["approved"],
}


def test_a_run_joins_its_caller_s_trace_and_a_tool_s_request_carries_it_on(tenant, server, bank):
    tenant.publish()
    tenant.model.says(cell("final_answer(bank_list_accounts())"))
    seen, answer = [], bank.answer
    bank.answer = lambda exchange, body: (seen.append(exchange.headers["traceparent"]), answer(exchange, body))
    trace, parent = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
    asked = {"agent": "bank", "input": "Go", "wait": True}
    run = ok(tenant.user.post("/v1/runs", json=asked, headers={"traceparent": f"00-{trace}-{parent}-01"}))
    spans = server.collector.trace(run["run_id"], 6)
    assert ({span.trace for span in spans}, len(paths(spans, parent))) == ({trace}, 6)
    [call] = named(spans, "execute_tool bank_list_accounts")
    assert seen[-1].startswith(f"00-{trace}-{call.id}-")


def test_failures_are_marked_by_their_kind_and_never_quoted(tenant, server, bank):
    tenant.publish()
    bank.faults.append(404)
    tenant.model.says(cell("bank_list_accounts()"), 401)
    run = tenant.run()
    errors = {span.name: span.error for span in server.collector.trace(run["run_id"], 7) if span.error}
    assert errors.keys() == {"execute_tool bank_list_accounts", "cell", "chat scripted", "invoke_agent bank"}
    assert (errors["chat scripted"], errors["invoke_agent bank"]) == ("model_unavailable", "run_failed")
    assert b"scripted 40" not in server.collector.raw


def test_runs_at_once_keep_their_traces_apart_and_other_requests_make_none(tenant, server):
    tenant.publish()
    tenant.model.always = cell("final_answer(bank_list_accounts())")
    before = len(server.collector.spans)
    runs = [tenant.run(wait=False) for _ in range(12)]
    for run in runs:
        tenant.until(run, "done")
        spans = server.collector.trace(run["run_id"], 6)
        assert (len(paths(spans)), {span.attributes["stepwell.run_id"] for span in spans}) == (6, {run["run_id"]})
    assert len(server.collector.spans) == before + 6 * len(runs)


def test_a_chat_completion_is_a_trace_too(tenant, server):
    tenant.publish()
    tenant.model.says("Hello.")
    ok(
        tenant.user.post(
            "/v1/chat/completions", json={"model": "bank", "messages": [{"role": "user", "content": "Hi"}]}
        )
    )
    [(run_id,)] = server.sql(f"SELECT id FROM runs WHERE tenant_id = '{tenant.name}'")
    assert "POST /v1/chat/completions > invoke_agent bank > chat scripted" in paths(server.collector.trace(run_id, 4))


def test_runs_finish_while_the_collector_holds_every_export(tenant, server):
    tenant.publish()
    tenant.model.always = cell("final_answer(bank_list_accounts())")
    collector = server.collector
    before, collector.hangs = len(collector.spans), True
    try:
        first = tenant.run()
        collector.holding.get(timeout=30)
        assert [tenant.run()["status"] for _ in range(5)] == ["done"] * 5
        assert len(collector.spans) == before
    finally:
        collector.hangs = False
        collector.let_go.set()
    assert len(paths(collector.trace(first["run_id"], 6))) == 6


def test_a_request_s_query_is_not_exported(tenant, server):
    tenant.user.post("/v1/runs?email=private", json={})
    [span] = eventually(lambda: [each for each in server.collector.spans if "url.query" in each.attributes])
    assert span.attributes["url.query"] == "REDACTED"
