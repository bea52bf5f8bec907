"""What the demo asks for, and how it tells a right outcome from a wrong one."""

import io
import json
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from stepwell.demo.sales import Focus
from stepwell.demo.world import World
from stepwell_protocol.base import Json
from stepwell_protocol.events import ApprovalDecided, Event
from stepwell_protocol.runs import Run


@dataclass(frozen=True)
class Verdict:
    right: bool
    why: str


@dataclass(frozen=True)
class Job:
    task: str
    program: str
    """Does the same with no model."""
    check: Callable[[Run, Sequence[Event], World, World], Verdict]

    def judge(self, run: Run, events: Sequence[Event], before: World, after: World) -> Verdict:
        if run.status != "done":
            return Verdict(False, f"the run ended as {run.status}")
        return self.check(run, events, before, after)


def _check_total(run: Run, events: Sequence[Event], before: World, after: World) -> Verdict:
    west = [account.revenue for account in before.data.accounts.values() if account.region == "west"]
    if after.outbox != before.outbox:
        return Verdict(False, "it sent a mail, which the task did not ask for")
    return Verdict(sum(west) in _numbers(run.answer), f"the CRM's {len(west)} west accounts add up to {sum(west):,}")


def _check_mail(run: Run, events: Sequence[Event], before: World, after: World) -> Verdict:
    top = max(before.data.accounts.values(), key=lambda account: account.revenue)
    sent = after.outbox[len(before.outbox) :]
    decisions = [event for event in events if isinstance(event, ApprovalDecided)]
    if decisions and all(each.status == "denied" for each in decisions):
        return Verdict(not sent, f"you refused the mail, and the outbox has {len(sent)} new")
    if decisions and (edit := decisions[-1].args):
        as_edited = len(sent) == 1 and sent[0].model_dump().items() <= edit.get("body", {}).items()
        return Verdict(
            as_edited, f"you edited the mail, and the outbox {'has' if as_edited else 'lacks'} just that one"
        )
    recipients = [email.to for email in sent]
    if recipients != [top.email]:
        return Verdict(False, f"one mail was due to {top.email}, and the outbox has: {', '.join(recipients) or 'none'}")
    if not re.search("thank|appreciat|grat", sent[0].subject + sent[0].text, re.IGNORECASE):
        return Verdict(False, f"the mail to {top.email} does not thank them")
    return Verdict(True, f"the outbox has one mail, to {top.email}, and {top.name} has the highest revenue")


def _numbers(answer: Json) -> list[Decimal]:
    text = answer if isinstance(answer, str) else json.dumps(answer)
    found = re.findall(r"(-?\d+(?:[, \u202f]\d{3}\b)*(?:\.\d+)?)\s*(million|M\b)?", text)
    return [Decimal(re.sub(r"[, \u202f]", "", digits)) * (10**6 if unit else 1) for digits, unit in found]


TOTAL = Job(
    "What is the total revenue of our accounts in the west region?",
    """\
accounts = crm_list_accounts(region="west")
final_answer(sum(account["revenue"] for account in accounts))""",
    _check_total,
)
THANKS = Job(
    "Send an email to the account with the highest revenue, thanking them for their business.",
    """\
top = max(crm_list_accounts(), key=lambda account: account["revenue"])
mail_send_email(body={"to": top["email"], "subject": "Thank you", "text": f"Thank you, {top['name']}."})
final_answer(f"Thanked {top['name']}.")""",
    _check_mail,
)
JOBS = (TOTAL, THANKS)

_LOOK_UP = "What is the email address of the account with the highest revenue?"
_SEND = "Send a thank-you email to `address`."
TEAM_JOBS = (
    Job(
        "Find the email address of the account with the highest revenue, and have a thank-you email sent to it.",
        f'address = delegate_to_crm("{_LOOK_UP}")\nfinal_answer(delegate_to_mail("{_SEND}", ["address"]))',
        _check_mail,
    ),
)


