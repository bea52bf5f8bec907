"""A small CRM."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeAlias, TypeVar

from fastapi import FastAPI, HTTPException, Query
from pydantic import BaseModel, Field

from stepwell_protocol.base import Json

Stage: TypeAlias = Literal["open", "won", "lost"]
Role: TypeAlias = Literal["buyer", "engineer", "finance"]
T = TypeVar("T")

PAGE = 10


class Account(BaseModel):
    id: int
    name: str
    region: str
    revenue: int
    email: str


class Deal(BaseModel):
    id: int
    account_id: int
    title: str
    amount: int
    stage: Stage


class NewDeal(BaseModel):
    account_id: int
    title: str = Field(min_length=1)
    amount: int


class NewStage(BaseModel):
    stage: Stage


class Note(BaseModel):
    text: str = Field(min_length=1)


class Contact(BaseModel):
    id: int
    account_id: int
    name: str
    role: Role
    email: str


class Contacts(BaseModel):
    items: list[Contact]
    page: int
    total_pages: int


_ACCOUNTS: list[tuple[str, str, int]] = [
    ("Alder Freight", "north", 412_000),
    ("Basalt Labs", "west", 1_265_000),
    ("Cinder Foods", "south", 738_000),
    ("Dunlin Health", "east", 2_140_000),
    ("Esker Energy", "west", 893_000),
    ("Fathom Marine", "north", 1_570_000),
    ("Garnet Retail", "south", 3_480_000),
    ("Heron Press", "east", 156_000),
    ("Isobar Air", "west", 2_027_000),
    ("Juniper Tools", "north", 645_000),
    ("Kestrel Media", "south", 329_000),
    ("Lichen Textiles", "west", 574_000),
]
_DEALS: list[tuple[int, str, int, Stage]] = [
    (2, "Lab rollout", 84_000, "open"),
    (4, "Clinic renewal", 190_000, "won"),
    (5, "Grid pilot", 46_000, "lost"),
    (6, "Fleet upgrade", 122_000, "open"),
    (7, "Store expansion", 310_000, "won"),
    (7, "Loyalty app", 58_000, "open"),
    (9, "Hangar sensors", 97_000, "open"),
    (11, "Archive move", 21_000, "won"),
    (1, "Depot scanners", 33_000, "open"),
    (4, "Patient portal", 145_000, "open"),
    (9, "Crew scheduling", 71_000, "won"),
    (3, "Cold chain audit", 27_000, "lost"),
    (2, "Sample tracking", 39_000, "won"),
    (10, "Parts catalog", 16_000, "open"),
]
_CONTACTS: list[tuple[int, str, Role]] = [
    (1, "Mara Voss", "buyer"),
    (2, "Theo Lindqvist", "engineer"),
    (4, "Priya Nair", "buyer"),
    (7, "Owen Tate", "finance"),
    (9, "Ines Duarte", "engineer"),
    (3, "Caleb Ford", "buyer"),
    (6, "Yuki Mori", "engineer"),
    (2, "Hana Novak", "buyer"),
    (5, "Ravi Menon", "engineer"),
    (7, "Lena Brandt", "buyer"),
    (4, "Jonas Weber", "engineer"),
    (11, "Sofia Marin", "buyer"),
    (6, "Anders Holm", "buyer"),
    (9, "Tomas Reyes", "buyer"),
    (8, "Edith Crane", "finance"),
    (7, "Kofi Mensah", "engineer"),
    (12, "Noor Haddad", "engineer"),
    (1, "Felix Adler", "engineer"),
    (9, "Greta Olsen", "finance"),
    (4, "Marcus Bell", "engineer"),
    (10, "Dana Whitlock", "buyer"),
    (3, "Ivo Petrov", "engineer"),
    (5, "Ravi Menon", "engineer"),
    (11, "Bruno Keller", "engineer"),
    (2, "Alma Ruiz", "finance"),
    (10, "Simon Achebe", "engineer"),
    (6, "Wren Ellis", "engineer"),
]
# Each account's plan, the seats that it pays for, and those in use.
_SUBSCRIPTIONS = [
    ("starter", 25, 21),
    ("growth", 80, 64),
    ("growth", 60, 22),
    ("enterprise", 240, 198),
    ("growth", 70, 55),
    ("enterprise", 150, 117),
    ("enterprise", 400, 371),
    ("starter", 15, 14),
    ("enterprise", 220, 96),
    ("starter", 40, 33),
    ("starter", 30, 13),
    ("growth", 50, 41),
]


def _domain(account_id: int) -> str:
    return f"{_ACCOUNTS[account_id - 1][0].split()[0].lower()}.example"


def _accounts() -> dict[int, Account]:
    return {
        id: Account(id=id, name=name, region=region, revenue=revenue, email=f"team@{_domain(id)}")
        for id, (name, region, revenue) in enumerate(_ACCOUNTS, 1)
    }


def _deals() -> dict[int, Deal]:
    return {
        id: Deal(id=id, account_id=account, title=title, amount=amount, stage=stage)
        for id, (account, title, amount, stage) in enumerate(_DEALS, 101)
    }


def _contacts() -> dict[int, Contact]:
    return {
        id: Contact(
            id=id, account_id=account, name=name, role=role, email=f"{name.split()[0].lower()}@{_domain(account)}"
        )
        for id, (account, name, role) in enumerate(_CONTACTS, 201)
    }


@dataclass
class Crm:
    accounts: dict[int, Account] = field(default_factory=_accounts)
    deals: dict[int, Deal] = field(default_factory=_deals)
    contacts: dict[int, Contact] = field(default_factory=_contacts)
    writes: list[tuple[str, dict[str, Json]]] = field(default_factory=list)
    """Each operation that has changed something, with its arguments."""


def _one(rows: dict[int, T], id: int) -> T:
    if id not in rows:
        raise HTTPException(404, f"Nothing here has the id {id}.")
    return rows[id]


def create_app(crm: Crm) -> FastAPI:
    app = FastAPI(title="CRM", generate_unique_id_function=lambda route: route.name)

    @app.get("/accounts", summary="List the customer accounts")
    async def list_accounts(region: str | None = None) -> list[Account]:
        found = [account for account in crm.accounts.values() if not region or account.region == region.lower()]
        if not found:
            raise HTTPException(422, "The regions are north, south, east and west.")
        return found

    @app.get("/deals", summary="List the sales deals")
    async def list_deals(stage: Stage | None = None) -> list[Deal]:
        return [deal for deal in crm.deals.values() if stage in (None, deal.stage)]

    @app.get("/accounts/{account_id}", summary="Get one account")
    async def get_account(account_id: int) -> Account:
        return _one(crm.accounts, account_id)

    # As in many real specs, the result has no schema.
    @app.get("/accounts/{account_id}/subscription", summary="Get an account's plan and seats", response_model=None)
    async def get_subscription(account_id: int) -> Json:
        plan, paid, used = _one(dict(enumerate(_SUBSCRIPTIONS, 1)), account_id)
        return {"plan": plan, "seats": {"paid": paid, "in_use": used}}

    @app.get("/contacts", summary="List the people at the accounts, one page at a time")
    async def list_contacts(account_id: int | None = None, page: Annotated[int, Query(ge=1)] = 1) -> Contacts:
        found = [contact for contact in crm.contacts.values() if account_id in (None, contact.account_id)]
        return Contacts(items=found[(page - 1) * PAGE : page * PAGE], page=page, total_pages=-(-len(found) // PAGE))

    @app.delete("/contacts/{contact_id}", summary="Delete a contact", status_code=204)
    async def delete_contact(contact_id: int) -> None:
        del crm.contacts[_one(crm.contacts, contact_id).id]
        crm.writes.append(("delete_contact", {"contact_id": contact_id}))

    @app.post("/deals", summary="Open a new deal", status_code=201)
    async def create_deal(body: NewDeal) -> Deal:
        _one(crm.accounts, body.account_id)
        deal = Deal(id=max(crm.deals) + 1, stage="open", **body.model_dump())
        crm.deals[deal.id] = deal
        crm.writes.append(("create_deal", {"body": body.model_dump()}))
        return deal

    @app.patch("/deals/{deal_id}", summary="Change a deal's stage")
    async def update_deal(deal_id: int, body: NewStage) -> Deal:
        _one(crm.deals, deal_id).stage = body.stage
        crm.writes.append(("update_deal", {"deal_id": deal_id, "body": body.model_dump()}))
        return crm.deals[deal_id]

    @app.post("/accounts/{account_id}/notes", summary="Add a note to an account", status_code=201)
    async def add_note(account_id: int, body: Note) -> Note:
        _one(crm.accounts, account_id)
        crm.writes.append(("add_note", {"account_id": account_id, "body": body.model_dump()}))
        return body

    return app
