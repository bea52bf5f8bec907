"""Makes a link's tabs look like a browser: a DevTools endpoint on loopback, for one Playwright to connect to."""

import asyncio
import hmac
import json
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from itertools import count

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from stepwell_browser.link import Answer, Attached, Detached, Event, Link, Released, Said
from stepwell_protocol.base import Json
from stepwell_protocol.wording import short
from stepwell_screens.elements import Refusal

ASKING_SECONDS = 10
GONE = "The user's tab is no longer shared, or the side panel has closed. Ask the user to share a tab there."

_BROWSER, _ABOUT = "browser", "about:"
"""The session of the browser itself, and how those begin that only say which target they are of."""
# Playwright asks for these of every tab, and a person's own is left as it is.
_LEFT_OUT = ("Emulation.", "Log.")
# Above the level at which it announces every server and connection.
_QUIET = logging.Logger("stepwell.relay", logging.CRITICAL)


class Relay:
    def __init__(self, link: Link) -> None:
        self.on_news: Callable[[Said], None] = lambda said: None
        """Is told before Playwright is, which could not tell a lost tab from a closed one."""
        self.tabs: dict[str, Attached] = {}
        self.has_ended = False
        self._link, self._hold, self._ids = link, 0, count(1)
        self._path, self._about = f"/{secrets.token_urlsafe(32)}", dict[str, Json]()
        self._server: Server | None = None
        self._client: ServerConnection | None = None
        self._asked: dict[int, asyncio.Future[Answer]] = {}
        self._commands: dict[int, Json] = {}
        self._children: dict[str, str] = {}
        """The tab of each frame's or worker's session."""

    async def start(self) -> str:
        """Its URL."""
        self._hold = await self._link.hold(self._hear)
        self._about = await self.ask("hold")
        self._server = await serve(
            self._serve, "127.0.0.1", 0, process_request=self._check, max_size=None, compression=None,
            ping_interval=None, close_timeout=1, logger=_QUIET,
        )  # fmt: skip
        return f"ws://127.0.0.1:{next(iter(self._server.sockets)).getsockname()[1]}{self._path}"

    async def ask(self, kind: str, **more: Json) -> dict[str, Json]:
        """Raises `Refusal`."""
        if self.has_ended or self._link.has_ended:
            raise Refusal(GONE, "ConnectionError")
        self._asked[number := next(self._ids)] = asyncio.get_running_loop().create_future()
        self._link.ask(self._hold, kind, id=number, **more)
        try:
            answer = await asyncio.wait_for(self._asked[number], ASKING_SECONDS)
        except TimeoutError:
            raise Refusal("The user's browser does not answer. Try again, or ask the user.", "TimeoutError") from None
        finally:
            del self._asked[number]
        if answer.error is not None:
            raise Refusal(short(answer.error, 300), "ConnectionError")
        return answer.result

    def end(self) -> None:
        if self.has_ended:
            return
        self.has_ended = True
        self._link.ask(self._hold, "release")
        for number, waiting in self._asked.items():
            if not waiting.done():
                waiting.set_result(Answer(kind="answer", id=number, error=GONE))
        self.on_news(Released(kind="released"))

    async def aclose(self) -> None:
        self.end()
        if self._server:
            self._server.close()
            await self._server.wait_closed()

    def _check(self, connection: ServerConnection, request: Request) -> Response | None:
        if self._client or not hmac.compare_digest(request.path.encode(errors="replace"), self._path.encode()):
            return connection.respond(HTTPStatus.NOT_FOUND, "")
        self._client = connection
        return None

    async def _serve(self, client: ServerConnection) -> None:
        try:
            with suppress(ConnectionClosed):
                async for text in client:
                    await self._take(json.loads(text))
        finally:
            self.end()

    async def _take(self, command: Json) -> None:
        method, params, session = command["method"], command.get("params", {}), command.get("sessionId", "")
        reply = {name: command[name] for name in ("id", "sessionId") if name in command}
        if (tab := self._children.get(session, session)) in self.tabs and not method.startswith(_LEFT_OUT):
            child = None if session == tab else session
            self._pass(reply, "command", tab=tab, session=child, method=method, params=params)
        elif method == "Target.createTarget":
            self._pass(reply, "open")
        elif method == "Target.closeTarget":
            self._pass(reply, "close", tab=params["targetId"])
        elif (result := self._own(method, params, session)) is not None:
            await self._tell(reply | {"result": result})
        else:
            await self._tell(reply | {"error": {"message": f"{method} is not for a shared tab"}})

    def _own(self, method: str, params: Json, session: str) -> Json:
        """What the browser would answer, which an extension cannot ask."""
        match method:
            case "Browser.getVersion":
                return {name: str(self._about.get(name)) for name in ("product", "userAgent")} | {"revision": ""}
            case "Target.attachToBrowserTarget":
                return {"sessionId": _BROWSER}
            case "Target.attachToTarget":
                return {"sessionId": _ABOUT + params["targetId"]}
            case "Target.getTargetInfo":
                return {"targetInfo": {"targetId": session.removeprefix(_ABOUT)}}
        return {} if method == "Target.setAutoAttach" or method.startswith(_LEFT_OUT) else None

    def _pass(self, reply: Json, kind: str, **more: Json) -> None:
        self._commands[number := next(self._ids)] = reply
        self._link.ask(self._hold, kind, id=number, **more)

    async def _hear(self, said: Said) -> None:
        """In the order in which it was said, which Playwright depends on."""
        if self.has_ended or isinstance(said, Released):
            return self.end()
        self.on_news(said)
        match said:
            case Answer() if reply := self._commands.pop(said.id, None):
                outcome = {"result": said.result} if said.error is None else {"error": {"message": said.error}}
                await self._tell(reply | outcome)
            case Answer() if (waiting := self._asked.get(said.id)) and not waiting.done():
                waiting.set_result(said)
            case Event() if said.tab in self.tabs:
                if said.method == "Target.attachedToTarget":
                    self._children[str(said.params.get("sessionId"))] = said.tab
                elif said.method == "Target.detachedFromTarget":
                    self._children.pop(str(said.params.get("sessionId")), None)
                await self._tell({"sessionId": said.session or said.tab, "method": said.method, "params": said.params})
            case Attached() if said.tab not in self.tabs:
                self.tabs[said.tab] = said
                target = {"targetId": said.tab, "type": "page", "url": "", "browserContextId": "shared"}
                params = {"sessionId": said.tab, "targetInfo": target, "waitingForDebugger": False}
                await self._tell({"method": "Target.attachedToTarget", "params": params})
            case Detached() if self.tabs.pop(said.tab, None):
                gone = {"sessionId": said.tab, "targetId": said.tab}
                await self._tell({"method": "Target.detachedFromTarget", "params": gone})
        return None

    async def _tell(self, message: Json) -> None:
        if self._client:
            with suppress(ConnectionClosed):
                await self._client.send(json.dumps(message))
