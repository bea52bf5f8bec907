"""Finds a command's window, node and point as they are now, and keeps input from going anywhere else."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from stepwell_host import sight
from stepwell_host.consent import Consent
from stepwell_host.desktop import Desktop, Node, Window
from stepwell_host.faults import Fault

T = TypeVar("T")

FOCUS_SECONDS = 2
LOCK_SECONDS = 0.5
"""How often a long action asks whether the screen has been locked."""


@dataclass(frozen=True)
class Target:
    window: Window
    node: Node | None
    offset: tuple[int, int] | None
    tree: Sequence[Node]


class Aiming:
    """For one command."""

    def __init__(self, desktop: Desktop, consent: Consent, check: Callable[[], None], eyes: sight.Sight) -> None:
        """`check` raises once the command has to end."""
        self.desktop, self.consent, self._check, self._eyes = desktop, consent, check, eyes
        self._unlocked_at = time.monotonic()

    def go_on(self) -> None:
        self._check()
        if time.monotonic() - self._unlocked_at > LOCK_SECONDS:
            self.desktop.check()
            self._unlocked_at = time.monotonic()

    def until(self, found: Callable[[], T], seconds: float) -> T:
        """Its first true value, or else its last."""
        end = time.monotonic() + seconds
        while not (value := found()) and time.monotonic() < end:
            self._check()
            time.sleep(0.02)
        return value

    def find(self, handle: str) -> Window | None:
        return next((each for each in self.desktop.windows() if each.handle == handle), None)

    def window(self, handle: str) -> Window:
        if (window := self.find(handle)) is None or not self.consent.names_of(window):
            raise Fault("window_vanished", "That window has closed. Look again.")
        if window.elevated:
            raise Fault(
                "window_elevated",
                f"{window.app} runs as an administrator, so the system would drop all input to it. "
                "A person has to do this, or start it again without those rights.",
            )
        return window

    def target(self, place: Mapping[str, Any], *, in_front: bool = True) -> Target:
        window, known = self.window(place["window"]), place.get("node")
        nodes = self._eyes.tree(window, recent=True)
        # An editor may have a terminal within it.
        if any(each.role == "terminal" for each in nodes):
            self.consent.check_shell()
        if in_front and self.desktop.active() != window.id:
            self.desktop.activate(window)
            self.until(lambda: self.desktop.active() == window.id, FOCUS_SECONDS)
            self.check_focus(window)
            window = self.window(window.handle)
        node = self.desktop.node(known["key"]) if known and any(it.key == known["key"] for it in nodes) else None
        if known and not (node and sight.is_still(node, known["role"], known["name"], self.consent)):
            raise Fault("element_vanished", f"The {known['role']} has gone, or is another by now. Look again.")
        return Target(window, node, (place["point"][0], place["point"][1]) if place.get("point") else None, nodes)

    def focused(self, target: Target) -> Node | None:
        """As it is now. A large tree takes long to read, so that comes last."""
        for likely in filter(None, (target.node, _focused(target.tree))):
            if (now := self.desktop.node(likely.key)) and "focused" in now.states:
                return now
        return _focused(self.desktop.tree(target.window))

    def check_focus(self, window: Window) -> None:
        if self.desktop.active() != window.id:
            raise Fault("focus_lost", "Another window has the keyboard, so no input goes to it. Look again.")

    def point(self, target: Target) -> tuple[int, int]:
        """One at which the target's own window is on top."""
        windows = [each for each in self.desktop.windows() if each.state != "minimized"]
        own, node = sight.family(target.window, windows), target.node
        if target.offset:
            x, y = (node.box.x + target.offset[0], node.box.y + target.offset[1]) if node else target.offset
        else:
            box = node.box if node else target.window.box
            parts = [it for each in own if (it := box.within(each.box))]
            x, y = max(parts, key=lambda each: each.width * each.height, default=box).centre
        if not (any(it.box.has(x, y) for it in own) and any(it.box.has(x, y) for it in self.desktop.displays())):
            raise Fault("window_covered", "That place is outside the window or the screen. Scroll, or move the window.")
        if (top := next((each for each in windows if each.box.has(x, y)), None)) is None or top.id not in {
            each.id for each in own
        }:
            raise Fault("window_covered", "Another window lies over that place. Look again, or move this one.")
        return x, y


def _focused(tree: Sequence[Node]) -> Node | None:
    return next((each for each in reversed(tree) if "focused" in each.states), None)
