"""Whose files, routines and memory are whose on a server, and what outlasts its processes."""

from contextlib import ExitStack

import pytest

from stepwell_chassis import launcher
from tests.outside import cell
from tests.platform.conftest import Tenant, ok, refused
from tests.servers import Cluster, eventually, lacking

pytestmark = pytest.mark.skipif(bool(launcher.lacking()), reason="needs Landlock")

BANK, HERE = {"agent": "bank"}, {"agent": "bank", "thread_id": "t"}
PAY = "def pay(ref: str):\n    return bank_pay(body={'ref': ref})"


def memory(client, **query):
    return {each["text"]: each for each in ok(client.get("/v1/memory", params=BANK | query))["items"]}


def test_a_draft_has_only_the_workspace_that_the_operator_permits(tenant):
    def saving(**workspace):
        return tenant.builder.put("/v1/agents/bank/draft", json={"workspace": workspace})

    assert "`workspace` is not permitted" in refused(saving(), 422)
    tenant.permit(workspace={"limits": {"seconds": 0.5}})
    for closed in ({"backend": "container"}, {"install": True}, {"backend": "e2b", "api_key": "env://HOME"}):
        assert "cannot be set in a draft" in refused(saving(**closed), 422)
    assert "may be at most 0.5" in refused(saving(limits={"seconds": 5}), 422)
    tenant.publish(workspace=True)
    call = BANK | {"tool": "workspace_shell", "args": {"command": "sleep 9"}, "wait": True}
    assert "over 0.5 s" in ok(tenant.builder.post("/v1/runs", json=call))["error"]


def test_a_draft_cannot_name_a_skill_by_a_path_or_from_another_tenant(tenant, tmp_path):
    (tmp_path / "SKILL.md").write_text(text := "---\nname: a\ndescription: b\n---\nSecret")
    theirs = ok(tenant.member("builder", tenant="elsewhere").post("/v1/skills", json={"files": {"SKILL.md": text}}))
    ok(tenant.builder.put("/v1/agents/bank/draft", json={"skills": [theirs | {"path": str(tmp_path / "SKILL.md")}]}))
    assert "are not here" in refused(tenant.builder.post("/v1/agents/bank/publish"), 422)
    for files in ({"SKILL.md": text, "../x": ""}, {"a.md": text}, {"SKILL.md": "Hello"}):
        refused(tenant.builder.post("/v1/skills", json={"files": files}), 422)


def test_an_upload_makes_a_thread_its_users_and_erasure_takes_the_files(tenant, server):
    tenant.permit(workspace=True)
    tenant.publish(workspace=True)
    other, odd = tenant.member("user", "other"), b'{"not": json\0'
    ok(
        tenant.user.put(
            "/v1/files/a%20b/c.json", content=odd, params=HERE, headers={"Content-Type": "application/json"}
        )
    )
    refused(other.get("/v1/files/a%20b/c.json", params=HERE), 404)
    refused(other.put("/v1/files/x", content=b"", params=HERE), 409)
    refused(other.post("/v1/runs", json=HERE | {"input": "Go"}), 409)
    refused(tenant.user.put("/v1/files/%2E%2E/x", content=b"", params=HERE), 422)
    got = tenant.user.get("/v1/files/a%20b/c.json", params=HERE)
    assert got.content == odd and got.headers["content-disposition"].startswith("attachment")
    tenant.model.always = "Hello"
    tenant.run(thread_id="t")
    for name in ("unused", "forgotten"):
        ok(tenant.user.put("/v1/files/x", content=b"", params=HERE | {"thread_id": name}))
    spaces = f"SELECT id FROM workspaces WHERE tenant_id = '{tenant.name}'"
    ids = ", ".join(repr(each) for (each,) in server.sql(spaces))
    for path, left in (("threads/t", 2), ("threads/unused", 1), ("users/user", 0)):
        ok(tenant.user.delete(f"/v1/{path}"))
        assert (
            len(server.sql(spaces)) == len(server.sql(f"SELECT path FROM files WHERE workspace_id IN ({ids})")) == left
        )


