"""A LlamaIndex agent with a Stepwell server's agents as its tools.

Needs llama-index-core, llama-index-tools-mcp and llama-index-llms-openai.
"""

import asyncio
import os
import sys

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI
from llama_index.tools.mcp import BasicMCPClient, McpToolSpec


async def main(task: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['STEPWELL_TOKEN']}"}
    server = McpToolSpec(BasicMCPClient(f"{os.environ['STEPWELL_URL']}/mcp", headers=headers))
    agent = FunctionAgent(tools=await server.to_tool_list_async(), llm=OpenAI("gpt-4o"), streaming=False)
    print(await agent.run(task))


asyncio.run(main(sys.argv[1]))
