"""D-Bus, from code that is not asynchronous. No call waits without limit."""

import asyncio
import os
import threading
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from dbus_fast import Message, MessageFlag, MessageType
from dbus_fast.aio import MessageBus
from dbus_fast.errors import AuthError, DBusError, InvalidAddressError

T = TypeVar("T")
DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus")
PROPERTIES = "org.freedesktop.DBus.Properties"
Ref = tuple[str, str]
"""A name on a bus, and a path."""


class Bus:
    """It connects when it is first used, and again after a loss."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._bus: MessageBus | None = None
        self._connecting, self._room, self._failed = asyncio.Lock(), asyncio.Semaphore(64), float("-inf")

    async def call(
        self, to: Ref, method: str, signature: str = "", *body: object, start: bool = False, seconds: float = 2
    ) -> Any:
        """The answer, or None for a refusal or no bus. Raises `TimeoutError`. Only `start` starts a service."""
        interface, _, member = method.rpartition(".")
        flags = MessageFlag.NONE if start else MessageFlag.NO_AUTOSTART
        async with self._room, asyncio.timeout(seconds):
            if not (bus := await self.connected()):
                return None
            try:
                reply = await bus.call(Message(*to, interface, member, flags=flags, signature=signature, body=[*body]))
            except (OSError, EOFError, ValueError, TypeError):
                return None
        if reply is None or reply.message_type != MessageType.METHOD_RETURN:
            return None
        return reply.body[0] if len(reply.body) == 1 else reply.body

    async def get(self, to: Ref, name: str, start: bool = False) -> Any:
        found = await self.call(to, f"{PROPERTIES}.Get", "ss", *name.rsplit(".", 1), start=start)
        return getattr(found, "value", None)

    async def connected(self) -> MessageBus | None:
        if self._bus and self._bus.connected:
            return self._bus
        async with self._connecting:
            if self.address and not (self._bus and self._bus.connected) and time.monotonic() > self._failed + 1:
                try:
                    self._bus = await MessageBus(self.address).connect()
                except (OSError, EOFError, AuthError, DBusError, InvalidAddressError):
                    self._bus, self._failed = None, time.monotonic()
        return self._bus if self._bus and self._bus.connected else None

    def close(self) -> None:
        if self._bus and self._bus.connected:
            self._bus.disconnect()


class Buses:
    def __init__(self) -> None:
        runtime = os.environ.get("XDG_RUNTIME_DIR")
        self.session = Bus(os.environ.get("DBUS_SESSION_BUS_ADDRESS", f"unix:path={runtime}/bus" if runtime else ""))
        self.system = Bus(os.environ.get("DBUS_SYSTEM_BUS_ADDRESS", "unix:path=/var/run/dbus/system_bus_socket"))
        self.accessibility = Bus(os.environ.get("AT_SPI_BUS_ADDRESS", ""))
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="dbus", daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, T], otherwise: T, seconds: float = 5) -> T:
        """`otherwise` is for when it, or a call within it, takes too long."""
        try:
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, seconds), self._loop).result()
        except TimeoutError:
            return otherwise

    def close(self) -> None:
        if not self._loop.is_closed():
            self.run(self._end(), None)
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _end(self) -> None:
        for each in (self.session, self.system, self.accessibility):
            each.close()
        await asyncio.sleep(0.01)


async def together(*work: Coroutine[Any, Any, Any]) -> list[Any]:
    """All are sent before any answer is waited for. When one fails, the rest are dropped."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for each in tasks:
            each.cancel()
