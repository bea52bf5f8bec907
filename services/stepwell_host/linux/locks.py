"""Whether the screen is locked, by the word of logind or of a screen saver."""

import os

from stepwell_host.linux.buses import Buses, together

_SAVERS = (
    *("org.freedesktop.ScreenSaver", "org.gnome.ScreenSaver", "org.cinnamon.ScreenSaver"),
    *("org.mate.ScreenSaver", "org.xfce.ScreenSaver"),
)
_LOGIND = "org.freedesktop.login1"


async def locked(buses: Buses) -> bool:
    savers = [buses.session.call((name, "/" + name.replace(".", "/")), f"{name}.GetActive") for name in _SAVERS]
    # `auto` is this process's session, or for a user's service that user's graphical one.
    own = "".join(each if each.isalnum() else f"_{ord(each):02x}" for each in os.environ.get("XDG_SESSION_ID", ""))
    own = f"_3{own}" if own[:1].isdigit() else own
    sessions = [(_LOGIND, f"/org/freedesktop/login1/session/{each}") for each in {own or "auto", "auto"}]
    hints = [buses.system.get(each, f"{_LOGIND}.Session.LockedHint") for each in sessions]
    return any(each is True for each in await together(*hints, *savers))
