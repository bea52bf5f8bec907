"""One cell on one worker: runs it from wave to wave, and serves what it asks of the host on the way.

Each step blocks. Only `interrupt` and `is_overdue` may be called while one runs.
"""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic_monty import (
    ExternalResult,
    ExternalSettledResult,
    FunctionSnapshot,
    FutureSnapshot,
    MontyComplete,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    MontySyntaxError,
    NameLookupSnapshot,
    SyncSnapshot,
)

from stepwell_protocol.base import Json, digest
from stepwell_protocol.sandbox import CellOutcome, CellRequest, Ended, Listing, StaleState, Variable, Wave
from stepwell_protocol.tools import Raised, Returned
from stepwell_sandbox import output, waves
from stepwell_sandbox.dialect.refusal import Refusal
from stepwell_sandbox.dialect.translate import Program, surveying, translate
from stepwell_sandbox.listing import explain, make_listing
from stepwell_sandbox.state import Namespace, Progress, pack, unpack
from stepwell_sandbox.workers import Lease, Workers, lost
from stepwell_sandbox.world import World, offset_in

_FUTURE: ExternalResult = {"future": ...}
# Rewritten code never catches this one, so it unwinds the cell and leaves the variables.
_HALT: ExternalSettledResult = {"exc_type": "KeyboardInterrupt"}
_STUCK = "The cell awaits something that will never finish. A task does not outlive the cell that made it."
# Monty's own limit comes first where it can, since that spares the worker.
_GRACE_SECONDS = 0.25


class _Abandoned(Exception):
    """The interpreter is in no state to keep."""

    def __init__(self, outcome: CellOutcome, error: str) -> None:
        self.outcome, self.error = outcome, error


