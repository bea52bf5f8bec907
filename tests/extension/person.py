"""What a person does in the side panel."""

import json

from playwright.async_api import expect

from tests.extension.chrome import until
from tests.outside import cell

TRIED = """
def tried(work):
    try:
        return work()
    except Exception as error:
        return str(error)
"""


class Person:
    def __init__(self, chrome, tenant):
        self.chrome, self.tenant, self.model = chrome, tenant, tenant.model
        self.model.always = lambda messages: f"Unscripted, after: {messages[-1]['content']}"

    @property
    def panel(self):
        return self.chrome.panel

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def publish(self, *hosts, top=None, **browser):
        self.tenant.permit(hosts=[*hosts], workspace=True)
        self.tenant.publish("clerk", tools={"web": {"browser": {"allow": [*hosts]} | browser}}, **top or {})

    async def connect(self, *roles, token=None, url=None):
        self.token = token or self.tenant.server.key(self.tenant.name, "zoe", *roles or ("user", "approver"))
        await self.panel.get_by_label("Server").fill(url or self.tenant.server.url)
        await self.panel.get_by_label("API key").fill(self.token)
        await self.button("Connect").click()

    async def share(self, url):
        """Its tab's id."""
        tab, before = await self.chrome.open(url), await self.panel.locator("#tabs li").count()
        await self.button("Share this tab").click()
        await expect(self.panel.locator("#tabs li")).to_have_count(before + 1)
        return tab

    async def begin(self, site, html, *also, **settings):
        """With a shared tab that shows this HTML, and an agent that may reach its site."""
        site.pages["/"] = html
        self.publish(site.host, *also, **settings)
        await self.connect()
        return await self.share(f"{site.url}/")

    async def ask(self, task="Go", *replies):
        self.model.says(*replies)
        before = await self.panel.locator(".turn").count()
        await self.panel.get_by_label("Task").fill(task)
        await self.panel.keyboard.press("Enter")
        await expect(self.panel.locator(".turn")).to_have_count(before + 1)

    async def answer(self):
        text = await self.panel.locator(".turn").last.locator(".answer, .fault:visible").inner_text()
        assert not text.startswith("Unscripted"), text
        return json.loads(text) if text.startswith(("[", "{")) else text

    async def has_done(self, code):
        """The code's answer. In it, `tried(lambda: ...)` gives a call's error as text."""
        await self.ask("Go", cell(TRIED + code))
        return await self.answer()

    async def pauses(self, before, after):
        """Until `goes_on`, the agent holds the tabs."""
        await self.ask("Go", cell(f"{TRIED}{before}\nask_user('On?')\n{after}"))
        await self.panel.get_by_label("Your answer").wait_for()

    async def goes_on(self):
        await self.panel.get_by_label("Your answer").fill("Yes")
        await self.button("Answer").click()
        return await self.answer()

    async def is_left_alone(self):
        await until(self.chrome.is_free)
