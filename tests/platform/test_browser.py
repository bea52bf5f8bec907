"""A browser in a draft, and its screens over REST."""

from contextlib import ExitStack

import pytest

from stepwell_protocol.base import digest
from tests.browser.sites import CHECKOUT, Site
from tests.console.browser import needs_chromium
from tests.outside import cell
from tests.platform.conftest import Tenant, ok, refused
from tests.servers import Cluster, eventually, lacking

PAY = cell("web_type('Name', 'Zoë')\nfinal_answer(web_click('Pay now')['status'])")
WHO = cell("final_answer(web_open('/me')['changes'].split()[-1])")
PERMITS = {
    "hosts": ["shop.example", "*.cdn.example", "other.example:8443"],
    "secrets": {"SHOP": {"hosts": ["shop.example"]}},
}


@pytest.fixture
def site():
    with Site() as made:
        made.script = ""
        made.pages |= {"/": CHECKOUT, "/script": lambda it: it.send(made.script)}
        made.pages["/in"] = lambda it: it.send("In", Set_Cookie="session=s3ss10n")
        made.pages["/me"] = lambda it: it.send(f"Cookie: {it.headers['Cookie']}")
        yield made


def browsing(tenant, site, top=None, **browser):
    tenant.permit(hosts=[site.host, tenant.bank.url.removeprefix("http://")])
    tools = tenant.config["tools"] | {"web": {"browser": {"start_url": site.url} | browser}}
    return tenant.publish(**{"tools": tools} | (top or {}))


def jpeg(response):
    assert (response.status_code, response.content[:2]) == (200, b"\xff\xd8"), response.text
    kept = [response.headers[each] for each in ("Content-Type", "Cache-Control", "X-Content-Type-Options")]
    assert kept == ["image/jpeg", "no-store", "nosniff"]
    return response.content


def secret(**changes):
    return {
        "allow": ["shop.example", "*.cdn.example"],
        "secrets": {"p": {"value": "env://SHOP", "site": "shop.example"} | changes},
    }


@pytest.mark.parametrize("server", ["single"], indirect=True)
def test_a_draft_s_browser_names_only_what_its_tenant_is_permitted(tenant):
    def problems(browser, inner=False):
        config = {"tools": {"web": {"browser": browser}}}
        reply = tenant.builder.put("/v1/agents/bank/draft", json={"agents": {"a": config}} if inner else config)
        return "" if reply.status_code == 200 else refused(reply, 422)

    tenant.permit(**PERMITS)
    for browser, fault in [
        ({"allow": "evil.example"}, "has evil.example, which is not permitted"),
        ({"allow": "shop.example:8443"}, "has shop.example:8443, which is not permitted"),
        ({"allow": "cdn.example"}, "has cdn.example, which is not permitted"),
        ({"allow": "*.shop.example"}, "has *.shop.example, which is not permitted"),
        ({"allow": "*"}, "has *, which is not permitted"),
        ({"start_url": "https://evil.example"}, "start_url` cannot be used"),
        ({"allow": "shop.example", "start_url": "http://shop.example"}, "start_url` cannot be used"),
        ({"start_url": "file:///notes.html"}, "start_url"),
        ({"start_url": "https://shop.example/?token=hunter22"}, "may hold a secret"),
        ({"start_url": "https://shop.example/#access_token=hunter22"}, "may hold a secret"),
        (secret(value="env://UNLISTED"), "names no secret of your tenant"),
        (secret(value="file:///hunter22"), "cannot refer to that in a draft"),
        (secret(value="hunter22"), "never the secret itself"),
        (secret(site="a.cdn.example"), "may not be a.cdn.example"),
        (secret(any_field=True), "any_field` cannot be set in a draft"),
    ]:
        for said in (problems(browser), problems(browser, inner=True)):
            assert fault in said and "hunter22" not in said, browser
    for browser in [
        {"allow": ["a.cdn.example", "*.a.cdn.example", "*.cdn.example", "other.example"]},
        {"start_url": "https://shop.example/#/orders"},
        secret(),
    ]:
        assert problems(browser) == ""


