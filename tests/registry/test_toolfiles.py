"""CUGA's mcp_servers.yaml and the MCP clients' JSON, as they are."""

import asyncio
import json
import re
import sys

import pytest

from stepwell import Agent, StepwellError, config
from tests.project import Project
from tests.sources import mcp_script
from tests.sources.wire import reply

CUGA = """\
services:
  - Pet Shop:
      url: ${SHOP}/spec
      description: Pets
      auth: {type: api-key, value: SHOP_KEY}
      include: [listPets, addPet]
      api_overrides:
        - operation_id: addPet
          description: Adds one.
          drop_request_body_parameters: [owner]
        - operation_id: listPets
          drop_query_parameters: [as-user]
      readiness_url: $SHOP/ready
      readiness_path: ok
  - legacy: {url: "http://127.0.0.1:1", tools: [a]}
mcpServers:
  files:
    command: PYTHON
    args: [SCRIPT, pages.json]
    environment: {API_TOKEN: SHOP_KEY, LEVEL: DEBUG, PORT: 80}
    risk: {op: read}
"""


def apps(tmp_path, text, name="servers.json"):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return config.Files(None, [tmp_path / name]).version().config.tools


def stored(folder):
    return b"".join(each.read_bytes() for each in (folder / "home").rglob("*") if each.is_file())


@pytest.fixture
def cuga(shop, server, monkeypatch):
    shop.spec["servers"] = [{"url": "https://live.invalid"}]
    server.routes["/spec"] = reply(200, shop.spec)
    monkeypatch.setenv("SHOP", server.url)
    monkeypatch.setenv("SHOP_KEY", "hunter22")
    (folder := shop.folder / "conf").mkdir()
    (folder / "pages.json").write_text(json.dumps({"": {"tools": [{"name": "op", "inputSchema": {"type": "object"}}]}}))
    text = CUGA.replace("PYTHON", sys.executable).replace("SCRIPT", mcp_script.__file__)
    (folder / "mcp_servers.yaml").write_text(text)
    return folder / "mcp_servers.yaml"


async def test_a_cuga_file_works_as_it_is(shop, server, cuga, caplog):
    (shop.folder / "stepwell.yaml").write_text("tools: conf/mcp_servers.yaml\nallow: [pet_shop_addpet, files_op]")
    run = await shop.run("Pet_Shop_add_pet(body={'name': 'a'})\nfinal_answer(files_op())")
    assert (server.seen[-1].path, server.seen[-1].query) == ("/pets", [("api_key", "hunter22")])
    assert {name: run.answer["env"][name] for name in ("API_TOKEN", "LEVEL", "PORT")} == {
        "API_TOKEN": "[secret]",
        "LEVEL": "DEBUG",
        "PORT": "80",
    }
    assert ("SHOP" in run.answer["env"], run.answer["cwd"]) == (False, str(cuga.parent))
    assert caplog.text.count("line 15: legacy: left out") == 1
    assert b"hunter22" not in stored(shop.folder)


async def test_the_flag_and_the_sdk_add_a_file_and_a_run_resumes_without_either(shop, server, cuga, bank):
    cuga.write_text(cuga.read_text().replace("SHOP_KEY", "spelled-out").replace("op: read", "op: external"))
    project = Project(shop.folder, bank)
    listed = await asyncio.to_thread(project.json, "tools", "list", "--tools", str(cuga), "--tools", "shop.json")
    assert {each["app"] for each in listed} == {"bank", "Pet_Shop", "files", "shop"}
    project.file.unlink()
    async with Agent(tools=str(cuga)) as agent:
        run = await shop.run("files_op()\nfinal_answer(Pet_Shop_list_pets())", agent)
        await agent.approve(run.approvals[0].id)
    assert (await asyncio.to_thread(project.json, "resume", run.run_id))["status"] == "done"
    assert server.seen[-1].query == [("api_key", "spelled-out")]
    assert b"spelled-out" not in stored(shop.folder)


async def test_a_secret_in_a_url_or_an_argument_is_used_and_neither_stored_nor_shown(shop, server, monkeypatch):
    monkeypatch.setenv("PATH_TOKEN", "in-the-path")
    server.routes["/in-the-path/pets"] = lambda seen: reply(200, [seen.target, seen.headers["authorization"]])
    (shop.folder / "echo.py").write_text("import sys\nsys.exit(' '.join(sys.argv))")
    base = server.url.replace("//", "//me:in-the-login@") + "/${PATH_TOKEN}?sig=in-the-query"
    args = ["echo.py", "--api-key", "in-a-flag", "postgres://me:in-a-dsn@db/x", "TOKEN=in-a-pair"]
    listed = {"shop": {"type": "openapi", "url": "shop.json", "base_url": base}}
    listed["db"] = {"command": sys.executable, "args": args}
    (shop.folder / "mcp.json").write_text(json.dumps({"mcpServers": listed}))
    async with Agent(tools=["mcp.json"]) as agent:
        run = await shop.run("final_answer(shop_list_pets())", agent)
        [_, health] = await (await agent._stack()).registry.check(agent._blueprint.settled())
    assert server.seen[0].target == "/in-the-path/pets?sig=in-the-query"
    assert run.answer == ["/[secret]/pets?sig=[secret]", "Basic [secret]"]
    assert "--api-key [secret] postgres://[secret]@db/x TOKEN=[secret]" in health.error
    assert not re.findall(rb"in-(?:the|a)-(?:path|login|query|flag|dsn|pair)", stored(shop.folder))


