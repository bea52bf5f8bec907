"""A service whose replicas each hold something that no other has, such as a page. They are asked who holds it."""

import asyncio
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from stepwell_chassis.rpc import Peer
from stepwell_protocol.base import digest
from stepwell_protocol.errors import Outage, Unreached
from stepwell_protocol.replicas import Held, Holder

ASKING_SECONDS = 5
KEPT = 256


class Replicas:
    """An http URL stands for every address that its name has, as with a headless Service or Compose's replicas."""

    def __init__(self, name: str, urls: Sequence[str], token: str) -> None:
        self._name, self._urls, self._token = name, urls, token
        self._peers: dict[str, tuple[Peer, Holder]] = {}

    async def holding(self, key: str, wanted: str = "") -> Peer:
        """The replica that has `wanted` under `key`, or else anything under it, or else room.

        Among equals, every caller chooses the same.
        """
        urls = await self._addresses()
        if len(urls) == 1:
            return (await self._peer(urls[0]))[0]
        asking, said = [asyncio.ensure_future(self._ask(url, key)) for url in urls], dict[str, Held]()
        try:
            for answer in asyncio.as_completed(asking):
                url, held = await answer
                if held and wanted in held.ids:
                    return self._peers[url][0]
                said |= {url: held} if held else {}
        finally:
            for each in asking:
                each.cancel()
        if not said:
            setting = f"STEPWELL_{self._name.upper()}_URL"
            raise Unreached(f"No replica of the {self._name} service answers. Check that it is up, and {setting}.")
        rank: Callable[[str], object] = lambda url: (bool(said[url].ids), said[url].has_room, digest([key, url]))  # noqa: E731
        return self._peers[max(said, key=rank)][0]  # type: ignore[arg-type]

    async def aclose(self) -> None:
        await asyncio.gather(*(peer.aclose() for peer, _ in self._peers.values()))

    async def _ask(self, url: str, key: str) -> tuple[str, Held | None]:
        with suppress(Outage, TimeoutError):
            return url, await asyncio.wait_for((await self._peer(url))[1].holds(key), ASKING_SECONDS)
        return url, None

    async def _peer(self, url: str) -> tuple[Peer, Holder]:
        if url not in self._peers:
            peer = Peer(self._name, [url], self._token)
            self._peers[url] = peer, peer.speaking(Holder, patient=False)
        self._peers[url] = found = self._peers.pop(url)
        if len(self._peers) > KEPT:
            await self._peers.pop(next(iter(self._peers)))[0].aclose()
        return found

    async def _addresses(self) -> list[str]:
        found: list[str] = []
        for url in self._urls:
            parts, hosts = urlsplit(url), list[str]()
            with suppress(OSError):
                # A certificate is for a name.
                if parts.scheme == "http":
                    known = await asyncio.get_running_loop().getaddrinfo(parts.hostname, 0, type=socket.SOCK_STREAM)
                    family = min(each[0] for each in known)
                    hosts = [str(each[4][0]) for each in known if each[0] == family]
            places = [f"[{host}]" if ":" in host else host for host in hosts]
            found += [parts._replace(netloc=f"{each}:{parts.port or 80}").geturl() for each in places] or [url]
        return [*dict.fromkeys(found)]
