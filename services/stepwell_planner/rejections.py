"""Keeps a call that was refused from being made again while nothing has changed."""

from stepwell_protocol.base import digest
from stepwell_protocol.events import CallDenied
from stepwell_protocol.registry import ASK_USER, CallResult, Denied
from stepwell_protocol.tools import Call, Raised, Returned

_AGAIN = "Not sent: this very call was rejected before, and nothing has changed since. Change its arguments. It said: "
_NOT_AGAIN = "it is not put to a person again, as "


class Rejections:
    def __init__(self, denied: list[CallDenied]) -> None:
        """`denied` are the run's so far."""
        self._by_tools: dict[tuple[str, str], Raised] = {}
        self._by_people = {(each.tool, each.issued): each.reason for each in denied if each.rule == "person"}

    def instead(self, call: Call, *, waits: bool) -> Denied | Raised | None:
        """A cell that `waits` may be polling."""
        if not (self._by_tools or self._by_people):
            return None
        if reason := self._by_people.get(key := (call.tool, digest(call.args))):
            return Denied(reason=_NOT_AGAIN + reason, rule="repeated")
        before = None if waits else self._by_tools.get(key)
        return before and before.model_copy(update={"message": _AGAIN + before.message})

    def note(self, call: Call, result: CallResult, *, writes: bool) -> None:
        match result:
            case Raised(blame="call"):
                self._by_tools.setdefault((call.tool, digest(call.args)), result)
            case Denied(rule="person"):
                self._by_people[call.tool, digest(call.args)] = result.reason
            case Returned() if call.tool == ASK_USER:
                self._by_tools, self._by_people = {}, {}
            case Returned() if writes:
                self._by_tools = {}
