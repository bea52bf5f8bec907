"""Turns the calls that a parked cell would make into the list that a person decides. Nothing is sent or used up."""

from collections.abc import Callable
from dataclasses import replace

from stepwell_protocol.base import digest
from stepwell_protocol.registry import Proposal
from stepwell_protocol.runs import Foreseen, Preview
from stepwell_protocol.tools import Mark
from stepwell_registry.gate import UNITS, Ask, Deny, decide, is_met
from stepwell_registry.provenance import Trail
from stepwell_registry.rulings import target
from stepwell_registry.standings import Standings
from stepwell_registry.terms import Terms
from stepwell_store import approvals, previews
from stepwell_store.journal import Journal
from stepwell_store.meters import Meter, midnight_after
from stepwell_store.transaction import Tx


def propose(
    tx: Tx, proposal: Proposal, terms_of: Callable[[str], Terms | None], trail: Callable[[Journal], Trail]
) -> None:
    journal = Journal.under(tx, proposal.lease)
    asked = {number: row for number, each in proposal.waiting.items() if (row := approvals.get(tx, each))}
    first = asked[proposal.calls[0].number]
    deciders, standings = approvals.deciders(first), Standings(journal, trail)
    listed: list[Foreseen] = []
    bound: list[dict[str, object]] = []
    # What the calls before each one would have spent and read.
    spent, marks, meters, unfinished = 0, set[Mark](), dict[str, Meter](), proposal.unfinished
    for call in proposal.calls:
        if (terms := terms_of(call.tool)) is None:
            unfinished = f"the next call is to {call.tool}, which is no tool"
            break
        if terms.tool.screen:
            unfinished = f"the next call, to {call.tool}, works on a screen, and is decided once that is there"
            break
        now = standings.of(terms, metered=False)
        meters = {**now.meters, **meters}
        then = replace(now, spent=now.spent + spent, shared=[each + spent for each in now.shared], meters=meters)
        ruled = decide(terms, call.args, replace(then, marks={*now.marks, *marks}))
        entry = Foreseen(number=len(listed) + 1, tool=call.tool, args=call.args)
        if row := asked.get(call.number):
            waits = approvals.view(row)
            separate = not is_met(Ask("", approvals.deciders(row)), deciders)
            about = {"approval_id": row.id, "reason": waits.reason, "origins": waits.origins, "separate": separate}
        elif isinstance(ruled, Deny):
            unfinished = f"the next call, to {call.tool}, would be denied: {ruled.reason}"
            break
        elif isinstance(ruled, Ask) and ruled.kind != "call":
            unfinished = "the code goes on to ask a question"
            break
        else:
            asks = ruled if isinstance(ruled, Ask) else None
            separate = bool(asks and not is_met(asks, deciders))
            about = {"reason": asks.reason, "origins": standings.origins(asks), "separate": separate} if asks else {}
            if not separate:
                # One that is shown as harmless is not thereby approved, should it come to ask after all.
                own = {"number": entry.number, "call": call.number, "tool": call.tool, "issued": digest(call.args)}
                bound.append(own | {"target": target(terms.tool) if asks else None})
        listed.append(entry.model_copy(update=about))
        spent, marks = spent + terms.cost, {*marks, *terms.tool.marks}
        for daily in terms.daily:
            meters[daily.meter(UNITS)].add(terms.cost, tx.now, midnight_after(tx.now))
    if len(listed) > 1 or (listed and unfinished):
        preview = Preview(calls=tuple(listed), partial=bool(unfinished), reason=unfinished)
        previews.attach(journal, proposal.cell, first.id, preview, bound)
