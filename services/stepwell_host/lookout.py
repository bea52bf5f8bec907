"""Keeps the pill's process running. Without it the owner could neither see nor stop an agent."""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress

from stepwell_host import programs
from stepwell_host.faults import Fault
from stepwell_host.folder import Folder

START_SECONDS = 30
PAUSE_SECONDS = 10
"""Before one that has failed to start is tried again."""


class Lookout:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._hotkey, self._said = folder, "", ""
        self._process: subprocess.Popen[bytes] | None = None
        self._fault: Fault | None = None
        self._again_at = 0.0

    @property
    def is_up(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def keep(self, hotkey: str) -> None:
        """Raises unless the pill is up, and that hotkey stops the host."""
        if self.is_up and hotkey == self._hotkey:
            return
        if self._fault and hotkey == self._hotkey and time.monotonic() < self._again_at:
            raise self._fault
        self.close()
        command = [sys.executable, "-P", "-m", "stepwell_host.pill", str(self._folder.path), hotkey]
        process = programs.apart(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **programs.unseen())
        self._process, self._hotkey, self._said = process, hotkey, ""
        (timer := threading.Timer(START_SECONDS, process.kill)).start()
        assert process.stdout
        answer = json.loads(process.stdout.readline() or '["host_fault", "It has ended. Run stepwell-host selftest."]')
        timer.cancel()
        if answer:
            self.close()
            said = f"Nothing is done on a screen without the pill and its stop hotkey. {answer[1]}"
            said += " If that is another host, end it first." * ("program" in answer[1])
            self._fault, self._again_at = Fault(answer[0], said), time.monotonic() + PAUSE_SECONDS
            raise self._fault

    def show(self, state: str, text: str) -> None:
        if self._process and self._process.stdin and (said := json.dumps([state, text])) != self._said:
            with suppress(OSError):
                self._process.stdin.write(said.encode() + b"\n")
                self._process.stdin.flush()
                self._said = said

    def close(self) -> None:
        if process := self._process:
            self._process = None
            try:
                process.communicate(timeout=5)
            except (OSError, subprocess.TimeoutExpired):
                programs.end(process)
