"""A tenant with something on every screen. The model is scripted, and the CRM and the mail API are the demo's."""

from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from stepwell.demo import crm, mail
from stepwell.demo.world import World, hosted
from tests.browser.sites import Site
from tests.console.browser import at_rest
from tests.outside import Bank, Model, cell
from tests.platform.conftest import ok
from tests.servers import eventually

TOP = "Which three accounts bring in the most revenue?"
THANK = "Send each of them a thank-you note."
TOTAL = "What is the total revenue in the west?"
ORDER, QUOTE, WATCH = "Order two boxes of paper for Ada.", "Fill in an order for Grace.", "Start an order for Edsger."
SHOP = """<title>Order paper</title><style>
body { margin: 0; background: #f6f4ef; font: 20px system-ui }
header { padding: 22px 60px; background: #27364f; color: #fff }
form { display: grid; gap: 22px; margin: 50px auto; padding: 40px; width: 560px; border-radius: 12px; background: #fff }
h1 { margin: 0 } label { display: grid; gap: 6px } input, select, button { padding: 12px; font: inherit }
</style><header>Quill Office Supplies</header><form method=post action=/paid><h1>Order paper</h1>
<label>Name <input name=name></label><label>Boxes <select name=boxes><option>1<option>2</select></label>
<button type=button>Check the stock</button><button>Pay now</button></form>"""
SCRIPT = {
    ORDER: [cell('web_type("Name", "Ada Lovelace")\nweb_select("Boxes", "2")\nweb_click("Pay now")')],
    QUOTE: [
        cell('web_open()\nweb_type("Name", "Grace Hopper")\nweb_select("Boxes", "2")\nweb_click("Check the stock")'),
        "The order is filled in. The stock check showed nothing.",
    ],
    WATCH: [cell('web_type("Name", "Edsger Dijkstra")\nweb_click("Check the stock")'), Model.HOLD],
    TOP: [
        "I'll look the accounts up.\n"
        + cell(
            """
# 1. List the accounts
# 2. Keep the three with the most revenue
accounts = crm_list_accounts()
top = sorted(accounts, key=lambda account: -account["revenue"])[:3]
for each in top:
    print(f"| {each['name']} | {each['region']} | ${each['revenue']:,} |")
"""
        ),
        lambda told: (
            "These are your three largest accounts:\n\n| Account | Region | Revenue |\n|---|---|--:|\n"
            + "\n".join(line for line in told.splitlines() if line.startswith("| "))
        ),
    ],
    THANK: [
        cell(
            """
for each in top:
    mail_send_email(body={"to": each["email"], "subject": "Thank you", "text": f"Thank you, {each['name']}!"})
final_answer("All three are thanked.")
"""
        )
    ],
    TOTAL: [cell('final_answer(sum(each["revenue"] for each in crm_list_accounts(region="west")))')],
    "How many days of holiday do I get?": [
        cell('print(knowledge_search("holiday days")[0]["text"])'),
        "You get **28 days** a year, and can carry five over [handbook.md, Holiday].",
    ],
    "Answer the newest mail.": [
        cell(
            """
import re
to = re.findall(r"[\\w.]+@[\\w.]+\\w", str(mail_list_inbox()))[0]
mail_send_email(body={"to": to, "subject": "Our price list", "text": "Hello,\\n\\nthe price list is attached."})
"""
        )
    ],
    "Open a deal for Heron Press.": [cell('ask_user("How large is the deal, in dollars?")')],
    "Pay invoice 4471.": [cell('bank_pay(body={"ref": "INV-4471", "amount": 1250})')],
    "Close the books for March.": ["1. List the unpaid invoices\n2. Pay those that are due\n3. Report the total"],
    "Forecast the next quarter.": [401],
}
ROUTINE = '''\
def top_accounts(count: int, region: str = "west") -> list:
    """The largest accounts of a region.

    Task: Show the top {count} accounts in {region}
    """
    return sorted(crm_list_accounts(region=region), key=lambda each: -each["revenue"])[:count]
'''
SKILL = "---\nname: weekly-report\ndescription: Writes the weekly sales report\n---\nList the deals that were won."
CASES = f"""\
- {{name: west-revenue, tags: [smoke], task: "{TOTAL}", expect: {{answer: 4759000}}}}
- {{name: top-three, task: "{TOP}", expect: {{keywords: [Garnet Retail]}}}}
"""


