"""A mail API. What it is asked to send goes no further than its outbox."""

from itertools import islice

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, Field

PAGE = 10


class Email(BaseModel):
    to: str = Field(pattern=r"^[^@\s]+@[^@\s]+$")
    subject: str = Field(min_length=1)
    text: str = Field(min_length=1)


class Receipt(BaseModel):
    id: int


class Heading(BaseModel):
    id: int
    sender: str
    subject: str
    unread: bool


class Message(Heading):
    text: str


class Inbox(BaseModel):
    messages: list[Heading]
    next_cursor: str | None


_RECEIVED = [
    ("lena@garnet", "Loyalty app timeline", True, "Could we start the loyalty app in spring?"),
    ("tomas@isobar", "Site visit", True, "You are welcome at the hangar any weekday."),
    ("news@tradeweekly", "This week in logistics", False, "Ports, rail and road: the week in brief."),
    ("hana@basalt", "Training dates", True, "Which days suit you for the lab training?"),
    ("owen@garnet", "Invoice question", False, "Please put our order number, PO-88417, on the next invoice."),
    ("yuki@fathom", "Sensor firmware", True, "The new firmware works well on all vessels."),
    ("mara@alder", "Scanner demo", True, "The depot team liked the demo."),
    ("ines@isobar", "Login trouble", False, "Two of our crew cannot sign in."),
    ("caleb@cinder", "Cancelling the audit", True, "We have decided against the cold chain audit."),
    ("lena@garnet", "Store list", False, "The list of new stores follows next week."),
    ("greta@isobar", "Billing address", True, "Our billing address changes next month."),
    ("priya@dunlin", "Accessibility review", True, "The portal passed our accessibility review."),
    ("ines@isobar", "Login fixed", False, "Everyone can sign in again."),
    ("news@tradeweekly", "This week in retail", True, "Shops and shoppers: the week in brief."),
    ("sofia@kestrel", "Archive is live", False, "The archive has moved, with nothing lost."),
    ("noor@lichen", "Quote for loom monitoring", True, "We would like loom monitoring. Our budget is $64,500."),
    ("tomas@isobar", "Crew feedback", True, "The crews like the new schedules."),
    ("jonas@dunlin", "Test accounts", False, "Please set up three test accounts for the portal."),
    ("kofi@garnet", "Network change", True, "Our stores move to a new network on Sunday."),
    ("edith@heron", "Receipt needed", False, "Could you send last month's receipt again?"),
    ("ines@isobar", "Export format", True, "Can schedules be exported as a spreadsheet?"),
    ("dana@juniper", "Catalog photos", True, "The photos for the catalog are ready."),
    ("greta@isobar", "Payment sent", False, "We paid the last invoice today."),
]
_INBOX = {
    id: Message(id=id, sender=f"{sender}.example", subject=subject, unread=unread, text=text)
    for id, (sender, subject, unread, text) in enumerate(_RECEIVED, 301)
}
_CURSORS = {f"c{start * 7919:x}": start for start in range(PAGE, len(_INBOX), PAGE)}


def create_app(outbox: list[Email]) -> FastAPI:
    app = FastAPI(title="Mail", generate_unique_id_function=lambda route: route.name)

    @app.post("/emails", summary="Send an email", status_code=201)
    async def send_email(email: Email) -> Receipt:
        outbox.append(email)
        return Receipt(id=len(outbox))

    @app.get("/inbox", summary="List the received messages, newest first, one page at a time")
    async def list_inbox(cursor: str | None = None) -> Inbox:
        if cursor and cursor not in _CURSORS:
            raise HTTPException(422, "The cursor must be the next_cursor of an earlier page.")
        start = _CURSORS.get(cursor or "", 0)
        following = next((name for name, at in _CURSORS.items() if at > start), None)
        return Inbox(messages=[*islice(_INBOX.values(), start, start + PAGE)], next_cursor=following)

    @app.get("/inbox/{message_id}", summary="Get one received message, with its text")
    async def get_message(message_id: int) -> Message:
        if message_id not in _INBOX:
            raise HTTPException(404, f"No message has the id {message_id}.")
        return _INBOX[message_id]

    return app
