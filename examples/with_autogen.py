"""An AutoGen agent with a Stepwell server's agents as its tools.

Needs autogen-agentchat, autogen-ext[openai,mcp] and mcp<2.
"""

import asyncio
import os
import sys

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient
from autogen_ext.tools.mcp import StreamableHttpServerParams, mcp_server_tools


async def main(task: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['STEPWELL_TOKEN']}"}
    tools = await mcp_server_tools(StreamableHttpServerParams(url=f"{os.environ['STEPWELL_URL']}/mcp", headers=headers))
    model = OpenAIChatCompletionClient(model="gpt-4o")
    result = await AssistantAgent("assistant", model, tools=[*tools], max_tool_iterations=5).run(task=task)
    print(result.messages[-1].to_text())
    await model.close()


asyncio.run(main(sys.argv[1]))
