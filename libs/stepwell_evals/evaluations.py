"""An evaluation that a server carries out by itself, as its API shows it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from stepwell_evals.reports import Report
from stepwell_protocol.api import Body, Name, Note, Number
from stepwell_protocol.base import Message


class CaseInfo(Message):
    name: str
    task: str
    tags: tuple[str, ...]


class Cases(Message):
    text: str
    """As a file for `stepwell eval` has them."""
    revision: int
    cases: list[CaseInfo]


class NewCase(Body):
    run_id: Name
    name: Note = ""
    """By default it is named after its task."""
    tags: tuple[Name, ...] = ()


class NewEvaluation(Body):
    agent: Name
    versions: Annotated[tuple[Literal["live", "draft"] | Number, ...], Field(min_length=1, max_length=4)] = ("live",)
    cases: tuple[Name, ...] = ()
    """Names or globs. By default, all."""
    tags: tuple[Name, ...] = ()
    repeats: Annotated[int, Field(ge=1, le=20)] = 1
    read_only: bool = False
    approve: tuple[Name, ...] = ()
    """Tools or globs whose calls are approved in every case."""


class Evaluation(Message):
    id: str
    agent: str
    user: str
    status: Literal["running", "done", "cancelled", "failed"]
    error: str | None
    done: int
    total: int
    """Trials."""
    read_only: bool
    created_at: datetime
    report: Report
    """Of the trials so far."""
