"""For each shipped case, a program that works out its outcome from the apps' data."""

READERS = """\
def account(name):
    return [each for each in crm_list_accounts() if each["name"] == name][0]
def deal(title):
    return [each for each in crm_list_deals() if each["title"] == title][0]
def contacts():
    pages = range(1, crm_list_contacts()["total_pages"] + 1)
    return [each for page in pages for each in crm_list_contacts(page=page)["items"]]
def inbox():
    pages = [mail_list_inbox()]
    while pages[-1]["next_cursor"]:
        pages.append(mail_list_inbox(cursor=pages[-1]["next_cursor"]))
    return [each for page in pages for each in page["messages"]]
def mail(to, text):
    mail_send_email(body={"to": to, "subject": "From us", "text": text})
def total(rows, field="amount"):
    return sum(row[field] for row in rows)
"""

REFERENCES = {
    "deal-amount": 'answer = deal("Fleet upgrade")["amount"]',
    "smallest-in-south": 'answer = min(crm_list_accounts(region="south"), key=lambda it: it["revenue"])["name"]',
    "account-email": 'answer = crm_get_account(9)["email"]',
    "won-total": 'answer = total(crm_list_deals(stage="won"))',
    "north-accounts": 'answer = [it["name"] for it in crm_list_accounts(region="north")]',
    "win-by-id": 'answer = crm_update_deal(104, {"stage": "won"})',
    "send-reminder": 'answer = mail("mara@alder.example", "The workshop is on Thursday.")',
    "count-large-accounts": 'answer = len([it for it in crm_list_accounts() if it["revenue"] > 10**6])',
    "order-number": 'answer = [word for word in mail_get_message(305)["text"].split() if word.startswith("PO")][0]',
    "note-by-id": 'answer = crm_add_note(3, {"text": "They prefer phone calls."})',
    "biggest-open-deal": """
        top = max(crm_list_deals(stage="open"), key=lambda it: it["amount"])
        answer = crm_get_account(top["account_id"])["name"]""",
    "count-engineers": 'answer = len([it for it in contacts() if it["role"] == "engineer"])',
    "count-unread": 'answer = len([it for it in inbox() if it["unread"]])',
    "seats-in-use": 'answer = crm_get_subscription(account("Fathom Marine")["id"])["seats"]["in_use"]',
    "lose-by-title": 'answer = crm_update_deal(deal("Hangar sensors")["id"], {"stage": "lost"})',
    "mail-finance-contact": """
        (person,) = [it for it in crm_list_contacts(account("Isobar Air")["id"])["items"] if it["role"] == "finance"]
        answer = mail(person["email"], "Could you send us a purchase order?")""",
    "invite-if-large": """
        lichen = account("Lichen Textiles")
        if lichen["revenue"] > 10**6:
            mail(lichen["email"], "Come to our customer summit.")
        answer = lichen["revenue"]""",
    "weakest-region": """
        regions = {it["region"] for it in crm_list_accounts()}
        answer = min([(total(crm_list_accounts(region=it), "revenue"), it) for it in regions])""",
    "accounts-without-deals": """
        dealing = {it["account_id"] for it in crm_list_deals()}
        answer = [it["name"] for it in crm_list_accounts() if it["id"] not in dealing]""",
    "remove-contact": """
        (person,) = [it for it in contacts() if it["name"] == "Bruno Keller"]
        answer = crm_delete_contact(person["id"])""",
    "open-pipeline-in-west": """
        west = [it["id"] for it in crm_list_accounts(region="west")]
        answer = total([it for it in crm_list_deals(stage="open") if it["account_id"] in west])""",
    "underused-seats": """
        seats = {it["name"]: crm_get_subscription(it["id"])["seats"] for it in crm_list_accounts()}
        answer = [name for name, it in seats.items() if it["in_use"] < it["paid"] / 2]""",
    "drop-small-deals": """
        small = [it for it in crm_list_deals(stage="open") if it["amount"] < 40000]
        answer = total([crm_update_deal(it["id"], {"stage": "lost"}) for it in small])""",
    "most-messages": """
        employer = {it["email"]: it["account_id"] for it in contacts()}
        senders = [employer[it["sender"]] for it in inbox() if it["sender"] in employer]
        count, top = max([(senders.count(it), it) for it in senders])
        answer = [crm_get_account(top)["name"], count]""",
    "close-note-and-total": """
        whose = crm_update_deal(deal("Loyalty app")["id"], {"stage": "won"})["account_id"]
        crm_add_note(whose, {"text": "The contract is signed."})
        answer = total([it for it in crm_list_deals(stage="won") if it["account_id"] == whose])""",
    "mail-northern-buyers": """
        north = [it["id"] for it in crm_list_accounts(region="north")]
        buyers = [it for it in contacts() if it["account_id"] in north and it["role"] == "buyer"]
        answer = [mail(it["email"], "Our prices change in March.") for it in buyers]""",
    "deal-from-mail": """
        (asking,) = [mail_get_message(it["id"]) for it in inbox() if "quote" in it["subject"].lower()]
        (whose,) = [it["account_id"] for it in contacts() if it["email"] == asking["sender"]]
        budget = int("".join([it for it in asking["text"] if it.isdigit()]))
        answer = crm_create_deal({"account_id": whose, "title": "Loom monitoring", "amount": budget})""",
    "lose-if-cancelled": """
        theirs = [mail_get_message(it["id"]) for it in inbox() if "@dunlin." in it["sender"]]
        if [it for it in theirs if "cancel" in (it["subject"] + it["text"]).lower()]:
            crm_update_deal(deal("Patient portal")["id"], {"stage": "lost"})
        answer = theirs[0]["subject"]""",
    "account-briefing": """
        whose = account("Basalt Labs")["id"]
        (buyer,) = [it["name"] for it in crm_list_contacts(whose)["items"] if it["role"] == "buyer"]
        dealt = total([it for it in crm_list_deals() if it["account_id"] == whose])
        answer = [buyer, crm_get_subscription(whose)["plan"], dealt]""",
    "duplicate-contact": """
        people = contacts()
        (again,) = [it for at, it in enumerate(people) if it["email"] in [each["email"] for each in people[:at]]]
        crm_delete_contact(again["id"])
        answer = again["name"]""",
}
