"""A request for a decision, with all that its card shows."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from stepwell_gateway.console import desktops
from stepwell_gateway.console.doors import filled
from stepwell_gateway.console.visits import Visit, or_fault
from stepwell_protocol import deciding
from stepwell_protocol.base import Json
from stepwell_protocol.registry import ToolDetail
from stepwell_protocol.runs import Approval, Run
from stepwell_protocol.wording import short, visible

DESCRIBING_SECONDS = 2
"""An app that is slow to open must not hold up the inbox."""
MOST_COLUMNS = 6

_EFFECTS = {
    "read": "It only reads.",
    "write": "It changes data.",
    "delete": "It deletes data.",
    "financial": "It moves money.",
    "external": "It reaches people or systems outside.",
}


@dataclass(frozen=True)
class Field:
    """One value among a call's arguments."""

    path: tuple[str, ...]
    value: Json

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def label(self) -> str:
        return visible(self.name.removeprefix("body."))

    @property
    def text(self) -> str:
        """Nothing is cut, however long: what is not shown cannot be agreed to."""
        is_words = isinstance(self.value, str) and self.value.strip()
        return visible(self.value if is_words else json.dumps(self.value, ensure_ascii=False))


@dataclass(frozen=True)
class Deed:
    """One tool's share of a request."""

    name: str
    tool: ToolDetail | None
    count: int
    reason: str
    """The one that most of its calls have."""

    @property
    def action(self) -> str:
        """From the tool's name, as in "Send email"."""
        name = self.name.removeprefix(f"{self.tool.app}_") if self.tool else self.name
        return name.replace("_", " ").strip().capitalize()

    @property
    def summary(self) -> str:
        """The tool's own first sentence, unless that only repeats its name or its route."""
        said = re.split(r"(?<=[.!?])\s|\n", self.tool.description.strip())[0].rstrip(".") if self.tool else ""
        is_new = {*said.lower().split()} - {*self.action.lower().split(), "a", "an", "the"}
        return f"{short(said, 200)}." if is_new and not re.match(r"[A-Z]+ /", said) else ""

    @property
    def effect(self) -> str:
        return _EFFECTS[self.tool.risk] if self.tool else ""


@dataclass(frozen=True)
class Card:
    approval: Approval
    run: Run | None
    """None for somebody who may decide it, and may not see its run."""
    deeds: dict[str, Deed]
    may_decide: bool

    @property
    def deed(self) -> Deed | None:
        """Unless it is about several tools."""
        return self.deeds[self.approval.tool] if len(self.deeds) == 1 else None

    @property
    def doing(self) -> str:
        """For a call to a desktop, as in "Press keys"."""
        scene, found = self.approval.scene, desktops.doing(self.approval.tool)
        return found.title if found and scene and desktops.is_desktop(scene.url) else ""

    @property
    def fields(self) -> list[Field]:
        return [*fields(self.approval.args)]

    @property
    def table(self) -> tuple[list[Field], list[dict[tuple[str, ...], Field]]]:
        """A preview's columns, unless there would be too many, and the fields of each of its calls."""
        calls = self.approval.preview.calls if self.approval.preview else ()
        rows = [{each.path: each for each in fields(call.args)} for call in calls]
        columns = {path: each for row in rows for path, each in row.items()}
        return [*columns.values()] if len(columns) <= MOST_COLUMNS and self.deed else [], rows


def fields(args: dict[str, Json], start: tuple[str, ...] = ()) -> Iterator[Field]:
    for name, value in args.items():
        if isinstance(value, dict) and value:
            yield from fields(value, (*start, name))
        else:
            yield Field((*start, name), value)


def foremost(approvals: Sequence[Approval]) -> list[Approval]:
    """Without those that are rows in another's preview, and are decided with it."""
    covered = {row.approval_id for each in approvals for row in each.siblings}
    return [each for each in approvals if each.id not in covered or each.preview]


async def of(visit: Visit, approvals: Sequence[Approval], known: Sequence[Run] = ()) -> list[Card]:
    runs: dict[str, Run | None] = {each.run_id: each for each in known}
    for run_id in {each.run_id for each in approvals} - runs.keys():
        runs[run_id], _ = await or_fault(visit.api.get(Run, filled("/runs/{}", run_id)))
    agents = {run_id: run.agent for run_id, run in runs.items() if run}
    calling = [each for each in approvals if each.run_id in agents and each.kind in ("call", "in_doubt")]
    wanted = [*{(agents[each.run_id], tool) for each in calling for tool in _reasons(each)}]
    tools = dict(zip(wanted, await asyncio.gather(*(_described(visit, *each) for each in wanted)), strict=True))

    def card(approval: Approval) -> Card:
        agent = agents.get(approval.run_id, "")
        deeds = {
            name: Deed(name, tools.get((agent, name)), reasons.total(), reasons.most_common(1)[0][0])
            for name, reasons in _reasons(approval).items()
        }
        may = approval.status == "pending" and deciding.may_decide(approval, visit.me.user, visit.me.roles)
        return Card(approval, runs[approval.run_id], deeds, may)

    return [*map(card, approvals)]


def _reasons(approval: Approval) -> dict[str, Counter[str]]:
    """Why each tool's calls ask."""
    found = {approval.tool: Counter([approval.reason])}
    for call in approval.preview.calls[1:] if approval.preview else ():
        found.setdefault(call.tool, Counter())[call.reason] += 1
    return found


async def _described(visit: Visit, agent: str, tool: str) -> ToolDetail | None:
    with suppress(TimeoutError):
        async with asyncio.timeout(DESCRIBING_SECONDS):
            for draft in (False, True)[: 1 + visit.me.has("builder")]:
                found, _ = await or_fault(
                    visit.api.get(ToolDetail, filled("/tools/{}", tool), agent=agent, draft=draft)
                )
                if found:
                    return found
    return None


async def settled(visit: Visit, ids: Sequence[str]) -> list[Approval]:
    """Those of them that no longer wait, and that the visitor may still see."""
    found = [(await or_fault(visit.api.get(Approval, filled("/approvals/{}", each))))[0] for each in ids]
    return [each for each in found if each and each.status != "pending"]
