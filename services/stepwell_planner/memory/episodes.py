"""What is remembered of a run's way through a desktop. It holds no text that was typed."""

from collections.abc import Sequence
from itertools import groupby

from stepwell_protocol.events import CallFinished, CallStarted, Event
from stepwell_protocol.reports import Report
from stepwell_protocol.wording import short

LONGEST = 400


def way(events: Sequence[Event]) -> str:
    """As in ` In mousepad: pc_type; pc_hotkey ctrl+s; pc_click Close (unverified).`"""
    ends = {(each.cell, each.call): each for each in events if isinstance(each, CallFinished)}
    steps = []
    for call in events:
        if isinstance(call, CallStarted) and call.touched and call.touched[0].apps:
            end, first = ends.get((call.cell, call.call)), call.touched[0]
            status = report.status if (report := Report.of(end.result if end else None)) else "failed"
            named = f" {short(first.name, 40)}" * (bool(first.name) and first.role not in ("app", "window"))
            steps.append((first.apps[0], call.tool + named + f" ({status})" * (status != "verified")))
    said = (f" In {app}: {'; '.join(it for _, it in own)}." for app, own in groupby(steps, lambda each: each[0]))
    return short("".join(said), LONGEST)
