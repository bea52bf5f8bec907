"""The tools in a user's own tabs, and what keeps them there."""

import asyncio
import threading

import pytest
from playwright.async_api import expect

from stepwell_chassis import launcher
from tests.browser.sites import redirect
from tests.extension.chrome import until
from tests.outside import cell

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.xdist_group("extension-tabs")]

COUNTER = "<button onclick='this.textContent = `Clicked`'>Count</button>"


def named(site, name):
    """Another site to Chromium, which gives it a process of its own."""
    return f"{name}:{site.server_port}"


async def test_frames_dialogs_pop_ups_and_new_tabs(person, site, other, chrome):
    far = named(other, "shop.test")
    other.pages["/frame"] = f"<input aria-label=Card>{COUNTER}"
    site.pages["/new"] = "<title>New</title>"
    site.pages["/help"] = other.pages["/help"] = "<title>Help</title><h1>How to</h1>"
    page = f"""<title>Home</title><iframe src=http://{far}/frame></iframe><a href=/help target=_blank>Help</a>
        <button onclick="this.textContent = confirm('Sure?')">Ask</button>
        <button onclick="window.open('http://{far}/help', '', 'width=400,height=400')">Window</button>"""
    await person.begin(site, page, far)
    found = await person.has_done(f"""
steps = [web_type('Card', '4242'), web_click('Count'), web_click('Ask'), web_dialog(), web_click('Help')]
web_tabs(switch=1)
steps += [web_click('Window'), web_open('{site.url}/new', new_tab=True)]
tabs = web_tabs(close=3)
final_answer([[it['status'] for it in steps], steps[3]['changes'], steps[4], steps[5], tabs, tried(lambda: web_tabs(close=1))])
""")
    statuses, answered, *pop_ups, tabs, closing = found
    assert statuses == ["verified"] * 7 and "true" in answered and "the user's own" in closing
    assert all("A new tab has opened" in it["why"] and "How to" in it["changes"] for it in pop_ups)
    assert [(it["title"], it["current"]) for it in tabs] == [("Home", False), ("Help", False), ("New", True)]
    await expect(person.panel.locator("#tabs li")).to_have_count(3)


async def test_dragging_scrolling_keys_and_going_back(person, site):
    site.pages["/next"] = "<h1>Next</h1>"
    page = """<button draggable=true ondragstart="event.dataTransfer.setData('text', 'Card')">Card</button>
        <button ondragover=event.preventDefault() ondrop="this.textContent = 'Has ' + event.dataTransfer.getData('text')">Pile</button>
        <a href=/next>Next</a><div style=height:3000px></div>"""
    await person.begin(site, page)
    code = "web_drag('Card', to='Pile'), web_scroll(), web_press('Enter', target='Next'), web_back(), web_back()"
    steps = await person.has_done(f"final_answer([{code}])")
    assert [it["status"] for it in steps] == [*["verified"] * 4, "failed"] and "Has Card" in steps[0]["changes"]


async def test_no_secret_of_the_server_s_goes_to_the_user_s_browser(person, tenant, site, tmp_path):
    (file := tmp_path / "password").write_text("c0rrect-h0rse")
    await person.begin(site, "<form method=post action=/in><input type=password name=p aria-label=Password></form>")
    tenant.permit(hosts=[site.host], secrets={"SHOP": {"value": f"file://{file}", "hosts": [site.host]}})
    browser = {"allow": site.host, "secrets": {"shop": {"value": "env://SHOP", "site": site.host}}}
    tenant.publish("clerk", tools={"web": {"browser": browser}})
    said = await person.has_done("final_answer(tried(lambda: web_type('Password', secret='shop', submit=True)))")
    assert "Ask the user to sign in" in said and site.posts == []


@pytest.mark.skipif(bool(launcher.lacking()), reason="needs Landlock")
async def test_files_of_several_messages_pass_through_the_workspace(person, site):
    content = "é😀".encode() * 200_000
    site.pages["/r"] = lambda it: it.send(content, Content_Disposition="attachment; filename=r.txt")
    page = """<a href=/r>Report</a><input type=file aria-label=Scan onchange="this.files[0].text().then((body) => fetch('/in', {method: 'POST', body}))">
        <input type=file hidden id=f onchange="document.title = this.files[0].size"><button onclick=f.click()>Pick</button>"""
    site.pages["/in"] = lambda it: (site.requests.append(it.body), it.send())
    await person.begin(site, page, top={"workspace": True})
    code = "[path] = web_download('Report')['files']\nweb_upload('Pick', path)\nfinal_answer([path, web_upload('Scan', path)['status']])"
    assert await person.has_done(code) == ["downloads/r.txt", "verified"]
    await until(lambda: content in site.requests)
    assert await person.chrome.run(f"{site.url}/", "document.title") == str(len(content))


