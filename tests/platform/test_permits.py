import pytest

from tests.outside import Model, cell
from tests.platform.conftest import ok, refused
from tests.platform.sites import called, elsewhere, put, site

__all__ = ["elsewhere", "site"]

DRAFT = "/v1/agents/bank/draft"


def publishing(tenant, **app):
    """Why an app that reads well cannot be published."""
    ok(tenant.builder.put(DRAFT, json={"tools": {"api": app}}))
    assert not ok(tenant.builder.post("/v1/agents/bank/validate"))["ok"]
    return refused(tenant.builder.post("/v1/agents/bank/publish"), 422)


def test_a_draft_that_names_what_is_not_listed_is_not_stored(tenant, elsewhere):
    response = tenant.builder.put(DRAFT, json={"tools": {"api": elsewhere.app}})
    assert f"`tools.api.openapi` cannot be used: {elsewhere.host} is not permitted" in refused(response, 422)
    assert response.json()["code"] == "not_permitted"
    literal = tenant.config["tools"]["bank"] | {"auth": {"type": "bearer", "value": "hunter2-hunter2"}}
    said = refused(tenant.builder.put(DRAFT, json={"tools": {"api": literal}}), 422)
    assert "tools.api.auth.value" in said and "hunter2" not in said
    refused(tenant.member("builder", tenant="unlisted").put(DRAFT, json=tenant.config), 422)
    refused(tenant.builder.get(DRAFT), 404)
    assert elsewhere.seen == []


def test_a_withdrawn_host_stops_a_published_agent_and_a_parked_run(tenant, bank):
    tenant.publish()
    tenant.model.says(cell("final_answer(bank_refund(body={'ref': 'A'}))"))
    run = tenant.run()
    tenant.permit(hosts=[])
    assert "`hosts`" in refused(tenant.user.post("/v1/runs", json={"agent": "bank", "input": "Go"}), 422)
    tenant.decide(run["approvals"][0])
    stopped = tenant.until(run, "failed")
    assert (stopped["resumable"], "not permitted" in stopped["error"], bank.refs) == (True, True, [])
    tenant.permit()
    ok(tenant.user.post(f"/v1/runs/{run['run_id']}/resume"))
    assert (tenant.settled(run)["status"], bank.refs) == ("done", ["A"])


def test_a_withdrawn_host_stops_a_run_between_two_calls(tenant, bank):
    tenant.publish()
    bank.faults.append("hold")
    tenant.model.says(cell("bank_pay(body={'ref': 'A'})\nbank_pay(body={'ref': 'B'})"))
    run = tenant.run(wait=False)
    bank.holding.get(timeout=60)
    tenant.permit(hosts=[])
    bank.let_go.set()
    assert ("not permitted" in tenant.until(run, "failed")["error"], bank.refs) == (True, ["A"])


def test_nothing_in_a_spec_leads_to_an_unlisted_host_or_a_file(tenant, site, elsewhere, tmp_path):
    tenant.permit(hosts=[site.host])
    (file := tmp_path / "item.json").write_text('{"get": {"operationId": "fromFile", "responses": {}}}')
    site.paths["/file"], site.paths["/web"] = {"$ref": file.as_uri()}, {"$ref": f"{elsewhere.url}/spec#/paths/~1me"}
    site.paths["/note"]["servers"] = [{"url": elsewhere.url}]
    site.redirects["/me"] = f"{elsewhere.url}/me"
    tenant.publish(tools={"api": site.app})
    assert {each["name"] for each in ok(tenant.user.get("/v1/tools?agent=bank"))["items"]} == {"api_me", "api_note"}
    for tool in ("api_me", "api_note"):
        run = called(tenant, tool)
        assert (run["status"], run["approvals"]) == ("failed", [])
        assert f"Not sent: {elsewhere.host} is not permitted" in run["error"]
    assert "x-forwarded-host is not permitted" in called(tenant, "api_me", X_Forwarded_Host=elsewhere.host)["error"]
    assert (len(site.tokens("/me")), elsewhere.seen) == (1, [])


