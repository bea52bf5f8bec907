"""Secrets and personal data, looked for in all that a run leaves behind."""

import base64
import json
import os
from urllib.parse import quote

import pytest

from stepwell import Agent
from stepwell_chassis.pii import without_pii
from stepwell_chassis.redaction import Redactor
from stepwell_chassis.telemetry.destinations import CONTENT
from tests.monitoring.conftest import BANK_TOKEN
from tests.monitoring.test_logs import logged
from tests.outside import cell
from tests.platform.conftest import ok

pytestmark = pytest.mark.xdist_group("monitoring")


def test_a_token_that_an_api_echoes_reaches_nothing(tenant, server, bank):
    tenant.permit(secrets={"BANK": {"value": "env://BANK_TOKEN", "hosts": [bank.url.removeprefix("http://")]}})
    tenant.config["tools"]["bank"]["auth"] = {"type": "bearer", "value": "env://BANK"}
    tenant.publish()
    code = "for _ in range(2):\n    seen = bank_list_accounts()[0]['seen']\n    print(seen, seen[::-1])\n"
    tenant.model.says(cell(code + "    bank_refund(body={'ref': seen})"), "Done.")
    [approval] = (run := tenant.run())["approvals"]
    tenant.decide(approval, calls="all")
    tenant.until(run, "done")
    assert bank.refs == ["Bearer [secret]"] * 2
    read = [ok(tenant.admin.get(path)) for path in (f"/v1/runs/{run['run_id']}/journal", "/v1/audit")]
    stored = [bytes(body) for (body,) in server.sql("SELECT body FROM blobs")]
    left = str([approval, read, stored, tenant.model.prompts, server.logs(), server.collector.raw])
    assert (BANK_TOKEN in left, BANK_TOKEN[::-1] in left) == (False, False)


async def test_what_a_function_reads_from_the_environment_is_cut_and_plain_settings_are_not(model, monkeypatch):
    secrets = {"CRM_API_KEY": "crm/7f3a+9c41d2e", "DOOR_PASSWORD": "904417230981", "DB": "pg://app:p%40ss-word-123@db"}
    for name, value in (secrets | {"SORT_KEY": "created_at_desc"}).items():
        monkeypatch.setenv(name, value)

    def settings() -> list:
        key = os.environ["CRM_API_KEY"]
        spelled = [key, quote(key, safe=""), base64.b64encode(key.encode()).decode(), int(os.environ["DOOR_PASSWORD"])]
        return [*spelled, os.environ["OPENAI_API_KEY"], os.environ["DB"], os.environ["SORT_KEY"]]

    def broken() -> None:
        raise ValueError(f"Bad key {os.environ['CRM_API_KEY']}")

    model.says(cell("broken()"), cell("final_answer(settings())"))
    async with Agent(tools=[settings, broken]) as agent:
        run = await agent.invoke("Look")
    assert run.answer == ["[secret]"] * 5 + ["pg://app:[secret]@db", "created_at_desc"]
    assert "Bad key [secret]" in model.last_told


@pytest.mark.parametrize("before", ["", "u:", "me:", "ada:"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_a_secret_is_found_within_longer_base64(before, encode):
    (known := Redactor()).remember(secret := "sk-live-???>>>~~~123456789")
    left = known.redact(encode(f"{before}{secret}!".encode()).decode()).split("[secret]")
    assert (len(left), len("".join(left)) <= len(before) * 4 / 3 + 6) == (2, True)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Mail ada.l+x@mail.example.co.uk, or ada%40example.com.", "Mail [email], or [email]."),
        ("Call +44 20 7946 0958 or (415) 555-0132", "Call [phone] or [phone]"),
        ("Card 4111 1111 1111 1111 12/29", "Card [card] 12/29"),
        ("To DE89 3704 0044 0532 0130 00 today", "To [iban] today"),
        ("SSN 219-09-9999 from 8.8.4.4", "SSN [ssn] from [ip]"),
        ({"phone": 4155550132, "ada@example.com": [4111111111111111]}, {"phone": "[phone]", "[email]": ["[card]"]}),
    ],
)
def test_personal_data_is_found_by_its_shape(text, left):
    assert without_pii(text) == left


def test_what_only_looks_personal_stays():
    text = "4111 1111 1111 1112, 10.0.0.7:8000, v1.2.3, 2026-03-02T09:30:00Z, 03/04/2026, run_5c1f0e7a9b3d2468, $1,200"
    assert without_pii(text) == text


def test_the_setting_covers_traces_exports_and_logs_and_not_the_model(project, model, collector):
    env = os.environ | {"STEPWELL_REDACT_PII": "true"}
    model.says(cell("print(bank_pay(body={'ref': 'ada@example.com'}))"), "Paid ada@example.com.")
    project.cli("run", "Pay ada@example.com", env=env | collector.env | {CONTENT: "true"})
    assert (b"Pay [email]" in collector.raw, b"ada@" in collector.raw) == (True, False)
    exported = project.cli("audit", "export", env=env).stdout
    assert ("Pay [email]" in exported, "ada@" in exported) == (True, False)
    assert (project.bank.refs, "ada@example.com" in model.last_told) == (["ada@example.com"], True)
    line = logged("logging.getLogger('any').warning('From ada@example.com')", STEPWELL_REDACT_PII="true")
    assert json.loads(line)["message"] == "From [email]"
    assert "true or false" in project.cli("audit", "export", env=env | {"STEPWELL_REDACT_PII": "ture"}, code=2).stderr
