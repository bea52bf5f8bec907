"""Spans, in the GenAI semantic conventions and with the few attributes that OpenInference and LangSmith add."""

import json
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Literal

from opentelemetry import context, propagate, trace
from opentelemetry.propagators.textmap import TextMapPropagator
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from stepwell_chassis.pii import without_pii
from stepwell_chassis.redaction import without_secrets
from stepwell_chassis.telemetry.scope import Kind, Scope, Span, Value
from stepwell_protocol.base import Json, plain, storable
from stepwell_protocol.errors import StepwellError

LONGEST_TEXT = 16_000
LONGEST_CONTENT = 128_000

_MESSAGES = "gen_ai.input.messages"
_W3C = TraceContextTextMapPropagator()
_KINDS: dict[Kind, tuple[SpanKind, str | None, str, str]] = {
    # The span's kind, the GenAI operation, and what OpenInference and LangSmith call it.
    "agent": (SpanKind.INTERNAL, "invoke_agent", "AGENT", "chain"),
    "model": (SpanKind.CLIENT, "chat", "LLM", "llm"),
    "tool": (SpanKind.INTERNAL, "execute_tool", "TOOL", "tool"),
    "step": (SpanKind.INTERNAL, None, "CHAIN", "chain"),
    "queue": (SpanKind.CONSUMER, None, "CHAIN", "chain"),
}
_OPENINFERENCE = {
    "gen_ai.conversation.id": "session.id",
    "gen_ai.request.model": "llm.model_name",
    "gen_ai.provider.name": "llm.provider",
    "gen_ai.usage.input_tokens": "llm.token_count.prompt",
    "gen_ai.usage.output_tokens": "llm.token_count.completion",
    "gen_ai.usage.cache_read.input_tokens": "llm.token_count.prompt_details.cache_read",
    "gen_ai.usage.cost": "llm.cost.total",
    "gen_ai.tool.name": "tool.name",
}


class Tracing:
    def __init__(
        self,
        provider: trace.TracerProvider,
        close: Callable[[], Awaitable[None]] | None,
        propagator: TextMapPropagator | None = None,
        *,
        content: bool,
    ) -> None:
        self.provider, self._close, self._propagator, self._content = provider, close, propagator, content
        self._tracer = provider.get_tracer("stepwell", version("stepwell"))

    @contextmanager
    def span(
        self, scope: Scope, kind: Kind, name: str, attributes: Mapping[str, Value], during: tuple[float, float] | None
    ) -> Iterator[Span]:
        span_kind, operation, openinference, langsmith = _KINDS[kind]
        known = {
            "gen_ai.operation.name": operation,
            "openinference.span.kind": openinference,
            "langsmith.span.kind": langsmith,
        }
        began, ended = (int(each * 1e9) for each in during) if during else (None, None)
        hide = _hiding(scope)
        started = self._tracer.start_span(
            f"{operation} {name}" if operation else name,
            kind=span_kind,
            attributes=_spelled({**_of_run(scope), **known, **attributes}, hide),
            start_time=began,
        )
        recorded = _Recorded(started, self._content and started.is_recording(), hide)
        try:
            # An exception's text may quote what a user or a tool said.
            with trace.use_span(started, record_exception=False, set_status_on_exception=False):
                yield recorded
        except Exception as error:
            recorded.fail(error.code if isinstance(error, StepwellError) else type(error).__name__, str(error))
            raise
        finally:
            started.end(ended)

    def withhold(self, attribute: str) -> None:
        """Of the current span, which a library has made."""
        trace.get_current_span().set_attribute(attribute, "REDACTED")

    def adopt(self, scope: Scope) -> None:
        hide = _hiding(scope)
        trace.get_current_span().set_attributes(_spelled(_of_run(scope) | {"langfuse.trace.name": scope.agent}, hide))

    def here(self) -> str | None:
        _W3C.inject(found := dict[str, str]())
        return " ".join(found[name] for name in ("traceparent", "tracestate") if name in found) or None

    @contextmanager
    def under(self, stored: str) -> Iterator[None]:
        parent, _, state = stored.partition(" ")
        token = context.attach(_W3C.extract({"traceparent": parent, "tracestate": state}, context.Context()))
        try:
            yield
        finally:
            context.detach(token)

    def headers(self) -> dict[str, str]:
        (self._propagator or propagate.get_global_textmap()).inject(found := dict[str, str]())
        return found

    async def aclose(self) -> None:
        if self._close:
            await self._close()


class _Recorded(Span):
    def __init__(self, span: trace.Span, wants_content: bool, hide: Callable[[Json], Json]) -> None:
        self._span, self.wants_content, self._hide, self._failed = span, wants_content, hide, False

    def set(self, attributes: Mapping[str, Value]) -> None:
        self._span.set_attributes(_spelled(attributes, self._hide))

    def content(self, side: Literal["input", "output"], value: Json, name: str | None = None) -> None:
        if self.wants_content:
            value = _clipped(self._hide(plain(value)))
            # The newest messages of a long conversation are the ones to keep.
            while len(text := _text(value)) > LONGEST_CONTENT and isinstance(value, list) and name == _MESSAGES:
                value = value[len(value) // 4 + 1 :]
            kind = "text/plain" if isinstance(value, str) or len(text) > LONGEST_CONTENT else "application/json"
            self._span.set_attributes(dict.fromkeys(filter(None, (f"{side}.value", name)), text[:LONGEST_CONTENT]))
            self.set({f"{side}.mime_type": kind})

    def fail(self, kind: str, message: str | None = None) -> None:
        if not self._failed:
            self._failed = True
            self.set({"error.type": kind})
            said = _clipped(self._hide(message)) if message and self.wants_content else kind
            self._span.set_status(StatusCode.ERROR, said)


def _of_run(scope: Scope) -> dict[str, Value]:
    return {
        "stepwell.run_id": scope.run_id,
        "stepwell.tenant": scope.tenant,
        "gen_ai.agent.name": scope.agent,
        "gen_ai.conversation.id": scope.thread_id,
        "langsmith.metadata.thread_id": scope.thread_id,
    }


def _hiding(scope: Scope) -> Callable[[Json], Json]:
    return without_pii if scope.telemetry.hides_pii else lambda value: value


def _spelled(
    attributes: Mapping[str, Value], hide: Callable[[Json], Json]
) -> dict[str, str | bool | int | float | tuple[str, ...]]:
    given = {name: hide(value) for name, value in attributes.items() if value is not None}
    return given | {_OPENINFERENCE[name]: value for name, value in given.items() if name in _OPENINFERENCE}


def _text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _clipped(value: Json) -> Json:
    if isinstance(value, str):
        # Secrets go first, since half of one would no longer be recognised.
        text = without_secrets(storable(value[: 2 * LONGEST_TEXT]))
        return text if len(value) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}..."
    if isinstance(value, list):
        return [_clipped(each) for each in value[:1000]]
    return {_clipped(key): _clipped(each) for key, each in value.items()} if isinstance(value, dict) else value
