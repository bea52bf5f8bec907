"""What the operator stores for a tenant, and the checks of a server."""

import pytest

from tests.outside import Model, cell, closed_port
from tests.platform.conftest import ok, refused


@pytest.fixture
def operator(tenant, server):
    with server.http() as http:
        http.headers["Stepwell-Tenant"] = tenant.name
        yield http


def test_a_stored_model_answers_with_its_key_which_is_never_shown_nor_sent_elsewhere(tenant, operator):
    tenant.publish()
    with Model() as own, Model() as other:
        keys = []
        for each in (own, other):
            each.always = "Mine."
            each.answer = lambda it, body, answer=each.answer: (
                keys.append(it.headers["Authorization"]),
                answer(it, body),
            )
        model = {"name": "gpt-own", "base_url": f"{own.url}/v1", "prices": {"input": 1e4, "output": 0}}
        shown = operator.put("/v1/settings/model", json=model | {"api_key": "sk-the-stored-key"})
        assert ok(shown)["default_model"] == "openai:gpt-own"
        assert (run := tenant.run())["answer"] == "Mine." and run["usage"]["cost_usd"] == 1
        ok(operator.put("/v1/settings/model", json=model | {"name": "gpt-next"}))
        own.says(401)
        assert "the console's API key" in tenant.run()["error"]
        ok(operator.put("/v1/settings/model", json=model | {"base_url": f"{other.url}/v1"}))
        tenant.run()
    assert keys == ["Bearer sk-the-stored-key"] * 2 + [None]
    audit = tenant.admin.get("/v1/audit").text
    assert "settings.changed" in audit
    assert (
        "the-stored-key"
        not in shown.text + audit + str(tenant.server.sql("SELECT * FROM settings")) + tenant.server.logs()
    )
    assert ok(operator.delete("/v1/settings/model"))["default_model"] == "openai:scripted"


def test_a_stored_host_and_secret_apply_at_once_and_only_to_their_tenant_and_host(tenant, operator, bank):
    tenant.server.permit({})
    host, config = bank.url.removeprefix("http://"), tenant.config
    refused(tenant.builder.put("/v1/agents/bank/draft", json=config), 422)
    ok(operator.put(f"/v1/settings/hosts/{host}"))
    refused(tenant.member("builder", tenant=f"{tenant.name}-other").put("/v1/agents/bank/draft", json=config), 422)
    config["tools"]["bank"]["auth"] = {"type": "bearer", "value": "env://BANK"}
    ok(operator.put("/v1/settings/secrets/BANK", json={"value": "the-first-secret", "hosts": ["a.example"]}))
    assert "secrets.BANK.hosts" in refused(tenant.builder.put("/v1/agents/bank/draft", json=config), 422)
    seen = []
    bank.answer = lambda it, body, answer=bank.answer: (seen.append(it.headers["Authorization"]), answer(it, body))
    tenant.model.always = cell("final_answer(bank_list_accounts()[0]['seen'])")
    for value in ("the-first-secret", "env://OPENAI_API_KEY"):
        ok(operator.put("/v1/settings/secrets/BANK", json={"value": value, "hosts": [host]}))
        tenant.publish()
        assert value not in tenant.run()["answer"] and seen[-1] == f"Bearer {value}"
    assert ok(tenant.builder.get("/v1/settings"))["stored"] is None
    ok(operator.delete(f"/v1/settings/hosts/{host}"))
    refused(tenant.user.post("/v1/runs", json={"agent": "bank", "input": "Go"}), 422)


def test_the_file_stands_and_can_forbid_it_all(tenant, operator):
    ok(operator.put("/v1/settings/hosts/A.example"))
    tenant.permit(models={"default": "openai:listed"}, secrets={"S": {"hosts": ["a.example"]}})
    assert "a.example:443" in ok(operator.get("/v1/settings"))["hosts"]
    refused(operator.put("/v1/settings/model", json={"name": "local"}), 409)
    refused(operator.put("/v1/settings/secrets/S", json={"value": "a", "hosts": ["b.example"]}), 409)
    tenant.permit()
    for host in ("169.254.169.254:80", "[::ffff:169.254.169.254]:80", "a b"):
        refused(operator.put(f"/v1/settings/hosts/{host}"), 422)
    for model in ({"name": "local:/etc"}, {"name": "a", "base_url": "file:///etc"}, {"name": " "}):
        refused(operator.put("/v1/settings/model", json=model), 422)
    tenant.permit({"stored_settings": False})
    assert "a.example:443" not in ok(operator.get("/v1/settings"))["hosts"]
    assert "stored_settings" in refused(operator.put("/v1/settings/hosts/b.example"), 403)


def test_the_checks_try_each_part_and_a_rule_about_one_app_fails_no_other(tenant):
    away = closed_port()
    tenant.permit(hosts=[each.removeprefix("http://") for each in (tenant.bank.url, away)])
    tools = tenant.config["tools"] | {"second": {"openapi": f"{tenant.bank.url}/openapi.json"}}
    tenant.publish(
        tools=tools,
        deny=["bank_pay"],
        policies=[{"type": "tool_approval", "name": "a", "required_tools": "bank_deposit"}],
    )

    def found(path):
        return {each["check"]: each["ok"] or each["detail"] for each in ok(tenant.builder.post(path))["items"]}

    tenant.model.says("OK", 401)
    assert found("/v1/checks") == dict.fromkeys(["config", "store", "queue", "sandbox"], True)
    assert found("/v1/agents/bank/checks") == dict.fromkeys(["tools.bank", "tools.second", "rules", "model"], True)
    ok(tenant.builder.patch("/v1/agents/bank/draft", json={"tools": {"second": {"openapi": f"{away}/spec"}}}))
    draft = found("/v1/agents/bank/checks?draft=true")
    assert draft["tools.bank"] is True and away in draft["tools.second"] and "OPENAI_API_KEY" in draft["model"]
    ok(tenant.builder.patch("/v1/agents/bank/draft", json={"tools": {"second": None}, "deny": ["bank_pey"]}))
    assert "bank_pey" in found("/v1/agents/bank/checks?draft=true")["rules"]
