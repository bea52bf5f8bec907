"""An OpenAI-compatible embeddings endpoint, whose model knows which words mean the same."""

import random
import re
from functools import cache

from tests.outside import Server

WIDTH = 256


@cache
def _direction(seed, word):
    made = random.Random(f"{seed} {word}")
    return [made.choice((-1, 1)) for _ in range(WIDTH)]


class Meanings(Server):
    """A word in one of `GROUPS` counts ten times as much as another. `faults` are statuses, or "hold"."""

    GROUPS = (
        ("laptop", "computer", "notebook"),
        ("holiday", "vacation"),
        ("salary", "wage"),
        ("car", "automobile", "vehicle"),
    )

    def __init__(self):
        super().__init__()
        self.seed, self.texts, self.faults, self.keys = 1, [], [], set()
        self.env = {"STEPWELL_EMBEDDINGS_URL": f"{self.url}/v1", "STEPWELL_EMBEDDINGS_MODEL": "scripted"}

    def vector(self, text):
        total = [0.0] * WIDTH
        for word in set(re.findall(r"\w+", text.lower())):
            group = next((each[0] for each in self.GROUPS if word in each), None)
            weight = 10 if group else 1
            total = [
                sum_ + weight * part for sum_, part in zip(total, _direction(self.seed, group or word), strict=True)
            ]
        return total

    def answer(self, exchange, request):
        self.keys.add(exchange.headers["Authorization"])
        fault = self.faults.pop(0) if self.faults else None
        if fault == "hold":
            self.hold()
        if isinstance(fault, int) or exchange.path != "/v1/embeddings":
            return exchange.reply(fault or 404, {"error": {"message": "scripted"}})
        self.texts += request["input"]
        data = [{"index": at, "embedding": self.vector(text)} for at, text in enumerate(request["input"])]
        # The order is not promised.
        return exchange.reply(200, {"data": data[::-1]})
