"""The real CLI, on this machine."""

import json
import signal
from textwrap import dedent
from xml.etree import ElementTree

import yaml

from tests.evals.references import READERS, REFERENCES
from tests.outside import cell, closed_port

REFUND = cell("bank_refund(body={'ref': 'A', 'amount': 900})\nfinal_answer('Refunded')")
REFUNDED = {"writes": [{"tool": "bank_refund", "args": {"body": {"ref": "A"}}}]}
MARKUP = "<script>alert(1)</script>\x1b]]>\uffff"


def write(project, **cases):
    listed = [{"name": name, "task": name} | case for name, case in cases.items()]
    (project.folder / "cases.yaml").write_text(yaml.safe_dump(listed))


def script(model, **replies):
    """By the latest task, and then by how many replies it has had."""

    def reply(messages):
        at = max(at for at, each in enumerate(messages) if each["role"] == "user" and task_of(each) in replies)
        given = replies[task_of(messages[at])]
        return given[(len(messages) - at) // 2] if isinstance(given, list) else given

    def task_of(message):
        return message["content"].split()[-1]

    model.always = reply


def outcomes(report):
    return {trial["case"]: trial["outcome"] for trial in report["trials"]}


def statuses(project):
    return {status for (status,) in project.sql("SELECT status FROM runs")}


def test_two_configs_with_repeats_give_pass_k_cost_and_three_reports(project, model):
    write(project, steady={"expect": {"answer": 12}}, shaky={"expect": {"keywords": [["fine", "good"]]}})
    priced = {"name": "openai:scripted", "prices": {"input": 1000, "output": 0}}
    (project.folder / "new.yaml").write_text(yaml.safe_dump({"instructions": "NEW", "model": priced}))
    shaky = iter(["Good.", MARKUP])

    def reply(messages):
        if "NEW" not in messages[0]["content"]:
            return "It is 120."
        return "Twelve." if messages[-1]["content"] == "steady" else next(shaky)

    model.always = reply
    both = ("eval", "--config", "stepwell.yaml", "--config", "new.yaml", "--repeats", "2", "--jobs", "4")
    report = project.json(*both, "--threshold", "0.5", "--junit", "out/a.xml", "--html", "a.html")
    figures = [(it["name"], it["pass_k"], it["tokens"], it["cost_usd"]) for it in report["sides"]]
    assert figures == [("stepwell.yaml", [0, 0], 440, None), ("new.yaml", [0.75, 0.5], 440, 0.4)]
    suites = ElementTree.parse(project.folder / "out" / "a.xml").getroot()
    assert [(each.get("tests"), each.get("failures"), len(each.findall("*/failure"))) for each in suites] == [
        ("4", "4", 4),
        ("4", "1", 1),
    ]
    page = (project.folder / "a.html").read_text("utf-8")
    assert ("<script" in page, "&lt;script&gt;alert(1)" in page) == (False, True)
    shaky = iter(["Good.", "Bad."])
    shown = project.cli(*both, "--threshold", "0.51", code=1).stdout
    assert 'The answer lacks "fine" or "good".' in shown
    assert "pass^2 of new.yaml is 50%, which is below the threshold of 51%." in shown


def test_only_what_a_case_or_a_flag_says_is_decided_and_nothing_stays_parked(project, model, bank):
    asks = cell("final_answer(ask_user('Which?'))")
    script(model, unsaid=REFUND, approved=REFUND, denied=[REFUND, "I may not."], asks=asks, unanswered=asks)
    write(
        project,
        unsaid={"expect": REFUNDED},
        approved={"approve": "bank_ref*", "expect": REFUNDED},
        denied={"deny": "bank_refund", "expect": {"keywords": "may not", "writes": []}},
        asks={"replies": "The blue one", "expect": {"answer": "blue", "writes": []}},
        unanswered={"approve": True, "expect": {"writes": []}},
    )
    report = project.json("eval", code=1)
    assert [name for name, outcome in outcomes(report).items() if outcome != "passed"] == ["unsaid", "unanswered"]
    assert "approve: bank_refund" in report["trials"][0]["faults"][0]
    assert (bank.refs, statuses(project)) == (["A"], {"done", "cancelled"})
    report = project.json("eval", "--case", "unsaid", "--case", "denied", "--approve", "bank_refund")
    assert (report["ok"], bank.refs) == (True, ["A", "A"])
    trail = project.cli("audit", "export").stdout
    assert 'as the case \\"approved\\" says' in trail
    assert "as --approve says" in trail


def test_an_outside_cause_is_an_error_and_not_a_wrong_answer(project, model, bank):
    pay = cell("bank_pay(body={'ref': 'P'})")
    script(model, keyless=401, doubted=pay, endless=[cell("print(1)"), cell("print(2)")])
    project.configure(limits={"cells": 1})
    write(project, **{name: {"expect": {"writes": []}} for name in ("keyless", "doubted", "endless")})
    bank.faults.append("drop")
    report = project.json("eval", code=1)
    assert outcomes(report) == {"keyless": "error", "doubted": "error", "endless": "failed"}
    assert (bank.refs, statuses(project)) == (["P"], {"failed", "cancelled"})
    project.configure(bank={"base_url": closed_port()})
    model.says("The bank is away.")
    write(project, away={"expect": {"answer": 3}})
    assert outcomes(project.json("eval", code=1)) == {"away": "error"}


def test_read_only_skips_cases_that_write_and_fails_an_agent_that_tries(project, model, bank):
    script(model, sneaks=[cell("bank_pay(body={'ref': 'P'})"), "3"])
    write(project, refund={"approve": True, "expect": REFUNDED}, sneaks={"expect": {"answer": 3, "writes": []}})
    report = project.json("eval", "--read-only", code=1)
    assert (outcomes(report), report["skipped"], bank.refs) == ({"sneaks": "failed"}, ["refund"], [])


def test_ctrl_c_keeps_the_results_so_far_and_ends_the_run(project, model):
    write(project, **{name: {"expect": {"answer": 1}} for name in ("first", "held", "never")})
    model.says("1", model.HOLD)
    process = project.start("eval", "--json", "--threshold", "0", "--junit", "a.xml")
    model.holding.get(timeout=60)
    process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, report["ok"], outcomes(report)) == (130, False, {"first": "passed"})
    assert statuses(project) == {"done", "cancelled"}
    assert len(ElementTree.parse(project.folder / "a.xml").findall("*/*/skipped")) == 2


