"""The `e2b` and `opensandbox` backends. The runner reads each job from one file, and answers in another."""

import asyncio
import math
import shlex
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from stepwell_protocol.errors import MissingExtra, StepwellError
from stepwell_protocol.files import BoxLost, Setup, WorkspaceUnavailable
from stepwell_sandbox.workspaces.boxes import BOOT, GRACE_SECONDS, LONGEST_LINE, Box, Reply
from stepwell_sandbox.workspaces.containers import as_other_user, image_of

REQUEST, REPLY = "/root/stepwell-request", "/root/stepwell-reply"
COMMAND = f"python3 -IB -X utf8 -c {shlex.quote(BOOT)} <{REQUEST} >{REPLY}"


class _RemoteBox(Box):
    _sandbox: Any = None

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, as_other_user())
        self._backend, limits = setup.config.backend, setup.config.limits
        self._seconds = math.ceil(limits.seconds + GRACE_SECONDS)
        self._lasts = self._seconds + math.ceil(setup.config.ttl_seconds) + GRACE_SECONDS
        """From each job's start. The provider ends the sandbox then, should this process die."""
        try:
            self._sdk = import_module(self._backend)
        except ModuleNotFoundError:
            raise MissingExtra(self._backend, f"The {self._backend} workspace") from None

    async def open(self) -> None:
        with self._failing(WorkspaceUnavailable, "could not be started"):
            self._sandbox = await self._create()

    async def aclose(self) -> None:
        with suppress(BoxLost), self._failing(BoxLost, "could not be ended"):
            if self._sandbox:
                await self._kill()

    async def _exchange(self, request: Sequence[bytes]) -> Reply:
        with self._failing(BoxLost, "has failed"):
            reader = asyncio.StreamReader(LONGEST_LINE)
            reader.feed_data(await self._run(b"".join([self._greeting(), *request])))
            reader.feed_eof()
            await self._receive(reader)
            return await self._receive(reader)

    @contextmanager
    def _failing(self, kind: type[WorkspaceUnavailable], how: str) -> Iterator[None]:
        try:
            yield
        except StepwellError:
            raise
        except Exception as error:  # noqa: BLE001 - each SDK has errors of its own, and of its HTTP stack
            cause = " ".join(f"{type(error).__name__}: {error}".split()).replace(self.setup.key or "\0", "***")
            advice = "Check `workspace.url`, `api_key` and `image`."
            raise kind(f"The {self._backend} sandbox {how} ({cause[:300]}). {advice}") from None

    @abstractmethod
    async def _create(self) -> Any: ...

    @abstractmethod
    async def _run(self, request: bytes) -> bytes: ...

    @abstractmethod
    async def _kill(self) -> None: ...


class E2bBox(_RemoteBox):
    async def _create(self) -> Any:
        config = self.setup.config
        reaching = {"api_key": self.setup.key} | ({"api_url": config.url} if config.url else {})
        closed = {"allow_internet_access": False, "secure": True}
        return await self._sdk.AsyncSandbox.create(config.image, timeout=self._lasts, **closed, **reaching)

    async def _run(self, request: bytes) -> bytes:
        await self._sandbox.set_timeout(self._lasts)
        await self._sandbox.files.write(REQUEST, request, user="root")
        await self._sandbox.commands.run(COMMAND, user="root", timeout=self._seconds)
        return bytes(await self._sandbox.files.read(REPLY, format="bytes", user="root"))

    async def _kill(self) -> None:
        await self._sandbox.kill()


class OpenSandboxBox(_RemoteBox):
    async def _create(self) -> Any:
        config, limits = self.setup.config, self.setup.config.limits
        url = urlsplit(config.url or "")
        reaching = {"protocol": url.scheme.lower(), "domain": url.netloc + url.path.rstrip("/")} if config.url else {}
        own = {"api_key": self.setup.key, "disable_metrics": True}
        connection = import_module("opensandbox.config").ConnectionConfig(
            request_timeout=timedelta(seconds=self._seconds), **own, **reaching
        )
        return await self._sdk.Sandbox.create(
            image_of(config),
            timeout=timedelta(seconds=self._lasts),
            resource={"cpu": "1", "memory": f"{2 * limits.megabytes + 4 * limits.disk_megabytes}Mi"},
            network_policy=import_module("opensandbox.models.sandboxes").NetworkPolicy(defaultAction="deny"),
            connection_config=connection,
        )

    async def _run(self, request: bytes) -> bytes:
        await self._sandbox.renew(timedelta(seconds=self._lasts))
        await self._sandbox.files.write_file(REQUEST, request, mode=600)
        if (done := await self._sandbox.commands.run(COMMAND)).error or done.exit_code:
            raise OSError("".join(line.text for line in done.logs.stderr)[-200:] or "its runner has ended")
        return bytes(await self._sandbox.files.read_bytes(REPLY))

    async def _kill(self) -> None:
        try:
            await self._sandbox.kill()
        finally:
            await self._sandbox.close()