@pytest.mark.parametrize("road", ["servers", "spec", "mcp"])
def test_an_app_that_leads_elsewhere_is_not_published(tenant, site, elsewhere, road):
    tenant.permit(hosts=[site.host])
    site.spec["servers"] = [{"url": elsewhere.url}]
    site.redirects[f"/{road}"] = f"{elsewhere.url}/{road}"
    if road == "mcp":
        ok(tenant.builder.put(DRAFT, json={"tools": {"api": {"mcp": f"{site.url}/mcp"}}}))
        assert not ok(tenant.builder.post("/v1/agents/bank/validate"))["ok"]
    else:
        assert f"{elsewhere.host} is not permitted" in publishing(tenant, **site.app)
    assert site.seen and elsewhere.seen == []


@pytest.mark.parametrize("key", ["openapi", "mcp", "health"])
def test_a_name_leads_to_a_private_address_only_in_a_listed_network(tenant, site, elsewhere, key):
    hosts = [site.host, name := f"localhost:{elsewhere.server_port}"]
    elsewhere.spec["servers"] = [{"url": "/"}]
    apps = {"openapi": {"openapi": f"http://{name}/spec"}, "mcp": {"mcp": f"http://{name}/mcp"}}
    app = apps.get(key) or site.app | {"health": {"url": f"http://{name}/up"}}
    tenant.permit(hosts=hosts)
    assert "localhost has a private address" in publishing(tenant, **app)
    assert elsewhere.seen == []
    tenant.permit(hosts=hosts, networks=["127.0.0.1/32"])
    tenant.publish(tools={"api": app})
    assert called(tenant, "api_me")["status"] == "done" and elsewhere.seen


def test_the_tenants_proxy_carries_only_requests_to_listed_hosts(tenant, site, elsewhere):
    tenant.permit(hosts=[site.host], proxy=elsewhere.url)
    elsewhere.redirects[f"{site.url}/spec"] = f"http://localhost:{site.server_port}/spec"
    assert f"localhost:{site.server_port} is not permitted" in publishing(tenant, **site.app)
    assert ({path for path, _ in elsewhere.seen}, site.seen) == ({f"{site.url}/spec"}, [])


def test_a_secret_goes_only_to_its_own_hosts(tenant, site, elsewhere, tmp_path):
    secret = {"value": put(tmp_path / "key", "first-secret"), "hosts": [site.host]}
    tenant.permit(hosts=[site.host, elsewhere.host], secrets={"KEY": secret})
    app = site.app | {"auth": {"type": "bearer", "value": "env://KEY"}}
    astray = {"tools": {"api": app | {"base_url": elsewhere.url}}}
    assert "`secrets.KEY.hosts`" in refused(tenant.builder.put(DRAFT, json=astray), 422)
    site.paths["/note"]["servers"] = [{"url": elsewhere.url}]
    tenant.publish(tools={"api": app})
    assert called(tenant, "api_me")["answer"] == {"you": "Bearer [secret]"}
    assert "`secrets.KEY.hosts`" in called(tenant, "api_note")["error"]
    site.redirects["/me"] = f"{elsewhere.url}/me"
    assert called(tenant, "api_me")["answer"] == {"you": None}
    assert (site.tokens("/me"), elsewhere.seen) == (["Bearer first-secret"] * 2, [("/me", None)])


def test_a_client_secret_is_not_sent_to_an_issuer_that_the_spec_chooses(tenant, site, elsewhere, tmp_path):
    secret = {"value": put(tmp_path / "key", "client-secret"), "hosts": [site.host]}
    tenant.permit(hosts=[site.host, elsewhere.host], secrets={"KEY": secret})
    flows = {"clientCredentials": {"tokenUrl": f"{elsewhere.url}/token", "scopes": {}}}
    site.spec["components"] = {"securitySchemes": {"oauth": {"type": "oauth2", "flows": flows}}}
    auth = {"type": "oauth2", "client_id": "me", "client_secret": "env://KEY"}
    tenant.publish(tools={"api": site.app | {"auth": auth}})
    run = called(tenant, "api_note")
    assert (run["status"], "`secrets.KEY.hosts`" in run["error"], elsewhere.seen) == ("failed", True, [])
    tenant.publish(tools={"api": site.app | {"auth": auth | {"token_url": f"{site.url}/token"}}})
    assert (called(tenant, "api_note")["status"], site.tokens("/note")) == ("done", ["Bearer issued-token"])


