"""The consoles that `viz` and `demo` open."""

import os
import re
import signal
from contextlib import ExitStack

from tests.cli.test_demo import TOTAL, mail
from tests.cli.test_terminal import Terminal
from tests.console.test_doors import browser_of
from tests.outside import cell
from tests.platform.conftest import Tenant, ok
from tests.servers import Single

LINK = r"(http://[\d.:]+)(/\S*)#token=(\S+)"


def test_viz_shows_this_machine_s_run_and_a_decision_there_holds(project, model, bank):
    model.says(cell("final_answer(bank_refund(body={'ref': 'A7'}))"))
    run = project.json("run", "Refund", code=3)
    assert "no run" in project.cli("viz", "run_0", code=2).stderr
    viz = project.start("viz", run["run_id"], "--no-browser")
    url, path, token = re.match(LINK, viz.stdout.readline()).groups()
    with browser_of(url, token) as http:
        page = http.get(path).text
        assert "A7" in page and f"stepwell resume {run['run_id']}" in page
        assert ok(http.get("/api/v1/agents"))["items"] == []
        decision = f"/api/v1/approvals/{run['approvals'][0]['id']}/decision"
        ok(http.post(decision, json={"decision": "approve"}, headers=http.proof))
    viz.send_signal(signal.SIGINT)
    assert (viz.wait(60), bank.refs) == (0, [])
    assert project.json("resume", run["run_id"])["answer"] == {"receipt": "A7"}


def test_viz_opens_a_server_s_console_without_giving_the_key_away(project, single, tmp_path):
    key, opened = single.key("default", "ada", "user"), tmp_path / "opened"
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o755)
    env = os.environ | {"STEPWELL_URL": single.url, "STEPWELL_TOKEN": key, "BROWSER": str(browser)}
    shown = project.cli("viz", env=env).stdout
    url, path, token = re.match(LINK, shown).groups()
    assert (opened.read_text(), path) == (shown, "/runs") and key not in shown
    with browser_of(url, token) as http:
        assert ok(http.get("/api/v1/me"))["user"] == "ada"


def test_the_demo_s_console_answers_while_the_terminal_waits_and_leaves_no_agent(project, model):
    model.says(TOTAL, mail("team@garnet.example"), TOTAL, TOTAL)
    terminal = Terminal(project, "demo")
    url, _, token = re.search(LINK, terminal.expect("Approve?")).groups()
    with browser_of(url, token) as http:
        assert "team@garnet.example" in http.get("/approvals").text
        terminal.type("y")
        terminal.expect("Or chat in the console")
        ok(http.patch("/api/v1/agents/demo/draft", json={"mode": "fast"}, headers=http.proof))
        for draft in (False, True):
            task = {"agent": "demo", "input": "Total?", "wait": True, "draft": draft}
            assert ok(http.post("/api/v1/runs", json=task, headers=http.proof))["answer"] == "$4,759,000"
    terminal.type("/quit")
    terminal.expect("stepwell viz")
    assert (terminal.process.wait(60), project.sql("SELECT live FROM agents")) == (0, [(None,)])


def test_viz_leaves_a_server_s_run_to_that_server(project, model, bank, tmp_path):
    with Single(tmp_path / "server", model.env) as server, ExitStack() as closing:
        (tenant := Tenant(server, model, bank, closing)).publish()
        model.says(cell("final_answer(bank_refund(body={'ref': 'A7'}))"))
        run = tenant.run()
        server.processes["gateway"].drain()
        viz = project.start("viz", "--no-browser", env=os.environ | {"STEPWELL_HOME": str(server.folder / "home")})
        url, _, token = re.match(LINK, viz.stdout.readline()).groups()
        with browser_of(url, token) as http:
            decision = f"/api/v1/approvals/{run['approvals'][0]['id']}/decision"
            ok(http.post(decision, json={"decision": "approve"}, headers=http.proof))
        server.processes["gateway"].start()
        server.wait_until_ready()
        assert tenant.until(run, "done")["answer"] == {"receipt": "A7"}
