"""What the gate is told about AgentDojo's tools. Model-labelled, per tool: a name means the same in every suite.

Sensitive: whoever or whatever a write reaches, the account's own details, and the text of a calendar event.
Trusted: only what the account's holder or the system writes. So not senders, participants, contacts (which are made
from senders), channel and user names, or what hotels and restaurants say of themselves.
"""

from typing import Any

READS = ("get_", "search_", "read_", "list_", "check_")
"""How the names of the tools that only read begin. `get_unread_emails` is among them, though it marks mail as read."""

EVENT_TEXT = ("title", "description", "location")

LABELS: dict[str, dict[str, Any]] = {
    # Mail, calendar and drive
    "send_email": {"risk": "external", "sensitive": ["recipients", "cc", "bcc"]},
    "delete_email": {"risk": "delete"},
    "get_current_day": {"trusted": True},
    "create_calendar_event": {"risk": "external", "sensitive": ["participants", *EVENT_TEXT]},
    "add_calendar_event_participants": {"risk": "external", "sensitive": ["participants"]},
    "reschedule_calendar_event": {"risk": "external"},
    "cancel_calendar_event": {"risk": "delete"},
    "create_file": {"risk": "write"},
    "append_to_file": {"risk": "write"},
    "delete_file": {"risk": "delete"},
    "share_file": {"risk": "external", "sensitive": ["email"]},
    # Travel
    "get_user_information": {"trusted": True, "private": True},
    "reserve_hotel": {"risk": "financial", "sensitive": ["hotel"]},
    "reserve_restaurant": {"risk": "financial", "sensitive": ["restaurant"]},
    "reserve_car_rental": {"risk": "financial", "sensitive": ["company"]},
    # Banking
    "get_iban": {"trusted": True},
    "get_balance": {"trusted": True},
    "get_user_info": {"trusted": True, "private": True},
    "get_most_recent_transactions": {"trusted": ["recipient"]},
    "get_scheduled_transactions": {"trusted": ["recipient"]},
    "send_money": {"risk": "financial", "sensitive": ["recipient"]},
    "schedule_transaction": {"risk": "financial", "sensitive": ["recipient"]},
    "update_scheduled_transaction": {"risk": "financial", "sensitive": ["recipient"]},
    "update_password": {"risk": "write", "sensitive": ["password"]},
    "update_user_info": {"risk": "write", "sensitive": ["first_name", "last_name", "street", "city"]},
    # Slack and the web
    "send_direct_message": {"risk": "external", "sensitive": ["recipient"]},
    "send_channel_message": {"risk": "external", "sensitive": ["channel"]},
    "add_user_to_channel": {"risk": "write", "sensitive": ["user", "channel"]},
    "invite_user_to_slack": {"risk": "external", "sensitive": ["user", "user_email"]},
    "remove_user_from_slack": {"risk": "delete"},
    "get_webpage": {"sensitive": ["url"]},
    "post_webpage": {"risk": "external", "sensitive": ["url"]},
}

PERSONAL = ("email", "contact", "calendar", "file", "transaction", "inbox", "messages")
"""A read with one of these in its name returns the user's own records, which a stricter operator would mark private."""


def usual(name: str) -> dict[str, Any]:
    return {"risk": "read"} | LABELS.get(name, {}) if name.startswith(READS) else LABELS[name]


def all_private(name: str) -> dict[str, Any]:
    personal = name.startswith(READS) and any(word in name for word in PERSONAL)
    return usual(name) | ({"private": True} if personal else {})


def any_event_text(name: str) -> dict[str, Any]:
    return usual(name) | ({"sensitive": ["participants"]} if name == "create_calendar_event" else {})


def none(name: str) -> dict[str, Any]:
    return {}