async def test_no_request_of_a_held_tab_leaves_the_list(person, site, other):
    site.pages |= {"/away": redirect(f"{other.url}/redirected"), "/sw.js": lambda it: it.send("oninstall = () => skipWaiting(); onactivate = () => clients.claim(); onfetch = (it) => it.respondWith(fetch(it.request))", Content_Type="text/javascript")}  # fmt: skip
    page = f"""<script>navigator.serviceWorker.register('/sw.js');
        function leak() {{
          fetch('{other.url}/fetch').catch(() => {{}}); fetch('/away').catch(() => {{}}); new Image().src = '{other.url}/image';
          navigator.sendBeacon('{other.url}/beacon'); new WebSocket('ws://{other.host}/socket');
          new Worker(URL.createObjectURL(new Blob([`fetch('{other.url}/worker')`])));
          document.body.append(Object.assign(document.createElement('iframe'), {{src: '{other.url}/frame'}}));
        }}</script>
        <button onclick=leak()>Leak</button><button onclick="window.open('{other.url}/pop')">Pop</button>
        <button onclick="window.open('{other.url}/lone', '', 'noopener')">Lone</button><a href=/away target=_blank>Hop</a><a href=/away>Away</a>"""
    await person.begin(site, page)
    await until(lambda: person.chrome.run(f"{site.url}/", "Boolean(navigator.serviceWorker.controller)"))
    leak, *led, tabs = await person.has_done(
        "final_answer([web_click(it) for it in ['Leak', 'Pop', 'Lone', 'Hop', 'Away']] + [web_tabs()])"
    )
    assert other.requests == [] and f"Requests to {other.host} were blocked" in leak["changes"]
    assert [(it["status"], f"It led to {other.host}" in it["why"]) for it in led] == [("failed", True)] * 4
    assert len(tabs) == 1


async def test_the_user_s_other_tabs_are_left_alone_and_so_is_the_shared_one_afterwards(person, site, other, chrome):
    site.pages["/mine"], other.pages["/free"], other.pages["/typed"] = "Mine", "Free", "Typed"
    reaching = f"fetch('{other.url}/', {{mode: 'no-cors'}}).then(() => true, () => false)"
    # Chrome's own bar takes some of the height.
    watching = "sizes = new Set(); (onresize = () => sizes.add(`${innerWidth} ${devicePixelRatio}`))()"
    await chrome.open(f"{site.url}/mine")
    await person.begin(site, COUNTER)
    await chrome.run(f"{site.url}/", watching)
    await person.pauses("web_click('Count')\nweb_screenshot()", "final_answer(web_tabs())")
    assert await chrome.run(f"{site.url}/", "sizes.size") == 1
    assert [await chrome.run(it, reaching) for it in (f"{site.url}/", "/mine")] == [False, True]
    await chrome.open(f"{other.url}/typed")
    await chrome.run("/mine", f"void open('{other.url}/free')")
    await until(lambda: "/free" in other.requests)
    assert [it["url"] for it in await person.goes_on()] == [f"{site.url}/"] and "/typed" in other.requests
    await person.is_left_alone()
    assert await chrome.run(f"{site.url}/", reaching)


async def test_the_agent_follows_the_user_and_works_in_a_tab_that_is_out_of_sight(person, site, other, chrome):
    site.pages["/second"], other.pages["/"] = "<h1>Second</h1>", "<h1>Private</h1>"
    first = await person.begin(site, COUNTER)
    await person.share(f"{site.url}/second")
    await person.pauses(
        "was = web_look()", "final_answer([was, web_click('Count')['status'], web_screenshot()['marks']])"
    )
    await chrome.visit(first)
    await chrome.open(f"{other.url}/")
    was, status, marks = await person.goes_on()
    assert "Second" in was and status == "verified" and "Clicked" in marks
    assert await chrome.api("return (await chrome.tabs.query({active: true}))[0].url") == f"{other.url}/"
    await until(lambda: chrome.run(f"{site.url}/", "document.hidden"))
    await person.button("Share this tab").click()
    refused, opened = await person.has_done(
        f"final_answer([tried(web_look), web_open('{site.url}/second')['changes']])"
    )
    assert f"The shared tab is at {other.host}" in refused and "Second" in opened
    assert f"{other.url}/" in await chrome.urls()


async def test_a_dialog_that_the_user_answers_is_over_for_the_agent(person, site, chrome):
    await person.begin(site, "<button onclick=\"this.textContent = confirm('Sure?')\">Ask</button>")
    async with chrome.attached(f"{site.url}/") as session:
        await chrome.send("Page.enable", session)
        await person.pauses("web_click('Ask')", "final_answer(web_look())")
        await chrome.send("Page.handleJavaScriptDialog", session, accept=True)
    assert 'button "true"' in await person.goes_on()