def scripted(messages):
    said = [str(each["content"]) for each in messages]
    first = {task: next((at for at, text in enumerate(said) if at and task in text), 0) for task in SCRIPT}
    if not first[task := max(first, key=first.get)]:
        return "OK."
    if task == TOTAL and "Be brief" not in said[0]:
        return "It is about five million."
    reply = SCRIPT[task][min((len(said) - 1 - first[task]) // 2, len(SCRIPT[task]) - 1)]
    return reply(said[-1]) if callable(reply) else reply


class Showcase:
    def __init__(self, server, model, closing, tenant):
        world, self.bank, self.tenant = World(), closing.enter_context(Bank()), tenant
        self.crm, self.mail = map(
            closing.enter_context, map(hosted, (crm.create_app(world.data), mail.create_app(world.outbox)))
        )
        self.shop = closing.enter_context(Site())
        self.shop.pages |= {"/": SHOP, "/favicon.ico": ""}
        hosts = [urlsplit(each).netloc for each in (self.crm, self.mail, self.bank.url, self.shop.url)]
        priced = {"name": "openai:scripted", "prices": {"input": 25, "output": 100}}
        server.permit({"tenants": {self.tenant: {"hosts": hosts, "models": {"default": priced}}}})
        model.always = scripted
        self.token = server.key(self.tenant, "ada", "admin")
        self.http, self.server = closing.enter_context(server.http(self.token)), server
        self._publish()
        self._keep()
        self._browse()
        closing.callback(self.http.post, f"/v1/runs/{self.watched['run_id']}/cancel")
        self._run()

    def ask(self, task, agent="sales", **more):
        return ok(self.http.post("/v1/runs", json={"agent": agent, "input": task, "wait": True} | more))

    def _release(self, name, note, **config):
        ok(self.http.put(f"/v1/agents/{name}/draft", json=config))
        ok(self.http.post(f"/v1/agents/{name}/publish", json={"note": note}))

    def _publish(self):
        sending = {"risk": {"mail_send_email": "external"}, "sensitive": {"mail_send_email": ["body.to"]}}
        tools = {"crm": {"openapi": f"{self.crm}/openapi.json", "trusted": {"*": True}}}
        tools["mail"] = {"openapi": f"{self.mail}/openapi.json"} | sending
        config = {"description": "Knows our accounts and deals, and writes to customers.", "tools": tools}
        self._release("sales", "The CRM and mail", **config)
        config["skills"] = [ok(self.http.post("/v1/skills", json={"files": {"SKILL.md": SKILL}}))]
        config["memory"] = {"facts": False, "guidelines": False, "episodes": False}
        large = {"name": "Large deals", "required_tools": ["crm_create_deal"], "condition": "body.amount > 50000"}
        config["policies"] = [{"type": "tool_approval"} | large]
        self._release("sales", "Ask before large deals", instructions="You help the sales team. Be brief.", **config)
        bank = {"bank": {"openapi": f"{self.bank.url}/openapi.json", "base_url": self.bank.url}}
        self._release("payments", "", tools=bank)
        self._release("books", "", tools=bank, approvals={"plan": True})

    def _keep(self):
        about, http = {"agent": "sales"}, self.http
        for name, text in (
            ("handbook.md", "# Holiday\nEverybody gets 28 days of holiday a year, and can carry five over."),
            ("price-list.txt", "The standard plan costs 40 dollars a seat."),
            ("scan.pdf", "This is no PDF."),
        ):
            ok(http.put(f"/v1/knowledge/documents/{name}", params=about | {"wait": True}, content=text))
        ok(http.post("/v1/routines", json=about | {"code": ROUTINE, "wait": True}))
        weekly = {"routine": "top_accounts", "args": {"count": 3}, "cron": "0 9 1 1 *", "timezone": "Europe/Berlin"}
        ok(http.post("/v1/schedules", json=about | weekly))
        for kind, text in (("fact", "Ada looks after the west region."), ("guideline", "Give sums in whole dollars.")):
            ok(http.post("/v1/memory", params=about, json={"kind": kind, "text": text}))
        ok(http.put("/v1/agents/sales/cases", content=CASES, headers={"Content-Type": "application/yaml"}))
        self.evaluation = ok(http.post("/v1/evaluations", json=about | {"versions": [1, 2], "repeats": 2}))["id"]
        eventually(lambda: ok(http.get(f"/v1/evaluations/{self.evaluation}"))["status"] == "done")

    def _browse(self):
        self._release("supplies", "", tools={"web": {"browser": {"start_url": self.shop.url}}})
        self.ordered, self.quoted = self.ask(ORDER, "supplies"), self.ask(QUOTE, "supplies")
        self.watched = self.ask(WATCH, "supplies", wait=False)
        eventually(lambda: len(ok(self.http.get(f"/v1/runs/{self.watched['run_id']}/frames"))["items"]) == 2)

    def _run(self):
        self.failed, self.cited = self.ask("Forecast the next quarter."), self.ask("How many days of holiday do I get?")
        self.bank.faults.append("drop")
        self.ask("Pay invoice 4471.", "payments")
        self.ask("Close the books for March.", "books")
        self.question = self.ask("Open a deal for Heron Press.")
        self.ask("Answer the newest mail.")
        self.top = self.ask(TOP)
        self.ask(THANK, thread_id=self.top["thread_id"])
        waiting = [each["kind"] for each in ok(self.http.get("/v1/approvals"))["items"]]
        assert waiting == ["call", "in_doubt", "plan", "question", "call", "call"]
        change = {"deny": ["crm_list_accounts"], "budget": {"usd": 0.5}}
        ok(self.http.patch("/v1/agents/sales/draft", json=change))
        # So that the usage has a past.
        trials = self.server.sql(f"SELECT id FROM runs WHERE tenant_id = '{self.tenant}' AND thread_id LIKE 'trial%'")
        for days, (run_id,) in zip((1, 2, 2, 5, 6, 9, 9, 14), trials, strict=True):
            self.server.sql(f"UPDATE runs SET created_at = created_at - {days * 86_400} WHERE id = '{run_id}'")

    def screen(self, name):
        path, *click = SCREENS[name]
        return path.format(**vars(self)), *click


TABS = ("general", "tools", "policies", "skills", "yaml", "publish", "history")
# Each is a path, and what to click there.
SCREENS = {
    "chat-new": ("/?agent=sales",),
    "chat": ("/?thread={top[thread_id]}",),
    "chat-work": ("/?thread={top[thread_id]}", ".turn .fold > summary"),
    "chat-variables": ("/?thread={top[thread_id]}", "[popovertarget=belongings]"),
    "chat-sources": ("/?thread={cited[thread_id]}", "summary:has-text('Source')"),
    "chat-question": ("/?thread={question[thread_id]}",),
    "chat-failed": ("/?thread={failed[thread_id]}",),
    "approvals": ("/approvals",),
    "approvals-edit": ("/approvals", ".card:has(.origin) [data-open$=edit]"),
    "runs": ("/runs",),
    "runs-none": ("/runs?q=nothing+like+it",),
    "run": ("/runs/{top[run_id]}",),
    "run-prompt": ("/runs/{top[run_id]}", ".step:has-text('Model replies') > a"),
    "run-call": ("/runs/{top[run_id]}", ".step.inner > a"),
    "browser-chat": ("/?thread={watched[thread_id]}",),
    "browser-chat-asks": ("/?thread={ordered[thread_id]}",),
    "browser-enlarged": ("/approvals", ".card [data-enlarge]"),
    "browser-run-live": ("/runs/{watched[run_id]}",),
    "browser-run": ("/runs/{quoted[run_id]}",),
    "browser-run-step": ("/runs/{quoted[run_id]}", ".step:has-text('web_select') .badge"),
    "browser-tools": ("/agents/supplies/tools",),
    "agents": ("/agents",),
    **{f"agent-{tab}": (f"/agents/sales/{tab}",) for tab in TABS},
    "agent-new-app": ("/agents/sales/tools", "[data-open=new-app]"),
    "agent-new-policy": ("/agents/sales/policies", "[data-open=new-policy]"),
    "knowledge": ("/knowledge?agent=sales",),
    "knowledge-search": ("/knowledge?agent=sales&q=holiday",),
    "routines": ("/routines?agent=sales",),
    "memory": ("/memory?agent=sales",),
    "evaluate": ("/evaluate?agent=sales",),
    "evaluate-start": ("/evaluate?agent=sales", "[data-open=start]"),
    "evaluation": ("/evaluate/{evaluation}",),
    "health": ("/health",),
    "usage": ("/usage",),
    "settings": ("/settings",),
    **{f"bare-{each}": (f"/{each}?agent=payments",) for each in ("knowledge", "routines", "memory", "evaluate")},
    **{f"bare-{tab}": (f"/agents/payments/{tab}",) for tab in ("policies", "skills", "publish")},
}
EMPTY = {
    f"empty-{each or 'chat'}": (f"/{each}",)
    for each in ("", "approvals", "runs", "agents", "knowledge", "evaluate", "health", "usage", "settings", "login")
}


@contextmanager
def showcase(server, model, tenant="acme"):
    with ExitStack() as closing:
        yield Showcase(server, model, closing, tenant)


def open_screen(page, path, click=None):
    page.goto(path)
    if click:
        at_rest(page).locator(click).first.click()
        page.locator(".step.open, dialog[open], :popover-open, .fold[open]").first.wait_for()
        page.locator(".fold[open] .spinner").wait_for(state="detached")
    page.locator("[open] > .live img:not([src])").wait_for(state="detached")
    return at_rest(page)
