"""smolagents' CodeAgent as a contender. `make bench-solving` puts the package in .smol."""

import json
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path

import httpx2

from benchmarks.solving.attempts import Attempt
from stepwell_planner.replies import OPENING
from stepwell_protocol.base import Json, plain
from stepwell_protocol.chat import ChatMessage, Prompt, Reply
from stepwell_protocol.runs import Version

FOLDER = Path(__file__).parents[2] / ".smol"

if not (FOLDER / "smolagents").is_dir():
    sys.exit("smolagents is not installed. Run: make bench-solving")
sys.path.append(str(FOLDER))

import smolagents  # noqa: E402

# Stepwell's own rules and examples, less what a CodeAgent cannot do.
SHORT = """\
You do tasks by writing Python in a ```python block. The tools are functions that already exist: call them, never \
define them. You are shown what the code prints, and variables last. Look up facts, ids and addresses with the \
tools, never guess them. Change or send nothing unless the task asks for it. Finish with final_answer(value).

# An example, with other tools
library_list_books(genre: str = None) -> list[{"id": int, "title": str, "pages": int}]
Task: How many poetry books have over 100 pages?
```python
books = library_list_books(genre="poetry")
final_answer(len([book for book in books if book["pages"] > 100]))
```

# Another example, with other tools
fleet_list_vans(depot: str = None) -> list[{"plate": str, "miles": int}]
garage_book_service(body: {"plate": str, "note": str})
Task: Book a service for the van with the fewest miles.
```python
vans = fleet_list_vans()
van = min(vans, key=lambda van: van["miles"])
booking = garage_book_service(body={"plate": van["plate"], "note": "First check"})
final_answer(booking)
```

# Your tools
{% for tool in tools.values() if tool.name != "final_answer" %}{{ tool.LISTING }}
{% endfor %}"""
PROMPTS = {
    "stock": None,
    "docstrings": SHORT.replace("LISTING", "to_code_prompt()"),
    "stubs": SHORT.replace("LISTING", "stub"),
}
_TYPES = {"string": "str", "integer": "int", "boolean": "bool", "null": "None"}


class Operation(smolagents.Tool):
    """One operation of a demo app, with the name, description and shapes that Stepwell shows."""

    skip_forward_signature_validation = True

    def __init__(self, http: httpx2.Client, app: str, method: str, url: str, operation: Json, spec: Json) -> None:
        super().__init__()
        self._http, self._method, self._url = http, method, url
        given = {each["name"]: (each["schema"], each["required"]) for each in operation.get("parameters", ())}
        if body := _json_schema(operation.get("requestBody", {})):
            given["body"] = body, True
        result = _json_schema(next(iter(operation["responses"].values())))
        self.name = f"{app}_{operation['operationId']}"
        self.description = operation["summary"] + (f". Returns {_shape(result, spec)}" if result else "")
        self.output_type = result.get("type", "object") if result else "any"
        self.inputs, params = {}, []
        for name, (schema, required) in given.items():
            shape = _shape(schema, spec).removesuffix(" | None")
            params.append(f"{name}: {shape}" + ("" if required else f" = {schema.get('default')}"))
            kind = schema.get("anyOf", [schema])[0].get("type", "object")
            described = shape + ("" if required else f", optional (default {schema.get('default')})")
            self.inputs[name] = {"type": kind, "description": described, "nullable": not required}
        returns = f" -> {_shape(result, spec)}" if result else ""
        self.stub = f"{self.name}({', '.join(params)}){returns}\n  # {operation['summary']}"

    def forward(self, *values: Json, **named: Json) -> Json:
        args = dict(zip(self.inputs, values, strict=False)) | named
        if len(values) > len(self.inputs) or args.keys() - self.inputs.keys():
            raise TypeError(f"{self.name} takes only these arguments: {', '.join(self.inputs)}")
        if missing := [name for name, each in self.inputs.items() if not each["nullable"] and name not in args]:
            raise TypeError(f"{self.name} needs the argument {missing[0]}")
        body = args.pop("body", None)
        query = {name: value for name, value in args.items() if value is not None and f"{{{name}}}" not in self._url}
        reply = self._http.request(self._method, self._url.format(**args), params=query, json=body)
        if not reply.is_success:
            raise RuntimeError(f"{self.name} answered {reply.status_code}: {reply.text}")
        return reply.json() if reply.content else None


