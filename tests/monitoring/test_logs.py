"""A server's log."""

import json
import logging
import subprocess
import sys

import pytest

from tests.monitoring.conftest import BANK_TOKEN
from tests.outside import cell
from tests.servers import STEPWELL, eventually

pytestmark = pytest.mark.xdist_group("monitoring")


def lines(server):
    return [json.loads(line) for each in server.processes.values() for line in each.log.read_text().splitlines()]


def logged(program, **env):
    prelude = "import logging, os\nfrom stepwell_chassis.telemetry import logs\nlogs.set_up(os.environ, 'planner')\n"
    return subprocess.run([sys.executable, "-c", prelude + program], env=env, capture_output=True, text=True).stderr


def test_every_line_is_json_and_a_run_s_lines_have_its_ids_and_none_of_its_words(tenant, server, bank):
    tenant.permit(secrets={"BANK": {"value": "env://BANK_TOKEN", "hosts": [bank.url.removeprefix("http://")]}})
    tenant.config["tools"]["bank"]["auth"] = {"type": "bearer", "value": "env://BANK"}
    tenant.publish()
    tenant.model.says(cell("print(bank_list_accounts())\nbank_refund(body={'ref': 'private'})"), "A private answer.")
    [approval] = (run := tenant.run("A private task"))["approvals"]
    tenant.decide(approval, reason="A private reason")

    def of_run():
        return [line for line in lines(server) if line.get("run_id") == run["run_id"]]

    eventually(lambda: "run.ended" in [line.get("event") for line in of_run()])
    events = ["run.created", "call.finished", "run.waiting", "approval.settled", "call.finished", "run.ended"]
    assert sorted(line["event"] for line in of_run()) == sorted(events)
    trace = server.collector.trace(run["run_id"], 1)[0].trace
    assert {(line["trace_id"], line["tenant"], line["agent"]) for line in of_run()} == {(trace, tenant.name, "bank")}
    assert all(line.keys() >= {"time", "level", "service", "logger", "message"} for line in lines(server))
    kept = ("private", "owner-0", BANK_TOKEN, "sk-scripted", server.token, tenant.user.headers["Authorization"][7:])
    assert [each for each in kept if each in server.logs()] == []


def test_a_model_s_fault_is_logged_with_its_fix_and_without_the_provider_s_words(tenant, server):
    tenant.permit(models={"default": ["openai:first", "openai:second"]})
    tenant.publish()
    tenant.model.says(400, 401)
    run = tenant.run()
    assert "scripted 401" in run["error"]
    said = " ".join(line["message"] for line in lines(server) if line.get("run_id") == run["run_id"])
    assert ("Trying openai:second" in said, "Set OPENAI_API_KEY" in said, "scripted 40" in said) == (True, True, False)


def test_what_the_mcp_client_or_a_validator_quotes_is_left_out():
    program = """
from pydantic import TypeAdapter
try:
    TypeAdapter(int).validate_python("priv" + "ate")
except ValueError as error:
    logging.getLogger("mcp.client.stdio").exception("Failed to parse %s", error)
    logging.getLogger("uvicorn.error").exception("It broke.")
"""
    said = logged(program)
    assert ["ValidationError" in json.loads(line)["exception"] for line in said.splitlines()] == [True, True]
    assert "private" not in said


def test_secrets_leave_messages_and_exceptions_whoever_logs_them():
    program = """
log = logging.getLogger("some.library")
log.warning("to %s as %s", os.environ["STEPWELL_DATABASE_URL"], os.environ["CRM_TOKEN"])
log.warning("Authorization: Bearer unknown-to-us and https://x.test/?api_key=also-unknown&page=2")
log.warning("too few %s %s", os.environ["CRM_TOKEN"])
log.info("Other libraries quote requests at this level.")
try:
    raise ValueError("two\\nlines " + os.environ["CRM_TOKEN"])
except ValueError:
    log.exception("It broke.")
"""
    said = logged(program, STEPWELL_DATABASE_URL="postgresql://app:p%40ss-word@db/app", CRM_TOKEN="crm-1234567")
    *plain, fault = map(json.loads, said.splitlines())
    assert [line["message"] for line in plain] == [
        "to postgresql://app:[secret]@db/app as [secret]",
        "Authorization: Bearer [secret] and https://x.test/?api_key=[secret]&page=2",
        "too few %s %s",
    ]
    assert (fault["level"], fault["exception"].endswith("ValueError: two\nlines [secret]")) == ("error", True)


def test_the_working_directory_is_no_password():
    said = logged(
        "logging.getLogger('any').warning('In /srv/agents as hunter22')", PWD="/srv/agents", DB_PWD="hunter22"
    )
    assert json.loads(said)["message"] == "In /srv/agents as [secret]"


def test_a_fault_that_ends_a_process_or_a_thread_is_a_line_too():
    program = """
import threading
def fail():
    raise RuntimeError(os.environ["CRM_TOKEN"])
(thread := threading.Thread(target=fail)).start()
thread.join()
fail()
"""
    faults = [json.loads(line)["exception"] for line in logged(program, CRM_TOKEN="crm-1234567").splitlines()]
    assert [fault.rpartition("\n")[2] for fault in faults] == ["RuntimeError: [secret]"] * 2


def test_as_text_a_message_cannot_forge_a_line():
    said = logged(f"logs.note({logging.WARNING}, 'e', 'a\\nb\\x1b[0m')", STEPWELL_LOG_FORMAT="text")
    assert said.endswith(" warning a\\nb\\x1b[0m\n")


@pytest.mark.parametrize(("name", "advice"), [("LEVEL", "debug, info, warning, error"), ("FORMAT", "json or text")])
def test_a_wrong_setting_stops_the_start(monkeypatch, name, advice):
    monkeypatch.setenv(f"STEPWELL_LOG_{name}", "loud")
    done = subprocess.run([*STEPWELL, "service", "sandbox", "--port", "0"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, advice in done.stderr) == (2, True)
