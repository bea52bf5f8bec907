"""Lists, rates and budgets, as an agent's config and its tenant's entry set them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.outside import cell
from tests.platform.conftest import Tenant, ok
from tests.servers import Cluster, lacking

PAY = cell("final_answer(bank_pay(body={'ref': 'a'}))")
MANY = cell(
    "import asyncio\nawait asyncio.gather(*(bank_pay(body={'ref': str(n)}) for n in range(5)))\nfinal_answer(0)"
)


def obeying(code):
    """The model tries once, and then answers with what it was told."""
    return lambda messages: code if len(messages) == 2 else messages[-1]["content"]


def at_once(tenant, count):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: tenant.run(), range(count)))


def test_each_list_denies_by_itself(tenant):
    tenant.model.always = obeying(PAY)
    cases = [
        ({"deny": ["bank_p*"]}, {}, "this agent's deny list"),
        ({"roles": {"user": {"deny": ["bank_pay"]}}}, {}, "this agent's deny list for the role user"),
        ({}, {"allow": ["bank_list_*"]}, "not on this tenant's allowlist"),
        ({"allow": ["bank_pay"]}, {"deny": ["bank_pay"]}, "this tenant's deny list"),
        ({}, {"roles": {"user": {"allow": []}}}, "not on this tenant's allowlist for the role user"),
        ({}, {"read_only": True}, "this run is read-only"),
    ]
    for agent, entry, why in cases:
        tenant.permit(**entry)
        tenant.publish(**agent)
        assert why in tenant.run()["answer"]
    tenant.permit(roles={"builder": {"deny": ["*"]}})
    assert "this run is read-only" in tenant.run(read_only=True)["answer"]
    assert tenant.bank.refs == []
    assert tenant.run()["answer"] == {"receipt": "a"}


def test_an_approved_call_meets_the_tenant_s_rules_as_they_are_then(tenant):
    tenant.publish()
    tenant.model.always = obeying(cell("bank_refund(body={'ref': 'a'})"))
    run = tenant.run()
    tenant.permit(deny=["bank_refund"])
    tenant.decide(run["approvals"][0])
    assert ("this tenant's deny list" in tenant.until(run, "done")["answer"], tenant.bank.refs) == (True, [])


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"rate_limits": [{"tools": ["bank_pay"], "calls": 7, "seconds": 3600}]}, "rate limit of 7 in 3600 s"),
        ({"daily_budget": {"ceiling": 7}}, "this tenant has used up today's budget"),
    ],
    ids=["rate", "budget"],
)
def test_runs_side_by_side_share_a_limit_exactly(tenant, entry, why):
    tenant.permit(**entry)
    tenant.publish()
    tenant.model.always = obeying(MANY)
    answers = [str(run["answer"]) for run in at_once(tenant, 4)]
    assert len(tenant.bank.refs) == 7
    assert sum(why in answer for answer in answers) >= 3


@pytest.mark.slow
def test_replicas_share_a_rate_limit(tmp_path, model, bank):
    if why := lacking():
        pytest.skip(why)
    with ExitStack() as closing:
        cluster = closing.enter_context(Cluster(tmp_path, model.env, replicas={"registry": 2, "planner": 2}))
        (tenant := Tenant(cluster, model, bank, closing)).publish(rate_limits=[{"calls": 22, "seconds": 3600}])
        model.always = obeying(MANY)
        at_once(tenant, 12)
        deniers = [
            name for name in ("registry", "registry-2") if "call.denied" in (tmp_path / f"{name}.log").read_text()
        ]
    assert (len(bank.refs), len(deniers)) == (22, 2)


def test_a_rate_limit_can_be_for_each_user_and_ends_with_its_window(tenant):
    tenant.publish(rate_limits=[{"calls": 1, "per": "user"}])
    tenant.model.always = obeying(PAY)
    tenant.run()
    assert "for each user is used up" in tenant.run()["answer"]
    ok(tenant.member("user", "other").post("/v1/runs", json={"agent": "bank", "input": "Go", "wait": True}))
    tenant.server.sql(f"""UPDATE meters SET state = '{{"amounts": [[1, 1]]}}' WHERE tenant_id = '{tenant.name}'""")
    tenant.run()
    assert tenant.bank.refs == ["a"] * 3


def test_runs_side_by_side_pass_a_day_s_tokens_by_less_than_one_reply_and_can_go_on_later(tenant):
    tenant.permit(daily_budget={"tokens": 300})
    tenant.publish()
    tenant.model.always = "Done."
    runs = at_once(tenant, 6)
    held = [run for run in runs if run["status"] == "failed"]
    assert (len(tenant.model.prompts), len(held)) == (3, 3)
    assert held[0]["resumable"] and "daily_budget.tokens is 300" in held[0]["error"]
    tenant.permit(daily_budget={"tokens": 1000})
    ok(tenant.user.post(f"/v1/runs/{held[0]['run_id']}/resume"))
    assert tenant.until(held[0], "done")["answer"] == "Done."
