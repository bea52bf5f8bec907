"""The host's end of its link: a WebSocket to a gateway, or the pipes of the process that started it."""

import json
import logging
import random
import re
import ssl
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TypeAlias

from stepwell_host.enrolment import Enrolment

Send: TypeAlias = Callable[[str], None]

PIECE = 100_000
"""Characters. A gateway takes no message of over a million bytes."""
LONGEST_PAUSE = 30
LARGEST_MESSAGE = 2**24
_FINAL = ("unauthenticated", "replaced")

log = logging.getLogger("stepwell.host")


@dataclass
class Link:
    """`inbox` gets each connection's sender as it opens, then its commands, and None as it ends."""

    inbox: SimpleQueue[Send | dict[str, Any] | None] = field(default_factory=SimpleQueue)
    is_up: bool = False
    aborted: str = ""
    """The id of a command that is to end."""
    ended: str | None = None
    """Why there will be no other connection. Empty where that is no fault."""
    closing: threading.Event = field(default_factory=threading.Event)

    def dial(self, enrolment: Enrolment) -> None:
        from websockets.exceptions import WebSocketException
        from websockets.sync.client import connect

        url, failures, said = re.sub("^http", "ws", enrolment.url) + "/v1/hosts/link", 0, ""
        how: dict[str, Any] = {"max_size": LARGEST_MESSAGE, "ping_interval": 10, "ping_timeout": 15, "close_timeout": 2}
        how |= {"proxy": None} if enrolment.is_on_loopback else {}
        how |= {"ssl": enrolment.context()} if url.startswith("wss") else {}
        while self.ended is None and not self.closing.is_set():
            try:
                with connect(url, **how) as socket:
                    socket.send(json.dumps({"token": enrolment.token}))
                    why = self._serve(socket, socket.send, WebSocketException)
            except ssl.SSLCertVerificationError as error:
                why = f"Its certificate is not trusted ({error.verify_message}). Enrol again with --ca."
            except (OSError, WebSocketException, ValueError) as error:
                why = f"{type(error).__name__}: {error}"
            failures, said, self.is_up = (0, "", False) if self.is_up else (failures + 1, said, False)
            self.inbox.put(None)
            if self.ended is None and said != (said := why):
                log.warning("No link to %s, so trying again. %s", enrolment.url, why)
            self.closing.wait(min(0.25 * 2 ** min(failures, 10), LONGEST_PAUSE) * random.uniform(0.5, 1))

    def use_pipes(self) -> None:
        def send(text: str) -> None:
            sys.stdout.buffer.write(text.encode() + b"\n")
            sys.stdout.buffer.flush()

        with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
            self._serve(lines, send, ValueError)
        self.ended, self.is_up = self.ended or "", False
        self.inbox.put(None)

    def _serve(self, messages: Iterable[str | bytes], send: Send, lost: type[Exception]) -> str:
        turn = threading.Lock()

        def in_pieces(text: str) -> None:
            pieces = [text[at : at + PIECE] for at in range(0, len(text), PIECE)]
            with turn, suppress(OSError, lost):
                for at, piece in enumerate(pieces, 1):
                    send(
                        json.dumps({"kind": "piece", "text": piece, "last": at == len(pieces)}) if pieces[1:] else text
                    )

        self.inbox.put(in_pieces)
        for message in map(json.loads, messages):
            if message["kind"] == "refused":
                self.ended = message["detail"] if message["code"] in _FINAL else None
                return str(message["detail"])
            if message["kind"] == "linked":
                self.is_up = True
                log.info("Linked.")
            elif message["kind"] == "abort":
                self.aborted = message["id"]
            elif message["kind"] == "command":
                self.inbox.put(message)
        return "It was closed."
