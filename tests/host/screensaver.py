"""A screen saver on the session bus, which says that the screen is locked for as long as it runs.

It prints a line once that is so. With the argument `logind` it says so as logind does, though on the same bus.
"""

import asyncio
import sys

from dbus_fast import Message, Variant
from dbus_fast.aio import MessageBus


def answer(asked):
    if (asked.interface, asked.member) == ("org.freedesktop.ScreenSaver", "GetActive"):
        return Message.new_method_return(asked, "b", [True])
    if asked.member == "Get" and asked.body == ["org.freedesktop.login1.Session", "LockedHint"]:
        return Message.new_method_return(asked, "v", [Variant("b", True)])
    return None


async def main():
    bus = await MessageBus().connect()
    bus.add_message_handler(answer)
    await bus.request_name("org.freedesktop.login1" if "logind" in sys.argv else "org.freedesktop.ScreenSaver")
    print("locked", flush=True)
    await bus.wait_for_disconnect()


if __name__ == "__main__":
    asyncio.run(main())
