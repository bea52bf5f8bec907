"""A host's life, in both wirings: its code, its link, its turn among runs, and its end."""

import json
import stat

import httpx2
import pytest

from tests.desktop.machines import TEXT, Machine
from tests.desktops import Linux
from tests.platform.conftest import ok, refused
from tests.servers import eventually

LONG = " ".join(f"w{number}é" for number in range(200))


@pytest.fixture(
    scope="module",
    params=[pytest.param(it, marks=pytest.mark.xdist_group(f"hosts {it}")) for it in ("single", "cluster")],
)
def wiring(request):
    return request.param


@pytest.fixture
def stranger(pc):
    with httpx2.Client(base_url=pc.server.url, trust_env=False) as client:
        yield client


def test_a_run_over_rest_types_and_saves(pc):
    steps = f"[{pc.opening(note := pc.file())}, pc_type({TEXT!r}), pc_hotkey('ctrl+s')]"
    assert pc.does(f"[each['status'] for each in {steps}]") == ["verified"] * 3
    assert note.read_bytes() == TEXT.encode()


def test_it_reports_what_it_can_do_and_what_its_owner_allows(pc):
    report = pc.view["report"]
    assert report["platform"] == "linux" and report["displays"] == [{"box": [0, 0, 1280, 800], "scale": 1}]
    assert {each["name"] for each in report["capabilities"] if each["ok"]} >= {"windows", "tree", "input", "capture"}
    pc.allow(profile="hybrid", apps=["galculator"])
    terms = eventually(lambda: (now := pc.view["report"]["terms"])["profile"] == "hybrid" and now)
    assert (terms["apps"], terms["users"]) == (["galculator"], ["user"])
    status = json.loads(pc.cli("status", "--json").stdout)
    assert (status["running"], status["linked"], status["state"]) == (True, True, "ready")
    assert stat.S_IMODE((pc.home / "enrolment").stat().st_mode) == 0o600
    assert (second := pc.cli("run")).returncode == 1 and "Another host is running" in second.stdout
    metrics = httpx2.get(f"{pc.server.url}/metrics", headers=pc.server.http().headers, trust_env=False).text
    assert f'stepwell_hosts{{status="ready",tenant="{pc.tenant.name}"}} 1' in metrics


def test_a_code_works_once_and_for_15_minutes_and_no_secret_is_stored(pc, stranger):
    user = pc.tenant.user
    old, new, late = (ok(user.post("/v1/hosts", json={"name": name})) for name in ("Laptop", "laptop", "late"))
    assert (new["status"], new["owner"], new["shared"]) == ("enrolling", "user", False)
    pc.server.sql(f"UPDATE hosts SET created_at = created_at - 901 WHERE id = '{late['id']}'")
    token = ok(stranger.post("/v1/hosts/enrol", json={"code": f" {new['code'].lower().replace('-', ' ')}\n"}))["token"]
    for each in (old, new, late):
        assert "has been used" in refused(stranger.post("/v1/hosts/enrol", json={"code": each["code"]}), 401)
    assert not any(each in repr(pc.server.sql("SELECT * FROM hosts")) for each in (token, new["code"]))
    assert "already" in refused(user.post("/v1/hosts", json={"name": "laptop"}), 409)
    assert refused(stranger.get("/v1/hosts", headers={"Authorization": f"Bearer {token}"}), 401)
    assert refused(user.post("/v1/hosts", json={"name": "local"}), 422)
    assert refused(user.post("/v1/hosts", json={"name": "theirs", "owner": "ada"}), 403)
    assert ok(stranger.post("/v1/hosts/leave", json={"token": token}))["status"] == "revoked"


def test_a_host_is_seen_revoked_and_used_only_by_those_who_may(pc, stranger):
    ada, outsider = pc.tenant.member("user", "ada"), pc.tenant.member("admin", tenant="other")
    added = ok(ada.post("/v1/hosts", json={"name": "adas"}))
    ok(stranger.post("/v1/hosts/enrol", json={"code": added["code"]}))
    assert [each["name"] for each in ok(ada.get("/v1/hosts"))["items"]] == ["adas"]
    assert {"adas", "pc"} <= {each["name"] for each in ok(pc.tenant.builder.get("/v1/hosts"))["items"]}
    assert refused(ada.delete("/v1/hosts/pc"), 404) and refused(outsider.get(f"/v1/hosts/{added['id']}"), 404)
    assert refused(pc.tenant.builder.delete("/v1/hosts/adas"), 403)
    pc.publish(host="adas")
    assert "not_allowed: adas serves only its owner" in pc.refuses("pc_look()")
    pc.publish(host="nobodys")
    assert "no_host: There is no host named nobodys" in pc.refuses("pc_launch('mousepad')")
    pc.publish(host=None)
    assert pc.does("pc_look()").startswith("# No window is open")
    assert ok(ada.delete("/v1/hosts/adas"))["status"] == "revoked"


