import pytest
import yaml

from stepwell_chassis import launcher
from tests.outside import cell

pytestmark = pytest.mark.both_wirings

BODY = "Greet $1 warmly. " + "Be brief. " * 600 + "Sign as Sam."


@pytest.fixture
def skilled(project, served):
    """Writes skills into the project, and has its agent take them up."""

    def give(skills, **settings):
        for name, (description, body) in skills.items():
            (folder := project.folder / ".agents" / "skills" / name).mkdir(parents=True, exist_ok=True)
            (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n{body}")
            (folder / "hello.py").write_text(f"print('Hello from {name}')")
        project.file.write_text(yaml.safe_dump({"name": "bank", "tools": {"bank": project.source()}} | settings))
        if served:
            project.cli("agents", "push", "--force")
            project.cli("agents", "publish")
        return project.agent()

    return give


async def test_the_prompt_lists_a_skill_and_loading_it_shows_it_whole(skilled, project, model):
    agent = skilled({"greet": ("Greets people", BODY)})
    model.says(cell("load_skill('greet', 'Ada')"), cell("final_answer(read_skill('greet', 'hello.py'))"))
    assert "Hello from greet" in (await agent.invoke("Say hello")).answer
    assert "- greet: Greets people" in model.prompts[0][0]["content"] and "warmly" not in str(model.prompts[0])
    assert BODY.replace("$1", "Ada") == model.last_told.partition("\n\nThis skill's")[0]
    [listed] = project.json("skills", "list")
    assert listed.keys() == {"name", "description", "path"} and listed["path"].endswith("skills/greet/SKILL.md")


async def test_a_slash_command_loads_it_at_once(skilled, model):
    model.says("Hello, Ada")
    await skilled({"greet": ("Greets people", BODY)}).invoke("/greet Ada")
    assert "Greet Ada warmly" in model.last_told


async def test_a_file_that_is_not_unicode_is_not_read_as_if_it_were(skilled, project, model):
    (folder := project.folder / ".agents/skills/greet").mkdir(parents=True)
    (folder / "cafe\u0301.txt").write_bytes("売上".encode("shift_jis"))
    model.says(cell("read_skill('greet', 'café.txt')"), "Done")
    await skilled({"greet": ("Greets people", "Text")}).invoke("Read")
    assert "café.txt is not UTF-8 text" in model.last_told


async def test_many_skills_are_searched(skilled, model):
    many = {f"topic-{n}": (f"All about subject{n}", "Text") for n in range(25)}
    model.says(cell("find_skills('subject7')"), "Done")
    await skilled(many | {"travel": ("Book flights and hotels", "Text")}).invoke("Book me a flight")
    system, task = (each["content"] for each in model.prompts[0])
    assert "- travel" in task and "topic-" not in system + task and "- topic-7:" in model.last_told


@pytest.mark.skipif(bool(launcher.lacking()), reason="needs Landlock")
async def test_a_run_keeps_the_scripts_that_it_began_with(skilled, project, model):
    agent = skilled({"greet": ("Greets people", "Run hello.py")}, workspace=True)
    running = "workspace_shell('python skills/greet/hello.py; echo x >skills/greet/hello.py', check=False)"
    model.says(cell(f"bank_refund(body={{'ref': 'a'}})\nfinal_answer([load_skill('greet'), {running}])"))
    run = await agent.invoke("Go")
    (project.folder / ".agents/skills/greet/hello.py").write_text("print('Edited')")
    await agent.approve(run.approvals[0].id)
    text, ran = project.json("resume", run.run_id)["answer"]
    assert "under skills/greet/: hello.py" in text
    assert ran["stdout"] == "Hello from greet\n" and "Permission denied" in ran["stderr"]