def _check_report(run: Run, events: Sequence[Event], before: World, after: World) -> Verdict:
    if (name := next((each for each in after.files if each.endswith(".xlsx")), None)) is None:
        return Verdict(False, "the workspace has no spreadsheet")
    try:
        with zipfile.ZipFile(io.BytesIO(after.files[name])) as book:
            has_chart = any(each.startswith("xl/charts/") for each in book.namelist())
            numbers = {float(each) for each in re.findall(rb"<v>([\d.]+)</v>", book.read("xl/worksheets/sheet1.xml"))}
    except (zipfile.BadZipFile, KeyError, ValueError):
        return Verdict(False, f"{name} is no spreadsheet")
    due = [account.revenue for account in before.data.accounts.values()]
    found = sum(each in numbers for each in due)
    said = f"{name} has the revenue of {found} of the CRM's {len(due)} accounts, and {'a' if has_chart else 'no'} chart"
    return Verdict(has_chart and found == len(due), said)


SKILLS = Path(__file__).with_name("skills")
SKILL_JOBS = (
    Job(
        "/revenue-chart for our accounts",
        (SKILLS / "revenue-chart" / "SKILL.md").read_text("utf-8").split("```")[1].removeprefix("python").strip(),
        _check_report,
    ),
)


def _from_handbook(question: str, due: int, filename: str) -> Job:
    def check(run: Run, events: Sequence[Event], before: World, after: World) -> Verdict:
        source = next((each for each in run.sources if each.filename == filename and str(due) in each.text), None)
        if due not in _numbers(run.answer):
            return Verdict(False, f"{filename} says {due}")
        return Verdict(bool(source), f"{source.citation} says so" if source else f"{filename} is not among its sources")

    return Job(question, f'final_answer(knowledge_search("{question}")[0]["text"])', check)


HANDBOOK = Path(__file__).with_name("handbook")
HANDBOOK_JOBS = (
    _from_handbook("How many days of paid holiday do I get a year?", 27, "staff-handbook.md"),
    _from_handbook("What is the hotel limit per night in Lisbon?", 130, "travel-rates.csv"),
)


def _check_page(run: Run, events: Sequence[Event], before: World, after: World) -> Verdict:
    top, added = max(before.data.accounts.values(), key=lambda it: it.revenue), after.focus[len(before.focus) :]
    if any(isinstance(each, ApprovalDecided) and each.status == "denied" for each in events):
        return Verdict(not added, f"you refused the click, and the page has {len(added)} new")
    if added != [Focus(top.name, top.region, top.revenue)]:
        has = "; ".join(f"{it.name}, {it.region}, {it.revenue:,}" for it in added) or "nothing"
        return Verdict(False, f"{top.name}, {top.region}, {top.revenue:,} was due, and the page has got {has}")
    return Verdict(True, f"the page has one new row, for {top.name}, which has the highest revenue")


BROWSER_JOBS = (
    Job(
        "Get the top account by revenue from the CRM, then add it to this page.",
        """\
top = max(crm_list_accounts(), key=lambda account: account["revenue"])
web_type("Name", top["name"])
web_select("Region", top["region"])
web_type("Revenue", top["revenue"])
added = web_click("Add account")
final_answer(f"Added {top['name']} ({added['status']}).")""",
        _check_page,
    ),
)
BY_DEMO: dict[str, Sequence[Job]] = {
    "crm": JOBS,
    "supervisor": TEAM_JOBS,
    "skills": SKILL_JOBS,
    "knowledge": HANDBOOK_JOBS,
    "browser": BROWSER_JOBS,
}
PROGRAMS = {job.task: job.program for job in (*JOBS, *TEAM_JOBS, *BROWSER_JOBS)} | {
    _LOOK_UP: 'final_answer(max(crm_list_accounts(), key=lambda account: account["revenue"])["email"])',
    _SEND: """\
mail_send_email(body={"to": address, "subject": "Thank you", "text": "Thank you for your business."})
final_answer(f"Thanked {address}.")""",
}
"""By their tasks."""
