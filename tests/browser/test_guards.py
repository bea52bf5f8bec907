import asyncio
import base64
import io
import socket
import ssl

import psutil
import pytest
from PIL import Image

from stepwell_protocol.browser import BrowserUnavailable, Password, Reach
from tests.browser.conftest import new_service
from tests.browser.driver import Doubted, Refused, Tab
from tests.browser.sites import dropped, redirect
from tests.console.browser import CHROMIUM
from tests.platform.certificates import Authority

pytestmark = pytest.mark.asyncio(loop_scope="module")

SECRET = "c0rrect h0rse"
LOGIN = """<input aria-label=User><input type=password aria-label=Password id=p style="position:fixed;top:100px;left:0">
<button onclick="p.type = 'text'">Show</button>
<button onclick="echo.textContent = document.title = `Wrong: ${p.value}`; location.hash = p.value">Try</button>
<p id=echo style="position:fixed;top:200px;left:0;margin:0;font-size:40px">"""


async def test_no_request_of_a_page_reaches_another_host(visit, site, other):
    far = other.url
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        site.pages |= {"/hop": redirect("/hop2"), "/hop2": redirect(f"{far}/landed")}
        site.pages["/w.js"] = lambda it: it.send(f"fetch('{far}/worker')", Content_Type="text/javascript")
        tab = await visit(
            f"""<link rel=prefetch href={far}/p><link rel=preconnect href={far}><link rel=stylesheet href={far}/s>
            <img src={far}/i><img src=/hop><iframe src={far}/f></iframe><iframe src=/hop></iframe><script src={far}/j></script>
            <script type=speculationrules>{{"prefetch": [{{"urls": ["{far}/next"]}}]}}</script><script>
            const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{udp.getsockname()[1]}'}}]}});
            peer.createDataChannel('a'); peer.setLocalDescription();
            new Worker('/w.js'); navigator.serviceWorker.register('/w.js'); navigator.sendBeacon('{far}/b');
            new WebSocket('ws://{other.host}/ws'); new EventSource('{far}/e');
            Promise.allSettled([fetch('{far}/x'), fetch('/hop'), fetch('https://{other.host}/')]).then(() => done.append('Tried'))
            </script><p id=done></p><a href={far}/a>Away</a><a href=/hop>Hop</a>
            <button onclick="window.open('{far}/pop')">Pop</button><button onclick="window.open('/hop')">Pop and hop</button>"""
        )
        assert f"Requests to {other.host} were blocked." in tab.opened["changes"]
        assert (await tab.wait("Tried"))["status"] == "verified"
        for name in ("Pop", "Pop and hop"):
            report = await tab.click(name)
            assert report["status"] == "failed" and f"It led to {other.host}" in report["why"], report
            assert len(await tab.tabs()) == 1
        with pytest.raises(Refused, match=f"That link leads to {other.host}, which this browser may not reach"):
            await tab.click("Away")
        assert (await tab.click("Hop"))["status"] == "failed"
        assert "Pop and hop" in (await tab.back())["changes"]
        for url in (far, "/hop", f"http://localhost:{site.server_port}/"):
            with pytest.raises(Refused, match="must be added to `allow`") as raised:
                await tab.open(url)
            assert raised.value.type == "PermissionError"
        assert other.connections == 0 and "/w.js" in site.requests
        with pytest.raises(BlockingIOError):
            udp.recv(100)


async def test_the_same_requests_arrive_where_the_host_is_allowed(visit, site, other):
    site.pages["/hop"] = redirect(f"{other.url}/landed")
    tab = await visit(f"<img src=/hop><script>new WebSocket('ws://{other.host}/ws')</script>", other.host)
    await tab.wait(seconds=0.3)
    assert {*other.requests} == {"/landed", "/ws"}


@pytest.mark.parametrize(
    "url", ["file:///etc/hostname", "javascript:go()", "chrome://version", "data:text/html,x", "http://a@b/", ""]
)
async def test_only_a_web_page_is_opened(service, site, url):
    with pytest.raises(Refused, match="is no URL of a web page"):
        await Tab(service, site.host).open(url)


async def test_a_listed_name_leads_to_a_private_address_only_within_the_networks(service, site):
    site.pages["/"], url = "Here", f"http://localhost:{site.server_port}/"
    for reach in (Reach(sites=("localhost",), networks=()), Reach(sites=("*",))):
        with pytest.raises(Refused, match="may not reach"):
            await Tab(service, reach=reach).open(url)
    with pytest.raises(Refused, match="may not reach"):
        await Tab(service, "*").open(site.url)
    assert site.connections == 0
    tab = Tab(service, reach=Reach(sites=("localhost",), networks=("127.0.0.0/8",)))
    assert "Here" in (await tab.open(url))["changes"]


async def test_a_tenant_s_proxy_carries_the_requests(service, site, other):
    other.pages[f"{site.url}/"] = lambda it: it.send(f"By proxy {it.headers['Proxy-Authorization']}")
    tab = Tab(service, reach=Reach(sites=(site.host,), networks=(), proxy=f"http://u:p@{other.host}"))
    assert "By proxy Basic dTpw" in (await tab.open(site.url))["changes"] and site.connections == 0


