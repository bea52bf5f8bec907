"""The Celery queue. A message only says what to look at, so one that is lost or doubled does no harm."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from celery import Celery

from stepwell_protocol.knowledge import INGESTION
from stepwell_protocol.runs import Wake

QUEUE, INGESTIONS = "stepwell", "stepwell-knowledge"
TASK = "stepwell.advance"


class Wakeups:
    def __init__(self, url: str) -> None:
        self._app = Celery("stepwell", broker=url, set_as_current=False, fixups=[])
        self._app.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_connection_timeout=2,
            broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10, "max_retries": 0},
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=8,
        )
        self._unsent: SimpleQueue[str | None] = SimpleQueue()
        self._sender: threading.Thread | None = None
        self._worker: Any = None

    def send(self, run_id: str) -> None:
        """Returns at once."""
        if self._sender is None:
            self._sender = threading.Thread(target=self._send, name="stepwell-wakeups", daemon=True)
            self._sender.start()
        self._unsent.put(run_id)

    def consume(self, take: Callable[[str], None], queue: str = QUEUE) -> None:
        """Start a worker on its own thread, which gives `take` one run at a time. While that blocks, so does it."""

        def advance(**message: object) -> None:
            take(Wake.model_validate(message).run_id)

        self._app.task(name=TASK, shared=False)(advance)
        # The worker looks its task up in the process's default app.
        self._app.set_default()
        quiet = {"without_heartbeat": True, "without_mingle": True, "without_gossip": True}
        self._worker = self._app.WorkController(pool="solo", concurrency=1, queues=[queue], **quiet)
        threading.Thread(target=self._worker.start, name="stepwell-worker", daemon=True).start()

    def stop_consuming(self) -> None:
        if self._worker:
            from celery.worker import state

            state.should_stop = 0

    def close(self) -> None:
        self.stop_consuming()
        if self._sender:
            self._unsent.put(None)
            self._sender.join(3)

    def _send(self) -> None:
        while (run_id := self._unsent.get()) is not None:
            try:
                queue = INGESTIONS if run_id.startswith(INGESTION) else QUEUE
                self._app.send_task(TASK, kwargs=Wake(run_id=run_id).model_dump(), queue=queue, ignore_result=True)
            except Exception:
                logging.getLogger("stepwell").debug("A wake-up for %s was lost", run_id, exc_info=True)
