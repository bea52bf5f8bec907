"""A service whose replicas each hold something that no other has, such as a page. They are asked who holds it."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from stepwell_chassis.rpc import Peer, outage
from stepwell_protocol.base import digest
from stepwell_protocol.errors import StepwellError, Unreached
from stepwell_protocol.replicas import Held, Holder

ASKING_SECONDS = 5
KEPT = 256


class Replicas:
    """An http URL stands for every address that its name has, as with a headless Service or Compose's replicas."""

    def __init__(self, name: str, urls: Sequence[str], token: str) -> None:
        self._name, self._urls, self._token = name, urls, token
        self._peers: dict[str, tuple[Peer, Holder]] = {}
        self._found: dict[str, list[str]] = {}

    async def holding(self, key: str, wanted: str = "") -> Peer:
        """The replica that has `wanted` under `key`, or else anything under it, or else room.

        Among equals, every caller chooses the same.
        """
        urls = await self._addresses()
        if len(urls) == 1:
            return (await self._peer(urls[0]))[0]
        asking = [asyncio.ensure_future(self._ask(url, key)) for url in urls]
        said, faults = dict[str, Held](), list[Exception]()
        try:
            for answer in asyncio.as_completed(asking):
                url, held = await answer
                if isinstance(held, Exception):
                    faults.append(held)
                elif wanted in held.ids:
                    return self._peers[url][0]
                else:
                    said[url] = held
        finally:
            for each in asking:
                each.cancel()
        if not said:
            # What a replica has answered, such as that the token is wrong, says more than another's silence.
            answered = [each for each in faults if not isinstance(each, Unreached | TimeoutError)]
            cause = "no replica answers" if urls else "its name has no address"
            raise Unreached(str(answered[0] if answered else outage(self._name, cause)))
        return self._peers[max(said, key=lambda it: (bool(said[it].ids), said[it].has_room, digest([key, it])))][0]

    async def aclose(self) -> None:
        await asyncio.gather(*(peer.aclose() for peer, _ in self._peers.values()))

    async def _ask(self, url: str, key: str) -> tuple[str, Held | Exception]:
        try:
            return url, await asyncio.wait_for((await self._peer(url))[1].holds(key), ASKING_SECONDS)
        # Not only an outage: the address of a replica that is gone may be another service's by now.
        except (StepwellError, TimeoutError) as fault:
            return url, fault

    async def _peer(self, url: str) -> tuple[Peer, Holder]:
        if url not in self._peers:
            peer = Peer(self._name, [url], self._token)
            self._peers[url] = peer, peer.speaking(Holder, patient=False)
        self._peers[url] = found = self._peers.pop(url)
        if len(self._peers) > KEPT:
            await self._peers.pop(next(iter(self._peers)))[0].aclose()
        return found

    async def _addresses(self) -> list[str]:
        for url in self._urls:
            # A certificate is for a name.
            if (parts := urlsplit(url)).scheme != "http":
                self._found[url] = [url]
                continue
            # A lookup that fails has not moved the replicas.
            with suppress(OSError):
                known = await asyncio.get_running_loop().getaddrinfo(parts.hostname, 0, type=socket.SOCK_STREAM)
                family = min(each[0] for each in known)
                hosts = [str(each[4][0]) for each in known if each[0] == family]
                places = [f"[{host}]" if ":" in host else host for host in hosts]
                self._found[url] = [parts._replace(netloc=f"{each}:{parts.port or 80}").geturl() for each in places]
        return [*dict.fromkeys(each for found in self._found.values() for each in found)]
