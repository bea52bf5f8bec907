"""The condition of a tool approval."""

import re

import pytest

from stepwell_protocol.config import AgentConfig
from stepwell_protocol.platform import Tenant
from stepwell_protocol.policies import ToolApproval
from stepwell_protocol.tools import Tool
from stepwell_registry.conditions import Conditions
from stepwell_registry.gate import Standing, decide
from stepwell_registry.slips import slips
from stepwell_registry.terms import Terms

BODY = {"type": "object", "properties": {"amount": {}, "to": {}, "lines": {}, "id": {"type": ["integer", "null"]}}}
PAY = Tool("bank_pay", "bank", "", {"type": "object", "properties": {"body": BODY, "dry_run": {}}})
_TAKES = {"amount": {"type": "number"}, "currency": {"type": "string", "default": "USD"}, "note": {"type": "string"}}
REFUND = Tool("bank_refund", "bank", "", {"type": "object", "properties": _TAKES})


def policy(condition, name="p", **more):
    return ToolApproval(id=name, name=name, required_tools=("bank_*",), condition=condition, source="p.md:3", **more)


@pytest.mark.parametrize(
    ("condition", "body", "asks"),
    [
        ("body.amount > 500", {"amount": 500}, False),
        ("body.amount > 500", {"amount": 500.01}, True),
        ("body.amount > 500.5", {"amount": 501}, True),
        ("body.amount > 500", {"amount": 10**30}, True),
        ("body.amount > 500", {"amount": "900"}, True),
        ("body.amount > 500", {"amount": None}, True),
        ("body.amount > 500", {}, True),
        ("has(body.amount) && body.amount > 500", {}, False),
        ("double(body.amount) * 1.2 > 500", {"amount": 417}, True),
        ("double(body.amount) * 1.2 > 500", {"amount": 416}, False),
        ("double(body.amount) == 5", {"amount": 5}, True),
        ("double(body.amount) == 5", {"amount": 6}, False),
        ("body.amount == 5", {"amount": 5.0}, True),
        ("!body.to.endsWith('@corp.example')", {"to": "a@corp.example"}, False),
        ("body.to.lowerAscii() in ['x', 'y']", {"to": "X"}, True),
        ("body.lines.exists(each, each.cents > 9)", {"lines": [{"cents": 1}, {"cents": 10}]}, True),
        ("dry_run != true", {}, True),
        ("tool == 'bank_refund' // Only refunds", {}, False),
        ("body.to", {"to": "no boolean"}, True),
    ],
)
def test_a_call_asks_unless_the_condition_is_false(condition, body, asks):
    assert bool(Conditions(PAY, [policy(condition)]).met({"body": body})) == asks


def test_of_many_policies_all_that_apply_are_found_by_priority():
    found = Conditions(PAY, [policy(f"body.amount > {n}", str(n), priority=n) for n in range(35)])
    met = [[int(each.name) for each, _ in found.met({"body": {"amount": amount}})] for amount in (0, 1, 12, 99)]
    assert met == [[*range(count)][::-1] for count in (0, 1, 12, 35)]


@pytest.mark.parametrize(
    ("condition", "args", "asks"),
    [
        ("currency == 'USD' && amount > 500", {}, True),
        ("currency == 'USD' && amount > 500", {"currency": None}, True),
        ("currency == 'EUR'", {}, False),
        ("note == 'x'", {}, True),
        ("note == 'x' && amount < 5", {}, False),
        ("has(args.note) && note == 'x'", {}, False),
    ],
)
def test_an_argument_that_is_left_out_has_its_default_or_else_asks(condition, args, asks):
    assert bool(Conditions(REFUND, [policy(condition)]).met({"amount": 900} | args)) == asks


@pytest.mark.parametrize(
    ("tiers", "approvers"),
    [
        ([(50, ()), (50, ("cfo",))], ("cfo",)),
        ([(90, ()), (10, ("lead",)), (50, ("cfo",))], ("cfo",)),
        ([(50, ("lead", "cfo")), (50, ("cfo",))], ("cfo",)),
        ([(50, ("lead",)), (50, ("cfo",))], ("role:admin",)),
    ],
)
def test_no_policy_takes_a_call_out_of_the_hands_that_another_names(tiers, approvers):
    policies = [
        policy("amount > 5" if n else None, f"p{n}", priority=priority, approvers=names)
        for n, (priority, names) in enumerate(tiers)
    ]
    ask = decide(Terms(REFUND, AgentConfig(policies=policies), Tenant()), {"amount": 9}, Standing())
    assert (ask.deciders.approvers, ask.reason.count("the policy")) == (approvers, len(tiers))


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ("body.amount >", "is not valid CEL"),
        ("body.amount > 5 and body.amount < 9", "is not valid CEL"),
        ("amount > 5", "no argument of bank_pay. That takes body, dry_run"),
        ("body.amont > 5", "Did you mean amount"),
        ("__import__('os').system('true')", "no function of CEL"),
        ("double(body.amount) > 5 && amont > 5", "`amont`, which is no function"),
        ("1 + 2", "gives no true or false"),
        ("has(body.amont) && body.amont > 5", "Did you mean amount"),
        ("double(body.amount) * 2 > 5000", r"double\(body.amount\)"),
        ("body.id == '7'", "compares `body.id` with text, but in bank_pay that is a number"),
        ("args.body.id in ['7']", "with text"),
    ],
)
def test_one_that_cannot_work_is_refused_with_its_place(condition, said):
    [slip] = slips([policy(condition)], [PAY])
    assert re.match(f"p.md:3: .*{said}", slip)


def test_a_field_that_only_some_of_the_tools_have_must_be_tested_for():
    found = [
        [*slips([policy(each)], [PAY, REFUND])] for each in ("has(args.amount) && args.amount == 5", "args.amount > 5")
    ]
    assert (found[0], "which bank_pay lacks" in found[1][0]) == ([], True)
