"""What the page's own requests make of an action."""

import asyncio

import pytest

from tests.browser.driver import Doubted, Refused
from tests.browser.sites import dropped, redirect

pytestmark = pytest.mark.asyncio(loop_scope="module")


def posting(*urls):
    sent = ", ".join(f"fetch('{each}', {{method: 'POST'}})" for each in urls)
    return f'<button onclick="Promise.allSettled([{sent}]).then(() => this.after(`Over`))">Save</button>'


@pytest.mark.parametrize("reply", [dropped, lambda it: it.send("Oh", 500)])
async def test_a_script_s_write_with_no_sure_reply_is_in_doubt(visit, site, reply):
    site.pages["/save"] = reply
    with pytest.raises(Doubted, match="its request was sent"):
        await (await visit(posting("/save"))).click("Save")
    assert len(site.posts) == 1


async def test_a_write_is_not_made_again_while_it_waits_and_is_in_doubt_if_no_reply_comes(visit, site):
    site.pages["/save"] = lambda it: (site.hold(), dropped(it))
    tab = await visit(posting("/save"), seconds=40)
    assert (await tab.click("Save"))["why"].startswith("The page still waits")
    with pytest.raises(Refused, match="still waits for its site"):
        await tab.click("Save")
    site.let_go.set()
    with pytest.raises(Doubted, match="was made before, and the site then gave no reply"):
        await tab.click("Save")


async def test_a_write_that_the_site_took_has_not_failed_whatever_follows(visit, site, other):
    site.pages |= {"/stats": lambda it: it.send("", 404), "/oops": lambda it: it.send("Oh", 500)}
    site.pages |= {"/a": redirect("/oops"), "/b": redirect(other.url)}
    for page in (
        posting("/save", "/stats"),
        *(f"<form method=post action=/{it}><button>Save</button></form>" for it in "ab"),
    ):
        report = await (await visit(page)).click("Save")
        assert report["status"] == "unverified" and "do not repeat this" in report["why"].lower()


async def test_a_write_whose_request_was_blocked_is_not_verified(visit, other):
    report = await (await visit(posting(other.url))).click("Save")
    assert report["status"] == "unverified" and f"request to {other.host} was blocked" in report["why"]


async def test_going_back_sends_no_form_again_and_an_address_may_be_relative(visit, site):
    site.pages |= {"/save": lambda it: it.send("<a href=/>Home</a>", Cache_Control="no-store"), "/about.html": "Us"}
    tab = await visit("<form method=post action=/save><button>Save</button></form>")
    assert tab.opened["why"] == "The page has loaded."
    await tab.click("Save")
    await tab.click("Home")
    assert "is not sent again" in (await tab.back())["why"] and len(site.posts) == 1
    for url in ("about.html", f"{site.host}/about.html"):
        assert "text: Us" in (await tab.open(url))["changes"]
    began = asyncio.get_running_loop().time()
    assert (await tab.wait(0.3))["status"] == "unverified" and asyncio.get_running_loop().time() - began > 0.3
