"""An agent's browser in the console: adding it, and its page live, on a card and in replay."""

import pytest
from playwright.sync_api import expect

from tests.console.browser import barriers, needs_axe, needs_chromium, tab
from tests.console.test_chat import HOSTILE, say
from tests.console.test_workbench import confirm, fill
from tests.outside import cell
from tests.platform.conftest import ok
from tests.platform.test_browser import PAY, browsing, site  # noqa: F401
from tests.servers import Single, eventually

pytestmark = [needs_chromium, pytest.mark.xdist_group("browsing")]


def is_drawn(image):
    return eventually(lambda: image.evaluate("it => it.complete && it.naturalWidth") == 1280)


def test_a_chat_shows_the_page_live_only_while_it_is_seen_and_then_its_replay(visit, tenant, site):  # noqa: F811
    browsing(tenant, site)
    tenant.model.says(cell("web_click('Checkout')"), lambda messages: (tenant.model.hold(), PAY)[1])
    page = visit(tenant.admin)
    say(page, "Pay")
    live = page.locator("[open] > .live")
    assert is_drawn(live.locator("img"))
    site.script = "location.hash = 'moved'"
    expect(live).to_contain_text(f"{site.url}/#moved")
    tenant.model.let_go.set()

    card = page.locator(".card")
    expect(card.locator(".arguments").first).to_contain_text('button "Pay now"')
    page.asked.clear()
    card.get_by_role("button", name="The screen, with the element marked").click()
    assert is_drawn(page.locator("#enlarged[open] img"))
    page.keyboard.press("Escape")
    page.wait_for_timeout(2000)
    assert site.posts == [] and not any(each.endswith("/screen") for each in page.asked)
    card.get_by_role("button", name="Approve", exact=True).click()
    page.get_by_role("link", name="See the run").click()

    replay = page.locator("#replay")
    for words in ("Unverified", 'textbox "Name"', "web_click needs approval", "The page has loaded"):
        expect(replay).to_contain_text(words)
        assert is_drawn(replay.locator("img"))
        page.keyboard.press("l")
    expect(replay).to_contain_text("4 of 4")
    replay.get_by_role("link", name="Back").click()
    replay.get_by_role("link", name="web_click needs approval").click()
    assert is_drawn(page.locator(".step.open").get_by_alt_text("The screen when the call asked"))


@pytest.mark.parametrize("server", ["single"], indirect=True)
def test_whoever_decides_sees_the_screen_without_the_run_and_a_page_s_words_stay_words(visit, tenant, site):  # noqa: F811
    browsing(tenant, site, {"approvals": {"approvers": ["dana"]}})
    site.pages["/"] = f"<form method=post action=/save><button aria-label='{HOSTILE}'></button></form>"
    site.pages["/save"] = lambda it: setattr(it, "close_connection", True)
    tenant.model.says(cell(f"web_open()\nweb_click({HOSTILE!r})"))
    tenant.run()
    card = (page := visit(tenant.member("user", "dana"), "/approvals")).locator(".card")
    expect(card).to_contain_text("Did this happen?")
    expect(card.locator(".arguments").first).to_contain_text(HOSTILE)
    assert is_drawn(card.locator("img")) and page.evaluate("window.hit") is None


@needs_axe
def test_the_operator_adds_a_browser_permits_its_hosts_and_sets_the_task_mode(browser, model, site, tmp_path):  # noqa: F811
    own = f"{{browser: {{start_url: '{site.url}', allow: ['{site.host}', old.example]}}}}"
    (tmp_path / "stepwell.yaml").write_text(f"name: filed\ntools: {{old: {own}}}")
    with Single(tmp_path, model.env) as server, server.http() as http:
        page = tab(browser, server.url, server.token)
        page.goto("/agents/filed/tools")
        page.get_by_role("button", name="Permit its hosts").click()
        expect(page.locator("#from-file")).to_have_count(0)
        start = site.url.replace("127.0.0.1", "localhost")
        fill(
            page, "Add an app", "Add", name="web", kind="browser", start_url=start, allow="*.cdn.example, a.example:81"
        )
        expect(page.locator("#app-web")).to_contain_text("Healthy, 15 tools")
        hosts = {site.host, "old.example:443", "*.cdn.example:443", "a.example:81"}
        assert {*ok(http.get("/v1/settings"))["hosts"]} == hosts and barriers(page) == []
        confirm(page, "Remove old")
        expect(page.locator("#app-old")).to_have_count(0)
        page.get_by_label("Task mode").select_option("api")
        expect(page.locator("#app-web")).to_contain_text("Left out by the task mode")
        page.get_by_label("Task mode").select_option("web")
        expect(page.locator("#app-web")).to_contain_text("Healthy")
        confirm(page, "Remove web")
        expect(page.get_by_text("No apps yet")).to_be_visible()
        assert "task_mode" not in ok(http.get("/v1/agents/filed/draft")) and page.errors == []
        page.context.close()
