"""What the SDK and the CLI show of a run's pages, and a run's task mode."""

# ruff: noqa: F811
import asyncio

import pytest

from stepwell import StepwellError
from tests.acceptance.test_browser import PAY, approved, browsing, site  # noqa: F401
from tests.cli.test_terminal import Terminal
from tests.console.browser import needs_chromium
from tests.outside import cell
from tests.platform.neighbours import Receiver

pytestmark = [pytest.mark.both_wirings, needs_chromium]


async def test_the_sdk_and_the_cli_give_an_approval_s_screenshot_and_a_run_s_frames(browsing, project, model, site):
    def cli(*args, **options):
        return asyncio.to_thread(project.cli, *args, **options)

    model.says(cell(PAY))
    run = await (agent := browsing()).invoke("Pay")
    [asked] = run.approvals
    shot = await agent.screenshot(asked.id)
    assert shot.startswith(b"\xff\xd8") and shot == await agent.frame(run.run_id, asked.scene.frame)
    listed = (await cli("approvals", "list")).stdout
    assert f'Element: button "Pay now"\n  Page: {site.url}/\n' in listed
    await cli(*listed.partition("To see it: stepwell ")[2].split())
    assert (project.folder / f"{asked.id}.jpg").read_bytes() == shot

    await approved(agent, run)
    assert [each.kind for each in await agent.frames(run.run_id)] == ["after", "asked", "after"]
    shown = (await cli("runs", "show", run.run_id)).stdout
    assert f'on button "Pay now" at {site.url}\n  ← web_click: verified. ' in shown
    await cli(*shown.partition("Its screenshots: stepwell ")[2].split()[:3], "-o", "out")
    assert [each.read_bytes() == shot for each in sorted((project.folder / "out").iterdir())] == [False, True, False]
    for number, fault in ((4, "has no frame 4"), ("../..", "a frame's number"), (2**63, "a frame's number")):
        with pytest.raises(StepwellError, match=fault):
            await agent.frame(run.run_id, number)


async def test_a_run_s_task_mode_narrows_its_sources_and_never_widens_them(browsing, project, model):
    def offered():
        return [each in model.prompts[-1][0]["content"] for each in ("bank_pay", "web_look")]

    model.always, agent = "Done", browsing()
    await agent.invoke("Go", task_mode="api")
    assert offered() == [True, False]
    assert [each.kind async for each in agent.stream("Go", task_mode="web")][-1] == "run.ended"
    assert offered() == [False, True]
    await asyncio.to_thread(project.cli, "chat", "--task-mode", "api", typed="Go\n")
    assert offered() == [True, False]
    with pytest.raises(StepwellError, match="api"):
        await agent.invoke("Go", task_mode="desktop")
    browsing(top={"task_mode": "api"})
    assert "cannot widen" in (await asyncio.to_thread(project.cli, "run", "Go", "--task-mode", "web", code=2)).stderr


@pytest.mark.embedded_only("the card is the same for a server")
def test_a_terminal_shows_each_verdict_and_a_card_with_its_picture(browsing, project, model, site):
    browsing()
    model.says(cell(f"web_click('Checkout')\n{PAY}"))
    terminal = Terminal(project, "run", "Pay")
    shown = terminal.expect("To see it, open file://")
    assert all(each in shown for each in ("web_click: unverified", "web_type: verified", 'Element: button "Pay now"'))
    file = project.folder / terminal.expect("Approve?").split()[0]
    assert file.read_bytes().startswith(b"\xff\xd8")
    terminal.type("y")
    terminal.expect("web_click: verified")
    assert terminal.process.wait(60) == 0 and not file.exists()


@pytest.mark.embedded_only("a draft reads no files")
def test_a_browser_may_be_in_a_file_of_apps_and_the_commands_take_it(project, model, site):
    (project.folder / "apps.yaml").write_text(f"services:\n  - web: {{browser: {{start_url: '{site.url}'}}}}")
    project.write({"tools": "apps.yaml", "task_mode": "web"})
    model.always = "OK"
    assert "Pay now" in project.json("tools", "call", "web_look")
    assert "15 tools" in project.cli("doctor").stdout


@pytest.mark.embedded_only("a draft has no webhook of its own")
async def test_slack_is_told_the_element_and_the_page_without_its_query(browsing, model, site, monkeypatch):
    model.says(cell(PAY))
    with Receiver() as slack:
        monkeypatch.setenv("SLACK", slack.url)
        top = {"approvals": {"webhooks": {"team": {"format": "slack", "url": "env://SLACK"}}}}
        await browsing(top=top, start_url=f"{site.url}/?cart=7").invoke("Pay")
    assert f'Element: button "Pay now"\nPage: {site.url}/\n' in slack.messages(1)[0]["blocks"][1]["text"]["text"]