@needs_chromium
def test_a_run_s_screens_are_seen_by_those_who_see_it_and_its_screenshot_by_whoever_decides(tenant, site):
    browsing(tenant, site, {"approvals": {"approvers": ["dana"]}})
    tenant.model.says(PAY)
    run = tenant.run()
    path, shot = f"/v1/runs/{run['run_id']}", f"/v1/approvals/{run['approvals'][0]['id']}/screenshot"
    first = ok(tenant.user.get(f"{path}/frames?limit=1"))
    second = ok(tenant.user.get(f"{path}/frames", params={"cursor": first["next_cursor"]}))
    assert [(it["number"], it["kind"], it["title"]) for it in first["items"] + second["items"]] == [
        (1, "after", "Checkout"),
        (2, "asked", "Checkout"),
    ]
    dana, other = tenant.member("user", "dana"), tenant.member("user", "other")
    assert {jpeg(each.get(shot)) for each in (dana, tenant.user, tenant.builder)} == {
        jpeg(tenant.user.get(f"{path}/frames/2"))
    }
    assert "List its frames" in refused(tenant.user.get(f"{path}/frames/3"), 404)
    stranger = tenant.member("admin", "user", tenant=f"{tenant.name}-other")
    for each in (dana, other, stranger):
        for part in ("frames", "frames/1", "screen"):
            assert "There is no run" in refused(each.get(f"{path}/{part}"), 404)
    for each in (other, stranger):
        refused(each.get(shot), 404)

    site.script = "location.hash = 'später'"
    eventually(lambda: tenant.user.get(f"{path}/screen").headers["Stepwell-Screen-Url"] == f"{site.url}/#sp%C3%A4ter")
    ok(tenant.user.post(f"{path}/cancel"))
    assert jpeg(tenant.user.get(f"{path}/screen")) == jpeg(dana.get(shot))


@needs_chromium
def test_a_supervisor_shows_its_sub_agent_s_screen(tenant, site):
    tenant.permit(hosts=[site.host])
    tenant.publish(tools={}, agents={"clerk": {"tools": {"web": {"browser": {"start_url": site.url}}}}})
    tenant.model.says(cell("delegate_to_clerk('Pay')"), PAY)
    run = tenant.run()
    path, [child] = f"/v1/runs/{run['run_id']}", run["children"]
    assert (
        ok(tenant.user.get(f"{path}/progress"))["has_screen"] and ok(tenant.user.get(f"{path}/frames"))["items"] == []
    )
    asked = jpeg(tenant.user.get(f"/v1/runs/{child}/frames/2"))
    assert asked not in (jpeg(tenant.user.get(f"/v1/runs/{each}/screen")) for each in (run["run_id"], child))
    ok(tenant.user.post(f"{path}/cancel"))
    assert jpeg(tenant.user.get(f"{path}/screen")) == asked


def test_a_run_with_no_page_has_no_screen(tenant):
    tenant.publish()
    tenant.model.says(cell("bank_refund(body={'ref': 'A'})"))
    run = tenant.run()
    path = f"/v1/runs/{run['run_id']}"
    assert "has no screen to show" in refused(tenant.user.get(f"{path}/screen"), 404)
    assert "has no screenshot" in refused(tenant.user.get(f"/v1/approvals/{run['approvals'][0]['id']}/screenshot"), 404)
    assert not ok(tenant.user.get(f"{path}/progress"))["has_screen"]
    assert "has no browser" in refused(
        tenant.user.post("/v1/runs", json={"agent": "bank", "input": "Go", "task_mode": "web"}), 422
    )


def test_a_key_that_was_used_before_there_were_task_modes_still_gets_its_run(tenant):
    tenant.publish()
    tenant.model.always, key = "Done", {"Idempotency-Key": "k"}
    wanted = {"agent": "bank", "input": "Go", "images": [], "thread_id": None, "draft": False, "tool": None, "args": {}}
    run = ok(tenant.user.post("/v1/runs", json=wanted | {"wait": True}, headers=key))
    assert tenant.server.sql(f"SELECT request FROM runs WHERE id = '{run['run_id']}'") == [(digest(wanted),)]
    refused(tenant.user.post("/v1/runs", json=wanted | {"task_mode": "api"}, headers=key), 409)


@needs_chromium
def test_a_wildcard_reaches_only_permitted_hosts_and_one_that_is_withdrawn_stops_an_open_page(tenant, site):
    with Site() as other:
        browsing(tenant, site, allow=["127.0.0.1"])
        code = "try:\n    final_answer({}['status'])\nexcept Exception as error:\n    final_answer(str(error))"
        bank = [tenant.bank.url.removeprefix("http://")]
        tenant.model.says(cell(f"web_look()\n{code.format(f'web_open({other.url!r})')}"))
        tenant.model.says(*(cell(code.format(it)) for it in (f"web_open({other.url!r})", "web_click('Save')")), PAY)
        assert other.host in tenant.run(thread_id="t")["answer"] and other.connections == 0
        tenant.permit(hosts=[site.host, other.host, *bank])
        other.pages["/"] = "<form method=post><button>Save</button></form>"
        assert tenant.run(thread_id="u")["answer"] == "verified"
        tenant.permit(hosts=[site.host, *bank])
        assert tenant.run(thread_id="u")["answer"] != "verified" and other.posts == []
    run = tenant.run(thread_id="t")
    tenant.permit()
    tenant.decide(run["approvals"][0])
    assert "tools.web.browser" in tenant.until(run, "failed")["error"] and site.posts == []


