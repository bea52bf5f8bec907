import os
from contextlib import ExitStack
from queue import Queue

import pytest
from playwright.async_api import expect

from stepwell.demo import crm, sales
from stepwell.demo.jobs import BROWSER_JOBS
from stepwell.demo.world import hosted
from tests.browser.sites import CHECKOUT, dropped
from tests.console.browser import AXE, needs_axe
from tests.outside import cell, closed_port
from tests.platform.conftest import ok

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.xdist_group("extension-panel")]

PAY = cell("web_type('Name', 'Zoë')\nfinal_answer(web_click('Pay now')['status'])")
SHOP = CHECKOUT.partition("<script>")[0]


@pytest.mark.parametrize("server", ["single", "cluster"], indirect=True)
async def test_the_top_account_goes_from_the_crm_to_the_shared_tab(person, tenant, chrome):
    focus, [job] = [], BROWSER_JOBS
    with ExitStack() as closing:
        api, page = (closing.enter_context(hosted(it)) for it in (crm.create_app(crm.Crm()), sales.create_app(focus)))
        tenant.permit(hosts=[each.removeprefix("http://") for each in (api, page)])
        tenant.publish("sales", tools={"crm": {"openapi": f"{api}/openapi.json"}, "web": {"browser": {"allow": page}}})
        await person.connect("user")
        await person.share(f"{page}/")
        await person.ask(job.task, cell(job.program))
        assert await person.answer() == "Added Garnet Retail (verified)."
        assert focus == [sales.Focus("Garnet Retail", "south", 3_480_000)]
        assert "Garnet Retail" in await chrome.run(f"{page}/", "document.body.innerText")
        await person.panel.get_by_text("Steps", exact=True).click()
        await expect(person.panel.locator(".work li.good")).to_have_count(5)
        await person.is_left_alone()


async def test_connecting_says_what_is_wrong(person, tenant, site):
    fault = person.panel.locator("#connect .fault")
    for given, words in [
        ({"url": "http://stepwell.test"}, "would travel unencrypted"),
        ({"url": closed_port()}, "cannot be reached"),
        ({"url": site.url}, "answered 404"),
        ({"token": "sw_wrong"}, "This token is unknown"),
        ({}, "no published agent"),
    ]:
        await person.connect(**given)
        await expect(fault).to_contain_text(words)
    tenant.publish()
    person.publish(site.host)
    await person.connect()
    await expect(person.panel.locator("#link")).to_contain_text("bank has no browser")
    await person.panel.get_by_label("Agent").select_option("clerk")
    await expect(person.panel.locator("#link")).to_be_hidden()
    assert "No tab is shared" in await person.has_done(f"final_answer(tried(lambda: web_open('{site.url}/')))")
    assert "/" not in site.requests
    await person.button("Disconnect").click()
    await person.button("Connect").wait_for()
    assert await person.chrome.api("return chrome.storage.local.get()") == {}


async def test_paying_asks_with_a_screenshot_and_the_request_outlasts_the_panel(person, site, chrome):
    await person.begin(site, SHOP)
    await person.ask("Pay <b>it</b>", PAY)
    card = person.panel.get_by_role("article")
    await expect(card).to_contain_text("is a financial call")
    await expect(card.get_by_role("definition")).to_have_text("Pay now")
    picture = card.get_by_alt_text('The page, with button "Pay now" marked')
    await expect(picture).to_have_js_property("naturalWidth", await chrome.run(f"{site.url}/", "innerWidth"))
    await expect(person.panel.locator("#tabs")).to_contain_text("In use")
    await chrome.close_panel()
    await person.is_left_alone()
    await chrome.open_panel()
    await expect(person.panel.locator(".said")).to_have_text("Pay <b>it</b>")
    assert site.posts == []
    await person.button("Approve").click()
    assert await person.answer() == "verified" and site.posts == [{"name": "Zoë"}]


