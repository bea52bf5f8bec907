"""A Langflow component that gives a task to an agent on a Stepwell server.

Paste it into a custom component, or put it in a folder under LANGFLOW_COMPONENTS_PATH. It needs only Langflow.
"""

import hashlib
import json
import uuid

import httpx
from lfx.custom import Component
from lfx.io import BoolInput, FloatInput, MessageTextInput, Output, SecretStrInput, StrInput
from lfx.schema import Data, Message


class StepwellAgent(Component):
    display_name = "Stepwell agent"
    description = "Gives a task to a Stepwell agent, whose calls are gated and journaled."
    icon = "shield-check"
    name = "StepwellAgent"

    inputs = [  # noqa: RUF012 - as Langflow wants it
        MessageTextInput(name="task", display_name="Task", info="The user's own words.", required=True),
        StrInput(name="url", display_name="Server", value="http://127.0.0.1:8000", required=True),
        SecretStrInput(name="token", display_name="Token", info="A key with the role user.", required=True),
        StrInput(name="agent_name", display_name="Agent", value="default", required=True),
        BoolInput(name="remember", display_name="One thread for each session", value=True, advanced=True),
        FloatInput(name="seconds", display_name="Seconds to wait", value=300, advanced=True),
    ]
    outputs = [  # noqa: RUF012
        Output(name="reply", display_name="Answer", method="as_message"),
        Output(name="details", display_name="Run", method="as_data"),
    ]

    def _pre_run_setup(self) -> None:
        self._stepwell_run: dict | None = None

    async def as_message(self) -> Message:
        run = await self._once()
        if run["status"] == "waiting":
            asked = "; ".join(f"{each['tool']} ({each['id']}): {each['reason']}" for each in run["approvals"])
            return Message(text=f"{run['run_id']} waits for a person, and goes on once they have decided. {asked}")
        if run["status"] != "done":
            raise RuntimeError(f"{run['run_id']} is {run['status']}. {run['error'] or ''}")
        answer = run["answer"]
        return Message(text=answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))

    async def as_data(self) -> Data:
        return Data(data=await self._once())

    async def _once(self) -> dict:
        """Both outputs come from one run."""
        if getattr(self, "_stepwell_run", None) is None:
            body = {"agent": self.agent_name, "input": self.task, "wait": True}
            if self.remember and (session := getattr(self.graph, "session_id", None)):
                body["thread_id"] = hashlib.sha256(f"{self.agent_name} {session}".encode()).hexdigest()[:32]
            headers = {"Authorization": f"Bearer {self.token}", "Idempotency-Key": uuid.uuid4().hex}
            async with httpx.AsyncClient(base_url=self.url, headers=headers, timeout=self.seconds) as server:
                reply = await server.post("/v1/runs", json=body)
            if not reply.is_success:
                raise RuntimeError(f"Stepwell answered {reply.status_code}: {reply.text[:500]}")
            self._stepwell_run = reply.json()
        return self._stepwell_run
