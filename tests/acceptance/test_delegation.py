"""Teams of agents: each delegation is a run of its own, behind the same gate."""

import asyncio
import signal

import pytest
import yaml

from tests.outside import cell

pytestmark = pytest.mark.both_wirings


def by_task(**programs):
    """A model for a whole team. A task names its program by its last word, and a list has a reply for each turn."""

    def reply(messages):
        turns = [each["content"] for each in messages if each["role"] == "user"]
        known = programs[turns[0].split()[-1]]
        return cell(known[len(turns) - 1] if isinstance(known, list) else known)

    return reply


def team(project, *, levels=2, bank=None, member=None, **settings):
    """The bank is the lowest agent's alone."""
    source = project.source() | (bank or {})
    config = {"tools": {"bank": source}, "description": "Pays and refunds"} | (member or {})
    for _ in range(levels - 1):
        config = {"agents": {"clerk": config}}
    project.write(config | settings)


THREE = by_task(
    top='final_answer(["top", delegate_to_clerk("Do middle")])',
    middle='final_answer(["middle", delegate_to_clerk("Do bottom")])',
    bottom='bank_pay(body={"ref": "a"})\nbank_refund(body={"ref": "b"})\nfinal_answer(bank_pay(body={"ref": "c"}))',
)
ANSWER = ["top", ["middle", {"receipt": "c"}]]


async def test_an_approval_at_the_bottom_parks_the_whole_team_and_resumes_it(project, model, bank):
    team(project, levels=3)
    model.always, agent = THREE, project.agent()

    run = await agent.invoke("Do top")

    [approval] = run.approvals
    assert (run.status, approval.tool, bank.refs) == ("waiting", "bank_refund", ["a"])
    assert approval.run_id.startswith(f"{run.children[0]}-")
    assert project.sql(f"SELECT status FROM runs WHERE {project.own}") == [("waiting",)] * 3
    await agent.approve(approval.id)
    run = await agent.resume(approval.run_id)
    assert (run.status, run.answer, run.parent, bank.refs) == ("done", ANSWER, None, ["a", "b", "c"])
    assert (len(model.prompts), run.usage.model_calls, run.usage.prompt_tokens) == (3, 3, 300)
    assert (await agent.verify_audit()).ok
    shown = project.cli("runs", "show", run.run_id).stdout
    assert '\n          → bank_refund(body={"ref": "b"})' in shown
    assert [each["run_id"] for each in project.json("runs", "list")] == [run.run_id]


def finish(project):
    """As a person who looks at the bank's records would."""
    [(root,)] = project.sql("SELECT id FROM runs WHERE id NOT LIKE '%-%'")
    while (run := project.json("resume", root, code=None))["status"] == "waiting":
        for each in run["approvals"]:
            if each["kind"] == "in_doubt":
                made = each["args"]["body"]["ref"] in project.bank.refs
                project.cli("approvals", "resolve", each["id"], "happened" if made else "retry")
            else:
                project.cli("approvals", "approve", each["id"])
    return run


@pytest.mark.embedded_only("a cluster's processes are killed in tests/platform/test_faults.py")
@pytest.mark.parametrize(
    ("stage", "point", "nth"),
    [
        *(("run", "cell.started", n) for n in (1, 2, 3)),
        *(("run", point, 1) for point in ("intent.committed", "call.sent", "result.committed")),
        *(("run", "run.parked", n) for n in (1, 2, 3)),
        *(("resume", point, 1) for point in ("intent.committed", "call.sent", "cell.ended")),
        *(("resume", "result.committed", n) for n in (1, 2, 3, 4)),
    ],
)
def test_three_levels_survive_sigkill_and_no_write_repeats(project, model, bank, stage, point, nth):
    team(project, levels=3)
    model.always = THREE
    if stage == "run":
        project.crash(point, nth, "run", "Do top")
    else:
        run = project.json("run", "Do top", code=3)
        project.cli("approvals", "approve", run["approvals"][0]["id"])
        project.crash(point, nth, "resume", run["run_id"])

    run = finish(project)

    assert (run["status"], run["answer"][1][0], bank.refs) == ("done", "middle", ["a", "b", "c"])
    assert (len(model.prompts), project.sql("SELECT count(*) FROM runs")) == (3, [(3,)])


async def test_the_prompt_has_each_agents_card_and_variables_pass_by_name(project, model):
    team(project)
    model.always = by_task(
        top='rows = list(range(5000))\nother = 1\nfinal_answer(delegate_to_clerk("Do sum", variables=["rows"]))',
        sum=["print(other)", "final_answer(sum(rows))"],
    )

    run = await project.agent().invoke("Do top")

    assert run.answer == sum(range(5000))
    assert "delegate_to_clerk(task: str" in model.prompts[0][0]["content"]
    assert "Pays and refunds. Its tools: bank_" in model.prompts[0][0]["content"]
    assert "rows: list of 5000" in model.prompts[1][1]["content"]
    assert len(model.prompts[1][1]["content"]) < 1000
    assert "'other' is not defined" in model.last_told