async def test_a_user_who_may_not_decide_is_told_who_does(person, site, tenant):
    site.pages["/"] = SHOP
    person.publish(site.host)
    await person.connect("user")
    await person.share(f"{site.url}/")
    await person.ask("Pay", PAY)
    await person.panel.get_by_text("Waiting for any approver or any admin.").wait_for()
    await person.panel.get_by_role("article").get_by_role("img").wait_for()
    assert await person.button("Approve").count() == 0
    tenant.decide(ok(tenant.approver.get("/v1/approvals"))["items"][0])
    assert await person.answer() == "verified"


async def test_a_plan_is_sent_back_and_a_click_in_doubt_is_settled(person, site):
    site.pages["/save"] = dropped
    form = "<form method=post action=/save><button>Save</button></form>"
    await person.begin(site, form, top={"approvals": {"plan": True}})
    await person.ask("Save", "1. <i>Guess</i>.", "1. Save.", cell("web_click('Save')\nfinal_answer('On')"))
    await person.panel.get_by_role("article").get_by_text("1. <i>Guess</i>.").wait_for()
    await person.panel.get_by_label("Guidance").fill("Be exact")
    await person.button("Deny").click()
    await person.panel.get_by_role("article").get_by_text("1. Save.").wait_for()
    assert "Be exact" in person.model.last_told
    await person.button("Approve").click()
    await person.button("It happened").click()
    assert await person.answer() == "On"


async def test_a_reply_is_shown_as_it_comes_and_can_be_stopped(person, site, tenant):
    await person.begin(site, "<h1>Hello</h1>")
    await person.ask("Look", cell("web_look()"), pieces := Queue())
    pieces.put("It says <img src=x>\u202e")
    await expect(person.panel.locator(".reply")).to_have_text("It says <img src=x>\\u{202e}")
    await person.button("Stop").click()
    await person.is_left_alone()
    pieces.put(None)
    await person.button("Send").wait_for()
    await person.button("New conversation").click()
    await expect(person.panel.locator(".turn")).to_have_count(0)
    assert "Hello" in await person.has_done("final_answer(web_look())")
    assert len(ok(tenant.admin.get("/v1/threads"))["items"]) == 2


async def test_a_task_from_elsewhere_does_not_get_the_tabs(person, site, tenant):
    await person.begin(site, "<h1>Hello</h1>")
    await person.has_done("final_answer('Hi')")
    [thread] = ok(tenant.admin.get("/v1/threads"))["items"]
    person.model.says(cell("web_look()"), "No")
    with tenant.server.http(person.token) as http:
        ok(http.post("/v1/runs", json={"agent": "clerk", "input": "Look", "thread_id": thread["id"], "wait": True}))
    assert "side panel has no task under way" in person.model.last_told


@needs_axe
async def test_axe_finds_no_barrier_in_light_or_dark(person, site):
    """With SCREENSHOTS set to a folder, it leaves a picture of each state there."""

    async def check(name):
        await person.panel.evaluate(f"() => {{ if (!window.axe) {{ {AXE.read_text('utf-8')}\n}} }}")
        for scheme in ("light", "dark"):
            await person.panel.emulate_media(color_scheme=scheme)
            found = await person.panel.evaluate("axe.run({preload: false}).then((it) => it.violations)")
            assert [(it["id"], it["nodes"][0]["html"]) for it in found] == []
            assert await person.panel.evaluate(
                "[...document.querySelectorAll('html, #scroller')].every((it) => it.scrollWidth <= it.clientWidth)"
            )
            if folder := os.environ.get("SCREENSHOTS"):
                await person.panel.screenshot(path=f"{folder}/{name}-{scheme}.png", scale="css")

    await check("welcome")
    await person.begin(site, SHOP)
    await check("empty")
    await person.ask("Pay for the order, in Zoë's name", PAY)
    await person.panel.get_by_role("article").get_by_role("img").wait_for()
    await check("asking")
    await person.button("Approve").click()
    await person.answer()
    await person.panel.get_by_text("Steps", exact=True).click()
    await check("done")
