"""In Langflow's environment: loads the component as its editor does, and runs a flow.

Usage: langflow_flow.py FILE URL TOKEN TASK...
"""

import asyncio
import json
import sys
from pathlib import Path

from lfx.components.input_output import ChatInput, ChatOutput
from lfx.custom import Component
from lfx.custom.utils import build_custom_component_template
from lfx.graph import Graph


async def main(file, url, token, *tasks):
    template, agent = build_custom_component_template(Component(_code=Path(file).read_text("utf-8")))
    replies = []
    for task in tasks:
        asked = ChatInput(input_value=task, should_store_message=False)
        node = type(agent)(_code=agent._code).set(task=asked.message_response, url=url, token=token, agent_name="bank")
        graph = Graph(asked, ChatOutput(should_store_message=False).set(input_value=node.as_message))
        graph.session_id = "one"
        steps = [each async for each in graph.async_start()]
        replies.append(steps[-2].result_dict.results["message"].text)
    print(json.dumps({"hides_token": template["template"]["token"]["password"], "replies": replies}))


asyncio.run(main(*sys.argv[1:]))
