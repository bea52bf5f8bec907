"""An agent's models: which one takes a turn, how often it is tried, and which one stands in for it."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from stepwell_chassis import http
from stepwell_models.faults import LONGEST_WAIT, Fault, Overfull, Wording
from stepwell_models.messages import addressed
from stepwell_models.observed import observed
from stepwell_protocol.chat import ChatModel, Prompt, Reply
from stepwell_protocol.errors import ModelUnavailable, PromptTooLong
from stepwell_protocol.models import ModelConfig, Prices

FIRST_WAIT = 0.35
BRIEF_WAIT = 2
"""The longest that a model is waited for while another could answer."""
REST_SECONDS = 30
"""For how long a model that seems to be down goes to the end of its list."""


class Shown:
    """Keeps a later try from showing again what an earlier one has shown."""

    def __init__(self, on_text: Callable[[str, bool], None]) -> None:
        self._on_text = on_text
        self._text = ""
        self._at = 0

    def rewind(self) -> None:
        self._at = 0

    def add(self, piece: str) -> None:
        seen = self._text[self._at : self._at + len(piece)]
        if not piece.startswith(seen):
            self._text = self._text[: self._at] + piece
            self._on_text(self._text, True)
        elif new := piece[len(seen) :]:
            self._text += new
            self._on_text(new, False)
        self._at += len(piece)

    def end(self, text: str) -> None:
        if self._text.strip() != text.strip():
            self._on_text(text, bool(self._text))


class Member:
    """One configured model, and what has been learnt about it."""

    def __init__(self, config: ModelConfig, model: ChatModel, wording: Wording) -> None:
        self.config, self.model, self.wording = config, model, wording
        self.resting_until = 0.0
        self.free_at: float | None = None
        """When it said that it would answer, if it was passed over rather than waited for."""

    async def reply(self, prompt: Prompt, shown: Shown, *, last_hope: bool) -> Reply:
        name, sees, tries = self.config.name, self.config.vision is not False, 0
        if prompt.needs_vision and not sees:
            raise ModelUnavailable(f"The model {name} takes no images. Name one that does under `models.vision`.")
        while True:
            shown.rewind()
            messages = addressed(prompt.messages, name, sees=sees)
            try:
                ask = partial(self._ask, prompt.model_copy(update={"messages": messages}), shown)
                return await observed(ask, self.config, self.wording, messages)
            except Fault as fault:
                # Not remembered, since the fault may be with this one image.
                if fault.refuses_images(name.partition(":")[2]) and any(message.images for message in messages):
                    if not prompt.needs_vision and self.config.vision is None:
                        self.wording.note_dropped("images")
                        sees = False
                        continue
                    step = "Check the image, or name a model that can see under `models.vision`."
                    fault = Fault("refused an image", step, fault.said)
                tries += 1
                most, longest = (fault.tries, LONGEST_WAIT) if last_hope else (min(fault.tries, 2), BRIEF_WAIT)
                if tries >= most or fault.wait > longest:
                    if fault.tries > 1:
                        self.resting_until = time.monotonic() + max(fault.wait, REST_SECONDS)
                    waitable = longest < fault.wait <= LONGEST_WAIT
                    self.free_at = time.monotonic() + fault.wait if waitable else None
                    explain = partial(self.wording.explain, fault, tries)
                    kind = PromptTooLong if isinstance(fault, Overfull) else ModelUnavailable
                    raise kind(explain(), explain(quote=False)) from None
                await asyncio.sleep(fault.wait + http.backoff(tries, FIRST_WAIT))

    async def _ask(self, prompt: Prompt, shown: Shown) -> Reply:
        reply = await self.model.reply(prompt, shown.add)
        self.resting_until = 0
        echo = reply.echo and reply.echo.model_copy(update={"model": self.config.name})
        cost = _priced(reply, self.config.prices) if reply.cost_usd is None else reply.cost_usd
        return reply.model_copy(update={"model": self.config.name, "echo": echo, "cost_usd": cost})


class Lineup:
    def __init__(self, roles: Mapping[str, Sequence[Member]]) -> None:
        self._roles = roles

    def of(self, role: str) -> Sequence[Member]:
        return self._roles.get(role) or self._roles["main"]

    async def reply(self, prompt: Prompt, on_text: Callable[[str, bool], None]) -> Reply:
        shown, now, causes = Shown(on_text), time.monotonic(), list[ModelUnavailable]()
        members = sorted(self.of(prompt.role), key=lambda member: member.resting_until > now)
        for member in members:
            if causes:
                logging.getLogger("stepwell").warning("%s Trying %s instead.", causes[-1], member.config.name)
            try:
                reply = await member.reply(prompt, shown, last_hope=member is members[-1])
            except ModelUnavailable as error:
                causes.append(error)
            else:
                shown.end(reply.text)
                return reply
        # A fallback must not make an agent worse off than it would be without one.
        if patient := min((each for each in members if each.free_at), key=lambda each: each.free_at or 0, default=None):
            await asyncio.sleep(max(0, (patient.free_at or 0) - time.monotonic()))
            with suppress(ModelUnavailable):
                shown.end((reply := await patient.reply(prompt, shown, last_hope=True)).text)
                return reply
        kind = PromptTooLong if any(isinstance(each, PromptTooLong) for each in causes) else ModelUnavailable
        raise kind(" ".join(map(str, causes)), " ".join(each.unquoted for each in causes))


def _priced(reply: Reply, prices: Prices | None) -> float | None:
    """No prompt has 0 tokens: the server did not count."""
    if prices is None or not reply.prompt_tokens:
        return None
    read = prices.input if prices.cache_read is None else prices.cache_read
    write = prices.input if prices.cache_write is None else prices.cache_write
    fresh = max(0, reply.prompt_tokens - reply.cached_tokens - reply.cache_write_tokens)
    prompt = fresh * prices.input + reply.cached_tokens * read + reply.cache_write_tokens * write
    return (prompt + reply.completion_tokens * prices.output) / 1e6
