"""Trades a one-time code for the token with which the host dials in."""

import ipaddress
import json
import ssl
import urllib.request
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from http.client import HTTPException
from typing import Any, Self
from urllib.error import HTTPError
from urllib.parse import urlsplit

from stepwell_host.desktop import system
from stepwell_host.faults import Fault
from stepwell_host.folder import Folder


@dataclass(frozen=True)
class Enrolment:
    url: str
    authorities: str = ""
    """In PEM, to be trusted besides the system's."""
    id: str = ""
    name: str = ""
    owner: str = ""
    token: str = field(default="", repr=False)

    @classmethod
    def kept(cls, folder: Folder) -> Self:
        advice = "Get a code with `stepwell hosts add NAME`, then run: stepwell-host enrol URL CODE"
        try:
            return cls(**json.loads(system().unsealed(folder.enrolment.read_bytes())))
        except FileNotFoundError:
            raise Fault("bad_command", f"This machine is not enrolled. {advice}") from None
        except (OSError, ValueError, TypeError, Fault):
            raise Fault("bad_command", f"This machine's enrolment cannot be read. {advice}") from None

    def keep(self, folder: Folder) -> None:
        folder.write(folder.enrolment, system().sealed(json.dumps(asdict(self)).encode()))

    def by_code(self, code: str) -> Self:
        said = self._post("enrol", {"code": code})
        return replace(self, **{name: str(said[name]) for name in ("id", "name", "owner", "token")})

    def leave(self) -> None:
        self._post("leave", {"token": self.token})

    @property
    def is_on_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(urlsplit(self.url).hostname or "").is_loopback
        return urlsplit(self.url).hostname == "localhost"

    def context(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if self.authorities:
            context.load_verify_locations(cadata=self.authorities)
        return context

    def _post(self, path: str, body: dict[str, str]) -> dict[str, Any]:
        """It follows no redirect, which could lead the code elsewhere."""
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.ProxyHandler({} if self.is_on_loopback else None))
        opener.add_handler(urllib.request.HTTPHandler())
        headers = {"Content-Type": "application/json"}
        try:
            opener.add_handler(urllib.request.HTTPSHandler(context=self.context()))
            request = urllib.request.Request(f"{self.url}/v1/hosts/{path}", json.dumps(body).encode(), headers)
            with opener.open(request, timeout=30) as reply:
                status, data = reply.status, reply.read(100_000)
        except (OSError, HTTPException, HTTPError, ValueError) as error:
            cause = getattr(error, "reason", error)
            step = "Give its authority with --ca." if isinstance(cause, ssl.SSLError) else "Check the address."
            raise Fault("host_fault", f"{self.url} cannot be reached ({cause}). {step}") from None
        with suppress(ValueError, TypeError, KeyError):
            said: dict[str, Any] = json.loads(data)
            if status != 200:
                raise Fault("not_allowed", said["detail"])
            if said["id"]:
                return said
        raise Fault("bad_command", f"{self.url} does not answer as Stepwell does (status {status}). Check the address.")
