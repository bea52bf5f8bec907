import socket
import sys
from pathlib import Path

import psutil
import pytest

from stepwell_chassis import launcher
from tests.platform.conftest import ok, refused
from tests.platform.sites import called, put
from tests.servers import eventually

pytestmark = pytest.mark.skipif(bool(launcher.lacking()), reason="needs Landlock")

SCRIPT = str(Path(__file__).with_name("prying_server.py"))
PRYING = {"command": sys.executable, "args": ["-S", SCRIPT], "read": [sys.prefix, sys.base_prefix, SCRIPT]}
TOOLS = {"pry": {"command": "prying"}}
DENIED = "PermissionError"


def tried(tenant, act, on=None):
    return called(tenant, "pry_do", act=act, on=on if isinstance(on, int) else str(on))["answer"]["outcome"]


def test_a_server_reads_nothing_of_the_registrys(tenant, tmp_path):
    secret = {"value": put(key := tmp_path / "key", "first-secret"), "commands": ["prying"]}
    tenant.permit(commands={"prying": PRYING | {"settable": ["API_KEY"]}}, secrets={"KEY": secret})
    tenant.publish(tools={"pry": {"command": "prying", "env": {"API_KEY": "env://KEY"}}})
    me, folder, mode = tried(tenant, "me"), tenant.server.folder, key.stat().st_mode
    assert me["env"].keys() - {"LC_CTYPE"} == {"PATH", "HOME", "TMPDIR", "API_KEY"}
    assert (me["env"]["API_KEY"], tried(tenant, "size", "API_KEY")) == ("[secret]", len("first-secret"))
    (folder / "home" / "private").write_text("private")
    for path in (key, folder / "platform.yaml", folder / "home" / "private", f"/proc/{me['parent']}/environ"):
        assert tried(tenant, "read", path) == DENIED
    assert tried(tenant, "write", key) == DENIED
    tried(tenant, "chmod", key)
    assert key.stat().st_mode == mode
    assert (tried(tenant, "write", "notes"), tried(tenant, "read", "notes")) == (4, "mine")
    put(key, "a-longer-second-secret")
    assert tried(tenant, "size", "API_KEY") == len("a-longer-second-secret")


def test_each_tenant_has_a_server_and_a_folder_of_its_own(tenant):
    entry, other = {"commands": {"prying": PRYING}}, f"{tenant.name}-other"
    tenant.server.permit({"tenants": {tenant.name: entry, other: entry}})
    tenant.publish(tools=TOOLS)
    first = tried(tenant, "me")
    tried(tenant, "write", "notes")
    tenant.builder = tenant.member("builder", tenant=other)
    tenant.publish(tools=TOOLS)
    assert tried(tenant, "me")["pid"] != first["pid"]
    assert tried(tenant, "read", "notes") == "FileNotFoundError"
    for path in (f"{first['cwd']}/notes", f"/proc/{first['pid']}/environ", f"/proc/{first['pid']}/cwd/notes"):
        assert tried(tenant, "read", path) == DENIED


def test_a_server_has_a_network_only_where_that_is_permitted(tenant, bank, tmp_path):
    with socket.socket(socket.AF_UNIX) as local:
        local.bind(path := str(tmp_path / "s"))
        local.listen()
        for network, outcome in ((False, DENIED), (True, "connected")):
            tenant.permit(commands={"prying": PRYING | {"network": network}})
            tenant.publish(tools=TOOLS)
            assert (tried(tenant, "connect", bank.server_port), tried(tenant, "connect", path)) == (outcome, DENIED)


def test_a_server_built_on_the_sdk_works_confined(tenant):
    script = str(Path(__file__).parents[1] / "sources" / "mcp_server.py")
    tenant.permit(commands={"shop": PRYING | {"args": [script], "read": [sys.prefix, sys.base_prefix, script]}})
    tenant.publish(tools={"shop": {"command": "shop"}})
    assert called(tenant, "shop_add", a=1, b=2)["answer"] == 3


def test_a_withdrawn_command_is_stopped(tenant):
    tenant.permit(commands={"prying": PRYING})
    tenant.publish(tools=TOOLS)
    pid = tried(tenant, "me")["pid"]
    tenant.permit()
    assert "`commands`" in refused(tenant.user.post("/v1/runs", json={"agent": "bank", "input": "Go"}), 422)
    eventually(lambda: not psutil.pid_exists(pid))


def test_a_server_that_could_read_a_secret_is_not_started(tenant, tmp_path):
    secrets = {"KEY": {"value": put(tmp_path / "key", "first-secret"), "hosts": ["crm.example.com"]}}
    for folder in (tmp_path, tenant.server.folder / "home" / "tenants"):
        tenant.permit(commands={"prying": PRYING | {"read": [*PRYING["read"], str(folder)]}}, secrets=secrets)
        ok(tenant.builder.put("/v1/agents/bank/draft", json={"tools": TOOLS}))
        assert "could read the registry's own" in refused(tenant.builder.post("/v1/agents/bank/publish"), 422)