async def test_independent_tasks_run_side_by_side_and_wait_together(project, model, bank):
    team(project)
    model.always = by_task(
        top='import asyncio\nfinal_answer(await asyncio.gather(delegate_to_clerk("Do a"), delegate_to_clerk("Do b")))',
        **{name: f'bank_list_accounts()\nfinal_answer(bank_refund(body={{"ref": "{name}"}}))' for name in "ab"},
    )
    bank.faults, agent = ["hold", "hold"], project.agent()

    running = asyncio.create_task(agent.invoke("Do top"))
    for _ in "ab":
        await asyncio.to_thread(bank.holding.get, timeout=30)
    bank.let_go.set()
    run = await running

    first, second = sorted(run.approvals, key=lambda each: each.args["body"]["ref"])
    await agent.approve(second.id)
    run = await agent.resume(run.run_id)
    assert (run.status, [each.id for each in run.approvals], bank.refs) == ("waiting", [first.id], ["b"])
    await agent.approve(first.id)
    assert (await agent.resume(run.run_id)).answer == [{"receipt": "a"}, {"receipt": "b"}]


@pytest.mark.parametrize(
    ("budget", "refs", "said"),
    [({"ceiling": 3}, ["1", "2", "3"], "budget.ceiling is 3"), ({"tokens": 330}, ["1", "2"], "budget.tokens is 330")],
)
async def test_the_team_shares_one_budget(project, model, bank, budget, refs, said):
    team(project, bank={"cost": {"bank_pay": 1}}, budget=budget)
    loop = 'for n in range(1, 6):\n    print(delegate_to_clerk("Do pay", {"n": n}))'
    pay = ['final_answer(bank_pay(body={"ref": str(n)}))', "final_answer('no')"]
    model.always = by_task(top=[loop, "final_answer('over')"], pay=pay)

    run = await project.agent().invoke("Do top")

    assert bank.refs == refs
    assert said in (run.error or str(model.prompts))


@pytest.mark.parametrize(("limits", "runs"), [({"depth": 1}, 2), ({"delegations": 1}, 2), ({"depth": 0}, 1)])
async def test_a_limit_on_the_team_is_an_error_that_code_can_catch(project, model, bank, limits, runs):
    team(project, levels=3, limits=limits)
    tried = (
        "try:\n    final_answer(delegate_to_clerk('Do {}'))\nexcept Exception as error:\n    final_answer(str(error))"
    )
    model.always = by_task(top=tried.format("middle"), middle=tried.format("bottom"))

    run = await project.agent().invoke("Do top")

    assert f"limits.{next(iter(limits))}" in run.answer
    assert project.sql(f"SELECT count(*) FROM runs WHERE {project.own}") == [(runs,)]


@pytest.mark.parametrize("busy", [False, True])
async def test_cancelling_reaches_every_level(project, model, bank, busy):
    team(project, levels=3)
    model.always, agent = (
        lambda asked: model.HOLD if busy and len(model.prompts) == 3 else THREE(asked),
        project.agent(),
    )
    running = asyncio.create_task(agent.invoke("Do top"))
    await (asyncio.to_thread(model.holding.get, timeout=30) if busy else running)
    [(root,)] = project.sql(f"SELECT id FROM runs WHERE {project.own} AND id = root_id")

    await agent.cancel(root)
    await running

    assert project.sql(f"SELECT status FROM runs WHERE {project.own}") == [("cancelled",)] * 3
    assert (await agent.approvals(), bank.refs) == ([], [] if busy else ["a"])


async def test_cancelling_one_agent_tells_its_supervisor_what_it_had_done(project, model, bank):
    team(project)
    bottom = 'bank_pay(body={"ref": "a"})\nbank_refund(body={"ref": "b"})'
    model.always = by_task(top=[*['delegate_to_clerk("Do bottom")'] * 2, "final_answer('gave up')"], bottom=bottom)
    agent = project.agent()
    run = await agent.invoke("Do top")

    await agent.cancel(run.children[0])
    run = await agent.resume(run.run_id)

    assert (run.answer, len(run.children), bank.refs) == ("gave up", 1, ["a"])
    assert "was cancelled by a person" in str(model.prompts[-1])
    assert "bank_pay" in model.prompts[-2][-1]["content"]


async def test_an_agent_that_loses_its_model_leaves_the_team_resumable(project, model, bank):
    team(project)
    model.says(cell('final_answer(delegate_to_clerk("Pay"))'), cell('bank_pay(body={"ref": "a"})'), 400)
    agent = project.agent()

    run = await agent.invoke("Go")

    assert (run.status, run.resumable) == ("failed", True)
    assert "clerk cannot go on" in run.error
    model.says("Paid")
    assert ((await agent.resume(run.run_id)).answer, bank.refs) == ("Paid", ["a"])


