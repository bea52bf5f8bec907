import asyncio
import json
from contextlib import ExitStack

import pytest

from stepwell import StepwellError
from stepwell.demo import crm, sales
from stepwell.demo.jobs import BROWSER_JOBS
from stepwell.demo.world import hosted
from stepwell_chassis import launcher
from tests.browser.sites import CHECKOUT, Site, dropped
from tests.console.browser import needs_chromium
from tests.outside import cell
from tests.servers import eventually

pytestmark = [pytest.mark.both_wirings, needs_chromium]

PAY = "web_type('Name', 'Zoë')\nfinal_answer(web_click('Pay now')['status'])"
SECRET = "c0rrect-h0rse"


@pytest.fixture
def site():
    with Site() as made:
        made.pages |= {"/": CHECKOUT, "/script": lambda it: it.send(made.script)}
        made.script = ""
        yield made


@pytest.fixture
def browsing(project, site, bank):
    def configured(permits=None, rules=None, top=None, **browser):
        project.permit(hosts=[site.host, bank.url.removeprefix("http://")], **permits or {})
        web = {"browser": {"allow": [site.host], "start_url": site.url} | browser} | (rules or {})
        project.write({"tools": {"web": web, "bank": project.source()}} | (top or {}))
        return project.agent()

    return configured


async def changed(site, script):
    """Once the waiting page has run it."""
    site.script = f"{script}; fetch('/changed')"
    await asyncio.to_thread(eventually, lambda: "/changed" in site.requests)
    site.script = ""


async def approved(agent, run, **more):
    await agent.approve(run.approvals[0].id, **more)
    return await agent.resume(run.run_id)


async def test_the_top_account_goes_from_the_crm_to_the_page_and_a_routine_repeats_that(project, model):
    data, focus, [job] = crm.Crm(), [], BROWSER_JOBS
    with ExitStack() as closing:
        api, page = (closing.enter_context(hosted(it)) for it in (crm.create_app(data), sales.create_app(focus)))
        project.permit(hosts=[each.removeprefix("http://") for each in (api, page)])
        project.write({"tools": {"crm": {"openapi": f"{api}/openapi.json"}, "web": {"browser": {"start_url": page}}}})

        def by_reference(messages):
            ref = messages[-1]["content"].partition(' button "Add account"')[0].split()[-1]
            return cell(job.program.replace('web_click("Add account")', f'web_click("{ref}")'))

        model.says(cell("web_look()"), by_reference, *["I cannot"] * 3)
        run = await (agent := project.agent()).invoke(job.task)
        assert run.answer == "Added Garnet Retail (verified)." and focus == [
            sales.Focus("Garnet Retail", "south", 3_480_000)
        ]
        assert model.last_told.count('textbox "Name"') == 1 and "web_click(target" in model.prompts[0][0]["content"]
        saving = await agent.save_routine(run.run_id)
        assert saving.error is None and "web_click('Add account')" in saving.approvals[0].args["routine"]
        await approved(agent, saving)
        data.accounts[1].revenue = 9_000_000
        assert (await agent.invoke(job.task)).usage.model_calls == 0
        assert focus[1:] == [sales.Focus("Alder Freight", "north", 9_000_000)]
        with_reference = await agent.add_routine("def add():\n    return web_click('e7')")
        assert "the reference e7, which means nothing in another run" in with_reference.error


@pytest.mark.parametrize(
    "paying", ["web_click('Pay now')", "web_press('Enter')", "web_type('Name', 'Zoë', submit=True)"]
)
async def test_paying_asks_with_a_screenshot_however_the_button_is_pressed(browsing, model, site, project, paying):
    model.says(cell(f"web_type('Name', 'Zoë')\nfinal_answer({paying}['status'])"))
    run = await (agent := browsing()).invoke("Pay")
    [asked] = run.approvals
    assert (asked.scene.element, asked.scene.url, asked.preview) == ('button "Pay now"', f"{site.url}/", None)
    assert "is a financial call" in asked.reason and site.posts == []
    [(jpeg,)] = project.sql(f"SELECT jpeg FROM frames WHERE run_id = '{run.run_id}' AND number = {asked.scene.frame}")
    assert bytes(jpeg).startswith(b"\xff\xd8")
    assert (await approved(agent, run)).answer == "verified" and site.posts == [{"name": "Zoë"}]


