"""A source's way to its server: the client, and what `auth` and `headers` add to each request."""

import base64
import os
import re
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import quote, unquote_plus

import httpx2

from stepwell_chassis import http
from stepwell_chassis.redaction import SHORTEST
from stepwell_chassis.secrets import Secrets
from stepwell_protocol.auth import Auth
from stepwell_protocol.errors import BadConfig
from stepwell_protocol.sources import HttpConfig, McpUrlConfig, acts_as_caller
from stepwell_protocol.teams import place_of
from stepwell_registry.sources.tokens import Tokens

if TYPE_CHECKING:
    from stepwell_chassis.egress import Egress

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
CONTROL = re.compile(r"[\0-\b\n-\x1f\x7f]")
"""What no header's value may hold."""


class Credentials:
    """`secrets` learns every form in which one is sent."""

    def __init__(
        self, app: str, config: HttpConfig, folder: Path, secrets: Secrets, egress: "Egress | None" = None
    ) -> None:
        place = place_of(app, config)
        self.client = new_client(app, config, folder, egress)
        self.secrets, self._egress = secrets, egress
        self.as_caller = acts_as_caller(config)
        self.given = bool(config.auth)
        self.tokens: Tokens | None = None
        self._headers: dict[str, str] = {}
        self._query: dict[str, str] = {}
        for name, value in config.headers.items():
            at = f"{place}.headers.{name}"
            self._add_header(name, secrets.setting(name, value, at), at, at)
        if (auth := config.auth) is None:
            return
        if (auth.type == "login" or auth.issuer) and not isinstance(config, McpUrlConfig):
            raise BadConfig(f"{place}.auth: `login` and `issuer` are for MCP servers. Use oauth2 with a `token_url`.")
        if auth.type == "oauth2":
            self.tokens = Tokens(f"{place}.auth", auth, self.client, secrets, egress)
        elif auth.type not in ("login", "caller"):
            self._add_auth(auth, f"{place}.auth", secrets)

    def __bool__(self) -> bool:
        return bool(self._headers or self._query or self.tokens)

    @property
    def names(self) -> list[tuple[str, str]]:
        """The location and name of each value that is supplied here, and so not by the model."""
        return [("header", name.lower()) for name in self._headers] + [("query", name) for name in self._query]

    def acting_for(self, token: str) -> Self:
        """These, with a user's token. Only the copy has the token, and knows to redact it."""
        acting = copy(self)
        others = {name: value for name, value in self._headers.items() if name.lower() != "authorization"}
        acting._headers, acting.secrets = others | {"Authorization": f"Bearer {token}"}, self.secrets.apart()
        acting.secrets.remember(token)
        return acting

    async def send(self, request: httpx2.Request, seconds: float) -> httpx2.Response:
        """Send with the credentials, in place of anything that an argument has put under their names.

        A 401 shows that nothing was done, so after one the request goes once more with a new token.
        """
        if self._egress:
            self._egress.check_signed(request.url)
        given = request.headers.get("Cookie", "").split("; ")
        request.headers.update(self._headers)
        if any(name.lower() == "cookie" for name in self._headers):
            ours = [pair.strip() for pair in request.headers["Cookie"].split(";")]
            taken = {"", *(pair.partition("=")[0] for pair in ours)}
            request.headers["Cookie"] = "; ".join(
                ours + [pair for pair in given if pair.partition("=")[0] not in taken]
            )
        if self._query:
            pairs = [f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in self._query.items()]
            request.url = _with_query(request.url, self._other_pairs(request.url) + pairs)
        if not (self.tokens and (self.tokens.url or self.tokens.locate)):
            return await self.client.send(request, stream=True)
        for last in (False, True):
            token = await self.tokens.current(seconds / 3)
            request.headers["Authorization"] = f"Bearer {token}"
            response = await self.client.send(request, stream=True)
            if response.status_code != 401 or last:
                break
            self.tokens.drop(token)
            await response.aclose()
        return response

    def taken_from(self, url: httpx2.URL) -> httpx2.URL:
        """`url` without the credentials, which a redirect often repeats."""
        return _with_query(url, self._other_pairs(url)) if self._query else url

    def _other_pairs(self, url: httpx2.URL) -> list[str]:
        pairs = url.query.decode().split("&")
        return [pair for pair in pairs if pair and unquote_plus(pair.partition("=")[0]) not in self._query]

    def _add_auth(self, auth: Auth, place: str, secrets: Secrets) -> None:
        value, name = secrets.resolve(auth.value or "", f"{place}.value"), auth.key or "Authorization"
        if auth.type == "query":
            self._query[name] = value
            return
        if auth.type == "basic":
            user, colon, password = value.partition(":")
            if not colon:
                raise BadConfig(f"{place}.value has no colon. For basic auth, write it as user:password.")
            # Some APIs take their key as the user, with no password or a token one.
            secrets.remember(password if len(password) >= SHORTEST else user)
            value = "Basic " + base64.b64encode(value.encode()).decode()
        elif auth.type == "bearer":
            value = "Bearer " + re.sub(r"(?i)^bearer +", "", value)
        # A value such as `Token abc` may come back in an error without its first word.
        secrets.remember(value.rpartition(" ")[2])
        self._add_header(name, value, f"{place}.key", f"{place}.value")

    def _add_header(self, name: str, value: str, name_place: str, value_place: str) -> None:
        if not HEADER_NAME.fullmatch(name):
            raise BadConfig(f"{name_place} is not a header's name. Write only the name, such as X-API-Key.")
        if CONTROL.search(value) or not value.isascii():
            raise BadConfig(f"{value_place} holds a line break or a character that no header can carry. Copy it again.")
        self._headers[name] = value.strip()


def new_client(app: str, config: object, folder: Path, egress: "Egress | None") -> httpx2.AsyncClient:
    """One that trusts the source's `ca`."""
    ca = config.ca if isinstance(config, HttpConfig) else None
    file = http.authorities(folder / os.path.expanduser(ca), f"{place_of(app, config)}.ca") if ca else None
    return http.new_client(ca=file, egress=egress)


def origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _with_query(url: httpx2.URL, pairs: list[str]) -> httpx2.URL:
    return url.copy_with(query="&".join(pairs).encode() or None)