class SameModel(smolagents.Model):
    """Stepwell's client. The local model opens a reply with a fence and samples after a setback, as for Stepwell."""

    def __init__(self, ask: Callable[[Prompt], Reply]) -> None:
        super().__init__()
        self._ask, self.replies, self.setbacks = ask, list[Reply](), 0

    def generate(self, messages: Json, stop_sequences: list[str] | None = None, **unused: Json) -> Json:
        turns = smolagents.get_clean_message_list(
            messages, smolagents.models.tool_role_conversions, flatten_messages_as_text=True
        )
        said = [ChatMessage(role=turn["role"].value, content=turn["content"]) for turn in turns]
        # Only its last request, for an answer in words once the steps have run out, has no stop sequences.
        reply = self._ask(Prompt(messages=said, opening=OPENING if stop_sequences else "", setbacks=self.setbacks))
        self.replies.append(reply)
        text = smolagents.models.remove_content_after_stop_sequences(reply.text, stop_sequences)
        return smolagents.ChatMessage(role="assistant", content=text)

    def note(self, step: Json) -> None:
        repeated = any(each.text == self.replies[-1].text for each in self.replies[:-1])
        self.setbacks = self.setbacks + 1 if step.error or repeated else 0


def attempt(prompt: str, task: str, version: Version, ask: Callable[[Prompt], Reply]) -> Attempt:
    model, limits = SameModel(ask), version.config.limits
    requests = count(-len(version.config.tools))

    # Its own time limit waits for the code to end, which a loop over pages may never do.
    def limit(request: httpx2.Request) -> None:
        if next(requests) >= limits.calls:
            raise RuntimeError(f"A task may make at most {limits.calls} calls.")

    with httpx2.Client(trust_env=False, event_hooks={"request": [limit]}) as http:
        agent = smolagents.CodeAgent(
            [tool for app, source in version.config.tools.items() for tool in _tools(http, app, source.openapi)],
            model,
            max_steps=limits.cells,
            max_print_outputs_length=limits.output_chars,
            code_block_tags="markdown",
            additional_authorized_imports=["json"],
            step_callbacks=[model.note],
            verbosity_level=smolagents.LogLevel.OFF,
        )
        if PROMPTS[prompt]:
            agent.prompt_templates["system_prompt"] = PROMPTS[prompt]
        try:
            answer, error = plain(agent.run(task)), None
        except smolagents.AgentGenerationError as fault:
            answer, error = None, str(fault)
    steps = [step for step in agent.memory.steps if isinstance(step, smolagents.ActionStep)]
    return Attempt(
        answer,
        error,
        len(model.replies),
        sum(reply.prompt_tokens for reply in model.replies),
        sum(reply.completion_tokens for reply in model.replies),
        [str(text) for step in steps for text in (step.model_output, step.error or step.observations) if text],
    )


def _tools(http: httpx2.Client, app: str, url: str) -> list[Operation]:
    spec, base = http.get(url).json(), url.removesuffix("/openapi.json")
    return [
        Operation(http, app, method, base + path, operation, spec)
        for path, operations in spec["paths"].items()
        for method, operation in operations.items()
    ]


def _json_schema(message: Json) -> Json:
    return message.get("content", {}).get("application/json", {}).get("schema")


def _shape(schema: Json, spec: Json) -> str:
    if "$ref" in schema:
        return _shape(spec["components"]["schemas"][schema["$ref"].rpartition("/")[2]], spec)
    if "anyOf" in schema:
        return " | ".join(_shape(each, spec) for each in schema["anyOf"])
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "items" in schema:
        return f"list[{_shape(schema['items'], spec)}]"
    if "properties" in schema:
        return "{" + ", ".join(f'"{name}": {_shape(it, spec)}' for name, it in schema["properties"].items()) + "}"
    return _TYPES[schema["type"]]