class Execution:
    def __init__(self, request: CellRequest, workers: Workers) -> None:
        self._request = request
        self._workers = workers
        self._lease = Lease()
        self._busy = threading.Lock()
        self._interrupted = threading.Event()
        self._program: Program | None = None
        self._waiting: FunctionSnapshot | FutureSnapshot | None = None
        self._fixed: CellOutcome | None = None
        """Set by `final_answer` or `stop`. From then on the cell only unwinds."""
        self._answer: Json = None
        self._stopped_for: str | None = None
        self._since: float | None = None
        """When the cell's code last went on, while it runs."""

    def start(self) -> Wave | Ended:
        with self._stepping():
            request = self._request
            self._namespace, progress, dump = _restore(request)
            if progress is None:
                try:
                    self._program = translate(request, self._namespace)
                except Refusal as refusal:
                    return Ended(outcome="refused", error=refusal.explain(request.code), unknown=refusal.unknown)
                file = f"<python-input-{self._namespace.feeds}>"
                progress = Progress(digest(request.code), file, self._program.assigned)
            self._progress = progress
            self._world = World(request, progress, self._interrupted)
            self._load(dump)
            if self._program is None:
                return Wave(calls=waves.wave(progress))
            source, inputs = self._program.source, self._program.inputs
            return self._step(lambda: self._session.feed_start(source, inputs=inputs, print_callback=self._print))

    def answer(self, results: Sequence[Returned | Raised]) -> Wave | Ended:
        with self._stepping():
            snapshot = self._waiting_snapshot()
            waves.settle(self._progress, self._namespace, results)
            if self._progress.calls:
                return Wave(calls=waves.wave(self._progress))
            if isinstance(snapshot, FunctionSnapshot):
                return self._step(lambda: snapshot.resume(waves.take(self._progress, snapshot.call_id)))
            return self._step(lambda: self._serve(snapshot))

    def stop(self) -> Ended:
        with self._stepping():
            snapshot = self._waiting_snapshot()
            self._fixed = "stopped"
            ended = self._step(lambda: self._serve(snapshot))
            assert isinstance(ended, Ended)
            return ended

    def dump(self) -> bytes:
        with self._stepping():
            self._waiting_snapshot()
            self._keep_listing()
            return pack(self._namespace, self._progress, self._session.dump())

    def is_overdue(self) -> bool:
        return self._since is not None and self._seconds_left() < -_GRACE_SECONDS

    def interrupt(self) -> None:
        """Make the step that runs, and any later one, end soon."""
        self._interrupted.set()
        if self._busy.locked():
            self._lease.kill()

    def release(self) -> None:
        with self._busy:
            self._waiting = None
            self._lease.release()

    @contextmanager
    def _stepping(self) -> Iterator[None]:
        with self._busy:
            try:
                self._check_interrupted()
                yield
            except MontyError as error:
                raise lost(error) from error

    def _check_interrupted(self) -> None:
        if self._interrupted.is_set():
            raise lost("the cell was interrupted")

    def _waiting_snapshot(self) -> FunctionSnapshot | FutureSnapshot:
        if self._waiting is None:
            raise RuntimeError("The cell is not waiting for a wave.")
        return self._waiting

    def _load(self, dump: bytes | None) -> None:
        pool, beginning = self._workers.start()
        self._session = self._lease.take(pool, self._request.seconds, self._request.megabytes)
        # An interruption before now found no worker to kill.
        self._check_interrupted()
        if dump is None:
            self._session.load_session(beginning)
            return
        try:
            if self._program:
                self._session.load_session(dump)
            else:
                snapshot = self._session.load_snapshot(dump, print_callback=self._print)
                assert isinstance(snapshot, FunctionSnapshot | FutureSnapshot)
                self._waiting = snapshot
        except (RuntimeError, MontyRuntimeError) as error:
            raise StaleState(f"The sandbox cannot load this state: {error}. Rebuild it from the journal.") from error

    def _step(self, resume: Callable[[], SyncSnapshot | None]) -> Wave | Ended:
        self._waiting = None
        try:
            try:
                reached = self._run(resume)
                return reached if isinstance(reached, Wave) else self._finish("ok", survey=reached.output)
            except (MontyRuntimeError, MontySyntaxError) as error:
                return self._finish(*self._judge(error))
        except _Abandoned as abandoned:
            self._lease.release()
            return self._ended(abandoned.outcome, abandoned.error)

    def _run(self, resume: Callable[[], SyncSnapshot | None]) -> Wave | MontyComplete:
        """Run until the next wave, or to the end of the cell."""
        since = self._since = time.monotonic()
        try:
            snapshot = resume()
            while not isinstance(snapshot, MontyComplete):
                if snapshot is None:
                    return Wave(calls=waves.wave(self._progress), clock=self._world.take_readings())
                snapshot = self._serve(snapshot)
            return snapshot
        except MontyCrashedError as error:
            if error.timed_out or self.is_overdue():
                raise self._out_of_time() from None
            raise
        finally:
            self._since = None
            self._progress.spent += time.monotonic() - since

    def _serve(self, snapshot: FunctionSnapshot | FutureSnapshot | NameLookupSnapshot) -> SyncSnapshot | None:
        """Resume the interpreter, unless it needs a wave answered first."""
        if self.is_overdue():
            raise self._out_of_time()
        if isinstance(snapshot, NameLookupSnapshot):
            return snapshot.resume()
        if isinstance(snapshot, FutureSnapshot):
            if settled := self._settled(snapshot.pending_call_ids):
                return snapshot.resume(settled)
        elif reply := self._reply(snapshot):
            return snapshot.resume(reply)
        self._waiting = snapshot
        return None

    def _settled(self, pending: list[int]) -> dict[int, ExternalSettledResult]:
        """Every task waits. Results come first, then calls, and sleepers wake only when there is nothing else."""
        progress = self._progress
        if self._fixed and pending:
            return dict.fromkeys(pending, _HALT)
        if not progress.ready and not progress.calls:
            if (seconds := waves.next_timers(progress, pending)) is None:
                raise _Abandoned("error", f"RuntimeError: {_STUCK}")
            self._sleep(seconds)
        if not pending:
            raise _Abandoned("error", f"RuntimeError: {_STUCK}")
        ready, progress.ready = progress.ready, []
        return dict(ready)

    def _reply(self, snapshot: FunctionSnapshot) -> ExternalResult | None:
        if self._fixed:
            return _HALT
        name, args = snapshot.function_name, snapshot.args
        try:
            if snapshot.is_os_function:
                return self._system_call(name, args, snapshot.call_id)
            if name == "_sw_host":
                return self._guest_call(args, snapshot.call_id)
        except (TypeError, ValueError, KeyError, OverflowError, RecursionError) as error:
            return {"exc_type": "ValueError" if isinstance(error, ValueError) else "TypeError", "message": str(error)}
        return {"exc_type": "NameError", "message": f"name '{name}' is not defined"}

    def _guest_call(self, args: tuple[Any, ...], call_id: int) -> ExternalResult | None:
        match args:
            case ("call" | "future" as manner, str(tool), str(arguments)):
                waves.issue(self._progress, self._namespace, call_id, tool, arguments)
                return _FUTURE if manner == "future" else None
            case ("answer", str(value)):
                self._answer, self._fixed = waves.decoded(value), "answered"
                return _HALT
            case ("unknown", int(line)) if self._request.ahead:
                self._fixed = "stopped"
                self._stopped_for = f"line {line} uses the result of a call that is not yet made" if line else None
                return _HALT
            case ("park", str(ticket)):
                self._progress.parked[ticket] = call_id
                return _FUTURE
            case ("wake", str(ticket)):
                waves.wake(self._progress, ticket)
                return waves.NOTHING
            case ("zone", str(zone), int() | float() as seconds, bool(on_the_wall)):
                return {"return_value": offset_in(zone, seconds, on_the_wall)}
            case ("attributes", value) if hasattr(value, "attributes"):
                return {"return_value": list(value.attributes)}
        raise TypeError("this value has no attributes of its own")

    def _system_call(self, name: str, args: tuple[Any, ...], call_id: int) -> ExternalResult:
        match name:
            case "time.time":
                return {"return_value": self._world.time()}
            case "datetime.now":
                return {"return_value": self._world.now(*args)}
            case "date.today":
                return {"return_value": self._world.now(None).date()}
            case "os.urandom":
                return {"return_value": self._world.urandom(*args)}
            case "time.sleep":
                self._sleep(*args)
                return waves.NOTHING
            case "asyncio.sleep" if args[0] > 0:
                self._progress.timers.append((self._progress.slept + args[0], call_id))
                return _FUTURE
            case "asyncio.sleep":
                self._progress.ready.append((call_id, waves.NOTHING))
                return _FUTURE
        return {"exc_type": "PermissionError", "message": "A cell has no files, environment or network. Use a tool."}

    def _sleep(self, seconds: float) -> None:
        if seconds > self._seconds_left():
            raise self._out_of_time()
        if seconds > 0:
            self._world.sleep(seconds)

    def _seconds_left(self) -> float:
        since = self._since
        return self._request.seconds - self._progress.spent - (time.monotonic() - since if since else 0)

    def _out_of_time(self) -> _Abandoned:
        limit = f"its limit of {self._request.seconds:g} seconds for computing and sleeping"
        return _Abandoned("limit", f"TimeoutError: the cell reached {limit}. Its variables are lost. Do less in it.")

    def _print(self, _stream: str, text: str) -> None:
        if not self._fixed:
            output.record(self._progress, text, self._request.output_chars)

    def _judge(self, error: MontyRuntimeError | MontySyntaxError) -> tuple[CellOutcome, str | None]:
        text = error.display("type-msg")
        if text.startswith("TimeoutError: feed time limit exceeded"):
            raise self._out_of_time()
        if text.startswith(("MemoryError: memory limit exceeded", "MemoryError: the worker exceeded its memory limit")):
            limit = f"its limit of {self._request.megabytes} MB of memory"
            raise _Abandoned("limit", f"MemoryError: the cell reached {limit}. Its variables are lost. Hold less data.")
        if self._fixed or re.fullmatch(r"SystemExit(: 0?)?", text):
            return "ok", None
        self._keep_listing()
        message = explain(error, self._namespace.listings, self._progress.file)
        # Only an error from Monty's parser has no function around it.
        if (frames := error.traceback()) and frames[0].function_name is None and not self._progress.issued:
            message = message.replace("NotImplementedError: The monty syntax parser does not yet", "A cell does not")
            raise _Abandoned("refused", f"{message}\nNothing ran. Write this with plainer Python.")
        return "error", message

    def _keep_listing(self) -> None:
        if program := self._program:
            self._namespace.listings[self._progress.file] = make_listing(
                self._request.code, program.tree, program.source
            )
            self._program = None

    def _finish(self, outcome: CellOutcome, error: str | None = None, survey: str = "") -> Ended:
        """A cell that ran to its end has surveyed its variables itself, which saves a feed."""
        namespace = self._namespace
        if self._program and self._program.defines_code:
            self._keep_listing()
        try:
            if not survey:
                survey = self._session.feed_run(surveying(self._progress.assigned), print_callback=self._print)
                namespace.feeds += 1
            namespace.names, described = json.loads(survey)
            variables = tuple(Variable(name=n, type=t, size=s, preview=p) for n, t, s, p in described)
            dump = self._session.dump()
        except (MontyRuntimeError, TypeError, ValueError) as failure:
            raise _Abandoned("limit", f"The cell's variables could not be kept: {failure}. Hold less data.") from None
        namespace.feeds += 1
        self._lease.release()
        return self._ended(outcome, error, variables, pack(namespace, None, dump))

    def _ended(
        self, outcome: CellOutcome, error: str | None, variables: tuple[Variable, ...] = (), state: bytes | None = None
    ) -> Ended:
        return Ended(
            outcome=self._fixed or outcome,
            output=output.shown(self._progress, self._request.output_chars),
            error=self._stopped_for if self._fixed else error,
            answer=self._answer,
            variables=variables,
            listings=tuple(Listing(**each) for each in self._progress.listings.values()),
            state=state,
            clock=self._world.take_readings(),
        )


def _restore(request: CellRequest) -> tuple[Namespace, Progress | None, bytes | None]:
    if request.state is None:
        return Namespace(request.seconds, request.megabytes), None, None
    namespace, progress, dump = unpack(request.state)
    if progress and progress.code != digest(request.code):
        raise StaleState("This state is the dump of another cell. Rebuild it from the journal.")
    # Monty lowers a dump's limits to the session's, but never raises them.
    if request.seconds > namespace.seconds or request.megabytes > namespace.megabytes:
        raise StaleState("This state was made under lower limits. Rebuild it from the journal, with the new ones.")
    namespace.seconds, namespace.megabytes = request.seconds, request.megabytes
    return namespace, progress, dump
