import base64
import hashlib
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.console.browser import needs_chromium, tab
from tests.console.test_doors import browser_of
from tests.platform.conftest import ok, refused
from tests.platform.neighbours import Issuer


class Provider(Issuer):
    """It signs anybody in at once. Its access tokens are opaque, and a code or a refresh token is good once."""

    def __init__(self):
        super().__init__()
        self.grants, self.changes, self.renewals = {}, {}, 0

        def post(exchange):
            form = dict(parse_qsl(exchange.rfile.read(int(exchange.headers["Content-Length"])).decode()))
            exchange.reply(*self._tokens(form, exchange.headers["Authorization"]))

        self.RequestHandlerClass = type("Exchange", (self.RequestHandlerClass,), {"do_POST": post})

    def answer(self, exchange, body):
        if exchange.path.startswith("/.well-known"):
            places = {"jwks_uri": "keys", "authorization_endpoint": "auth?realm=1", "token_endpoint": "token"}
            return exchange.reply(200, {"issuer": self.url} | {key: f"{self.url}/{it}" for key, it in places.items()})
        if not exchange.path.startswith("/auth"):
            return super().answer(exchange, body)
        asked = self.grants[code := secrets.token_hex(8)] = dict(parse_qsl(urlsplit(exchange.path).query))
        exchange.send_response(302)
        exchange.send_header(
            "Location", f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
        )
        exchange.send_header("Content-Length", "0")
        return exchange.end_headers()

    def _tokens(self, form, authorization):
        asked = self.grants.pop(form.get("code") or form["refresh_token"], None)
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest()).rstrip(b"=")
        is_proven = asked and (
            "code" not in form
            or (proof.decode(), form["redirect_uri"]) == (asked["code_challenge"], asked["redirect_uri"])
        )
        if not is_proven or authorization != "Basic " + base64.b64encode(b"stepwell:a%2Bsecret").decode():
            return 400, {"error": "invalid_grant"}
        self.renewals += "code" not in form
        self.grants[again := secrets.token_hex(8)] = asked
        token = self.token(**{"nonce": asked["nonce"]} | self.changes)
        return 200, {"access_token": "opaque", "id_token": token, "refresh_token": again}


@pytest.fixture
def provider(tenant):
    (tenant.server.folder / "client.secret").write_text("a+secret\n")
    groups = {"staff": {"tenant": tenant.name, "roles": ["user"]}, "leads": {"tenant": "z", "roles": ["builder"]}}
    with Provider() as made:
        tenant.permit(
            {"oidc": {"corp": made.entry(groups, client_id="stepwell", client_secret="file://client.secret")}}
        )
        yield made


def callback(http):
    return http.get(http.get("/login/with/corp?next=/runs").headers["location"]).headers["location"]


@needs_chromium
def test_a_person_signs_in_at_the_issuer_and_moves_between_tenants(browser, tenant, provider):
    provider.changes = {"groups": ["staff", "leads"]}
    page = tab(browser, tenant.server.url)
    page.goto("/settings")
    page.get_by_role("link", name="Continue with corp").click()
    assert f"corp:ada, in the tenant {tenant.name}, as user" in page.locator("#you").inner_text()
    page.get_by_label("Tenant").select_option("z")
    page.get_by_role("button", name="Switch").click()
    page.get_by_role("link", name="Evaluate").wait_for()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Continue with corp").wait_for()
    assert page.errors == []
    page.context.close()


def test_a_sign_in_that_is_wrong_in_any_way_gives_no_session(tenant, provider):
    with browser_of(tenant.server.url) as http, browser_of(tenant.server.url) as victim:
        callback(victim)
        assert "not begun in this browser" in victim.get(callback(http)).text
        assert "invalid_grant" in http.get(callback(http).replace("code=", "code=0")).text
        assert "access_denied" in http.get(callback(http).replace("code=", "error=access_denied&x=")).text
        for cause, changes in {"nonce": {"nonce": "old"}, "aud": {"aud": "other"}, "no group": {"groups": []}}.items():
            provider.changes = changes
            assert cause in http.get(callback(http)).text
        for each in (http, victim):
            refused(each.get("/api/v1/me"), 401)
        provider.changes = {}
        assert http.get(callback(http)).headers["location"] == "/runs"
        assert ok(http.get("/api/v1/me"))["user"] == "corp:ada"


def test_a_token_is_renewed_once_however_many_ask_and_a_withdrawn_grant_ends_the_session(tenant, provider):
    with browser_of(tenant.server.url) as http, ThreadPoolExecutor(6) as pool:
        provider.changes = {"exp": time.time() + 5}
        http.get(callback(http))
        provider.changes = {"groups": ["leads"]}
        assert {ok(each)["tenant"] for each in pool.map(http.get, ["/api/v1/me"] * 6)} == {"z"}
        assert provider.renewals == 1
        provider.changes = {"exp": time.time() - 20}
        http.get(callback(http))
        provider.changes = {"groups": []}
        tenant.permit()
        refused(http.get("/api/v1/me"), 401)