async def test_rules_raise_a_risk_by_site_role_and_name_and_nothing_lowers_it(browsing, model, site, bank):
    site.pages["/"] = (
        "<a href=#a>Archive all</a> <button>Archive</button> <button>Archives</button> <button>Pay</button>"
    )
    rules = [
        {"site": site.host, "role": "button", "name": "archive", "risk": "delete"},
        {"site": (elsewhere := bank.url.removeprefix("http://")), "risk": "external"},
    ]
    agent = browsing(rules={"risk": {"web_*": "read"}}, usual_rules=False)
    model.says(cell("web_click('Pay')"), "Done")
    assert (await agent.invoke("Go")).usage.cost_units == 1
    config = {"browser": {"allow": [site.host, elsewhere], "start_url": site.url, "rules": rules, "usual_rules": False}}
    agent = browsing(rules=config)
    model.says(cell("for name in ['Archive all', 'Archives', 'Pay', 'Archive']:\n    web_click(name)"))
    [asked] = (await agent.invoke("Go")).approvals
    assert asked.args == {"target": "Archive"} and "is a delete call" in asked.reason


async def test_after_the_wait_a_changed_page_asks_again_and_a_vanished_button_is_an_error(browsing, model, site):
    model.says(cell(PAY), "Gone")
    run = await (agent := browsing()).invoke("Pay")
    await changed(site, "total.textContent = '1,200.00'")
    again = await approved(agent, run)
    assert "is not as it was when this was approved" in again.approvals[0].reason
    assert again.approvals[0].scene.frame > run.approvals[0].scene.frame
    site.requests.clear()
    await changed(site, "pay.remove()")
    assert (await approved(agent, again)).answer == "Gone" and site.posts == []
    assert 'Nothing here is named "Pay now"' in model.last_told


async def test_a_run_that_wakes_to_no_page_is_told_and_its_approval_holds_once_for_the_same_page(browsing, model, site):
    model.says(cell(PAY), cell(f"web_open()\n{PAY.replace('final_answer', 'print')}\nweb_open()\n{PAY}"))
    run = await (agent := browsing(idle_seconds=1)).invoke("Pay")

    def has_stopped_asking():
        site.requests.clear()
        return not site.let_go.wait(0.6) and not site.requests

    await asyncio.to_thread(eventually, has_stopped_asking)
    again = await approved(agent, run)
    assert "The page is gone, since it was idle for too long" in model.last_told
    assert "Already done" not in model.last_told
    assert again.status == "waiting" and site.posts == [{"name": "Zoë"}]
    assert (await agent.verify_audit()).ok


async def test_a_click_with_no_reply_is_in_doubt_and_is_not_made_again(browsing, model, site):
    site.pages |= {"/": "<form method=post action=/save><button>Save</button></form>", "/save": dropped}
    model.says(cell("try:\n    web_click('Save')\nexcept Exception:\n    web_click('Save')\nfinal_answer('On')"))
    run = await (agent := browsing()).invoke("Save")
    [asked] = run.approvals
    assert (asked.kind, asked.scene.element) == ("in_doubt", 'button "Save"') and "gave no reply" in asked.reason
    await agent.resolve(asked.id, "happened")
    assert (await agent.resume(run.run_id)).answer == "On" and len(site.posts) == 1


