"""Evaluations that a server carries out by itself."""

import pytest

from tests.outside import cell
from tests.platform.conftest import ok, refused
from tests.servers import eventually

PAYING = """\
# Ours.
- name: pays
  task: Pay
  replies: [first, second]
  approve: bank_refund
  expect: {writes: [{tool: bank_refund, args: {body: {ref: first}}}, {tool: bank_pay, args: {body: {ref: second}}}]}
"""
YAML = {"Content-Type": "application/yaml"}


def start(tenant, cases=PAYING, **more):
    ok(tenant.builder.put("/v1/agents/bank/cases", content=cases, headers=YAML))
    return f"/v1/evaluations/{ok(tenant.admin.post('/v1/evaluations', json={'agent': 'bank'} | more))['id']}"


def ended(tenant, path):
    return eventually(
        lambda: (found := tenant.builder.get(path).json()).get("status") != "running" and "id" in found and found
    )


@pytest.mark.parametrize("how", ["drain", "kill"])
def test_another_gateway_goes_on_with_it_and_repeats_no_write(tenant, how):
    tenant.publish()
    tenant.model.says(cell("bank_refund(body={'ref': ask_user('One?')})"), tenant.model.HOLD)
    tenant.model.always = cell("final_answer(bank_pay(body={'ref': ask_user('Two?')}))")
    path = start(tenant)
    tenant.model.holding.get(timeout=60)
    getattr(gateway := tenant.server.processes["gateway"], how)()
    tenant.model.let_go.set()
    tenant.server.sql("UPDATE evaluations SET lease_until = lease_until - 15")
    gateway.start()
    eventually(gateway.is_ready)
    [trial] = ended(tenant, path)["report"]["trials"]
    assert (trial["outcome"], trial["faults"], tenant.bank.refs) == ("passed", [], ["first", "second"])


def test_cancelling_ends_its_run_an_edit_ends_a_draft_s_and_erasure_takes_a_trial(tenant):
    tenant.publish()
    tenant.model.says("Hello", tenant.model.HOLD)
    path = start(tenant, "- {name: a, task: MARK, expect: {answer: Hello}}", repeats=3)
    tenant.model.holding.get(timeout=60)
    assert [ok(tenant.builder.post(f"{path}/cancel"))[key] for key in ("status", "done", "total")] == [
        "cancelled",
        1,
        3,
    ]
    last, first = ok(tenant.admin.get("/v1/runs"))["items"]
    tenant.until(last, "cancelled")
    ok(tenant.admin.delete(f"/v1/threads/{first['thread_id']}"))
    assert "MARK" not in tenant.builder.get(path).text
    tenant.model.says(lambda _: ok(tenant.builder.patch("/v1/agents/bank/draft", json={"mode": "fast"})) and "Hello")
    found = ended(
        tenant, start(tenant, "- {name: a, task: Hi, expect: {answer: Hello}}", repeats=2, versions=["draft"])
    )
    assert (found["status"], found["done"]) == ("failed", 1) and "edited" in found["error"]


def test_cases_keep_their_text_and_bad_ones_change_nothing(tenant):
    tenant.publish()
    path = "/v1/agents/bank/cases"
    assert "no cases" in refused(tenant.builder.post("/v1/evaluations", json={"agent": "bank"}), 409)
    ok(tenant.builder.put(path, content=PAYING.encode("utf-16"), headers=YAML))
    assert "line 1" in refused(tenant.builder.put(path, content="- {name: a, task: b}", headers=YAML), 422)
    refused(tenant.builder.put(path, content="", headers=YAML | {"If-Match": '"0"'}), 412)
    tenant.model.says("Four")
    assert ok(tenant.builder.post(path, json={"run_id": tenant.run("Two and two")["run_id"]}))["name"] == "two-and-two"
    assert (cases := ok(tenant.builder.get(path)))["text"].startswith(PAYING) and len(cases["cases"]) == 2
    for wrong, status in (
        ({"versions": [7]}, 404),
        ({"cases": ["pay"]}, 422),
        ({"cases": ["pays"], "read_only": True}, 422),
    ):
        refused(tenant.builder.post("/v1/evaluations", json={"agent": "bank"} | wrong), status)
    assert ok(tenant.builder.get("/v1/evaluations?agent=bank"))["items"] == []


@pytest.mark.parametrize(("way", "status"), [("cancel", "cancelled"), ("revoke", "failed")])
def test_once_it_is_cancelled_or_its_key_is_revoked_it_approves_nothing(tenant, way, status):
    tenant.publish()
    tenant.model.says(lambda _: tenant.model.hold() or cell("bank_refund(body={'ref': 'first'})"))
    path = start(tenant)
    tenant.model.holding.get(timeout=60)
    [key] = [each["id"] for each in ok(tenant.admin.get("/v1/keys"))["items"] if each["user"] == "admin"]
    ok(tenant.builder.post(f"{path}/cancel") if way == "cancel" else tenant.admin.delete(f"/v1/keys/{key}"))
    tenant.model.let_go.set()
    eventually(lambda: ok(tenant.builder.get("/v1/runs"))["items"][0]["status"] == "cancelled")
    assert (ended(tenant, path)["status"], tenant.bank.refs) == (status, [])


def test_it_waits_while_no_run_can_start_and_a_tenant_has_five_at_most(tenant):
    tenant.publish()
    tenant.permit(limits={"concurrent_runs": 1})
    tenant.model.says(lambda _: tenant.model.hold() or "Hello")
    tenant.model.always = "Hello"
    paths = [start(tenant, "- {name: a, task: Hi, expect: {answer: Hello}}") for _ in range(5)]
    refused(tenant.builder.post("/v1/evaluations", json={"agent": "bank"}), 429)
    tenant.model.let_go.set()
    assert [ended(tenant, each)["report"]["ok"] for each in paths] == [True] * 5


def test_an_agent_s_evaluations_come_in_pages_newest_first(tenant):
    tenant.publish()
    tenant.model.always = "Hello"
    started = [ended(tenant, start(tenant, "- {name: a, task: Hi, expect: {answer: Hello}}"))["id"] for _ in range(3)]
    asked = {"agent": "bank", "limit": 2}
    first = ok(tenant.builder.get("/v1/evaluations", params=asked))
    second = ok(tenant.builder.get("/v1/evaluations", params=asked | {"cursor": first["next_cursor"]}))
    assert [[each["id"] for each in page["items"]] for page in (first, second)] == [started[:0:-1], started[:1]]
    assert ok(tenant.builder.get("/v1/evaluations", params={"agent": "other"}))["items"] == []