def test_a_conversation_becomes_a_case_that_it_passes_reworded_and_a_wrong_one_fails(project, model, bank):
    owners = cell("rows = bank_list_accounts()\nfinal_answer(f\"The last of {len(rows)} is {rows[-1]['owner']}.\")")
    paying = cell("final_answer(bank_pay(body={'ref': rows[-1]['owner']}))")
    model.says(owners, paying)
    project.cli("run", "Who is last?", "--thread", "t")
    run = project.json("run", "Pay them", "--thread", "t")
    assert project.json("eval", "add", run["run_id"]) == {
        "name": "who-is-last",
        "task": "Who is last?",
        "expect": {"keywords": ["owner-2", "3"], "writes": []},
        "then": [
            {"task": "Pay them", "expect": {"writes": [{"tool": "bank_pay", "args": {"body": {"ref": "owner-2"}}}]}}
        ],
    }
    model.says(owners.replace("The last of", "Among these"), paying, owners, paying.replace("-1", "0"))
    report = project.json("eval", "--repeats", "2", code=1)
    assert [trial["outcome"] for trial in report["trials"]] == ["passed", "failed"]


def test_the_shipped_cases_start_from_fresh_data_each_time(project, model):
    model.always = cell(f"{READERS}{dedent(REFERENCES['duplicate-contact'])}\nfinal_answer(answer)")
    shown = project.cli("eval", "--demo", "--case", "duplicate-contact", "--repeats", "2").stdout
    assert "pass^2 is 100%" in shown


def test_cugas_file_names_tools_and_arguments_its_own_way(project, model):
    model.says(cell("bank_list_accounts(page_size=2)\nbank_pay(body={'ref': 'P'})\nfinal_answer('Paid 9700000')"))
    calls = [{"name": "bank_pay", "args": {"ref": "P"}}, {"name": "bank_listAccounts", "args": {"page-size": 2}}]
    output = {"response": "Paid $9,700,000", "keywords": ["9,700,000"], "tool_calls": calls}
    case = {"name": "pay", "description": "", "intent": "Pay", "expected_output": output}
    (project.folder / "cuga.json").write_text(json.dumps([{"name": "bank", "test_cases": [case]}]))
    [side] = project.json("eval", "cuga.json", "--tag", "bank")["sides"]
    assert side["scores"] == {"keywords": 1, "tool_calls": 1, "response": 0.8889}
