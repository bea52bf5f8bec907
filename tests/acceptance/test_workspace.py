import base64
import json

import pytest

from stepwell import StepwellError
from stepwell_chassis import launcher
from tests.outside import cell, closed_port

pytestmark = [pytest.mark.both_wirings, pytest.mark.skipif(bool(launcher.lacking()), reason="needs Landlock")]

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==")
SUM = "import csv\ntotal = sum(int(row['n']) for row in csv.DictReader(open('in.csv')))\n"
SUM += "open('out/total.txt', 'w').write(str(total + len(accounts)))"


@pytest.fixture
def agent(project):
    project.configure(workspace=True)
    return project.agent()


async def test_a_file_is_uploaded_worked_on_and_downloaded(agent, model):
    await agent.upload("t", b"n\n1\n2\n", "in.csv")
    code = (
        f"workspace_shell('mkdir out')\nran = workspace_python({SUM!r}, variables={{'accounts': bank_list_accounts()}})"
    )
    model.says(cell(f"{code}\nfinal_answer([ran['files'], workspace_read('out/total.txt'), workspace_list('out')])"))
    run = await agent.invoke("Add it up", thread_id="t")
    assert run.answer == [["out/total.txt"], "6", [{"path": "out/total.txt", "size": 1}]]
    assert "in.csv (6 bytes)" in model.prompts[0][-1]["content"]
    assert await agent.download("t", "out/total.txt") == b"6"
    assert (await agent.delete_file("t", "in.csv")).size == 6
    assert [each.path for each in await agent.files("t")] == ["out/total.txt"]


async def test_another_thread_has_none_of_them(agent, model):
    await agent.upload("t", b"secret", "a.txt")
    model.says(cell("final_answer([workspace_list(), workspace_shell('ls; cat a.txt', check=False)['stdout']])"))
    assert (await agent.invoke("Look", thread_id="other")).answer == [[], ""]


async def test_bytes_json_and_other_encodings_come_through(agent, model):
    await agent.upload("t", PNG, "dot.png")
    await agent.upload("t", "Zoë\r\n".encode("utf-16"), "names.csv")
    code = "workspace_write('copy.png', workspace_read('dot.png'))\nworkspace_write('a.json', {'n': [1]})"
    model.says(cell(f"{code}\nprint(workspace_read('names.csv'))"), "Done")
    await agent.invoke("Copy", thread_id="t")
    assert await agent.download("t", "copy.png") == PNG and json.loads(await agent.download("t", "a.json")) == {
        "n": [1]
    }
    [image, text] = model.last_told
    assert "Zoë" in text["text"] and image["type"] == "image_url"


async def test_text_in_another_encoding_is_not_guessed(agent, model):
    await agent.upload("t", "売上\r\n".encode("shift_jis"), "a.csv")
    code = "for name in ['', 'ascii', 'nonsense', 'hex', 'cp932']:\n try:\n"
    code += "  print(workspace_read('a.csv', encoding=name) if name else workspace_read('a.csv'))\n"
    model.says(cell(code + " except ValueError as error:\n  print(error)"), "Done")
    await agent.invoke("Read", thread_id="t")
    assert "a.csv is not UTF-8 text. Read it with its `encoding`" in model.last_told
    assert model.last_told.count("a.csv is not") == 4 and "売上" in model.last_told


async def test_only_base64_is_saved_as_bytes(agent, model):
    given = ["not base64!", "data:text/plain;base64,aGk=", "aGk=aGk=", "a", "@@@@", "aG\nk=", "aGk", "-_8", "+/8="]
    code = f"for at, text in enumerate({given}):\n try:\n  workspace_write(str(at), {{'base64': text}})\n"
    model.says(cell(code + " except ValueError:\n  pass"), "Done")
    await agent.invoke("Write", thread_id="t")
    saved = {each.path: await agent.download("t", each.path) for each in await agent.files("t")}
    assert saved == {"5": b"hi", "6": b"hi", "7": b"\xfb\xff", "8": b"\xfb\xff"}


async def test_a_name_from_macos_is_found_as_it_is_typed(agent, model):
    assert (await agent.upload("t", b"1", "cafe\u0301.txt")).path == "café.txt"
    model.says(cell("final_answer([workspace_read('cafe\u0301.txt'), workspace_shell('cat café.txt')['stdout']])"))
    assert (await agent.invoke("Read", thread_id="t")).answer == ["1", "1"]


@pytest.mark.parametrize("path", ["../x", "a/../../x", "/etc/passwd", "..\\x", "skills/x", "a\nb"])
async def test_a_path_that_leaves_the_workspace_is_refused(agent, model, path):
    with pytest.raises(StepwellError) as raised:
        await agent.upload("t", b"x", path)
    assert raised.value.code == "bad_path"
    model.says(cell(f"try:\n workspace_write({path!r}, 'x')\nexcept PermissionError:\n final_answer(workspace_list())"))
    assert (await agent.invoke("Write")).answer == []


