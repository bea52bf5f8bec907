"""Notices actions that lead nowhere."""

from collections import deque

REMEMBERED = 12
REPEATS = 3
"""How often one action may lead to one screen."""
IDLE = 5
"""How many actions in a row may show no effect."""


class Stagnation:
    def __init__(self) -> None:
        self._steps: deque[tuple[str, str]] = deque(maxlen=REMEMBERED)
        self._idle = 0

    def note(self, action: str, screen: str, *, verified: bool) -> str:
        """Both are digests, the second of the screen after the action. Returns why it is stuck, if it is."""
        self._steps.append((action, screen))
        self._idle = 0 if verified else self._idle + 1
        if (times := self._steps.count((action, screen))) >= REPEATS:
            return f"This action has led to this very screen {times} times. Try another way."
        return f"The last {self._idle} actions have shown no effect. Try another way." * (self._idle >= IDLE)
