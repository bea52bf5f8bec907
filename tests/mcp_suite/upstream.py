"""The tools that the suite's server scenarios call. Stepwell reaches them over stdio, and exposes them."""

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

TEXT = types.TextContent(text="This is a simple text response for testing.")
IMAGE = types.ImageContent(data="iVBORw0KGgo=", mime_type="image/png")
FILE = types.EmbeddedResource(resource=types.TextResourceContents(uri="test://a", mime_type="text/plain", text="A"))
RESULTS = {
    "simple_text": [TEXT],
    "image_content": [IMAGE],
    "audio_content": [types.AudioContent(data="UklGRg==", mime_type="audio/wav")],
    "embedded_resource": [FILE],
    "multiple_content_types": [TEXT, IMAGE, FILE],
    "error_handling": [types.TextContent(text="This tool intentionally returns an error for testing")],
    "tool_with_progress": [TEXT],
    "reconnection": [TEXT],
    "schema_2020_12_tool": [TEXT],
}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"type": "object", "properties": {"street": {"type": "string"}, "city": {"type": "string"}}}},
    "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"}},
    "additionalProperties": False,
}


async def list_tools(context, params):
    return types.ListToolsResult(tools=[types.Tool(name=name, input_schema=SCHEMA) for name in RESULTS])


async def call_tool(context, params):
    return types.CallToolResult(content=RESULTS[params.name], is_error=params.name == "error_handling")


async def main():
    server = Server("upstream", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