@needs_chromium
def test_a_sign_in_is_its_user_s_alone_and_erasure_removes_it_with_the_frames_and_pages(tenant, site):
    def rows():
        own = f"tenant_id = '{tenant.name}'"
        places = [f"frames WHERE run_id IN (SELECT id FROM runs WHERE {own})", f"sign_ins WHERE {own}"]
        places.append(f"pages WHERE url LIKE '{site.url}/%'")
        return [tenant.server.sql(f"SELECT count(*) FROM {each}")[0][0] for each in places]

    browsing(tenant, site, keep_sign_in="user")
    tenant.model.says(cell("web_open('/in')\nfinal_answer(0)"))
    tenant.model.always, run = WHO, tenant.run()
    assert tenant.run()["answer"] == "session=s3ss10n"
    other = ok(tenant.member("user", "other").post("/v1/runs", json={"agent": "bank", "input": "Go", "wait": True}))
    assert other["answer"] == "None" and all(rows())
    for user in ("user", "other"):
        ok(tenant.admin.delete(f"/v1/users/{user}"))
    assert rows() == [0, 0, 0]
    refused(tenant.admin.get(f"/v1/runs/{run['run_id']}/screen"), 404)
    assert tenant.run(thread_id=run["thread_id"])["answer"] == "None"


@needs_chromium
@pytest.mark.parametrize("server", ["single"], indirect=True)
def test_all_that_walks_an_agent_s_apps_takes_a_browser(tenant, site):
    browsing(tenant, site, {"expose": ["web_look"], "memory": True, "task_mode": "web"})
    tenant.model.always = cell("final_answer(web_type('Name', 'Zoë')['status'])")
    agent, http = "/v1/agents/bank", tenant.builder
    assert ok(http.post(f"{agent}/validate")) == {"ok": True, "tools": 15, "problems": []}
    assert {it["app"]: it["ok"] for it in ok(http.post(f"{agent}/tools/check"))["items"]} == {"bank": True, "web": True}
    for page in ("/health", "/agents/bank/yaml"):
        assert http.get(page).status_code == 200
    assert all(each["ok"] for each in ok(http.post(f"{agent}/checks"))["items"])
    called = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "web_look", "arguments": {}}}
    assert "Pay now" in tenant.user.post("/mcp/bank", json=called).text

    assert tenant.run("I am Zoë")["answer"] == "verified"
    learnt = f"SELECT status FROM runs WHERE tenant_id = '{tenant.name}' AND learns_from IS NOT NULL"
    eventually(lambda: tenant.server.sql(learnt) == [("done",)], 20)
    ok(http.put(f"{agent}/cases", json=[{"name": "a", "task": "Type", "expect": {"answer": "verified"}}]))
    evaluation = f"/v1/evaluations/{ok(http.post('/v1/evaluations', json={'agent': 'bank'}))['id']}"
    eventually(lambda: ok(http.get(evaluation))["status"] == "done")
    assert ok(http.get(evaluation))["report"]["ok"]
    assert ok(http.get(f"{agent}/backtest"))["changes"] == []
    rules = [{"name": "Name", "risk": "external"}]
    ok(http.patch(f"{agent}/draft", json={"tools": {"web": {"browser": {"rules": rules}}}}))
    assert [it["tool"] for it in ok(http.get(f"{agent}/backtest"))["changes"]][:1] == ["web_type"]


@pytest.mark.slow
@pytest.mark.skipif(bool(lacking()), reason=lacking() or "")
def test_a_cluster_with_no_browser_service_says_so(tmp_path, brain, bank, site):
    with Cluster(tmp_path, brain.env) as server, ExitStack() as closing:
        tenant = Tenant(server, brain, bank, closing)
        tenant.permit(hosts=[site.host])
        ok(tenant.builder.put("/v1/agents/bank/draft", json={"tools": {"web": {"browser": {"start_url": site.url}}}}))
        assert "has no browser service" in ok(tenant.builder.post("/v1/agents/bank/validate"))["problems"][0]
        assert "has no browser service" in refused(tenant.builder.post("/v1/agents/bank/publish"), 422)
