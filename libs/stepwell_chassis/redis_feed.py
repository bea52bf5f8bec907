"""A cluster's feed: live events over Redis pub/sub, and wake-ups over a Celery queue on the same Redis."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import get_args
from urllib.parse import parse_qsl, urlencode, urlsplit

from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from stepwell_chassis.feed import Feed, News, Notice, news_of
from stepwell_chassis.redis_tally import RedisTally
from stepwell_chassis.wakeups import Wakeups
from stepwell_protocol.errors import BadConfig, Outage
from stepwell_protocol.events import Event, ModelText

SECONDS = 2
PING_SECONDS = 10
"""Long, since a process that is busy must not take its own delay for an outage."""
MOST_UNSENT = 20_000
SAID_SECONDS = 120
"""How long a reply that is under way outlasts its planner."""

_CHANNEL, _SAID = "stepwell:run:", "stepwell:reply:"
_FAULTS = (RedisError, OSError, TimeoutError)
_log = logging.getLogger("stepwell")


class RedisFeed(Feed):
    """Only a model's text travels whole. Of a stored event, followers just hear that there is one."""

    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            url = _verifying(url)
            self._redis = Redis.from_url(url, socket_connect_timeout=PING_SECONDS, retry=Retry(NoBackoff(), 1))
        except ValueError:
            raise BadConfig("STEPWELL_REDIS_URL is not valid. Write it as redis://:PASSWORD@HOST:6379/0.") from None
        self.tally = RedisTally(self._redis)
        self.wakeups = Wakeups(url)
        self.wake = self.wakeups.send
        self._unsent: list[tuple[str, str]] = []
        self._unkept: set[str] = set()
        """The runs whose replies have changed since Redis was told."""
        self._followers: dict[str, list[News]] = {}
        self._subscribed: dict[str, asyncio.Event] = {}
        self._changed = asyncio.Event()
        self._ping: asyncio.Task[str | None] | None = None
        self._sender: asyncio.Task[None] | None = None
        self._listener: asyncio.Task[None] | None = None

    def say(self, run_id: str, text: str, replaces: bool) -> None:
        self._unkept.add(run_id)
        super().say(run_id, text, replaces)

    def unsay(self, run_id: str) -> None:
        if run_id in self._said:
            self._unkept.add(run_id)
            self._wake_sender()
        super().unsay(run_id)

    async def said(self, run_id: str) -> str:
        with suppress(*_FAULTS):
            async with asyncio.timeout(SECONDS):
                found = await self._redis.get(_SAID + run_id)
                return found.decode() if isinstance(found, bytes) else ""
        return ""

    def _carry(self, event: Event) -> None:
        item = news_of(event)
        message = (_CHANNEL + event.run_id, item if isinstance(item, str) else item.model_dump_json())
        if len(self._unsent) < MOST_UNSENT and (item != "grown" or self._unsent[-1:] != [message]):
            self._unsent.append(message)
        self._wake_sender()

    def _wake_sender(self) -> None:
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send())

    @asynccontextmanager
    async def following(self, run_id: str) -> AsyncIterator[News]:
        news: News = asyncio.Queue()
        channel = _CHANNEL + run_id
        self._followers.setdefault(channel, []).append(news)
        subscribed = self._subscribed.setdefault(channel, asyncio.Event())
        self._changed.set()
        self._listener = self._listener or asyncio.create_task(self._listen())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(subscribed.wait(), SECONDS)
            yield news
        finally:
            self._followers[channel].remove(news)
            if not self._followers[channel]:
                del self._followers[channel]
                self._changed.set()

    async def check(self) -> None:
        """Those who ask at once share one ping."""
        if self._ping is None or self._ping.done():
            self._ping = asyncio.create_task(self._fault())
        if fault := await asyncio.shield(self._ping):
            raise Outage(fault)

    async def _fault(self) -> str | None:
        try:
            async with asyncio.timeout(PING_SECONDS):
                await self._redis.ping()
        except _FAULTS as error:
            # Not the error's own text, which names the host.
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                return (
                    "Redis's certificate is not trusted, or is for another name. "
                    "Put its authority in SSL_CERT_FILE, and check the host in STEPWELL_REDIS_URL."
                )
            return f"Cannot use Redis ({type(error).__name__}). Check that it is up, and STEPWELL_REDIS_URL."
        return None

    async def aclose(self) -> None:
        if self._listener:
            self._listener.cancel()
        await asyncio.gather(*filter(None, [self._sender, self._listener]), return_exceptions=True)
        await asyncio.to_thread(self.wakeups.close)
        await self._redis.aclose()

    async def _send(self) -> None:
        while self._unsent or self._unkept:
            batch, self._unsent = self._unsent, []
            replies, self._unkept = {each: self._said.get(each) for each in self._unkept}, set()
            with suppress(*_FAULTS):
                async with asyncio.timeout(SECONDS), self._redis.pipeline(transaction=False) as pipeline:
                    for run_id, text in replies.items():
                        if text:
                            pipeline.set(_SAID + run_id, text.encode(errors="replace"), ex=SAID_SECONDS)
                        else:
                            pipeline.delete(_SAID + run_id)
                    for channel, data in batch:
                        pipeline.publish(channel, data)
                    await pipeline.execute()

    async def _listen(self) -> None:
        """One connection serves every follower, and is made again whenever it breaks."""
        while True:
            try:
                await self._subscription()
            except* _FAULTS:
                _log.debug("The subscription to Redis broke", exc_info=True)
            await asyncio.sleep(0.5)

    async def _subscription(self) -> None:
        async with self._redis.pubsub() as pubsub, asyncio.TaskGroup() as tasks:

            async def keep_in_step() -> None:
                asked: set[str] = set()
                while True:
                    self._changed.clear()
                    wanted = set(self._followers)
                    for channel in self._subscribed.keys() - wanted:
                        del self._subscribed[channel]
                    if new := wanted - asked:
                        await pubsub.subscribe(*new)
                    if old := asked - wanted:
                        await pubsub.unsubscribe(*old)
                    asked = wanted
                    await self._changed.wait()

            await pubsub.subscribe(_CHANNEL)
            tasks.create_task(keep_in_step())
            async for message in pubsub.listen():
                self._deliver(message["type"], message["channel"].decode(), message["data"])

    def _deliver(self, kind: str, channel: str, data: bytes) -> None:
        if kind == "subscribe" and (subscribed := self._subscribed.get(channel)):
            subscribed.set()
        if kind == "message":
            item: ModelText | Notice = next((each for each in get_args(Notice) if each.encode() == data), "grown")
            with suppress(ValueError):
                item = ModelText.model_validate_json(data) if data.startswith(b"{") else item
            for news in self._followers.get(channel, ()):
                news.put_nowait(item)


def _verifying(url: str) -> str:
    """With the checks of TLS spelled out. Celery makes none by default, or when it does not know the word for one."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    options = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"} | dict(parse_qsl(parts.query))
    options["ssl_cert_reqs"] = options["ssl_cert_reqs"].lower().removeprefix("cert_")
    if options["ssl_cert_reqs"] not in ("required", "optional", "none"):
        raise BadConfig("STEPWELL_REDIS_URL has an unknown ssl_cert_reqs. Leave it out, or write `required`.")
    return parts._replace(query=urlencode(options)).geturl()