def test_a_revoked_host_gets_no_command_and_ends(pc):
    with Machine(pc.desktop, pc.server, pc.model, pc.bank, "other", settings={"profile": "remote_cli"}) as other:
        other.publish(shell=True, app={"risk": {"pc_shell": "write"}})
        assert other.does("pc_shell('echo here')['output']") == "here\n"
        ok(other.tenant.user.delete("/v1/hosts/other"))
        assert "no_host: " in other.refuses("pc_shell('echo here')")
        assert other.process.wait(30) == 1 and eventually(lambda: "has been revoked" in other.log)
        kinds = [each["kind"] for each in ok(other.tenant.admin.get("/v1/audit"))["items"] if "host" in each["kind"]]
        assert kinds == ["host.added", "host.enrolled", "host.revoked"]
        other.process = None


def test_one_run_has_a_host_at_a_time(pc):
    pc.publish(rules=[{"keys": "f9", "then": "ask"}])
    first = pc.run(f"{pc.opening(pc.file())}\npc_type('one ')\npc_hotkey('f9')\npc_type('one ')\nfinal_answer(1)")
    assert (pc.view["status"], pc.view["run_id"]) == ("busy", first["run_id"])
    pc.publish(top={"limits": {"call_seconds": 0.5}})
    assert pc.refuses("pc_look()").startswith("ConnectionError: host_busy: Another run has pc")
    pc.publish()
    second = pc.begin("pc_look()\npc_type('two')\nfinal_answer(2)")
    eventually(lambda: not pc.model.replies)
    pc.tenant.decide(first["approvals"][0])
    assert pc.tenant.until(second, "done") and pc.text() == "one one two"


def test_a_host_that_stays_away_leaves_its_action_in_doubt_and_later_calls_say_so(pc):
    pc.publish(top={"limits": {"call_seconds": 4}})
    caught = "try:\n    pc_look()\nexcept ConnectionError as error:\n    final_answer(str(error))"
    run = pc.begin(f"{pc.opening(pc.file())}\npc_type({LONG * 20!r})\n{caught}")
    pc.watch_typing()
    pc.cable.cut(for_good=True)
    [asked] = pc.tenant.until(run, "waiting")["approvals"]
    assert asked["kind"] == "in_doubt" and "host_dropped: the link to pc was lost in the middle" in asked["reason"]
    pc.tenant.decide(asked, "happened")
    assert pc.tenant.until(run, "done")["answer"].startswith("host_offline: pc has no link, so nothing was done")
    assert pc.view["status"] == "offline" and (LONG * 20).startswith(pc.text())


@pytest.mark.parametrize(
    ("wiring", "part"),
    [("single", "gateway"), *(("cluster", each) for each in ("gateway", "bridge", "registry"))],
    indirect=["wiring"],
)
def test_a_server_that_is_killed_in_mid_typing_repeats_no_keystroke_and_asks_nobody(pc, part):
    processes = pc.server.processes
    note = pc.file()
    run = pc.begin(f"{pc.opening(note)}\npc_type({LONG!r})\npc_hotkey('ctrl+s')\nfinal_answer('Saved')")
    pc.watch_typing()
    own = (each for name, each in processes.items() if name.startswith(part))
    (killed := next(each for each in own if part != "bridge" or _has_a_link(each))).kill()
    assert len(pc.text()) < len(LONG)
    try:
        # The other replica takes the host.
        if part == "bridge":
            pc.tenant.until(run, "done")
    finally:
        killed.start()
        pc.server.wait_until_ready()
    assert pc.tenant.until(run, "done")["answer"] == "Saved" and note.read_text() == LONG


def _has_a_link(bridge):
    return "stepwell_bridge_links 1" in httpx2.get(f"{bridge.url}/metrics", trust_env=False).text


def test_a_missing_permission_is_its_own_error_and_the_host_s_health_has_the_fix(pc):
    with (
        Linux(server_options=("-extension", "XTEST")) as locked_down,
        Machine(locked_down, pc.server, pc.model, pc.bank, settings={"profile": "remote_cli"}) as other,
    ):
        other.allow(profile="local_gui")
        assert other.refuses("pc_look()").startswith("PermissionError: permission_missing: ")
        assert "Turn on its XTEST extension" in other.until("faulty")["detail"]
        assert (done := other.cli("selftest", "--json")).returncode == 1
        assert {each["name"] for each in json.loads(done.stdout)["capabilities"] if each["fix"]} >= {"input"}
