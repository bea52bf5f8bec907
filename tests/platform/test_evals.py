"""`stepwell eval` on a server. It uses only the public API, so one wiring is enough."""

import pytest

from tests.evals.test_command import REFUND, REFUNDED, outcomes, write
from tests.platform.conftest import ok


@pytest.fixture
def server(single):
    return single


@pytest.fixture
def log_in(tenant, monkeypatch):
    def with_roles(*roles):
        monkeypatch.setenv("STEPWELL_URL", tenant.server.url)
        monkeypatch.setenv("STEPWELL_TOKEN", tenant.server.key(tenant.name, "ci", *roles))

    return with_roles


def test_an_old_version_the_live_one_and_the_draft_run_side_by_side(project, tenant, log_in):
    for number in "12":
        tenant.publish(instructions=number)
    ok(tenant.builder.put("/v1/agents/bank/draft", json=tenant.config | {"instructions": "3"}))
    tenant.model.always = lambda messages: messages[0]["content"][-1]
    log_in("builder")
    write(project, which={"expect": {"answer": 2}})
    report = project.json("eval", "--version", "1", "--version", "live", "--version", "draft", code=1)
    told = [(each["side"], each["turns"][0]["answer"], each["outcome"]) for each in report["trials"]]
    assert told == [("version 1", "1", "failed"), ("live", "2", "passed"), ("draft", "3", "failed")]
    assert "has no version 9" in project.cli("eval", "--version", "9", code=2).stderr
    assert project.json("eval", "add", report["trials"][0]["turns"][0]["run_id"])["expect"]["answer"] == "1"


def test_a_case_approves_only_with_the_rights_and_in_the_name_of_its_caller(project, tenant, log_in, bank):
    tenant.publish()
    tenant.model.always = REFUND
    write(project, refund={"approve": "bank_refund", "expect": REFUNDED})
    log_in("user")
    assert outcomes(project.json("eval", code=1)) == {"refund": "error"}
    assert (bank.refs, ok(tenant.admin.get("/v1/approvals"))["items"]) == ([], [])
    log_in("user", "approver")
    [trial] = project.json("eval")["trials"]
    journal = ok(tenant.admin.get(f"/v1/runs/{trial['turns'][0]['run_id']}/journal"))["items"]
    assert ([each["by"] for each in journal if each["kind"] == "approval.decided"], bank.refs) == (["ci"], ["A"])
