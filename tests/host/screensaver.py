"""A screen saver on the session bus, which says that the screen is locked for as long as it runs."""

import asyncio

from dbus_fast import Message
from dbus_fast.aio import MessageBus


async def main():
    bus = await MessageBus().connect()
    bus.add_message_handler(lambda got: got.member == "GetActive" and Message.new_method_return(got, "b", [True]))
    await bus.request_name("org.freedesktop.ScreenSaver")
    print("locked", flush=True)
    await bus.wait_for_disconnect()


if __name__ == "__main__":
    asyncio.run(main())
