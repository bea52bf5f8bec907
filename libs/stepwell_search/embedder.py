"""Runs a sentence-embedding model, or a cross-encoder, in ONNX Runtime."""

import hashlib
import logging
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from stepwell_search.stored import Stored

Vectors: TypeAlias = NDArray[np.float32]

TOKENS = 128
PAIR_TOKENS = 384
THREADS = 4
STEP = 64
"""Texts between two saves, and so the most that an interrupted start loses."""
WORTH_A_NOTICE = 400


class Encoder:
    """A model that reads a text, or a pair of them."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        # Read at import, where some builds would begin to report on their use.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime  # type: ignore[import-untyped]

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
        # Python waits for a pool at exit. A daemon thread that is inside the runtime then would abort the process.
        self._pool = ThreadPoolExecutor(min(THREADS, os.cpu_count() or 1), "encoder")

    def _run(self, tokens: int, *texts: str) -> Vectors:
        """Never a batch: a quantised model scales by the whole of one, so a result would depend on its neighbours."""
        whole = [text.encode(errors="replace").decode() for text in texts]
        read = self._tokenizer.encode(whole if whole[1:] else whole[0], padding=None, truncation=Truncation(tokens))
        ids, kinds = np.array([read.ids], np.int64), np.array([read.type_ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": kinds}
        return np.asarray(self._session.run(None, {name: given[name] for name in self._inputs})[0])


class Reranker(Encoder):
    """A cross-encoder, which reads a query and a text together."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        super().__init__(weights, tokenizer)
        if self._run(PAIR_TOKENS, "Is it one?", "It gives one score.").size != 1:
            raise ValueError("it gives no single score for a pair of texts, and so is no cross-encoder")

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """From 0 to 1."""
        logits = self._pool.map(lambda text: self._run(PAIR_TOKENS, query, text).item(), texts)
        return [1 / (1 + math.exp(-max(logit, -30))) for logit in logits]


class Embedder(Encoder):
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        super().__init__(weights, tokenizer)
        digest = hashlib.sha256(tokenizer.read_bytes())
        with weights.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
        self.model = digest.hexdigest()[:16]
        """The same on every machine."""
        # A trial run finds out now if this is no embedding model. Its result also tells processors apart, whose
        # integer arithmetic differs, when they share a cache.
        trial = self._one("Which tools does this task need?")
        digest.update(trial.tobytes())
        self.id, self._width = f"{digest.hexdigest()}-{TOKENS}", len(trial)

    def embed(self, texts: Sequence[str], tokens: int = TOKENS) -> Vectors:
        """A row of length 1 for each text, of which so many `tokens` are read."""
        return np.stack(list(self._pool.map(lambda text: self._one(text, tokens), texts)))

    def embed_all(self, texts: Sequence[str], cache: Path | None) -> Vectors:
        """The same rows, of which only those that the folder `cache` lacks are computed."""
        keys = {text: hashlib.sha256(f"{self.id} {text}".encode(errors="replace")).digest() for text in texts}
        with Stored(cache) as stored:
            rows = {key: row for key, row in stored.get(list(keys.values())).items() if len(row) == 4 * self._width}
            missing = [text for text, key in keys.items() if key not in rows]
            if len(missing) >= WORTH_A_NOTICE:
                logging.getLogger("stepwell").warning(
                    "This search is slower than the next: it first indexes %s new entries.", f"{len(missing):,}"
                )
            for at in range(0, len(missing), STEP):
                step = missing[at : at + STEP]
                new = {keys[text]: row.tobytes() for text, row in zip(step, self.embed(step), strict=True)}
                stored.put(new)
                rows |= new
        return np.frombuffer(b"".join(rows[keys[text]] for text in texts), np.float32).reshape(-1, self._width)

    def _one(self, text: str, tokens: int = TOKENS) -> Vectors:
        rows = self._run(tokens, text)
        mean = rows.reshape(-1, rows.shape[-1]).mean(axis=0, dtype=np.float32)
        return np.asarray(mean / (np.linalg.norm(mean) or 1), np.float32)
