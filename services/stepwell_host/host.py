"""The host's main loop: take a command, make it, answer, and say how things are."""

import json
import logging
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from queue import Empty
from typing import Any

from stepwell_host import VERSION, settings
from stepwell_host.commands import READS, Commands
from stepwell_host.consent import Actor, Consent
from stepwell_host.desktop import Capability, platform
from stepwell_host.faults import Fault
from stepwell_host.folder import Folder
from stepwell_host.links import Link, Send
from stepwell_host.lookout import Lookout
from stepwell_host.redaction import ocr
from stepwell_host.settings import Settings

HEARTBEAT_SECONDS = 10
REVIEW_SECONDS = 2
"""How often the settings and the lock are looked at while nothing is asked."""
REPORT_SECONDS = 60
HOLD_SECONDS, PAUSE_SECONDS = 15, 2
"""A key stays down for so long after the last action, and after its run's last command of any kind."""
ACTING_SECONDS = 5
"""The pill names an agent for so long after its last command."""

log = logging.getLogger("stepwell.host")


class Host:
    def __init__(self, folder: Folder, link: Link, *, is_local: bool) -> None:
        """A local host serves only the process that has started it, which is the owner's own."""
        self._folder, self._link, self._is_local = folder, link, is_local
        self._commands, self._lookout = Commands(folder), Lookout(folder)
        self._send: Send | None = None
        self._beat: dict[str, Any] = {}
        self._report: tuple[float, object, dict[str, Any]] = 0, None, {}
        self._actor: Actor | None = None
        self._reviewed_at = self._asked_at = self._needed_at = self._acted_at = float("-inf")

    def serve(self) -> None:
        """Until the link has ended for good."""
        threading.Thread(target=self._beat_on, daemon=True).start()
        try:
            while self._link.ended is None:
                with suppress(Empty):
                    self._take(self._link.inbox.get(timeout=0.1))
                self._tend()
        finally:
            self._link.closing.set()
            self._commands.close()
            self._lookout.close()

    def _take(self, taken: Send | dict[str, Any] | None) -> None:
        if not isinstance(taken, dict):
            self._send = taken
            self._commands.release()
            self._review(anew=True)
            return
        actor, op = (
            Actor(**{name: taken["actor"][name] for name in ("run", "agents", "user", "apps")}),
            taken["deed"]["op"],
        )
        outcome = self._commands.outcome(taken, partial(self._consent, actor, op), partial(self._check, taken["id"]))
        if not taken["deed"].get("watching"):
            self._needed_at = time.monotonic()
        if op not in READS:
            self._acted_at = time.monotonic()
            code = outcome.get("fault", {}).get("code", "done")
            log.info("%s by %r for %r in %r: %s", op, ", ".join(actor.agents), actor.user, actor.run, code)
        self._say({"kind": "result", "id": taken["id"]} | outcome)

    def _consent(self, actor: Actor, op: str) -> Consent:
        own = self._settings()
        (consent := Consent.of_the_owner(own, actor) if self._is_local else Consent(own, actor)).check_actor()
        if op != "shell":
            consent.check_screen()
            self._check_screen(own)
        if self._actor and self._actor.run != actor.run:
            self._commands.release()
        self._actor, self._asked_at = actor, time.monotonic()
        self._show(own.stop_hotkey)
        return consent

    def _check(self, command_id: str) -> None:
        if command_id == self._link.aborted:
            raise Fault("cancelled", "Its run has been cancelled.")
        if self._folder.stopped.exists():
            raise Fault(
                "host_stopped", "The owner has stopped this host. Only they can undo that: stepwell-host resume"
            )
        if self._link.ended is not None:
            raise Fault("host_stopped", f"The host is ending. {self._link.ended}".strip())

    def _check_screen(self, own: Settings) -> None:
        self._commands.screen.desktop.check()
        self._lookout.keep(own.stop_hotkey)

    def _settings(self) -> Settings:
        is_optional = self._is_local and not self._folder.settings.exists()
        return Settings() if is_optional else settings.read(self._folder.settings)

    def _tend(self) -> None:
        now, is_stopped = time.monotonic(), self._folder.stopped.exists()
        if is_stopped or now - self._acted_at > HOLD_SECONDS or now - self._needed_at > PAUSE_SECONDS:
            self._commands.release()
        self._commands.tend()
        if now - self._reviewed_at > REVIEW_SECONDS or is_stopped != (self._beat.get("state") == "stopped"):
            self._review()

    def _review(self, *, anew: bool = False) -> None:
        own, state, detail = None, "ready", ""
        try:
            own = self._settings()
            if own.profile != "remote_cli" or self._is_local:
                self._check_screen(own)
            else:
                # A machine with only a shell may have no screen to show it on.
                with suppress(Fault):
                    if anew or self._lookout.is_up:
                        self._lookout.keep(own.stop_hotkey)
        except Fault as fault:
            state, detail = "locked" if fault.code == "screen_locked" else "faulty", str(fault)[:2000]
        state, detail = ("stopped", "") if self._folder.stopped.exists() else (state, detail)
        beat, known = {"kind": "heartbeat", "state": state, "detail": detail}, self._report[2]
        if anew or (own, beat) != self._report[1] or time.monotonic() - self._report[0] > REPORT_SECONDS:
            self._report = time.monotonic(), (own, beat), self._described(own)
        if beat != self._beat:
            log.info("The host is %s. %s", state, detail)
        if anew or beat != self._beat or known != self._report[2]:
            self._say(beat | {"at": time.time(), "report": self._report[2]})
        self._beat, self._reviewed_at = beat, time.monotonic()
        self._show(own.stop_hotkey if own else "")

    def _described(self, own: Settings | None) -> dict[str, Any]:
        found, displays = list[Capability](), []
        if own and (own.profile != "remote_cli" or self._is_local):
            try:
                desktop = self._commands.screen.desktop
                found += [*desktop.capabilities(), ocr.capability()]
                displays = [{"box": each.box, "scale": each.scale} for each in desktop.displays()]
            except Fault as fault:
                found.append(Capability("screen", False, fix=str(fault)))
        terms = own and {name: getattr(own, name) for name in ("profile", "agents", "users", "stop_hotkey")}
        return {
            "version": VERSION,
            "platform": platform(),
            "terms": terms | {"apps": [each.name for each in own.apps]} if own and terms else None,
            "capabilities": [*map(asdict, found)],
            "displays": displays,
        }

    def _show(self, hotkey: str) -> None:
        state = self._beat.get("state", "ready")
        if state == "stopped":
            shown = "stopped", "Stepwell is stopped"
        elif self._actor and time.monotonic() - self._asked_at < ACTING_SECONDS:
            shown = "acting", f"{self._actor.agents[0][:30]} is working here. {hotkey.title()} stops it"
        elif not self._link.is_up:
            shown = "away", "Stepwell has no link"
        else:
            shown = ("ready", "Stepwell is ready") if state == "ready" else ("away", "Stepwell cannot work here")
        self._lookout.show(*shown)
        status = json.dumps({"linked": self._link.is_up, "state": state, "detail": self._beat.get("detail", "")})
        with suppress(OSError):
            if not self._folder.status.exists() or self._folder.status.read_text() != status:
                self._folder.write(self._folder.status, status.encode())

    def _beat_on(self) -> None:
        """Also through a long command."""
        while not self._link.closing.wait(HEARTBEAT_SECONDS):
            if self._beat:
                self._say(self._beat | {"at": time.time()})

    def _say(self, message: Mapping[str, Any]) -> None:
        if send := self._send:
            # A program's text may hold half of a surrogate pair.
            send(json.dumps(message, ensure_ascii=False).encode(errors="replace").decode())