def test_an_editor_s_file_with_comments_and_its_own_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", "hunter22")
    text = """// Servers
    {"inputs": [], "servers": {
      /* one
         two */
      "@acme/files": {"type": "stdio", "command": "npx", "args": ["${workspaceFolder}/a//b", "$1", "${MODE:-ro}",],},
      "bridge": {"command": "npx", "args": ["${AUTH_HEADER}"], "env": {"AUTH_HEADER": "x"}, "autoApprove": ["a"]},
      "1wiki": {"type": "sse", "url": "http://127.0.0.1:1/s",
        "headers": {"Authorization": "Bearer ${input:wiki-token}"}},
      "docs": {"serverUrl": "http://127.0.0.1:1/mcp", "disabledTools": ["drop"]},
      "off": {"command": "${UNSET}", "disabled": true},
    }}"""
    found = apps(tmp_path, text, ".vscode/mcp.json")
    assert list(found) == ["acme_files", "bridge", "app_1wiki", "docs"]
    assert (found["acme_files"].args, found["acme_files"].cwd) == ((f"{tmp_path}/a//b", "$1", "ro"), str(tmp_path))
    assert (found["bridge"].args, found["app_1wiki"].transport) == (("${AUTH_HEADER}",), "sse")
    assert (found["docs"].exclude, "hunter22" in repr(found)) == (("drop",), False)


def test_a_desktop_is_read_in_each_of_its_forms(tmp_path, monkeypatch):
    monkeypatch.setenv("MACHINE", "lab-2")
    entries = {"own": {"desktop": True}, "named": {"Desktop": "pc"}}
    entries["whole"] = {"desktop": {"host": "${MACHINE}", "shell": True}, "risk": {"whole_shell": "write"}}
    found = apps(tmp_path, json.dumps({"services": entries}))
    assert [each.desktop.host for each in found.values()] == [None, "pc", "lab-2"]
    assert found["whole"].desktop.shell and found["whole"].risk == {"whole_shell": "write"}
    with pytest.raises(StepwellError, match="desktop"):
        apps(tmp_path, json.dumps({"services": {"both": {"desktop": "pc", "browser": {"allow": ["a.example"]}}}}))


def test_the_bare_list_and_a_key_under_env(tmp_path):
    text = "- a: {url: a.yaml}\n- b: {type: MCP-Server, url: 'http://127.0.0.1:1', env: {X-API-Key: 'env://KEY'}}"
    found = apps(tmp_path, text, "servers.yaml")
    assert found["a"].openapi == str(tmp_path / "a.yaml")
    assert found["b"].auth.model_dump(exclude_defaults=True) == {
        "type": "header",
        "key": "X-API-Key",
        "value": "env://KEY",
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = '{\n"mcpServers": {"café": {"command": "x", "transport": "stdio"}}\n}'
    odd = text.replace("\n", "\r\n").replace("mcpS", "MCPS").replace("command", "Command").replace("stdio", "STDIO")
    assert apps(tmp_path, odd.encode(encoding)) == apps(tmp_path, text)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{url: '${UNSET}/a'}", "line 2: a: it needs the variable UNSET"),
        ("{url: a, auth: {type: bearer, value: $UNSET}}", "needs the variable UNSET"),
        ("{url: a, auth: {type: bearer, value: 'vault://hunter22'}}", "vault:// secrets cannot be read"),
        ("{url: a, auth: {type: bearer}}", "line 2: .* needs `value`"),
        ("{url: a, auth: hunter22}", "`auth` must be a mapping"),
        ("{url: a, inclde: [x]}", "Did you mean `include`"),
        ("{url: a, include: []}", "`include` is empty"),
        ("{url: a, type: graphql}", "`type` is unknown"),
        ("{url: a, api_overrides: [{description: x}]}", "needs an `operation_id`"),
        ("{command: a, args: b}", "must be a list"),
        ("{command: a, transport: ws}", "`transport` is unknown"),
        ("{description: a}", "neither a `url` nor a `command`"),
        ("7", "must be a mapping"),
        ("{url: a}\n  - a: {url: b}", "two apps are named a"),
    ],
)
def test_a_wrong_entry_gives_the_file_the_line_and_the_cause(tmp_path, entry, message):
    with pytest.raises(StepwellError, match=f"servers.yaml, .*{message}") as raised:
        apps(tmp_path, f"services:\n  - a: {entry}", "servers.yaml")
    assert "hunter22" not in str(raised.value)


@pytest.mark.parametrize("text", ["", "{}", "name: a", "mcpServer: {}", "services: 7", "services: [a]"])
def test_a_file_that_lists_no_apps_is_an_error(tmp_path, text):
    with pytest.raises(StepwellError, match=r"servers\.yaml"):
        apps(tmp_path, text, "servers.yaml")


async def test_a_bare_variable_that_is_not_set_stops_the_start(shop, server):
    (shop.folder / "a.yaml").write_text("- shop: {url: shop.json, auth: {type: bearer, value: NOT_SET}}")
    with pytest.raises(StepwellError, match="needs the variable NOT_SET"):
        await shop.run("shop_list_pets()", Agent(tools="a.yaml"))
    assert server.seen == []


def test_a_variable_stands_wherever_cuga_takes_one(tmp_path, monkeypatch):
    monkeypatch.setenv("WORD", "listPets")
    text = "- a: {url: a, auth: {type: header, key: ${WORD}, value: b}, include: [${WORD}], oauth: {}}"
    found = apps(tmp_path, text, "servers.yaml")["a"]
    assert (found.auth.key, found.include) == ("listPets", ("listPets",))
