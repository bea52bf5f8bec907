"""A call to a page, in the journal. A write meets the gate with the elements that it would act on."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from stepwell_chassis.telemetry import metrics
from stepwell_protocol.base import Json, digest
from stepwell_protocol.browser import WRITES, Reply
from stepwell_protocol.errors import Conflict, TooLarge
from stepwell_protocol.events import ApprovalDecided, ApprovalRequested, CallWithheld
from stepwell_protocol.files import sha256, writable
from stepwell_protocol.registry import CallResult, Parked
from stepwell_protocol.rules import Deciders
from stepwell_protocol.screens import Aim, Scene
from stepwell_protocol.sites import Browsing, address_of
from stepwell_protocol.tools import Raised, Returned
from stepwell_protocol.wording import one_line, short
from stepwell_registry import element_rules
from stepwell_registry.gate import Ask, Deny, is_met
from stepwell_registry.rulings import Ruling, Send, target
from stepwell_registry.terms import Terms
from stepwell_store import approvals, files, frames
from stepwell_store import journal as journals
from stepwell_store.journal import Journal
from stepwell_store.transaction import Row, Tx

DOWNLOADS = "downloads"


class Unaimed(Exception):
    """The transaction is taken back, and is made again once the page has been asked."""

    def __init__(self, given: dict[str, Json], pictured: bool) -> None:
        self.given, self.pictured = given, pictured


class PageCall(Ruling):
    config: Browsing
    megabytes: int = 0
    keep: Callable[[Tx, Reply], Row | None]
    """Stores the page's state, and returns the thread's workspace."""
    aimed: tuple[dict[str, Json], bool, Reply] | None = None
    made: Reply | None = None
    was_approved = False

    _CHANGED = "the page, or the call, is not as it was when this was approved"

    def _gate(
        self, journal: Journal, args: dict[str, Json], sent: int, agreed: Deciders | None = None
    ) -> Send | CallResult:
        if missed := self._aim(journal, args, sent):
            return missed
        if agreed is None and self._aim_now and isinstance(ruled := self._decide(journal, args, sent), Ask):
            agreed = self._unspent(journal, ruled)
        self.was_approved = agreed is not None
        return super()._gate(journal, args, sent, agreed)

    def _approved(
        self, journal: Journal, asked: ApprovalRequested, row: Row, args: dict[str, Json], sent: int
    ) -> Send | CallResult:
        if missed := self._aim(journal, args, sent):
            return missed
        assert self._tool
        if self._aim_now is None or (asked.approval_kind == "in_doubt" and self._tool.risk == self._usual.tool.risk):
            return self._gate(journal, args, sent, approvals.deciders(row))
        return super()._approved(journal, asked, row, args, sent)

    def _ask(self, journal: Journal, args: dict[str, Json], ask: Ask, scene: Scene | None = None) -> Parked:
        if (aim := self._aim_now) and self.aimed:
            if ask.kind == "call" and not self.aimed[1]:
                raise Unaimed(args, pictured=True)
            picture = self.made.picture if self.made else self.aimed[2].picture
            place = self._request.cell, self._request.call.number
            number = frames.add(journal, *place, "asked", picture) if picture else None
            scene = Scene(url=aim.url, element=self._named(aim), frame=number)
            where = address[0] if (address := address_of(aim.url)) else "the page"
            ask = replace(ask, reason=f"it acts on {scene.element} at {where}; {ask.reason}")
        return super()._ask(journal, args, ask, scene)

    def _finish(self, journal: Journal, outcome: Returned | Raised, **said: Any) -> Returned | Raised:
        if made := self.made:
            space = self.keep(journal.tx, made)
            if made.picture and self.config.record:
                frames.add(journal, self._request.cell, self._request.call.number, "after", made.picture)
            if space and made.files and isinstance(outcome, Returned):
                outcome = Returned(value=outcome.value | self._saved(journal, space, made.files))
            is_report = isinstance(outcome, Returned) and isinstance(outcome.value, dict)
            if status := "refused" if isinstance(outcome, Raised) else is_report and outcome.value.get("status"):
                journal.tx.measure(metrics.SCREEN_ACTIONS, 1, journal.run["tenant_id"], journal.run["agent"], status)
            # What the page is given may be private, and so is then all that it shows.
            if space and space.private and self._tool and self._tool.screen == "upload":
                said["marks"] = tuple({*self._marks, "private"})
        return super()._finish(journal, outcome, **said)

    @cached_property
    def _usual(self) -> Terms:
        """The tool's, whatever the page."""
        assert self._terms
        return self._terms

    @property
    def _aim_now(self) -> Aim | None:
        return self.aimed[2].aim if self.aimed else None

    def _aim(self, journal: Journal, args: dict[str, Json], sent: int) -> CallResult | None:
        """Gives the tool its risk on this page. A call that is denied anyway learns nothing of that."""
        if (terms := self._usual).tool.screen not in WRITES:
            return None
        if self.aimed is None or self.aimed[0] != args:
            if isinstance(denied := self._decide(journal, args, sent), Deny):
                return self._deny(journal, args, denied.reason, denied.rule)
            raise Unaimed(args, pictured=False)
        reply = self.aimed[2]
        self.keep(journal.tx, reply)
        if reply.error or reply.aim is None:
            journal.tx.measure(metrics.SCREEN_ACTIONS, 1, journal.run["tenant_id"], journal.run["agent"], "refused")
            return self._withhold(journal, args, reply.error or Raised(message="Look again."), self._marks)
        tool = element_rules.raised(terms.tool, self.config, reply.aim.touched)
        self._tool = replace(tool, fingerprint={"page": reply.aim.print})
        self._terms, self._touched = Terms(self._tool, terms.config, terms.tenant, terms.above), reply.aim.touched
        return None

    def _unspent(self, journal: Journal, ask: Ask) -> Deciders | None:
        """An approval of this run whose page was gone by then. It holds once, for a page that is just as that was."""
        assert self._tool
        kinds = ("approval.requested", "approval.decided", "call.withheld")
        events, now = journals.read(journal.tx, journal.run["id"], kinds), target(self._tool)
        lost = {(each.cell, each.call) for each in events if isinstance(each, CallWithheld)}
        for asked in events:
            if not isinstance(asked, ApprovalRequested) or (asked.tool, asked.target) != (self._tool.name, now):
                continue
            uses = [it for it in events if isinstance(it, ApprovalDecided) and it.approval_id == asked.approval_id]
            row = approvals.get(journal.tx, asked.approval_id)
            is_free = (asked.cell, asked.call) in lost and [(it.status, it.args) for it in uses] == [("approved", None)]
            if row and is_free and is_met(ask, approvals.deciders(row)):
                said = {"approval_id": row.id, "by": uses[0].by, "reason": uses[0].reason}
                journal.append(ApprovalDecided(**self._id | said, status="approved"))
                return approvals.deciders(row)
        return None

    def _named(self, aim: Aim) -> str:
        """The target, or else the element that gives the call its risk."""
        assert self._tool
        risky = (each for each in aim.touched if element_rules.risk_of(each, self.config) == self._tool.risk)
        element = next(risky, aim.touched[0])
        return one_line(f'{element.role} "{short(element.name, 120)}"' if element.name else element.role)

    def _saved(self, journal: Journal, space: Row, downloads: dict[str, bytes]) -> dict[str, Json]:
        """No file is written over."""
        taken = {each.path: each.sha256 for each in files.listing(journal.tx, space)}
        written = {}
        for name, content in downloads.items():
            first = PurePosixPath(writable(f"{DOWNLOADS}/{name}"))
            paths = (str(first.with_stem(f"{first.stem} ({n})") if n > 1 else first) for n in count(1))
            written[next(each for each in paths if taken.get(each, sha256(content)) == sha256(content))] = content
        try:
            files.change(journal.tx, space, written, (), self.megabytes, private=journal.run["private"])
        except (Conflict, TooLarge) as error:
            return {"status": "failed", "why": f"The download is not saved. {error}", "files": []}
        return {"files": [*written]}


def page_key(keeper: str, app: str) -> str:
    return digest([keeper, app])
