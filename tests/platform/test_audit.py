"""What a server adds to the audit trail, and who may work its kill switch."""

import pytest

from stepwell import Client
from tests.outside import cell
from tests.platform.conftest import ok, refused
from tests.servers import eventually


def trail(client, **params):
    found, cursor = [], None
    while True:
        page = ok(client.get("/v1/audit", params=params | {"limit": 4} | ({"cursor": cursor} if cursor else {})))
        found += page["items"]
        if not (cursor := page["next_cursor"]):
            return found


def problems(tenant):
    return [each["problem"] for each in ok(tenant.admin.post("/v1/audit/verify"))["breaks"]]


def test_each_change_names_its_author_and_the_tables_are_held_to_the_trail(tenant, server):
    tenant.publish()
    ok(tenant.builder.put("/v1/agents/bank/draft", json=tenant.config | {"instructions": "Be brief."}))
    ok(tenant.builder.post("/v1/agents/bank/publish", json={"note": "Shorter"}))
    ok(tenant.admin.post("/v1/agents/bank/rollback"))
    key = ok(tenant.admin.post("/v1/keys", json={"user": "eve@example.com", "roles": ["user"]}))
    ok(tenant.admin.delete(f"/v1/keys/{key['id']}"))
    ok(tenant.admin.post("/v1/stops", json={"kind": "tool", "name": "bank_pay"}))
    entries = [each for each in trail(tenant.admin) if each["by"] not in ("operator", None)]
    assert [(each["kind"], each["by"]) for each in entries] == [
        *[("draft.saved", "builder"), ("agent.published", "builder")] * 2,
        *((kind, "admin") for kind in ("agent.rolled_back", "key.issued", "key.revoked", "stop.set")),
    ]
    assert (entries[3]["reason"], entries[3]["detail"]["changed"]) == ("Shorter", ["instructions"])
    issued, revoked = (each["detail"]["user"] for each in trail(tenant.admin, user="admin", redact_pii=True)[1:3])
    assert (issued, issued[:7]) == (revoked, "person_")

    for edit, problem in [
        ("UPDATE releases SET author = 'x' WHERE number = 1 AND", "version 1 of bank is not as it was published"),
        ("UPDATE releases SET note = '' WHERE", "version 2 of bank is not as it was published"),
        ("UPDATE api_keys SET revoked_at = NULL WHERE", "was revoked, and works again"),
        ("UPDATE api_keys SET roles = 'admin' WHERE user_id = 'user' AND", "is not as it was issued"),
        ("UPDATE agents SET live = 2 WHERE", "the live version of bank was changed"),
        ("UPDATE agents SET draft = '{}' WHERE", "the draft of bank was changed"),
        ("UPDATE versions SET body = replace(body, 'financial', 'read') WHERE", "of bank has been changed"),
        ("DELETE FROM stops WHERE", "the stop of the tool bank_pay was lifted off the record"),
    ]:
        before = problems(tenant)
        server.sql(f"{edit} tenant_id = '{tenant.name}'")
        assert problem not in str(before)
        assert problem in str(problems(tenant))


def test_an_edit_of_the_platform_file_and_an_accepted_drift_are_in_the_trail(tenant, bank):
    def last(kind):
        return [each for each in trail(tenant.admin) if each["kind"] == kind][-1:]

    tenant.publish()
    eventually(lambda: last("platform.changed"))
    tenant.permit(deny=["bank_refund"])
    eventually(lambda: last("platform.changed")[0]["detail"]["changed"] == ["deny"])
    bank.spec["paths"]["/pay"]["post"]["description"] = "Now it pays twice."
    ok(tenant.builder.post("/v1/agents/bank/tools/accept"))
    [accepted] = last("tools.accepted")
    assert (accepted["by"], accepted["detail"]) == ("builder", {"app": "bank", "tools": ["bank_pay"]})
    assert problems(tenant) == []


@pytest.mark.parametrize("by", ["admin", None], ids=["erasure", "retention"])
def test_erasure_and_retention_verify_and_leave_who_decided(tenant, by):
    tenant.publish()
    tenant.model.says(cell("bank_refund(body={'ref': 'PRIVATE'})"), "Done.")
    run = tenant.run("PRIVATE")
    tenant.decide(run["approvals"][0], reason="PRIVATE")
    tenant.until(run, "done")
    if by:
        ok(tenant.admin.delete("/v1/users/user"))
    else:
        tenant.permit(retention_days=1e-9)
    eventually(lambda: ok(tenant.admin.get("/v1/runs"))["items"] == [])
    entries = trail(tenant.admin, run_id=run["run_id"])
    assert "PRIVATE" not in str(entries)
    changes = [(each["kind"], each["asked_by"], each["by"]) for each in entries if each["chain"] == "tenant"]
    assert changes == [("decision.made", "user", "approver"), ("run.erased", "user", by)]
    assert problems(tenant) == []


def test_only_the_operator_crosses_tenants_and_lifts_the_operator_s_stop(tenant, server):
    tenant.publish()
    refused(tenant.admin.post("/v1/audit/verify", json={"all_tenants": True}), 403)
    refused(tenant.admin.post("/v1/audit/verify", json={"heads": [f"default:1:{'0' * 64}"]}), 403)
    with Client(server.url, server.token, tenant=tenant.name) as operator:
        assert (operator.set_stop("tenant", reason="Unpaid").matches, len(operator.stops())) == (["bank"], 1)
        assert "Unpaid" in refused(tenant.user.post("/v1/runs", json={"agent": "bank", "input": "Go"}), 403)
        for path in ("/v1/stops", "/v1/stops/lift"):
            assert "only the operator" in refused(tenant.admin.post(path, json={"kind": "tenant"}), 403)
        operator.lift_stop("tenant")
        assert next(operator.audit(newest_first=True, user="operator")).kind == "stop.lifted"
        assert operator.verify_audit(heads=operator.verify_audit().heads).ok
    with Client(server.url, server.token, tenant=f"{tenant.name}-typo") as operator:
        assert "has no agent" in operator.set_stop("tenant").warning
        operator.lift_stop("tenant")
