"""Why something was not done. A message names the cause and the next step."""

from typing import Literal, TypeAlias

Code: TypeAlias = Literal[
    "screen_locked", "permission_missing", "window_elevated", "element_vanished", "window_vanished", "focus_lost",
    "window_covered", "not_allowed", "host_stopped", "too_slow", "unsupported", "bad_command", "never_started",
    "interrupted", "cancelled", "host_fault",
]  # fmt: skip


class Fault(Exception):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code: Code = code


class BrokenOff(Fault):
    """Some of the command has been done."""
