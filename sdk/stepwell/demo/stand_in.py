"""Stands where a model would, behind OpenAI's chat API. It knows the demo's jobs by heart, and nothing else."""

import json
import secrets
import time
from collections.abc import Sequence

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse

from stepwell.demo.jobs import JOBS, PROGRAMS
from stepwell_protocol.base import Json
from stepwell_protocol.completions import ChatRequest, Turn

CHARACTERS_PER_TOKEN = 4

_NO_MODEL = (
    "I am a stand-in and no model. I know only these tasks: {tasks}. For others, set MODEL_NAME and OPENAI_API_KEY "
    "for the planner, or list a model under the tenant's `models` in platform.yaml."
)


def reply_to(messages: Sequence[Turn]) -> str:
    *earlier, last = messages
    if task := next(filter(last.text.endswith, PROGRAMS), None):
        return f"```python\n{PROGRAMS[task]}\n```"
    # Every program ends its run, so more words right after one are either a new task or news of a failure.
    if earlier and earlier[-1].text.startswith("```") and last.text.startswith(("The code ", "None of the code")):
        return f"The saved program did not finish, and a stand-in cannot try another way. {last.text.splitlines()[0]}"
    return _NO_MODEL.format(tasks=" and ".join(f'"{job.task}"' for job in JOBS))


def create_app() -> FastAPI:
    app = FastAPI(title="Stand-in", openapi_url=None)

    @app.post("/chat/completions")
    async def complete(request: ChatRequest) -> Response:
        text = reply_to(request.messages)
        read, written = _tokens("".join(turn.text for turn in request.messages)), _tokens(text)
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        head = {"id": f"chatcmpl-{secrets.token_hex(8)}", "created": int(time.time()), "model": request.model}

        def whole(kind: str, part: str) -> Json:
            choice = {"index": 0, part: {"role": "assistant", "content": text}, "finish_reason": "stop"}
            return head | {"object": kind, "choices": [choice], "usage": usage}

        if not request.stream:
            return JSONResponse(whole("chat.completion", "message"))
        chunk = json.dumps(whole("chat.completion.chunk", "delta"))
        return Response(f"data: {chunk}\n\ndata: [DONE]\n\n", media_type="text/event-stream")

    return app


def _tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)
