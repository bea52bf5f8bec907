"""`/api/v1/…` is `/v1/…` for a browser that is signed in. The API itself never looks at a cookie."""

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from stepwell_chassis.web import problem
from stepwell_gateway.console.doors import bearer_of, site_of
from stepwell_protocol.errors import StepwellError

PREFIX = "/api"


class Passage:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith(f"{PREFIX}/v1/"):
            request = Request(scope)
            try:
                bearer = await bearer_of(request, site_of(request))
            except StepwellError as error:
                return await problem(error.status, error.code, str(error))(scope, receive, send)
            scope = {**scope, "path": scope["path"].removeprefix(PREFIX), "raw_path": None}
            MutableHeaders(scope=scope).update(bearer.headers)
        return await self._app(scope, receive, send)
