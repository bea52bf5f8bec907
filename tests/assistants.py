"""The official MCP client, as an assistant would use it."""

import os
import sys

from mcp import Client, StdioServerParameters

REFUND = {"body": {"ref": "A"}}
OWN = ["stepwell_wait", "stepwell_answer", "stepwell_cancel"]


def started(folder, *args, mode="auto", **env):
    command = {"command": sys.executable, "args": ["-m", "stepwell", "mcp", *args]}
    return Client(StdioServerParameters(**command, cwd=folder, env=os.environ | env), mode=mode)


def text(result):
    return "\n".join(block.text for block in result.content)


def of_run(result):
    return {"run_id": result.structured_content["run_id"]}
