"""The real CLI, against real servers."""

import json
import signal

import pytest
import yaml

from tests.cli.test_terminal import Terminal
from tests.outside import cell, closed_port
from tests.platform.conftest import ok

REFUND = cell("bank_list_accounts()\nfinal_answer(bank_refund(body={'ref': 'A', 'amount': 900}))")


@pytest.fixture
def log_in(tenant, monkeypatch):
    def with_role(role):
        monkeypatch.setenv("STEPWELL_URL", tenant.server.url)
        monkeypatch.setenv("STEPWELL_TOKEN", tenant.server.key(tenant.name, f"{role}-ada", role))

    return with_role


@pytest.fixture
def remote(project, tenant, log_in):
    """Its local config has no name, and the tenant has one agent."""
    tenant.publish()
    log_in("admin")
    return project


def write(project, tenant, **settings):
    project.file.write_text(yaml.safe_dump({"name": "sales"} | tenant.config | settings))


def test_a_run_parks_and_a_decision_wakes_it(remote, tenant, bank):
    tenant.model.says(REFUND)
    run = remote.json("run", "Refund", code=3)
    [approval] = remote.json("approvals", "list")
    assert (run["approvals"], run["agent"], run["user"]) == ([approval], "bank", "admin-ada")
    assert "carries the run on" in remote.cli("approvals", "approve", approval["id"]).stdout
    done = tenant.until(run, "done")
    assert remote.json("resume", run["run_id"]) == done
    assert remote.json("runs", "list", "--limit", "1") == [done]
    assert "bank_refund: approved by admin-ada" in remote.cli("runs", "show", run["run_id"]).stdout
    assert (bank.refs, (remote.folder / "home").exists()) == (["A"], False)


def test_a_failed_run_is_resumed_and_an_interrupted_one_goes_on(remote, tenant):
    tenant.model.says(401, "Hello.", tenant.model.HOLD)
    failed = remote.json("run", "Greet", code=1)
    assert remote.cli("resume", failed["run_id"]).stdout == "Hello.\n"
    process = remote.start("run", "Think")
    tenant.model.holding.get(timeout=60)
    # The model may be asked before the command has read its run's id.
    remote.cli("runs", "show", "run_missing", code=2)
    process.send_signal(signal.SIGINT)
    *_, run_id = process.communicate(timeout=60)[1].split()
    assert (process.returncode, remote.json("runs", "cancel", run_id)["status"]) == (130, "cancelled")


def test_tools_print_as_they_do_locally(project, tenant, log_in):
    commands = [("list",), ("search", "refund"), ("describe", "bank_pay", "body"), ("check",), ("accept",)]
    commands.append(("call", "bank_list_accounts", "--args", '{"page-size": 2}'))
    here = [project.json("tools", *words) for words in commands]
    tenant.publish()
    log_in("builder")
    assert [project.json("tools", *words) for words in commands] == here
    assert project.json("tools", "call", "bank_refund", "--args", '{"body": {"ref": "A"}}', code=3)["approvals"]


def test_the_agent_is_the_option_else_the_variable_else_the_config_s(remote, tenant, monkeypatch):
    tenant.model.always = "Hello."
    tenant.publish("sales")
    assert "has bank, sales" in remote.cli("run", "Greet", code=2).stderr
    write(remote, tenant)
    assert remote.json("run", "Greet")["agent"] == "sales"
    monkeypatch.setenv("STEPWELL_AGENT", "bank")
    assert remote.json("run", "Greet")["agent"] == "bank"
    assert remote.json("run", "Greet", "--agent", "sales")["agent"] == "sales"


def test_a_chat_with_the_draft_keeps_its_variables(remote, tenant):
    ok(tenant.builder.put("/v1/agents/bank/draft", json=tenant.config | {"instructions": "Be brief."}))
    tenant.model.says(cell("x = 6\nfinal_answer(x)"), cell("final_answer(x * 7)"))
    said = remote.cli("chat", "--draft", typed="Six\nTimes seven\n")
    assert (said.stdout, said.stderr.split()[-1]) == ("6\n42\n", "--draft")
    assert "Be brief." in tenant.model.prompts[0][0]["content"]


def test_a_terminal_shows_the_run_live_and_asks(remote, tenant, bank):
    tenant.model.says(REFUND)
    bank.faults = ["hold"]
    terminal = Terminal(remote, "run", "Refund")
    assert "final_answer(bank_refund(" in terminal.expect("→ bank_list_accounts()")
    bank.let_go.set()
    assert '"amount": 900' in terminal.expect("Approve?")
    terminal.type("y")
    rest = terminal.expect('"receipt": "A"\r\n}')
    assert (rest.count("→ bank_refund("), rest.count("bank_list_accounts")) == (1, 0)
    assert (terminal.process.wait(60), bank.refs) == (0, ["A"])


def test_a_caller_who_may_not_approve_is_told_who_can(remote, tenant, log_in):
    log_in("user")
    tenant.model.says(REFUND)
    terminal = Terminal(remote, "run", "Refund")
    terminal.expect("Ask any approver or any admin.")
    assert "Approve?" not in terminal.expect("stepwell resume")
    assert terminal.process.wait(60) == 3


