"""The condition of a tool approval."""

import pytest

from stepwell_protocol.errors import BadConfig
from stepwell_protocol.policies import ToolApproval
from stepwell_protocol.tools import Tool
from stepwell_registry.conditions import Conditions

BODY = {"type": "object", "properties": {"amount": {}, "to": {}, "lines": {}}}
PAY = Tool("bank_pay", "bank", "", {"type": "object", "properties": {"body": BODY, "dry_run": {}}})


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
    assert bool(Conditions(PAY, [policy(condition)]).first({"body": body})[0]) == asks


def test_of_many_policies_the_highest_that_applies_decides():
    found = Conditions(PAY, [policy(f"body.amount > {n}", str(n), priority=n) for n in range(35)])
    names = [(each := found.first({"body": {"amount": amount}})[0]) and each.name for amount in (0, 1, 12, 99)]
    assert names == [None, "0", "11", "34"]


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ("body.amount >", "is not valid CEL"),
        ("body.amount > 5 and body.amount < 9", "is not valid CEL"),
        ("amount > 5", "no argument of bank_pay. That takes body, dry_run"),
        ("body.amont > 5", "Did you mean amount"),
        ("__import__('os').system('true')", "no function of CEL"),
        ("1 + 2", "gives no true or false"),
    ],
)
def test_one_that_cannot_work_is_refused_with_its_place(condition, said):
    with pytest.raises(BadConfig, match=f"^p.md:3: .*{said}"):
        Conditions(PAY, [policy(condition)])
