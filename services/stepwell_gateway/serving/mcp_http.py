"""MCP's streamable HTTP, with no sessions, so that any replica can take any request."""

import sys

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from stepwell_gateway.serving.mcp_server import Tools, new_server
from stepwell_gateway.serving.served import Served


class Exchange(Response):
    """The server lasts for this one request, and knows no caller but its own."""

    def __init__(self, assistant: Served, *, streams: bool) -> None:
        super().__init__()
        tools = Tools(assistant, bare=assistant.only is not None)
        self._transport = StreamableHTTPSessionManager(
            new_server(tools.list_tools, tools.call_tool),
            stateless=True,
            json_response=not streams,
            json_cancel_on_disconnect=True,
            # The tenant's own limit has been applied.
            max_request_body_size=sys.maxsize,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._transport.run():
            await self._transport.handle_request(scope, receive, send)