async def test_a_password_goes_only_into_a_password_field_on_its_own_site(visit, site, other):
    other.pages["/"] = "<input type=password aria-label=Framed>"
    tab = await visit(f"{LOGIN}<iframe src={other.url}></iframe>", other.host)
    password = Password(value=SECRET, sites=(site.host,))
    with pytest.raises(Refused, match=f"That secret is only for {site.host}"):
        await tab.type("Framed", secret="it", password=password)
    with pytest.raises(Refused, match="is no password field"):
        await tab.type("User", secret="it", password=password)
    assert (await tab.type("Password", secret="it", password=password))["why"] == "It is filled."
    report = await tab.type("User", secret="it", password=password.model_copy(update={"any_field": True}))
    assert report["status"] == "verified" and "h0rse" not in str(report)


async def test_a_password_shows_in_no_look_and_no_picture_even_when_the_page_reveals_it(visit, site):
    tab = await visit(LOGIN, records=True)
    seen = [await tab.type("Password", secret="it", password=Password(value=SECRET, sites=(site.host,)))]
    seen += [await tab.click("Show"), await tab.click("Try"), await tab.press("Backspace", target="Password")]
    seen += [await tab.look(detail=True), await tab.tabs(), tab.reply.state.url, tab.reply.picture.title]
    assert "c0rrect" not in str(seen) and "Wrong: [secret]" in str(seen)
    assert "Nothing matches" in await tab.look("c0rr")
    with pytest.raises(Refused, match="Nothing is dragged out of a secret"):
        await tab.drag("Password", "User")
    live = await tab.service.picture(tab.page.thread)
    for jpeg in (live.jpeg, base64.b64decode((await tab.screenshot(marks=False))["base64"])):
        picture = Image.open(io.BytesIO(jpeg)).convert("L")
        for box in ((4, 104, 140, 116), (4, 204, 300, 240)):
            darkest, lightest = picture.crop(box).getextrema()
            assert lightest - darkest < 30 and lightest < 90


async def test_an_aim_has_all_that_an_action_would_set_off(visit):
    tab = await visit(
        """<form><input aria-label=Amount><button aria-label=Continue><b>Pay</b></button></form>
        <label for=b>Go on</label><button id=b accesskey=d>Delete</button>
        <div style="width:50px" id=box tabindex=0 aria-label=Box><button style="width:50px;display:block">Buy</button></div>"""
    )

    async def names(action, **args):
        return {each.name for each in (await tab.aim(action, **args)).touched}

    assert await names("type", target="Amount", text="1") == {"Amount"}
    assert "Pay" in await names("type", target="Amount", text="1", submit=True)
    assert "Pay" in await names("press", target="Amount", key="ctrl+return")
    assert "Pay" in await names("click", target="Continue")
    assert "Delete" in await names("click", target="Go on") & await names("press", key="Alt+D")
    assert "Buy" in await names("click", target="Box")
    await tab.click("Amount")
    assert "Pay" in await names("press", key="Enter")


async def test_typed_spaces_and_lines_press_no_button_that_takes_the_focus(visit):
    tab = await visit("<input aria-label=A onkeyup='b.focus()'><button id=b onclick='this.remove()'>Pay</button>")
    assert (await tab.type("A", "x y\nz"))["status"] == "failed" and 'button "Pay"' in await tab.look()


async def test_ten_threads_browse_at_once_and_share_no_cookie(service, site):
    arrived = asyncio.Barrier(10)
    site.pages["/in"] = lambda it: it.send(
        f"<script>localStorage[{it.path[4:]!r}] = 1</script>In", Set_Cookie=f"{it.path[4:]}=1"
    )
    site.pages["/who"] = lambda it: it.send(
        f"{it.headers['Cookie']} <script>document.write(Object.keys(localStorage))</script>"
    )

    async def browse(n):
        tab = Tab(service, site.host, seconds=60)
        await tab.open(f"{site.url}/in?user{n}")
        await arrived.wait()
        return (await tab.open("/who"))["changes"].partition("text: ")[2]

    assert await asyncio.gather(*map(browse, range(10))) == [f"user{n}=1 user{n}" for n in range(10)]


async def test_an_idle_page_is_gone_for_every_call_until_one_opens_another(visit, site, service):
    tab = await visit("<button>Go</button>", idle_seconds=0.2, start_url=site.url)
    while (await service.holds(tab.page.thread)).ids:
        await asyncio.sleep(0.05)
    for call in (tab.look, lambda: tab.click("Go")):
        with pytest.raises(Refused, match=f"The page is gone, since it was idle.* Open {site.url}/ again"):
            await call()
    assert 'e2 button "Go"' in (await tab.open())["changes"]