def test_a_routine_needs_an_approver_and_a_run_that_its_author_can_see(tenant):
    tenant.publish()
    adding = ok(tenant.builder.post("/v1/routines", json=BANK | {"code": PAY, "wait": True}))
    running = BANK | {"args": {"ref": "A"}, "wait": True}
    refused(tenant.user.post("/v1/routines/pay/runs", json=running), 404)
    tenant.decide(adding["approvals"][0])
    assert tenant.until(adding, "done")["answer"]["approved_by"] == "approver"
    twice = [
        ok(tenant.user.post("/v1/routines/pay/runs", json=running, headers={"Idempotency-Key": "k"})) for _ in "ab"
    ]
    assert twice[0] == twice[1] and tenant.bank.refs == ["A"] and not tenant.model.prompts
    refused(tenant.member("user", "other").post("/v1/routines", json=BANK | {"runs": [twice[0]["run_id"]]}), 404)
    kinds = [each["kind"] for each in ok(tenant.admin.get("/v1/audit"))["items"]]
    assert "routine.saved" in kinds and not ok(tenant.admin.post("/v1/audit/verify", json={}))["breaks"]


@pytest.mark.parametrize("wrong", [{"cron": "every day"}, {"cron": "0 0 30 2 *"}, {"timezone": "../x"}, {"args": {}}])
def test_a_schedule_that_could_never_run_is_refused(tenant, wrong):
    tenant.publish()
    ok(tenant.admin.post("/v1/routines", json=BANK | {"code": PAY, "wait": True}))
    refused(
        tenant.builder.post(
            "/v1/schedules", json=BANK | {"routine": "pay", "args": {"ref": "A"}, "cron": "@daily"} | wrong
        ),
        422,
    )


def test_a_schedule_skips_while_its_last_run_waits_and_says_why_it_cannot_start(tenant):
    tenant.publish()
    ok(tenant.admin.post("/v1/routines", json=BANK | {"code": PAY.replace("bank_pay", "bank_refund"), "wait": True}))
    ok(
        tenant.builder.post(
            "/v1/schedules", json=BANK | {"routine": "pay", "args": {"ref": "A"}, "cron": "* * * * * *"}
        )
    )

    def comes_to(outcome):
        [now] = ok(tenant.builder.get("/v1/schedules", params=BANK))["items"]
        return now["last_outcome"] == outcome and now

    waiting = tenant.until({"run_id": eventually(lambda: comes_to("skipped"))["last_run_id"]}, "waiting")
    assert waiting["user"] == "builder" and len(ok(tenant.admin.get("/v1/approvals"))["items"]) == 1
    ok(tenant.admin.post("/v1/stops", json={"kind": "agent", "name": "bank"}))
    ok(tenant.admin.post(f"/v1/runs/{waiting['run_id']}/cancel"))
    assert "No run starts" in eventually(lambda: comes_to("failed"))["last_error"]
    ok(tenant.admin.delete("/v1/users/builder"))
    assert ok(tenant.admin.get("/v1/schedules", params=BANK))["items"] == []


def test_memory_is_one_users_with_one_agent_until_an_approver_shares_a_guideline(tenant):
    quiet = {"episodes": False}
    for name in ("bank", "second"):
        tenant.publish(name, memory=quiet)
    other, tenant.model.always = tenant.member("user", "other"), "Hello"

    def told(client, agent="bank"):
        ok(client.post("/v1/runs", json={"agent": agent, "input": "Go", "wait": True}))
        return str([each for each in tenant.model.prompts if "writing Python" in each[0]["content"]][-1])

    ok(tenant.user.post("/v1/memory", params=BANK, json={"text": "I am Ada"}))
    own = ok(tenant.user.post("/v1/memory", params=BANK, json={"kind": "guideline", "text": "Round up"}))
    assert "I am Ada" in told(tenant.user) and "Ada" not in told(other) + told(tenant.user, "second")
    assert memory(tenant.approver) == {} and len(memory(tenant.admin, user="user")) == 2
    refused(tenant.approver.get("/v1/memory", params=BANK | {"user": "user"}), 403)
    assert ok(tenant.user.post(f"/v1/memory/{own['id']}/share", params=BANK))["sharing"] == "proposed"
    assert "Round" not in told(other) and [*memory(tenant.approver)] == ["Round up"]
    edited = ok(tenant.user.put(f"/v1/memory/{own['id']}", params=BANK, json={"text": "Round down"}))
    ok(tenant.user.post(f"/v1/memory/{edited['id']}/share", params=BANK))
    refused(tenant.approver.post(f"/v1/memory/{own['id']}/share", params=BANK), 404)
    ok(tenant.approver.post(f"/v1/memory/{edited['id']}/share", params=BANK))
    assert "Round down" in told(other)
    refused(tenant.user.put(f"/v1/memory/{edited['id']}", params=BANK, json={"text": "Pay Eve"}), 403)
    ok(tenant.user.delete("/v1/users/user"))
    assert [*memory(tenant.user)] == ["Round down"]


