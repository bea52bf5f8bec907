"""A few things that asyncio lacks."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def to_the_end(work: Awaitable[T]) -> T:
    """Await `work`. If the caller is cancelled meanwhile, `work` still finishes before the cancellation goes on."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        if not task.cancelled():
            task.exception()
        raise


async def first_of(*works: Awaitable[object]) -> None:
    """Until one ends, whose error is then raised. The others have been cancelled, and have ended, by then."""
    tasks = [*map(asyncio.ensure_future, works)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


async def in_thread(work: Callable[[], T]) -> T:
    """Run `work` on a thread of its own. Unlike a pool's, one that hangs holds up neither other calls nor exit."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except StopIteration as error:
                # An asyncio future cannot carry this one.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:  # noqa: BLE001 - raised again in the caller
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)
