"""The process that reads documents: `python -m stepwell_knowledge.parsing.child MEGABYTES LAYOUT_MODELS`."""

import gc
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from stepwell_knowledge.parsing import formats, limits
from stepwell_knowledge.parsing.messages import OUT_OF_MEMORY, Reply, Request
from stepwell_protocol.errors import Unreadable

_IDLE_SECONDS = 60


def main(megabytes: str, models: str) -> None:
    allowed = int(megabytes) << 20
    replies = os.fdopen(os.dup(1), "wb")
    # What a library prints goes where its warnings go: nowhere.
    os.dup2(2, 1)
    # Before any thread starts, since Landlock binds only this one and those that it makes.
    limits.impose(allowed, models)
    # Readers make millions of objects that last, and collecting often would walk them again and again.
    gc.set_threshold(50_000)
    requests: queue.SimpleQueue[tuple[Request, bytes]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, requests.put), daemon=True).start()
    threading.Thread(target=_watch, args=(allowed,), daemon=True).start()

    def send(reply: Reply) -> None:
        replies.writelines([reply.model_dump_json(exclude_none=True).encode(), b"\n"])
        replies.flush()

    try:
        while True:
            request, content = requests.get(timeout=_IDLE_SECONDS)
            send(Reply())
            send(_read(request, content, Path(models) if models else None, send))
            del request, content
            # What one file leaves behind must not count against the next.
            if limits.resident() > allowed / 2:
                break
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except queue.Empty:
        pass
    os._exit(0)


def _read(request: Request, content: bytes, models: Path | None, send: Callable[[Reply], None]) -> Reply:
    try:
        return Reply(parsed=formats.read(request, content, models, lambda *pages: send(Reply(progress=pages))))
    except Unreadable as error:
        return Reply(refusal=str(error))
    except Exception as error:  # noqa: BLE001 - each library fails in its own way, and the parent reports it
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, MemoryError) or any(sign in str(cause) for sign in ("bad_alloc", "Failed to allocate")):
            raise MemoryError from None
        if isinstance(cause, ImportError):
            return Reply(missing=(cause.name or "a package").partition(".")[0])
        detail = " ".join(f"{type(cause).__name__}: {cause}".split())
        detail = ascii(detail.replace(request.password, "***") if request.password else detail)[1:-1]
        return Reply(refusal=f"is corrupt ({detail[:160]}). Save a new copy of it, and try that.")


def _listen(source: BinaryIO, take: Callable[[tuple[Request, bytes]], None]) -> None:
    """The input ends when the parent does, however that dies."""
    try:
        while line := source.readline():
            take((request := Request.model_validate_json(line), source.read(request.size)))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    finally:
        os._exit(0)


def _watch(allowed: int) -> None:
    while limits.resident() <= allowed:
        time.sleep(0.05)
    os._exit(OUT_OF_MEMORY)


if __name__ == "__main__":
    main(*sys.argv[1:])
