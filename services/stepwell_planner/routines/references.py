"""A reference means an element only after one look, so a routine has that element's name in its place."""

import re
from collections.abc import Mapping, Sequence

from stepwell_protocol.events import CallFinished, CallStarted
from stepwell_protocol.screens import REF
from stepwell_protocol.tools import Signature

_LITERAL = re.compile(rf"""(["'])({REF})\1""")
_TARGETS = ("target", "to")


def names(calls: Sequence[tuple[CallStarted, CallFinished]]) -> dict[str, str]:
    """By reference. An action on a page reports them."""
    return {
        given: name
        for call, end in calls
        for key in _TARGETS
        if isinstance(given := call.args.get(key), str) and re.fullmatch(REF, given)
        if isinstance(end.result, dict) and "status" in end.result and isinstance(name := end.result.get(key), str)
        if name
    }


def in_code(code: str, known: Mapping[str, str]) -> str:
    return _LITERAL.sub(lambda found: repr(known[found[2]]) if found[2] in known else found[0], code) if known else code


def in_call(call: CallStarted, known: Mapping[str, str]) -> CallStarted:
    named = {key: known[it] for key in _TARGETS if isinstance(it := call.args.get(key), str) and it in known}
    return call.model_copy(update={"args": call.args | named}) if named else call


def refuse(code: str, tools: Sequence[Signature]) -> None:
    if any(each.screen for each in tools) and (found := _LITERAL.search(code)):
        raise ValueError(
            f"it has the reference {found[2]}, which means nothing in another run. Give the element's name"
        )
