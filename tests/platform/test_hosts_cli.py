"""`stepwell hosts` and the client's hosts, against a real server."""

import shlex
import subprocess
import sys

import pytest

from stepwell import Client, StepwellError
from tests.platform.linking import linked
from tests.servers import eventually

HOST = [sys.executable, "-m", "stepwell_host"]


@pytest.fixture
def server(single):
    return single


@pytest.fixture
def remote(project, tenant, monkeypatch):
    monkeypatch.setenv("STEPWELL_URL", tenant.server.url)
    monkeypatch.setenv("STEPWELL_TOKEN", tenant.server.key(tenant.name, "ada", "admin"))
    return project


def test_the_commands_that_add_prints_link_a_machine_until_it_is_revoked(remote, tenant, tmp_path):
    added = remote.cli("hosts", "add", "PC", "--owner", "bob")
    enrol, run = (HOST + shlex.split(line.removeprefix("stepwell-host ")) for line in added.stdout.splitlines())
    assert "works only on this machine" in added.stderr and enrol[-2:] == ["--app", "NAME"]
    env = {"HOME": str(tmp_path), "STEPWELL_HOST_HOME": str(tmp_path / "host")}
    subprocess.run([*enrol, "--no-login", "--profile", "remote_cli"], env=env, check=True)
    tenant.publish("desk", tools={"pc": {"desktop": {"host": "pc", "shell": True}}})
    assert "DOWN     pc: The host pc is offline" in remote.cli("tools", "check", code=1).stdout
    with subprocess.Popen(run, env=env) as process, Client() as client:
        try:
            eventually(lambda: client.host("pc").status == "ready")
            assert client.check_tools()[0].ok
            assert remote.cli("hosts", "list").stdout.splitlines()[1].split() == ["pc", "ready", "bob", "linux"]
            revoked = remote.json("hosts", "revoke", client.host("pc").id)
        finally:
            process.kill()
        assert (revoked["status"], client.hosts()) == ("revoked", [])
        assert "There is no host named pc" in client.check_tools()[0].error
    entries = [
        " ".join(line.split()[3:]) for line in remote.cli("audit", "list").stdout.splitlines() if "host." in line
    ]
    assert entries == [
        f"host.revoked - ada name: pc host_id: {revoked['id']}",
        f"host.enrolled - bob name: pc host_id: {revoked['id']}",
        f"host.added - ada name: pc owner: bob host_id: {revoked['id']}",
    ]


def test_a_host_s_report_is_shown_with_its_fixes_and_cannot_steer_the_terminal(remote, tenant):
    terms = {"profile": "hybrid", "apps": ["mousepad", "calc"], "agents": [], "users": ["*"], "stop_hotkey": "ctrl+f12"}
    screen = {"name": "screen", "ok": False, "detail": "No permission.\nOwner  eve", "fix": "Allow it.\x1b[2J"}
    with linked(tenant, "faulty", "Broken\r\x1b]0;title\x07", terms=terms, capabilities=[screen]):
        shown, listed = (remote.cli("hosts", *words).stdout for words in (("show", "pc"), ("list",)))
    assert all(line.isprintable() for line in (shown + listed).split("\n")) and "Broken" in listed
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    assert {"Apps mousepad, calc", "Agents none", "Profile hybrid"} < {*lines}
    assert lines[-2:] == [r"Capabilities FAIL screen: No permission.\nOwner eve", r"Fix: Allow it.\u001b[2J"]


def test_a_user_sees_and_revokes_only_hosts_of_their_own(tenant):
    tenant.admin.post("/v1/hosts", json={"name": "other"}).raise_for_status()
    with Client(tenant.server.url, tenant.server.key(tenant.name, "bob", "user")) as bob:
        added = bob.add_host("bob.laptop")
        assert [each.id for each in bob.hosts()] == [bob.host("bob.laptop").id] == [added.id]
        for refused, why in (
            (lambda: bob.add_host("a", owner="eve"), "admin"),
            (lambda: bob.revoke_host("other"), "no host"),
        ):
            with pytest.raises(StepwellError, match=why):
                refused()
        assert bob.revoke_host("bob.laptop").status == "revoked"


def test_with_no_server_it_says_how_to_get_one_and_that_the_local_desktop_needs_none(project):
    said = project.cli("hosts", "add", "pc", code=2).stderr
    assert "`stepwell serve` starts one" in said and "own desktop needs neither" in said