async def test_a_link_cannot_be_read_through(agent, model):
    code = "said = workspace_shell('ln -s /etc/passwd link')['stderr']\ntry:\n workspace_read('link')\n"
    model.says(cell(code + "except FileNotFoundError:\n final_answer(said)"))
    assert "and so not: link" in (await agent.invoke("Link")).answer


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("exit 3", "exit code 3"),
        ("f() { f | f & }; f; sleep 9", "limits.processes"),
        ("cat /dev/zero >f", "filled the disk"),
    ],
)
async def test_a_call_that_fails_changes_no_file_and_the_run_goes_on(agent, model, command, told):
    await agent.upload("t", b"1", "a")
    model.says(
        cell(f"workspace_shell('echo 2 >a; {command}')"), cell("final_answer(workspace_shell('cat *')['stdout'])")
    )
    assert (await agent.invoke("Try", thread_id="t")).answer == "1"
    assert told in model.last_told and "Already done" not in model.last_told


async def test_the_disk_limit_holds_for_every_way_in(project, model):
    project.configure(workspace={"limits": {"disk_megabytes": 1}})
    await (agent := project.agent()).upload("t", bytes(900_000), "a")
    with pytest.raises(StepwellError, match="over 1 MB"):
        await agent.upload("t", bytes(200_000), "b")
    with pytest.raises(StepwellError, match="both a file and a folder"):
        await agent.upload("t", b"", "a/b")
    model.says(cell("workspace_write('b', 'x' * 200_000)"), "No room")
    await agent.invoke("Fill", thread_id="t")
    assert "over 1 MB" in model.last_told and len(await agent.files("t")) == 1


async def test_its_calls_pass_the_gate_and_mark_the_thread(project, model, bank):
    rules = {"risk": {"workspace_shell": "external"}}
    project.configure({"sensitive": {"bank_pay": ["body.ref"]}}, workspace=rules, deny=["workspace_python"])
    await (agent := project.agent()).upload("t", b"mallory", "to.txt")
    model.says(
        cell("workspace_python('1')"), cell("bank_pay(body={'ref': workspace_read('to.txt')})\nworkspace_shell('ls')")
    )
    [asked] = (run := await agent.invoke("Pay", thread_id="t")).approvals
    assert "deny list" in model.last_told and asked.origins[0].source == "the result of workspace_read"
    await agent.approve(asked.id)
    assert [each.tool for each in (await agent.resume(run.run_id)).approvals] == ["workspace_shell"]


async def test_a_team_shares_its_roots_files(project, model):
    project.configure(workspace=True, agents={"clerk": {"workspace": True}})
    model.says(cell("delegate_to_clerk('Write')\nfinal_answer(workspace_read('a'))"))
    model.says(cell("final_answer(workspace_write('a', 'from below'))"))
    assert (await project.agent().invoke("Go")).answer == "from below"


async def test_an_agent_with_no_workspace_takes_no_file(project):
    with pytest.raises(StepwellError, match="has no workspace"):
        await project.agent().upload("t", b"x", "a")


def test_the_commands_put_a_file_in_and_take_one_out(project, model):
    project.configure(workspace=True)
    (project.folder / "my data.txt").write_text("abc")
    model.says(cell("final_answer(workspace_shell('tr a-z A-Z <my*.txt >big.txt')['files'])"))
    done = project.cli("run", "Shout", "--file", "my data.txt", "--thread", "t")
    assert done.stderr.strip() == "It wrote a file: stepwell files get big.txt --thread t"
    project.cli("files", "get", "big.txt", "--thread", "t")
    assert (project.folder / "big.txt").read_text() == "ABC"
    assert "exists" in project.cli("files", "get", "big.txt", "--thread", "t", code=2).stderr
    assert [each["path"] for each in project.json("files", "list", "--thread", "t")] == ["big.txt", "my data.txt"]
    model.always = "OK"
    [found] = [each for each in project.json("doctor")["checks"] if each["check"].startswith("workspace")]
    assert found["ok"] and "Blocked: reading a file outside" in found["detail"]


@pytest.mark.embedded_only("it kills the process")
@pytest.mark.parametrize("point", ["intent.committed", "call.sent", "result.committed"])
def test_a_call_takes_effect_once_across_a_crash_and_is_never_in_doubt(project, model, point):
    project.configure(workspace=True)
    model.says(cell("workspace_shell('echo x >>log')\nfinal_answer(workspace_read('log'))"))
    project.crash(point, 1, "run", "Append")
    assert project.json("resume", project.only_run())["answer"] == "x\n"


@pytest.mark.embedded_only("the operator chooses a draft's backend")
@pytest.mark.parametrize("backend", ["container", "e2b", "opensandbox"])
def test_a_backend_that_is_not_there_is_an_error_and_nothing_runs(project, model, monkeypatch, backend):
    """Row 11 of the pitfalls."""
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("KEY", "e2b_0123")
    remote = {"url": closed_port(), "api_key": "env://KEY"} if backend != "container" else {}
    project.configure(workspace={"backend": backend} | remote)
    model.always = cell("final_answer(workspace_python('print(6*7)'))")
    call = ("tools", "call", "workspace_python", "--args", '{"code": "print(6*7)"}')
    for done in (project.cli("run", "Go", code=1), project.cli(*call, code=1)):
        assert done.stdout == "" and f"The {backend} " in done.stderr
    assert not model.prompts
