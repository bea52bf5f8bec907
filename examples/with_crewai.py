"""A CrewAI agent with a Stepwell server's agents as its tools. Needs crewai, and crewai-tools with the extra mcp."""

import os
import sys

from crewai import Agent
from crewai_tools import MCPServerAdapter

server = {
    "url": f"{os.environ['STEPWELL_URL']}/mcp",
    "transport": "streamable-http",
    "headers": {"Authorization": f"Bearer {os.environ['STEPWELL_TOKEN']}"},
}

with MCPServerAdapter(server) as tools:
    agent = Agent(role="Assistant", goal="Get the task done", backstory="You delegate.", tools=tools, llm="gpt-4o")
    print(agent.kickoff(sys.argv[1]).raw)
