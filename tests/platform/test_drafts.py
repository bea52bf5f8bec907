from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.outside import cell
from tests.platform.conftest import ok, refused
from tests.servers import Single, eventually

DRAFT = "/v1/agents/bank/draft"


def test_of_edits_to_one_revision_only_one_is_taken(tenant):
    tag = tenant.builder.put(DRAFT, json={}).headers["ETag"]
    with ThreadPoolExecutor(6) as pool:
        edits = list(
            pool.map(lambda n: tenant.builder.put(DRAFT, json={"instructions": n}, headers={"If-Match": tag}), "abcdef")
        )
    assert sorted(each.status_code for each in edits) == [200] + [412] * 5
    [taken] = [each for each in edits if each.is_success]
    now = tenant.builder.get(DRAFT)
    assert (now.json(), now.headers["ETag"]) == (taken.json(), taken.headers["ETag"])
    refused(tenant.builder.post("/v1/agents/bank/publish", headers={"If-Match": tag}), 412)
    refused(tenant.builder.put(DRAFT, json={}, headers={"If-None-Match": "*"}), 412)


def test_a_draft_is_tried_compared_published_and_rolled_back_and_forward(tenant):
    def instructed(client=tenant.user, **more):
        ok(client.post("/v1/runs", json={"agent": "bank", "input": "Go", "wait": True} | more))
        return tenant.model.prompts[-1][0]["content"].splitlines()[-1]

    tenant.model.always = "Hello."
    tenant.publish(instructions="One.")
    ok(tenant.builder.put(DRAFT, json=tenant.config | {"instructions": "Two."}))
    assert ok(tenant.builder.post("/v1/agents/bank/validate")) == {"ok": True, "tools": 4, "problems": []}
    diff = ok(tenant.builder.get("/v1/agents/bank/diff"))
    assert diff["changes"] == [{"path": "instructions", "live": "One.", "draft": "Two."}]
    assert "-instructions: One.\n+instructions: Two.\n" in diff["text"]
    assert (instructed(), instructed(tenant.builder, draft=True)) == ("One.", "Two.")
    refused(tenant.user.post("/v1/runs", json={"agent": "bank", "input": "Go", "draft": True}), 403)
    ok(tenant.builder.post("/v1/agents/bank/publish", json={"note": "Better"}))
    assert (instructed(), instructed(tenant.builder, version=1)) == ("Two.", "One.")
    old = {"agent": "bank", "input": "Go", "version": 1}
    refused(tenant.user.post("/v1/runs", json=old), 403)
    refused(tenant.builder.post("/v1/runs", json=old | {"version": 3}), 404)
    refused(tenant.builder.post("/v1/runs", json=old | {"draft": True}), 422)
    for body, expected in (({}, "One."), ({"version": 2}, "Two.")):
        ok(tenant.builder.post("/v1/agents/bank/rollback", json=body))
        assert instructed() == expected
    versions = ok(tenant.builder.get("/v1/agents/bank/versions"))["items"]
    told = [(each["version"], each["live"], each["author"], each["note"]) for each in versions]
    assert told == [(2, True, "builder", "Better"), (1, False, "builder", "")]
    refused(tenant.builder.post("/v1/agents/bank/rollback", json={"version": 3}), 404)


def test_a_waiting_run_finishes_on_the_version_that_it_started_with(tenant, bank):
    tenant.publish()
    tenant.model.says(cell("bank_refund(body={'ref': 'A'})\nfinal_answer(bank_pay(body={'ref': 'B'}))"))
    run = tenant.run()
    tenant.publish(tools={})
    tenant.decide(run["approvals"][0])
    assert (tenant.settled(run)["status"], bank.refs) == ("done", ["A", "B"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("limits: {cels: 1}", "`limits.cels` is not a key"),
        ("name: other", "`name` is not bank"),
        ("tools: mcp_servers.yaml", "`tools` must be a mapping"),
        ("[1]", "expected keys"),
        ('{"a": ', "not valid JSON"),
        ("a: &a [1,1,1,1,1,1,1,1,1]\nb: &b [" + "*a," * 99 + "]\nc: [" + "*b," * 99 + "]", "over 50,000 values"),
    ],
)
def test_a_wrong_draft_is_refused_with_its_field(tenant, text, message):
    assert message in refused(tenant.builder.put(DRAFT, content=text), 422)
    refused(tenant.builder.get(DRAFT), 404)


def test_a_draft_whose_rules_miss_is_not_published(tenant):
    ok(tenant.builder.put(DRAFT, json=tenant.config | {"allow": ["bank_payy"]}))
    assert "bank_payy" in ok(tenant.builder.post("/v1/agents/bank/validate"))["problems"][0]
    assert "bank_payy" in refused(tenant.builder.post("/v1/agents/bank/publish"), 422)
    assert "only a draft" in refused(tenant.user.post("/v1/runs", json={"agent": "bank", "input": "Go"}), 409)


@pytest.mark.parametrize("value", ["file:///proc/self/environ", "env://KEY", "held://bank.a"])
@pytest.mark.parametrize("place", ["server_variables.stage", "auth.params.audience"])
def test_a_draft_refers_to_no_secret_where_that_would_not_be_bound_to_a_host(tenant, bank, place, value):
    tenant.permit(secrets={"KEY": {"hosts": [bank.url.removeprefix("http://")]}})
    auth = {"type": "oauth2", "client_id": "a", "client_secret": "env://KEY", "token_url": bank.url}
    more = (
        {"auth": auth | {"params": {"audience": value}}} if "auth" in place else {"server_variables": {"stage": value}}
    )
    draft = {"tools": {"bank": tenant.config["tools"]["bank"] | more}}
    assert f"`tools.bank.{place}`" in refused(tenant.builder.put(DRAFT, json=draft), 422)


def test_a_draft_is_bounded_in_its_limits_and_its_size(tenant):
    slow = {"limits": {"cell_seconds": 1000}}
    assert "`limits.cell_seconds` may be at most 120" in refused(tenant.builder.put(DRAFT, json=slow), 422)
    tenant.permit(ceilings={"cell_seconds": 1000})
    ok(tenant.builder.put(DRAFT, json=slow))
    refused(tenant.builder.put(DRAFT, content=f"instructions: &a {'a' * 50_000}\nallow: [{'*a,' * 600}]"), 413)


def test_serve_publishes_its_file_as_it_changes_and_a_restart_undoes_no_rollback(tmp_path, brain):
    (file := tmp_path / "stepwell.yaml").write_text("instructions: One.")
    with Single(tmp_path, brain.env) as server, server.http() as http:

        def versions():
            return [(each["version"], each["live"]) for each in ok(http.get("/v1/agents/default/versions"))["items"]]

        file.write_text("instructions: Second.")
        eventually(lambda: versions() == [(2, True), (1, False)])
        assert ok(http.get("/v1/agents/default/backtest"))["changed"] == 0
        ok(http.post("/v1/agents/default/rollback"))
        assert server.processes["gateway"].drain() == 0
        server.processes["gateway"].start()
        server.wait_until_ready()
        assert versions() == [(2, False), (1, True)]
