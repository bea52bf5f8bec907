"""Whether a program has read all the input that was sent to it."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from Xlib import X

from stepwell_host.linux import windows
from stepwell_host.linux.x11 import GONE, Server


def caught_up(x: Server, window: int, seconds: float) -> bool:
    """True too once the window has closed."""
    try:
        if x.atom("_NET_WM_PING") in list(x.properties(window, "WM_PROTOCOLS")[0]):
            return _answers(x, window, seconds)
        return _rests(x, windows.pid_of(x, window), seconds)
    except GONE:
        return True


def _answers(x: Server, window: int, seconds: float) -> bool:
    """A program reads its events in order, so its answer to a ping comes after all before it."""
    ping, until = [x.atom("_NET_WM_PING"), X.CurrentTime, window, secrets.randbits(31)], time.monotonic() + seconds
    # Qt sends its answer under the first of these, and all others under the second.
    x.root.change_attributes(event_mask=X.StructureNotifyMask | X.SubstructureNotifyMask)
    try:
        x.window(window).send_event(x.message(window, "WM_PROTOCOLS", ping))
        while time.monotonic() < until:
            if any(each.type == X.ClientMessage and list(each.data[1][:4]) == ping for each in x.events(0.05)):
                return True
            x.window(window).get_attributes()
        return False
    finally:
        x.root.change_attributes(event_mask=0)


def _rests(x: Server, pid: int, seconds: float) -> bool:
    """A process with events to read is runnable, however busy the machine is, so one that stays asleep has none."""
    until, calm, naps, before = time.monotonic() + seconds, 0, 0, None
    # Between two looks it may have woken to ask the server something. But one that animates is always waking.
    while calm < (4 if pid else 30) and naps < 50:
        if time.monotonic() > until:
            return False
        x.sync()
        list(x.events(0.01))
        asleep, now = True, None
        with suppress(OSError):
            status = Path(f"/proc/{pid}/status").read_text(errors="replace")
            asleep, now = "State:\tS" in status or "State:\tZ" in status, status.partition("voluntary_ctxt")[2]
        calm, naps, before = (calm + 1 if asleep and now == before else 0), naps + asleep, now
    return True