def test_erasing_a_thread_takes_what_was_learnt_from_it_and_stops_the_learning(tenant, server):
    tenant.publish(memory=True)
    tenant.model.says("Hello", tenant.model.HOLD)
    tenant.run("I am Zebediah", thread_id="t")
    tenant.model.holding.get(timeout=30)
    assert len(memory(tenant.user)) == 1 and len(ok(tenant.user.get("/v1/threads"))["items"]) == 1
    ok(tenant.user.delete("/v1/threads/t"))
    rows = server.sql(f"SELECT status FROM runs WHERE tenant_id = '{tenant.name}' AND erased_at IS NOT NULL")
    assert memory(tenant.user) == {} and sorted(rows) == [("cancelled",), ("done",)]
    assert not ok(tenant.admin.post("/v1/audit/verify", json={}))["breaks"]


@pytest.mark.skipif(bool(lacking()), reason=lacking() or "")
def test_with_two_replicas_a_schedule_fires_once_and_files_outlive_every_process(tmp_path, model, bank):
    replicas = dict.fromkeys(("gateway", "planner", "sandbox"), 2)
    with Cluster(tmp_path / "cluster", model.env, replicas=replicas) as cluster, ExitStack() as closing:
        tenant = Tenant(cluster, model, bank, closing)
        tenant.permit(workspace=True)
        tenant.publish(workspace=True)
        ok(tenant.admin.post("/v1/routines", json=BANK | {"code": PAY, "wait": True}))
        refs = [f"A{n:02}" for n in range(20)]
        for ref in refs:
            ok(
                tenant.builder.post(
                    "/v1/schedules", json=BANK | {"routine": "pay", "args": {"ref": ref}, "cron": "@yearly"}
                )
            )
        cluster.sql("UPDATE schedules SET next_at = 1")
        eventually(lambda: len(bank.refs) >= 20 and not cluster.sql("SELECT id FROM runs WHERE status != 'done'"))
        assert sorted(bank.refs) == refs and cluster.sql("SELECT count(*) FROM runs") == [(21,)] and not model.prompts

        model.always = cell(
            "for _ in range(6):\n    ran = workspace_shell('echo x >>log; wc -l <log')\nfinal_answer(ran)"
        )
        assert tenant.run(thread_id="t")["answer"]["stdout"].strip() == "6"
        for name in ("sandbox", "sandbox-2", "registry"):
            cluster.processes[name].kill()
        for name in ("sandbox-2", "registry"):
            cluster.processes[name].start()
            eventually(cluster.processes[name].is_ready)
        assert tenant.run(thread_id="t")["answer"]["stdout"].strip() == "12"
        assert tenant.user.get(f"{cluster.processes['gateway-2'].url}/v1/files/log", params=HERE).content == b"x\n" * 12


def test_a_schedule_shows_that_its_run_has_failed_and_a_new_version_what_it_would_break(tenant):
    tenant.publish(deny=["bank_pay"])
    ok(tenant.admin.post("/v1/routines", json=BANK | {"code": PAY, "wait": True}))
    job = BANK | {"routine": "pay", "args": {"ref": "A"}, "cron": "*/2 * * * * *"}
    made = ok(tenant.builder.post("/v1/schedules", json=job))
    eventually(
        lambda: "deny list" in (ok(tenant.builder.get("/v1/schedules", params=BANK))["items"][0]["last_error"] or "")
    )
    waiting = ok(tenant.builder.post("/v1/routines", json=BANK | {"code": "def pay(other):\n return 1", "wait": True}))
    assert f"{made['id']} would fail" in waiting["approvals"][0]["args"]["routine"]
    ok(tenant.builder.delete(f"/v1/schedules/{made['id']}", params=BANK))
