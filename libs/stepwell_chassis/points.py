"""The moments at which a crash matters most, named so that a test can kill the process at each."""

import sys
from typing import Literal, TypeAlias

Point: TypeAlias = Literal[
    "cell.started", "intent.before", "intent.committed", "call.sent", "result.committed", "run.parked", "cell.ended",
    "document.parsed", "document.written", "document.committed",
]  # fmt: skip


def reached(point: Point, subject: str = "") -> None:
    """Raise the audit event `stepwell.point`. With no audit hook installed, nothing happens."""
    sys.audit("stepwell.point", point, subject)
