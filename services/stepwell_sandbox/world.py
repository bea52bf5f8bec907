"""The clock, sleep and entropy as a cell sees them: the same in a replay as in the first run."""

import hashlib
import threading
import time
from datetime import UTC, datetime, timedelta, timezone

from stepwell_protocol.sandbox import CellRequest
from stepwell_sandbox.state import Progress

_MOST_BYTES = 1 << 20


class World:
    def __init__(self, request: CellRequest, progress: Progress, interrupted: threading.Event) -> None:
        self._interrupted = interrupted
        self._request = request
        self._progress = progress
        self._new: list[float] = []

    def take_readings(self) -> tuple[float, ...]:
        """The readings that the journal does not have yet."""
        new, self._new = self._new, []
        return tuple(new)

    def time(self) -> float:
        journaled = self._request.clock[self._progress.readings : self._progress.readings + 1]
        self._progress.readings += 1
        if journaled:
            return journaled[0]
        self._new.append(time.time())
        return self._new[-1]

    def now(self, zone: timezone | None) -> datetime:
        moment = datetime.fromtimestamp(self.time(), zone or UTC)
        return moment if zone else moment.replace(tzinfo=None)

    def sleep(self, seconds: float) -> None:
        """A sleep ends with a reading, which is how a replay knows that it is already over."""
        self._progress.slept += seconds
        if self._request.ahead or self._progress.readings < len(self._request.clock):
            self._progress.spent += seconds
        else:
            self._interrupted.wait(seconds)
        self.time()

    def urandom(self, size: int) -> bytes:
        if size > _MOST_BYTES:
            raise ValueError(f"os.urandom gives at most {_MOST_BYTES} bytes at a time")
        self._progress.draws += 1
        return hashlib.shake_256(f"{self._progress.draws}:{self._request.seed}".encode()).digest(size)


def offset_in(zone: str, seconds: float, on_the_wall: bool) -> tuple[int, str | None] | None:
    """A zone's offset and its name, `seconds` after 1970 began in UTC or on the zone's clocks. None for no zone."""
    from zoneinfo import ZoneInfo

    try:
        rules = ZoneInfo(zone)
    except (KeyError, OSError):
        return None
    moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    moment = moment.replace(tzinfo=rules) if on_the_wall else moment.astimezone(rules)
    return int((moment.utcoffset() or timedelta()).total_seconds()), moment.tzname()