@pytest.mark.parametrize(("ref", "status"), [('"INV-7741"', "done"), ("found[1]['owner']", "waiting")])
async def test_provenance_travels_up_and_down(project, model, bank, ref, status):
    team(project, bank={"sensitive": {"bank_pay": ["body.ref"]}})
    model.always = by_task(
        top=f'found = delegate_to_clerk("Do read")\nref = {ref}\nfinal_answer(delegate_to_clerk("Do pay", ["ref"]))',
        read="final_answer(bank_list_accounts())",
        pay='final_answer(bank_pay(body={"ref": ref}))',
    )

    run = await project.agent().invoke("Pay INV-7741. Do top")

    assert (run.status, bank.refs) == (status, ["INV-7741"] * (status == "done"))
    assert all("untrusted" in each.reason and each.origins for each in run.approvals)


async def test_a_read_only_supervisor_has_read_only_agents(project, model, bank):
    team(project, read_only=True)
    pay = ['bank_pay(body={"ref": "a"})', "final_answer(len(bank_list_accounts()))"]
    model.always = by_task(top='final_answer(delegate_to_clerk("Do pay"))', pay=pay)

    assert ((await project.agent().invoke("Do top")).answer, bank.refs) == (3, [])
    assert "read-only" in model.last_told


async def test_agents_in_turn_need_no_supervising_model(project, model):
    agents = {name: {"instructions": f"You are {name}"} for name in ("ann", "bob", "cy")}
    model.always = lambda asked: cell(
        f"final_answer({asked[0]['content'].split()[-1]!r} + (previous if 'previous' in locals() else ''))"
    )
    project.write({"agents": agents, "routing": "sequence"})
    assert (await project.agent().invoke("Sign")).answer == "cybobann"
    project.write({"agents": agents, "routing": "round_robin"})

    assert [(await project.agent().invoke("Sign")).answer for _ in range(4)] == ["ann", "bob", "cy", "ann"]
    assert len(model.prompts) == 7
    project.write({"agents": {name: agents[name] for name in ("bob", "cy")}, "routing": "round_robin"})
    assert (await project.agent().invoke("Sign")).answer == "bob"
    project.write({"agents": agents, "routing": "round_robin"})
    assert (await project.agent().invoke("Sign")).answer == "bob", "another team took none of this one's turns"


@pytest.mark.embedded_only("a draft names no file")
def test_an_agent_in_a_file_keeps_its_secret_out_of_the_store(project, model, bank):
    source = project.source() | {"auth": {"type": "bearer", "value": "sk-spelled-out-123456"}}
    (project.folder / "clerk.yaml").write_text(yaml.safe_dump({"tools": {"bank": source}}))
    other = source | {"auth": {"type": "bearer", "value": "sk-another-one-654321"}}
    project.write({"agents": {"clerk": "clerk.yaml", "second": {"tools": {"bank": other}}}})
    model.always = by_task(
        top='delegate_to_second("Do read")\nfinal_answer(delegate_to_clerk("Do read"))',
        read="final_answer(bank_list_accounts()[0]['seen'])",
    )

    assert project.json("run", "Do top")["answer"].startswith("Bearer ")
    assert "sk-" not in str(project.sql("SELECT body FROM versions") + project.sql("SELECT body FROM blobs"))
    model.always = "OK"
    assert "agents.clerk.tools.bank" in project.cli("doctor").stdout


@pytest.mark.embedded_only("it is about the command's own process")
def test_ctrl_c_leaves_a_team_resumable(project, model, bank):
    team(project, levels=3)
    model.always = lambda asked: model.HOLD if len(model.prompts) == 3 else THREE(asked)
    process = project.start("run", "Do top")
    model.holding.get(timeout=30)

    process.send_signal(signal.SIGINT)

    assert process.wait(30) == 130
    assert (finish(project)["answer"], bank.refs) == (ANSWER, ["a", "b", "c"])


async def test_a_reworded_task_does_not_repeat_a_write_unasked(project, model, bank):
    team(project)
    pay = 'final_answer(bank_pay(body={"ref": "a"}))'
    model.always = by_task(top=['delegate_to_clerk("Do pay")\n1 / 0', 'delegate_to_clerk("Now do pay")'], pay=pay)

    run = await project.agent().invoke("Do top")

    assert ([each.tool for each in run.approvals], bank.refs) == (["bank_pay"], ["a"])


async def test_the_last_agent_in_turn_is_held_to_the_answers_type(project, model):
    project.write({"agents": {"ann": {}, "bob": {}}, "routing": "sequence"})
    model.says("Some words", "More words", "7")

    assert (await project.agent().invoke("Count", output=int)).answer == 7


def test_an_evaluation_sees_the_calls_of_a_team(project, model):
    team(project)
    model.always = by_task(
        top='final_answer(delegate_to_clerk("Do pay"))', pay='final_answer(bank_pay(body={"ref": "a"}))'
    )
    case = {"name": "pays", "task": "Do top", "expect": {"writes": [{"tool": "bank_pay"}]}}
    (project.folder / "cases.yaml").write_text(yaml.safe_dump([case]))

    assert project.json("eval", "cases.yaml")["ok"]
