"""One connection to a browser. Nothing here waits without a limit."""

import json
import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import count
from typing import Any, TypeAlias

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

Json: TypeAlias = dict[str, Any]
Command: TypeAlias = tuple[str, str, Json]
"""A session, which is empty for the browser's own, a method and its parameters."""

SECONDS = 2.0
_AGAIN_SECONDS = 0.1
_LONGEST_MESSAGE = 128 << 20


class Unanswered(Exception):
    """The browser has refused, or what was asked about is gone."""


class Silent(Unanswered):
    """No answer came, as when a page is hung or shows a dialog. The command may have run, or may yet."""


class Wire:
    def __init__(self, port: int, path: str) -> None:
        self.open = True
        self._ids, self._closing = count(1), ExitStack()
        self._sessions: dict[str, str] = {}
        self._overdue: dict[str, int] = {}
        """By session, a command that it still owes an answer to."""
        try:
            line = self._closing.enter_context(socket.create_connection(("127.0.0.1", port), SECONDS))
            line.settimeout(None)
            self._socket = self._closing.enter_context(
                connect(
                    f"ws://127.0.0.1:{port}{path}",
                    sock=line,
                    proxy=None,
                    compression=None,
                    open_timeout=SECONDS,
                    close_timeout=_AGAIN_SECONDS,
                    ping_interval=None,
                    max_size=_LONGEST_MESSAGE,
                    max_queue=None,
                )
            )
        except (OSError, WebSocketException) as error:
            self.close()
            raise Unanswered(str(error)) from error

    def close(self) -> None:
        self.open = False
        self._closing.close()

    def session(self, target: str) -> str:
        if target not in self._sessions:
            self._sessions[target] = self.call("", "Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        return self._sessions[target]

    def call(self, session: str, method: str, /, seconds: float = SECONDS, **params: object) -> Json:
        if (result := self.calls([(session, method, params)], seconds)[0]) is None:
            raise Unanswered(method)
        return result

    def calls(self, commands: Sequence[Command], seconds: float = SECONDS) -> list[Json | None]:
        """They are sent together. None stands for each that is refused."""
        replies: dict[int, Json | None] = {}
        owed: dict[int, str] = {}
        try:
            for session in {each[0] for each in commands}:
                self._caught_up(session)
            for session, method, params in commands:
                owed[number := next(self._ids)] = session
                replies[number] = None
                message = {"id": number, "method": method, "params": params}
                self._socket.send(json.dumps(message | {"sessionId": session} if session else message))
            deadline = time.monotonic() + seconds
            while owed:
                if (reply := self._next(deadline)).get("id") in owed:
                    del owed[reply["id"]]
                    replies[reply["id"]] = reply.get("result")
                elif reply.get("method") == "Target.detachedFromTarget":
                    owed = {number: it for number, it in owed.items() if it != reply["params"]["sessionId"]}
        except TimeoutError:
            self._overdue |= {session: number for number, session in owed.items()}
            raise Silent from None
        except (OSError, WebSocketException, ValueError) as error:
            self.close()
            raise Silent from error
        return list(replies.values())

    def _caught_up(self, session: str) -> None:
        """So that a page that is stuck costs the full wait once, and no commands pile up for it."""
        deadline = time.monotonic() + _AGAIN_SECONDS
        while session in self._overdue:
            self._next(deadline)

    def _next(self, deadline: float) -> Json:
        message: Json = json.loads(self._socket.recv(max(0, deadline - time.monotonic())))
        self._overdue = {session: number for session, number in self._overdue.items() if number != message.get("id")}
        if message.get("method") == "Target.detachedFromTarget":
            self._overdue.pop(gone := message["params"]["sessionId"], None)
            self._sessions = {target: session for target, session in self._sessions.items() if session != gone}
        elif message.get("method") == "Inspector.targetCrashed":
            self._overdue.pop(message.get("sessionId", ""), None)
        return message
