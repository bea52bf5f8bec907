"""A plan that waits for approval, and a question that waits for its answer."""

import pytest

from tests.outside import cell

PAY = cell("bank_pay(body={'ref': 'a'})\nfinal_answer('paid')")


@pytest.fixture
def planning(project):
    project.configure(approvals={"plan": True})
    return project


@pytest.mark.both_wirings
async def test_nothing_runs_until_a_plan_is_approved_and_guidance_gets_a_new_one(planning, model, bank):
    model.says(PAY, "1. Pay a.", PAY)
    async with planning.agent() as agent:
        run = await agent.invoke("Pay a")
        [first] = run.approvals
        assert (first.kind, first.args, bank.refs) == ("plan", {"plan": PAY}, [])
        await agent.deny(first.id, reason="Use words")
        [second] = (await agent.resume(run.run_id)).approvals
        assert (second.args, "Use words" in model.last_told) == ({"plan": "1. Pay a."}, True)
        await agent.approve(second.id, args={"plan": "1. Pay a, once."})
        run = await agent.resume(run.run_id)
        assert (await agent.verify_audit()).breaks == []
    assert (run.answer, bank.refs, run.usage.model_calls) == ("paid", ["a"], 3)
    assert "1. Pay a, once." in model.last_told


async def test_an_approved_plan_approves_no_call_and_no_later_task(planning, model, bank):
    model.says("1. Refund a.", cell("bank_refund(body={'ref': 'a'})\nfinal_answer('sent')"), "1. Refund b.")
    async with planning.agent() as agent:
        run = await agent.invoke("Refund a", thread_id="t")
        for kind in ("plan", "call"):
            assert ([each.kind for each in run.approvals], bank.refs) == ([kind], [])
            await agent.approve(run.approvals[0].id)
            run = await agent.resume(run.run_id)
        assert run.status == "done"
        assert [each.kind for each in (await agent.invoke("Refund b", thread_id="t")).approvals] == ["plan"]


@pytest.mark.parametrize("late", [False, True])
async def test_a_plan_that_is_refused_or_expires_ends_the_run(planning, model, bank, late):
    model.says("", "1. Pay a.", PAY)
    async with planning.agent() as agent:
        run = await agent.invoke("Pay a")
        planning.sql("UPDATE approvals SET expires_at = 1") if late else await agent.deny(run.approvals[0].id)
        run = await agent.resume(run.run_id)
        assert (await agent.verify_audit()).breaks == []
    assert (run.status, bank.refs, len(model.prompts)) == ("cancelled", [], 2)
    assert run.error == ("Nobody approved the plan before its deadline." if late else "A person refused the plan.")


@pytest.mark.both_wirings
async def test_an_answer_returns_to_the_code_and_counts_as_the_user_s_words(project, model, bank):
    project.configure(bank={"sensitive": {"bank_pay": ["body.ref"]}})
    model.says(cell("bank_list_accounts()\nref = ask_user('Whom?')\nfinal_answer(bank_pay(body={'ref': ref}))"))
    async with project.agent() as agent:
        run = await agent.invoke("Pay somebody")
        [question] = run.approvals
        assert (question.kind, question.args) == ("question", {"question": "Whom?"})
        await agent.answer(question.id, "acct-9")
        run = await agent.resume(run.run_id)
        assert (await agent.verify_audit()).breaks == []
    assert (run.answer, "ask_user(question" in model.prompts[0][0]["content"]) == ({"receipt": "acct-9"}, True)


async def test_an_agent_that_nobody_attends_has_no_questions(project, model):
    project.configure(approvals={"questions": False})
    model.says(cell("ask_user('Whom?')"), "I cannot ask.")
    async with project.agent() as agent:
        assert (await agent.invoke("Pay somebody")).status == "done"
    assert "ask_user" not in model.prompts[0][0]["content"]
