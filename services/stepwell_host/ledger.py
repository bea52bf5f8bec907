"""Every command that changes something, on disk before it begins, so that none runs twice."""

import json
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from stepwell_host.faults import BrokenOff, Fault

Outcome: TypeAlias = dict[str, Any]
"""A result without its id."""

OUTCOMES_KEPT = 200
"""The ids stay for ever."""


def failed(fault: Fault) -> Outcome:
    return {"fault": {"code": fault.code, "message": str(fault)[:2000]}, "begun": isinstance(fault, BrokenOff)}


class Ledger:
    def __init__(self, file: Path) -> None:
        try:
            self._database = sqlite3.connect(file, isolation_level=None)
            self._database.executescript(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
                "CREATE TABLE IF NOT EXISTS commands (number INTEGER PRIMARY KEY, id TEXT UNIQUE, outcome TEXT)"
            )
        except sqlite3.Error as error:
            advice = "Make room or mend it. If you remove it, enrol again, so that no old command can come twice."
            raise Fault("host_fault", f"{file} cannot be used ({error}). {advice}") from None

    def once(self, command_id: str, work: Callable[[], Outcome]) -> Outcome:
        if known := self._database.execute("SELECT outcome FROM commands WHERE id = ?", [command_id]).fetchone():
            cut = BrokenOff("interrupted", "The host was ended in the middle of this action.")
            return json.loads(known[0]) if known[0] else failed(cut)
        number = self._database.execute("INSERT INTO commands (id) VALUES (?)", [command_id]).lastrowid or 0
        outcome = work()
        self._database.execute(
            "UPDATE commands SET outcome = CASE number WHEN ?1 THEN ?2 END WHERE number IN (?1, ?3)",
            [number, json.dumps(outcome), number - OUTCOMES_KEPT],
        )
        return outcome

    def recall(self, command_id: str) -> Outcome:
        """One that has not come is refused if it still does."""
        return self.once(command_id, lambda: failed(Fault("never_started", "The host never began this action.")))

    def close(self) -> None:
        self._database.close()