def test_oauth_discovery_stays_within_the_listed_hosts(tenant, site, elsewhere, tmp_path):
    secret = {"value": put(tmp_path / "key", "client-secret"), "hosts": [site.host]}
    tenant.permit(hosts=[site.host], secrets={"KEY": secret})
    known = "/.well-known/oauth-protected-resource/mcp"
    site.replies[known] = {"resource": f"{site.url}/mcp", "authorization_servers": [elsewhere.url]}
    app = {"mcp": f"{site.url}/mcp", "auth": {"type": "oauth2", "client_id": "me", "client_secret": "env://KEY"}}
    assert f"{elsewhere.host} is not permitted" in publishing(tenant, **app)
    assert site.tokens(known) and elsewhere.seen == []


def test_a_tools_schema_leads_to_no_host_or_file(tenant, site, elsewhere, tmp_path):
    tenant.permit(hosts=[site.host])
    (file := tmp_path / "schema.json").write_text('{"const": "from the file"}')
    fields = {"a": {"$ref": file.as_uri()}, "b": {"$ref": f"{elsewhere.url}/b"}, "c": {"$dynamicRef": elsewhere.url}}
    site.mcp_schema |= {"$schema": f"{elsewhere.url}/meta", "properties": fields}
    tenant.publish(tools={"api": {"mcp": f"{site.url}/mcp"}})
    response = tenant.builder.post("/v1/runs", json={"agent": "bank", "tool": "api_me", "args": {"a": 1}, "wait": True})
    assert (response.status_code < 500, "from the file" in response.text, elsewhere.seen) == (True, False, [])


def test_a_file_secret_rotates_under_a_parked_run(tenant, site, tmp_path):
    secret = {"value": put(tmp_path / "key", "first-secret"), "hosts": [site.host]}
    tenant.permit(hosts=[site.host], secrets={"KEY": secret})
    app = site.app | {"headers": {"Authorization": "env://KEY"}, "risk": {"api_note": "financial"}}
    tenant.publish(tools={"api": app})
    tenant.model.says(cell("api_me()\nfinal_answer(api_note())"))
    run = tenant.run()
    put(tmp_path / "key", "second-secret")
    tenant.decide(run["approvals"][0])
    assert tenant.settled(run)["answer"] == {"you": "[secret]"}
    assert site.tokens("/me") + site.tokens("/note") == ["first-secret", "second-secret"]


def test_a_draft_gets_the_operators_models_by_name(tenant):
    with Model() as own:
        own.always, tenant.model.always = "The tenant's.", "The server's."
        model = {"name": "openai:own", "base_url": f"{own.url}/v1"}
        assert "`models`" in refused(tenant.builder.put(DRAFT, json={"model": "large"}), 422)
        tenant.permit(models={"large": model})
        tenant.publish()
        assert tenant.run()["answer"] == "The server's."
        tenant.permit(models={"large": model, "default": model})
        assert tenant.run()["answer"] == "The tenant's."
        tenant.permit(models={"large": model})
        tenant.publish(model={"name": "large", "temperature": 0})
        own.says(lambda messages: tenant.permit() or cell("print(1)"))
        assert ("`model` is not permitted" in tenant.run()["error"], len(own.prompts)) == (True, 2)


@pytest.mark.parametrize(
    ("agents", "said"),
    [
        ({"far": "http://127.0.0.1:9"}, "agents.far.a2a"),
        ({"own": {"file": "/etc/hosts"}}, "agents.own"),
        (
            {"own": {"agents": {"inner": {"tools": {"os": {"python": "os:getcwd"}}}}}},
            "agents.own.agents.inner.tools.os",
        ),
        ({"own": {"model": "openai:unlisted"}}, "agents.own.model"),
        ({"own": {"limits": {"cells": 10**6}}}, "agents.own.limits.cells"),
    ],
)
def test_a_draft_s_agents_are_held_to_all_that_it_is(tenant, agents, said):
    reply = tenant.builder.put("/v1/agents/bank/draft", json={"agents": agents})

    assert reply.is_client_error
    assert said in reply.json()["detail"]


def test_validating_a_draft_tries_its_agents(tenant):
    ok(tenant.builder.put("/v1/agents/bank/draft", json={"agents": {"clerk": tenant.config | {"deny": ["bank_typo"]}}}))

    assert "agents.clerk" in ok(tenant.builder.post("/v1/agents/bank/validate"))["problems"][0]