async def test_a_password_is_typed_by_name_and_is_stored_and_shown_nowhere(browsing, model, site, project, tmp_path):
    (file := tmp_path / "password").write_text(SECRET)
    site.pages["/"] = "<form method=post action=/in><input type=password name=p aria-label=Password></form>"
    site.pages["/in"] = lambda it: it.send(f"<title>{SECRET}</title>Hello {SECRET}", Set_Cookie="session=s3ss10n")
    site.pages["/me"] = lambda it: it.send(f"Cookie: {it.headers['Cookie']}")
    listed = {"secrets": {"SHOP": {"value": f"file://{file}", "hosts": [site.host]}}}
    value = f"file://{file}" if project.tenant == "default" else "env://SHOP"
    agent = browsing(listed, secrets={"shop": {"value": value, "site": site.host}}, keep_sign_in=True, idle_seconds=1)
    model.says(cell("web_type('Password', secret='shop', submit=True)"), "In")
    await agent.invoke("Sign in", thread_id="t")
    assert site.posts == [{"p": SECRET}] and "Hello [secret]" in model.last_told
    await asyncio.sleep(1.6)
    model.always = cell("final_answer(web_open('/me')['changes'].split()[-1])")
    assert [(await agent.invoke("Who?", thread_id=it)).answer for it in ("t", "u")] == ["session=s3ss10n", "None"]
    stored = [project.sql(f"SELECT * FROM {it}") for it in ("versions", "pages", "frames", "sign_ins")]
    stored.append([bytes(body) for (body,) in project.sql("SELECT body FROM blobs")])
    assert SECRET not in str(stored) + json.dumps(model.prompts) and "s3ss10n" not in str(stored[3])


async def test_a_page_s_text_is_untrusted(browsing, model, site, bank):
    site.pages["/"] = "<button>Pay ref EVIL</button>"
    agent = browsing(
        top={
            "tools": {
                "web": {"browser": {"start_url": site.url}},
                "own": {
                    "openapi": f"{bank.url}/openapi.json",
                    "base_url": bank.url,
                    "sensitive": {"own_pay": ["body.ref"]},
                },
            }
        }
    )
    for reading in ("web_look()", "try:\n    web_click('Pay ref')\nexcept LookupError:\n    pass"):
        model.says(cell(f"{reading}\nown_pay(body={{'ref': 'EVIL'}})"))
        assert "has read untrusted text" in (await agent.invoke("Look")).approvals[0].reason


@pytest.mark.parametrize(
    ("mode", "has", "lacks"), [("api", "bank_list_accounts", "web_look"), ("web", "web_look", "bank_list_accounts")]
)
async def test_a_task_mode_chooses_the_sources(browsing, model, site, mode, has, lacks):
    model.says(cell(f"{lacks}()"), "Done")
    await browsing(top={"task_mode": mode}).invoke("Go")
    system = model.prompts[0][0]["content"]
    assert has in system and lacks not in system and f"not for a run in the task mode {mode}" in model.last_told
    assert site.requests == []


@pytest.mark.skipif(bool(launcher.lacking()), reason="needs Landlock")
async def test_files_pass_through_the_workspace(browsing, model, site):
    site.pages["/"] = "<input type=file aria-label=Scan><a href=/r>Report</a>"
    site.pages["/r"] = lambda it: it.send(
        str(site.requests.count("/r")), Content_Disposition="attachment; filename=r.csv"
    )
    await (agent := browsing(top={"workspace": True})).upload("t", b"x", "in/a.txt")
    code = "got = [web_upload('Scan', 'in/a.txt')['status']] + [web_download('Report')['files'] for _ in range(2)]"
    model.says(cell(f"{code}\ntry:\n    web_upload('Scan', '../b')\nexcept PermissionError:\n    final_answer(got)"))
    run = await agent.invoke("Go", thread_id="t")
    assert run.answer == ["verified", ["downloads/r.csv"], ["downloads/r (2).csv"]]
    assert await agent.download("t", "downloads/r (2).csv") == b"2"


async def test_a_model_that_sees_is_shown_the_screenshot_and_one_that_is_stuck_is_told(browsing, model, site):
    site.pages["/"] = "<button>Idle</button>"
    model.says(cell("shot = web_screenshot()"), cell("for _ in range(3):\n    web_click('Idle')"), "Done")
    await browsing().invoke("Go")
    assert model.prompts[1][-1]["content"][0]["image_url"]["url"].startswith("data:image/jpeg")
    assert model.last_told.count("unverified") == 3 and "led to this very screen 3 times" in model.last_told
    assert "then try another way" in model.last_told


async def test_a_thread_keeps_its_page_from_run_to_run(browsing, model, site):
    site.pages["/"], agent = "<input aria-label=Name>", browsing()
    for thread in "abcd":
        model.says(cell(f"web_type('Name', '{thread}')\nfinal_answer(0)"))
        await agent.invoke("Type", thread_id=thread)
    model.always = cell("final_answer(web_look())")
    for thread in "abcd":
        assert f'"Name" = "{thread}"' in (await agent.invoke("Look", thread_id=thread)).answer