def test_the_doctor_tries_the_server_the_token_and_each_app(remote, tenant, monkeypatch):
    def checks(code):
        return {each["check"]: each["ok"] for each in remote.json("doctor", code=code)["checks"]}

    tenant.model.says("OK", 401)
    passed = dict.fromkeys(["server", "token", "agent", "config", "store", "queue", "sandbox", "tools.bank"], True)
    assert (checks(0), checks(1)) == (passed | {"model": True}, passed | {"model": False})
    monkeypatch.setenv("STEPWELL_TOKEN", "sw_wrong")
    assert checks(2) == {"server": True, "token": False}
    monkeypatch.setenv("STEPWELL_URL", closed_port())
    assert checks(1) == {"server": False}


def test_a_config_in_git_is_compared_pushed_published_and_rolled_back(project, tenant, log_in):
    log_in("builder")
    write(project, tenant)
    assert project.json("agents", "diff", code=1)["live"] is None
    assert project.json("agents", "list") == []
    assert project.json("agents", "push") == {"agent": "sales", "revision": 1, "changed": True}
    assert project.json("agents", "validate") == {"ok": True, "tools": 4, "problems": []}
    project.cli("agents", "publish", "--note", "First", "--revision", "1")
    write(project, tenant, mode="balanced")
    assert project.cli("agents", "diff").stdout == ""
    write(project, tenant, instructions="Be brief.")
    assert "+instructions: Be brief." in project.cli("agents", "diff", code=1).stdout
    project.cli("agents", "push")
    assert project.json("agents", "publish")["version"] == 2
    assert project.cli("agents", "rollback").stdout == "Version 1 of sales is live.\n"
    versions = [(each["note"], each["live"]) for each in project.json("agents", "versions")]
    assert versions == [("", False), ("First", True)]


def test_a_push_replaces_no_unpublished_edit_that_it_has_not_seen(project, tenant, log_in):
    def edit_elsewhere(text):
        ok(tenant.builder.put("/v1/agents/sales/draft", json={"instructions": text}))

    def push(text, *options, code=0):
        write(project, tenant, instructions=text)
        said = project.cli("agents", "push", *options, code=code)
        assert (ok(tenant.builder.get("/v1/agents/sales/draft"))["instructions"] == text) == (code == 0)
        return said.stdout + said.stderr

    log_in("builder")
    tenant.publish("sales")
    push("Over what is kept as a version")
    push("Over its own last push")
    assert "was already" in push("Over its own last push")
    edit_elsewhere("Theirs")
    assert "--revision 4" in push("Mine", code=2)
    assert "+instructions: Theirs" in project.cli("agents", "diff", "--draft", code=1).stdout
    push("Mine", "--revision", "3", code=2)
    push("Mine", "--revision", "4")
    edit_elsewhere("Theirs again")
    project.cli("agents", "publish", "--revision", "5", code=2)
    push("Mine", "--force")


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"auth": {"type": "bearer", "value": "tok-5f2a9c77"}}, "`tools.bank.auth.value` may hold a secret"),
        ({"headers": {"Accept": "*/*", "X-Api-Key": "tok-5f2a9c77"}}, "`tools.bank.headers.X-Api-Key`"),
        ({"base_url": "http://tok-5f2a9c77@127.0.0.1"}, "`tools.bank.base_url`"),
        ({"openapi": "http://127.0.0.1/spec?api_key=tok-5f2a9c77"}, "`tools.bank.openapi`"),
        ({"tools": {"own": {"command": "serve", "args": ["--token", "tok-5f2a9c77"]}}}, "`tools.own.args.1`"),
        (
            {"tools": {"pc": {"desktop": {"grounding": {"detector": {"url": "http://127.0.0.1/?key=tok-5f2a9c77"}}}}}},
            "`tools.pc.desktop.grounding.detector.url`",
        ),
        ({"tools": "bank.json"}, "`tools` names a file"),
        ({"name": None}, "has no `name`"),
    ],
)
def test_a_file_that_must_not_be_pushed_is_not_sent(project, bank, monkeypatch, settings, told):
    monkeypatch.setenv("STEPWELL_URL", closed_port())
    monkeypatch.setenv("STEPWELL_TOKEN", "sw_unused")
    top = settings if settings.keys() & {"tools", "name"} else {}
    project.configure({} if top else settings, **{"name": "sales"} | top)
    said = project.cli("agents", "push", code=2).stderr
    assert (told in said, "tok-5f2a9c77" in said) == (True, False), said


def test_the_operator_makes_lists_and_revokes_a_key(remote, tenant, monkeypatch):
    monkeypatch.setenv("STEPWELL_TOKEN", tenant.server.token)
    made = remote.cli("keys", "create", "bob", "--role", "user", "--role", "approver", "--tenant", tenant.name)
    with tenant.server.http(token := made.stdout.strip()) as bob:
        assert ok(bob.get("/v1/me")) == {"tenant": tenant.name, "user": "bob", "roles": ["user", "approver"]}
        [key] = [each for each in remote.json("keys", "list", "--tenant", tenant.name) if each["user"] == "bob"]
        assert token not in json.dumps(key) + made.stderr
        assert remote.json("keys", "revoke", key["id"])["revoked_at"]
        assert bob.get("/v1/me").status_code == 401