async def test_a_crashed_browser_leaves_a_click_in_doubt_and_starts_again(site):
    site.pages |= {"/": "<form method=post action=/save><button>Save</button></form>", "/save": lambda it: site.hold()}
    known = {each.pid for each in psutil.Process().children(recursive=True)}
    service = new_service(pages=2)
    try:
        tab, idle = (Tab(service, site.host, start_url=site.url) for _ in range(2))
        await idle.look()
        clicking = asyncio.ensure_future(tab.click("Save"))
        await asyncio.to_thread(site.holding.get, timeout=60)
        with pytest.raises(Refused, match="2 threads' pages open, which is the most"):
            await Tab(service, site.host).open(site.url)
        [driver] = [each for each in psutil.Process().children() if each.pid not in known]
        for each in driver.children(recursive=True):
            each.kill()
        with pytest.raises(Doubted, match="the browser has crashed"):
            await clicking
        with pytest.raises(Refused, match="The page is gone, since its browser has crashed"):
            await idle.look()
        assert (await tab.open())["status"] == "verified" and len(site.posts) == 1
        driver.kill()
        with pytest.raises(Refused, match="crashed"):
            await tab.look()
        assert (await tab.open())["status"] == "verified"
    finally:
        await service.aclose()


async def test_a_missing_chromium_says_how_to_name_one(site):
    service = new_service(STEPWELL_CHROMIUM="/nowhere/chromium")
    with pytest.raises(BrowserUnavailable, match="STEPWELL_CHROMIUM names no program"):
        await Tab(service, site.host).open(site.url)
    await service.aclose()


async def test_a_form_is_not_sent_again_when_a_kept_tls_connection_drops(site, tmp_path):
    (pem := tmp_path / "site.pem").write_text("".join(Authority("Test").issue("localhost")))
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
    accept = site.get_request
    site.get_request = lambda: (tls.wrap_socket((made := accept())[0], True, False), made[1])
    site.pages |= {"/": "<form method=post action=/save><button>Save</button></form>", "/save": dropped}
    (lenient := tmp_path / "chromium").write_text(f'#!/bin/sh\nexec {CHROMIUM} --ignore-certificate-errors "$@"\n')
    lenient.chmod(0o755)
    strict, service, url = new_service(), new_service(STEPWELL_CHROMIUM=str(lenient)), f"https://{site.host}/"
    try:
        with pytest.raises(Refused, match="ERR_CERT"):
            await Tab(strict, site.host).open(url)
        with pytest.raises(Doubted, match="gave no reply"):
            await Tab(service, site.host, start_url=url).click("Save")
        assert len(site.posts) == 1
    finally:
        await asyncio.gather(strict.aclose(), service.aclose())


@pytest.mark.parametrize("text", ["500\n", "\n", "5\r", "5\r\n0", "x" * 200 + "\n"])
async def test_a_line_break_in_a_field_sends_no_form(visit, site, text):
    tab = await visit("<form method=post><input aria-label=Amount><button>Pay</button></form>")
    assert (await tab.type("Amount", text))["status"] == "verified" and site.posts == []


async def test_nothing_within_a_frame_or_a_group_is_pressed_outside_the_aim(visit):
    tab = await visit(
        """<fieldset aria-label=Wallet style=width:300px><iframe title=Checkout srcdoc="<button autofocus style='width:100%;height:99vh'>Pay</button>"></iframe></fieldset>
        <div><input aria-label=Amount><button>Buy</button></div>"""
    )
    for action, args in (
        ("click", {"target": "Checkout"}),
        ("click", {"target": "Wallet"}),
        ("drag", {"target": "Checkout", "dx": 1}),
    ):
        with pytest.raises(Refused, match='would land in frame "Checkout"'):
            await tab.aim(action, **args)
    await tab.click("Pay")
    assert "Pay" in {each.name for each in (await tab.aim("press", target="Wallet", key="Enter")).touched}
    assert "Buy" in {each.name for each in (await tab.aim("type", target="Amount", text="1", submit=True)).touched}


@pytest.mark.parametrize("is_framed", [False, True])
async def test_an_approval_is_bound_to_a_total_that_is_a_status_or_in_a_frame(visit, site, is_framed):
    site.pages["/cart"] = cart = (
        "<p role=status id=t>$10</p><button>Pay</button><button onclick=t.append(0)>More</button>"
    )
    tab = await visit("<iframe src=/cart></iframe>" if is_framed else cart)
    before = await tab.aim("click", target="Pay")
    await tab.click("More")
    after = await tab.aim("click", target="Pay")
    assert before.what == after.what and before.print != after.print


async def test_a_secret_is_hidden_however_an_address_escapes_it(visit, site):
    site.pages["/in"] = "<script>document.write(encodeURIComponent(location.search), ' ', location.search)</script>"
    tab = await visit("<form action=/in><input type=password name=p aria-label=Password></form>")
    report = await tab.type(
        "Password", secret="it", submit=True, password=Password(value="Tr0ub@dor*3 ~é!", sites=(site.host,))
    )
    assert "Tr0ub" not in str([report, tab.reply.state, tab.aimed]) and report["changes"].count("[secret]") == 3