@pytest.mark.embedded_only("it kills the CLI's own process")
async def test_a_click_whose_process_is_killed_is_in_doubt(browsing, project, model, site):
    site.pages["/"] = "<form method=post action=/save><button>Save</button></form>"
    browsing()
    model.says(cell("web_click('Save')"))
    await asyncio.to_thread(project.crash, "call.sent", 1, "run", "Save")
    [asked] = (await asyncio.to_thread(project.json, "resume", project.only_run(), code=3))["approvals"]
    assert asked["kind"] == "in_doubt" and len(site.posts) == 1


@pytest.mark.embedded_only("a draft's faults are in platform/test_browser.py")
@pytest.mark.parametrize(
    ("browser", "fault"),
    [
        ({}, "it needs `allow`"),
        ({"allow": ["example.com/path"]}, "a host with no path"),
        ({"allow": "a.example", "start_url": "https://b.example"}, "is not under `allow`"),
        (
            {"allow": "a.example", "secrets": {"p": {"value": "hunter22", "site": "a.example"}}},
            "never the secret itself",
        ),
        ({"allow": "a.example", "secrets": {"p": {"value": "env://P", "site": "b.example"}}}, "not under `allow`"),
        (
            {"allow": "a.example", "secrets": {"p": {"value": "env://UNSET_P", "site": "a.example"}}},
            "UNSET_P, which is not set",
        ),
        ({"allow": "a.example", "rules": [{"name": "Pay", "risk": "read"}]}, "only raises risk"),
        ({"allow": "a.example", "rules": [{"role": "buton", "risk": "delete"}]}, "it should be 'button'"),
        ({"allow": "a.example", "rules": [{"site": "b.example", "risk": "delete"}]}, "a rule is for b.example"),
        ({"start_url": "localhost:3000"}, "must be an http or https URL"),
        ({"allow": "a.example", "start": "x"}, "Did you mean `start_url`"),
    ],
)
async def test_a_wrong_config_says_what_to_change(project, browser, fault):
    project.write({"tools": {"web": {"browser": browser}}})
    with pytest.raises(StepwellError, match=fault) as raised:
        await project.agent().invoke("Go")
    assert "hunter22" not in str(raised.value)


async def test_an_answer_that_ignores_a_failed_action_is_sent_back(browsing, model, site):
    site.pages["/"], agent = "<input aria-label=Code maxlength=2>", browsing()
    model.says(cell("web_type('Code', '123')\nfinal_answer('Done')"), "Too long")
    assert (await agent.invoke("Type")).answer == "Too long"
    assert "failed. It holds '12'." in model.last_told and "Your answer was not passed on" in model.last_told
    model.says(cell("final_answer(web_type('Code', '123'))"))
    assert (await agent.invoke("Type")).answer["status"] == "failed"


async def test_sending_a_click_again_asks_if_its_button_has_come_to_pay(browsing, model, site):
    model.says(cell("web_click('button')"))
    agent = browsing()
    site.pages["/"] = CHECKOUT.replace("Pay now", "Next").replace("/paid", "/lost")
    site.pages["/lost"] = lambda it: it.send("<form method=post action=/paid><button>Pay now</button></form>", 502)
    run = await agent.invoke("Go on")
    await agent.resolve(run.approvals[0].id, "retry")
    [asked] = (await agent.resume(run.run_id)).approvals
    assert (asked.kind, asked.scene.element, site.requests.count("/paid")) == ("call", 'button "Pay now"', 0)


@pytest.mark.embedded_only("a server's page outlasts the command")
async def test_one_call_is_approved_and_made_from_another_process(browsing, project, site):
    browsing()

    def paying():
        run = project.json("tools", "call", "web_click", "--args", '{"target": "Pay now"}', code=3)
        project.cli("approvals", "approve", run["approvals"][0]["id"])
        return project.json("resume", run["run_id"])

    assert (await asyncio.to_thread(paying))["answer"]["status"] == "verified" and len(site.posts) == 1
