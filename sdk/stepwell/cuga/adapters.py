"""CUGA's tool providers and LangChain's callback handlers, as Stepwell's own."""

import inspect
import json
import uuid
from typing import Any

from stepwell_protocol.events import CallFinished, CallStarted, ModelReplied, RunCreated, RunEnded
from stepwell_registry.sources.functions import as_tool


class Provider:
    def __init__(self, theirs: Any) -> None:
        self._theirs, self._is_ready = theirs, False
        self.apps: dict[str, list[str]] = {}
        """The names of each one's tools."""

    async def get_tools(self) -> list[object]:
        theirs = self._theirs
        if not self._is_ready and hasattr(theirs, "initialize"):
            await _settled(theirs.initialize())
        self._is_ready = True
        if not hasattr(theirs, "get_apps"):
            return list(await _settled((getattr(theirs, "get_all_tools", None) or theirs.get_tools)()))
        names = [getattr(app, "name", app) for app in await _settled(theirs.get_apps())]
        found = {name: [*map(as_tool, await _settled(theirs.get_tools(name)))] for name in names}
        self.apps = {name: [each.name for each in tools] for name, tools in found.items()}
        return [each for tools in found.values() for each in tools]


class Handler:
    """A run is a chain, and each reply and call is a step in it."""

    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs

    async def on_run_created(self, event: RunCreated) -> None:
        await self._tell("on_chain_start", event.run_id, None, {"name": "stepwell"}, {"input": event.task})

    async def on_model_replied(self, event: ModelReplied) -> None:
        from langchain_core.messages import AIMessage
        from langchain_core.outputs import ChatGeneration, LLMResult

        read, written, step = event.prompt_tokens, event.completion_tokens, f"reply {event.seq}"
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        message = AIMessage(event.text, usage_metadata=usage, response_metadata={"model_name": event.model})
        counts = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        result = LLMResult(generations=[[ChatGeneration(message=message)]], llm_output={"token_usage": counts})
        await self._tell("on_llm_start", event.run_id, step, {"name": event.model}, [])
        await self._tell("on_llm_end", event.run_id, step, result)

    async def on_call_started(self, event: CallStarted) -> None:
        step = f"{event.cell} {event.call}"
        await self._tell("on_tool_start", event.run_id, step, {"name": event.tool}, json.dumps(event.args))

    async def on_call_finished(self, event: CallFinished) -> None:
        name, came = ("on_tool_error", RuntimeError(event.error)) if event.error_type else ("on_tool_end", event.result)
        await self._tell(name, event.run_id, f"{event.cell} {event.call}", came)

    async def on_run_ended(self, event: RunEnded) -> None:
        if event.status == "done":
            await self._tell("on_chain_end", event.run_id, None, {"final_answer": event.answer})
        else:
            await self._tell("on_chain_error", event.run_id, None, RuntimeError(event.error or event.status))

    async def _tell(self, name: str, run_id: str, step: str | None, *args: object) -> None:
        if method := getattr(self._theirs, name, None):
            run = uuid.uuid5(uuid.NAMESPACE_OID, run_id)
            own, parent = (uuid.uuid5(run, step), run) if step else (run, None)
            await _settled(method(*args, run_id=own, parent_run_id=parent))


async def _settled(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result
