"""What a webhook is told. Nothing that was said or sent: a receiver reads that through the API, with a token."""

from datetime import datetime

from stepwell_protocol.base import Message
from stepwell_protocol.receivers import Notice, RunOccasion
from stepwell_protocol.runs import ApprovalKind, ApprovalStatus, RunStatus


class RunNews(Message):
    tenant: str
    run_id: str
    thread_id: str
    agent: str
    user: str
    seq: int
    """The event's number in the run's journal, which orders messages that arrive out of turn."""
    status: RunStatus
    resumable: bool = False
    approval_ids: tuple[str, ...] = ()


class WebhookMessage(Message):
    type: RunOccasion
    timestamp: datetime
    data: RunNews


class Request(Message):
    id: str
    kind: ApprovalKind
    tool: str
    status: ApprovalStatus
    approvers: tuple[str, ...]
    expires_at: datetime | None
    calls: int
    """How many its preview lists."""
    by: str | None
    """Who escalated or settled it, unless time did."""


class ApprovalNews(Message):
    tenant: str
    run_id: str
    thread_id: str
    agent: str
    user: str | None
    approvals: tuple[Request, ...]


class NoticeMessage(Message):
    type: Notice
    timestamp: datetime
    data: ApprovalNews