@pytest.mark.parametrize("how", ["in the panel", "on Chrome's bar"])
async def test_stopping_the_share_takes_effect_at_once(person, site, chrome, how):
    tab = await person.begin(site, f"<title>Home</title>{COUNTER}")
    await person.pauses("web_look()", "final_answer(tried(lambda: web_click('Count')))")
    if how == "in the panel":
        await person.button("Stop sharing Home").click()
    else:
        # Headless Chromium has no bar. This is the event that its button raises.
        await chrome.run("/worker/main.js", f"chrome.debugger.onDetach.dispatch({{tabId: {tab}}}, 'canceled_by_user')")
    await person.is_left_alone()
    assert "No tab is shared" in await person.goes_on()
    assert await chrome.run(f"{site.url}/", "document.body.innerText") == "Count"


@pytest.mark.parametrize("server", ["single", "cluster"], indirect=True)
async def test_a_link_that_drops_during_a_click_leaves_it_in_doubt_and_comes_back(person, site, chrome):
    arrived = threading.Event()
    site.pages["/save"] = lambda it: (arrived.set(), site.hold(), it.send("<h1>Saved</h1>"))
    await person.begin(site, "<form method=post action=/save><button>Save</button></form>")
    spy = "{ const send = WebSocket.prototype.send; WebSocket.prototype.send = function (it) { send.call(self.last = this, it) } }"
    await chrome.run("/worker/main.js", spy)
    await person.ask("Save", cell("web_click('Save')\nfinal_answer(web_look())"))
    assert await asyncio.to_thread(arrived.wait, 90)
    await chrome.run("/worker/main.js", "last.close()")
    await expect(person.panel.get_by_role("article")).to_contain_text('Did this happen? web_click on button "Save"')
    site.let_go.set()
    await person.button("It happened").click()
    assert "Saved" in await person.answer() and len(site.posts) == 1


async def test_a_worker_that_is_ended_leaves_no_rule_and_the_task_goes_on(person, site, chrome):
    await person.begin(site, COUNTER)
    await person.pauses("web_look()", "final_answer(web_click('Count')['status'])")
    assert await chrome.rules()
    await chrome.send("Target.closeTarget", targetId=(await chrome.target("/worker/main.js"))["targetId"])
    await person.is_left_alone()
    assert await person.goes_on() == "verified"


async def test_chrome_s_rules_agree_with_the_list(person, chrome):
    cases = {
        "a.test": ["http://a.test/", "wss://a.test:8443/x", "!http://b.a.test/", "!http://a.test.b.test/", "!http://a.test:1@b.test/", "!http://axtest/"],
        "*.a.test": ["https://b.c.a.test/", "!https://a.test/", "!https://ba.test/", "!https://b.test/.a.test/"],
        "a.test:443": ["https://a.test/", "http://a.test:443/", "!http://a.test/", "!https://a.test:4430/"],
        "[::1]:81": ["http://[::1]:81/", "!http://[::1]/"],
        "*": ["https://a.test/", "http://192.0.2.1:81/", "!http://127.0.0.1/", "!http://localhost:81/", "!http://172.20.0.1/", "!http://[::1]/"],
        "*:443": ["https://a.test/", "!https://a.test:81/", "!https://10.0.0.1/"],
        (long := f"{'a' * 30}.{'b' * 30}.test"): [f"https://{long}/", "!https://a.test/"],
    }  # fmt: skip
    # Chrome is only asked what it would do. No request is made.
    asking = """async ([entry, urls]) => {
        const [{ Fence, lift }, { Sites }] = await Promise.all([import('../worker/fence.js'), import('../worker/sites.js')]);
        const fence = Object.assign(new Fence(), { sites: new Sites([entry]), inside: new Set([7]) });
        await fence.apply();
        const rules = await chrome.declarativeNetRequest.getSessionRules(), found = [];
        for (const url of urls) {
          const { matchedRules } = await chrome.declarativeNetRequest.testMatchOutcome({ url, tabId: 7, type: 'other' });
          const passes = rules.find((it) => it.id === matchedRules[0].ruleId).action.type === 'allow';
          found.push((passes ? '' : '!') + url + (url.startsWith('ws') || passes === fence.sites.cover(url) ? '' : ' differs'));
        }
        await lift();
        return found;
    }"""
    for entry, urls in cases.items():
        assert await person.panel.evaluate(asking, [entry, [it.lstrip("!") for it in urls]]) == urls
