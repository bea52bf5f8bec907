"""Turns a prompt into a reply, token by token. Everything here blocks, and belongs on one thread."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from stepwell_models.local.cache import ABOUT, NETWORK
from stepwell_models.local.network import SCORED, Network
from stepwell_models.local.runtime import openvino
from stepwell_protocol.chat import Prompt, Reply
from stepwell_protocol.errors import PromptTooLong

MOST_TOKENS = 512
LEAST_ROOM = 32
TEMPERATURE, CANDIDATES = 0.7, 40
# Bounds the memory that one read takes.
_CHUNK = 2048
# OpenVINO reads faster into an empty memory, so a shorter prefix is better read again.
_WORTH_KEEPING = 64
# The tokenizer silently drops what comes after this many tokens.
_LONGEST = 8192
_FENCE = "```"


class Engine:
    def __init__(self, folder: Path) -> None:
        self._context: int = min(json.loads((folder / ABOUT).read_bytes())["context"], _LONGEST)
        self._tokenizer = openvino("openvino_genai").Tokenizer(folder)
        self._network = Network(folder / NETWORK)
        self._random = np.random.default_rng()

    def reply(
        self, prompt: Prompt, on_text: Callable[[str], None], on_read: Callable[[int, int], None], stop: Event
    ) -> Reply:
        """Raises `ModelUnavailable` soon after `stop` is set."""
        tokens = self._encode(prompt)
        if (room := self._context - len(tokens)) < LEAST_ROOM:
            raise PromptTooLong(
                f"The prompt is too long for the local model, whose context holds {self._context:,} tokens. "
                "Start a new thread, or choose a model with a longer context."
            )
        scores = self._read(tokens, on_read, stop)
        written: list[int] = []
        shown = ""
        for token in self._write(scores, bool(prompt.setbacks), stop):
            written.append(token)
            text = prompt.opening + self._tokenizer.decode(written)
            end = closing(text, prompt.opening)
            ended = end is not None or token == self._tokenizer.get_eos_token_id()
            # A character that is split between tokens decodes as U+FFFD until its last byte comes.
            if new := text[:end].rstrip("\ufffd")[len(shown) :]:
                shown += new
                on_text(new)
            if ended or len(written) == min(room, MOST_TOKENS):
                break
        counts = {"prompt_tokens": len(tokens), "completion_tokens": len(written), "context_tokens": self._context}
        return Reply.model_validate(counts | {"text": shown, "cut_off": not ended})

    def _encode(self, prompt: Prompt) -> list[int]:
        messages = [{"role": message.role, "content": _plain(message.content)} for message in prompt.messages]
        text = self._tokenizer.apply_chat_template(messages, add_generation_prompt=True) + prompt.opening
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False).input_ids.data[0].tolist()
        return tokens

    def _read(self, tokens: list[int], on_read: Callable[[int, int], None], stop: Event) -> Any:
        """Read what the network does not remember of `tokens`, and always the last one, for its scores."""
        known = 0
        for remembered, token in zip(self._network.tokens, tokens[:-1], strict=False):
            if remembered != token:
                break
            known += 1
        self._network.keep(known if known >= _WORTH_KEEPING else 0)
        self._network.compact()
        on_read(0, 0)
        while unread := tokens[len(self._network.tokens) :]:
            scores = self._network.read(unread[:_CHUNK], stop)
        on_read(1, 1)
        return scores[-1]

    def _write(self, scores: Any, sample: bool, stop: Event) -> Iterator[int]:
        """Each step also reads a guess at the tokens to come. A guess counts only where the model picks it as well."""
        yield (token := self._pick(scores, sample))
        while True:
            guessed = guess([*self._network.tokens, token])
            kept = len(self._network.tokens)
            rows = self._network.read([token, *guessed], stop)[-1 - len(guessed) :]
            for row, expected in zip(rows, [*guessed, None], strict=True):
                kept += 1
                yield (token := self._pick(row, sample))
                if token != expected:
                    break
            self._network.keep(kept)

    def _pick(self, scores: Any, sample: bool) -> int:
        if not sample:
            return int(scores.argmax())
        best = np.argpartition(scores, -CANDIDATES)[-CANDIDATES:]
        return int(best[(scores[best] / TEMPERATURE + self._random.gumbel(size=CANDIDATES)).argmax()])


def guess(tokens: list[int]) -> list[int]:
    """What followed when the last few tokens last occurred. Code mostly repeats names from its prompt."""
    for size, count in ((3, SCORED - 1), (2, 1)):
        for end in range(len(tokens) - 1, size - 1, -1):
            if tokens[end - size : end] == tokens[-size:]:
                return tokens[end : end + count]
    return []


def closing(text: str, opening: str) -> int | None:
    """Where `text` has closed the fence that its `opening` left open."""
    if opening.count(_FENCE) % 2 == 0:
        return None
    at = text.find(f"\n{_FENCE}", max(len(opening) - 1, opening.rfind(_FENCE)))
    return None if at < 0 else at + 1 + len(_FENCE)


def _plain(text: str) -> str:
    """A tool's result that spells out a control token such as <|im_end|> must not end its turn and start another."""
    return re.sub(r"<(\|\w+\|)>", r"< \1 >", text).encode(errors="replace").decode()
