"""Starting a browser with its debugging port open, and finding it again."""

import json
import os
import re
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from stepwell_host.cdp.wire import SECONDS, Unanswered, Wire
from stepwell_host.faults import Fault

_RETRY_SECONDS = 5.0


def flags(folder: Path, app: str) -> list[str]:
    """It makes the app's profile under `folder`, for this user alone."""
    profile = folder.absolute() / "browsers" / (re.sub(r"[^\w-]", "_", app.lower()) or "_")
    try:
        for each in (profile.parent, profile):
            each.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        step = "Let this user write there."
        raise Fault(
            "host_fault", f"The browser's profile cannot be made in {folder}: {error.strerror}. {step}"
        ) from None
    # Chrome does not start as root with its sandbox on.
    root = sys.platform == "linux" and os.geteuid() == 0
    return [
        f"--user-data-dir={profile}",
        "--remote-debugging-port=0",
        "--no-first-run",
        "--no-default-browser-check",
        "--disable-search-engine-choice-screen",
        "--hide-crash-restore-bubble",
        # Otherwise the active tab of a covered window cannot be told from the others.
        "--disable-backgrounding-occluded-windows",
        *(["--no-sandbox"] if root else []),
    ]


class Browsers:
    """Those that run with a profile under `folder`, whichever process has started them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._found: dict[tuple[int, str], tuple[int, Wire]] = {}
        self._not_before: dict[tuple[int, str], float] = {}

    def of(self, pid: int) -> Wire | None:
        self._found = {address: found for address, found in self._found.items() if found[1].open}
        for address in self._addresses():
            if address not in self._found and time.monotonic() >= self._not_before.get(address, 0):
                self._connect(address)
        return next((wire for own, wire in reversed(self._found.values()) if own == pid), None)

    def close(self) -> None:
        while self._found:
            self._found.popitem()[1][1].close()

    def _addresses(self) -> list[tuple[int, str]]:
        found = []
        for file in self._folder.glob("browsers/*/DevToolsActivePort"):
            with suppress(OSError, ValueError):
                said = re.fullmatch(r"(\d{1,5})\s+(/devtools/browser/[\w-]+)\s*", file.read_text("ascii"))
                if said and 0 < int(said[1]) < 65536:
                    found.append((int(said[1]), said[2]))
        return found

    def _connect(self, address: tuple[int, str]) -> None:
        wire = None
        try:
            if _is_at(*address):
                wire = Wire(*address)
                processes = wire.call("", "SystemInfo.getProcessInfo")["processInfo"]
                self._found[address] = {each["type"]: each["id"] for each in processes}["browser"], wire
            else:
                self._not_before[address] = float("inf")
        except (OSError, Unanswered, KeyError):
            self._not_before[address] = time.monotonic() + _RETRY_SECONDS
            if wire:
                wire.close()


def _is_at(port: int, path: str) -> bool:
    """The file outlives its browser, and another program may have the port by now. It must name the id unprompted."""
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=2 * SECONDS)) as connection:
            connection.request("GET", "/json/version")
            said = json.loads(connection.getresponse().read(1 << 14))
    except (ConnectionRefusedError, HTTPException, ValueError):
        return False
    return isinstance(said, dict) and said.get("webSocketDebuggerUrl") == f"ws://127.0.0.1:{port}{path}"
