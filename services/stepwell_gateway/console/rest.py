"""The REST API, called within this process: with its roles, its limits and its errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import httpx2
from pydantic import BaseModel
from starlette.types import ASGIApp

from stepwell_gateway.console.doors import Bearer
from stepwell_protocol.api import Page
from stepwell_protocol.base import Json
from stepwell_protocol.errors import NotFound, rebuilt
from stepwell_protocol.events import KINDS, Event

M = TypeVar("M", bound=BaseModel)

Value: TypeAlias = str | int | bool | Sequence[str] | None

LONGEST_PAGE = 1000


@dataclass(frozen=True)
class Rest:
    app: ASGIApp
    bearer: Bearer

    async def send(
        self, method: str, path: str, body: Json = None, headers: Mapping[str, str] | None = None, /, **query: Value
    ) -> httpx2.Response:
        """`path` is under `/v1`. A value of the query that is empty or false is left out."""
        request = httpx2.Request(
            method,
            f"http://gateway/v1{path.replace('.', '%2E')}",
            params={name: value for name, value in query.items() if value},
            json=body,
            headers={
                name: value.encode("latin-1") for name, value in {**self.bearer.headers, **(headers or {})}.items()
            },  # type: ignore[arg-type]
        )
        response = await httpx2.ASGITransport(self.app).handle_async_request(request)
        await response.aread()
        if 300 <= response.status_code < 400:
            raise NotFound("There is nothing by that name. Check the address.")
        if response.status_code >= 400:
            raise rebuilt(response.json()["code"], response.json()["detail"], response.status_code)
        return response

    async def get(self, kind: type[M], path: str, /, **query: Value) -> M:
        return kind.model_validate_json((await self.send("GET", path, **query)).content)

    async def post(self, kind: type[M], path: str, body: Json = None, /, **query: Value) -> M:
        return kind.model_validate_json((await self.send("POST", path, body, **query)).content)

    async def page(self, kind: type[M], path: str, /, **query: Value) -> Page[M]:
        return await self.get(Page[kind], path, **query)  # type: ignore[valid-type]

    async def every(self, kind: type[M], path: str, most: int = 10_000, /, **query: Value) -> list[M]:
        page = await self.page(kind, path, limit=LONGEST_PAGE, **query)
        found = page.items
        while page.next_cursor and len(found) < most:
            page = await self.page(kind, path, limit=LONGEST_PAGE, cursor=page.next_cursor, **query)
            found += page.items
        return found

    async def events(self, path: str, /, **query: Value) -> list[Event]:
        """One page of a journal."""
        items = (await self.send("GET", path, **query)).json()["items"]
        return [KINDS[each["kind"]].model_validate(each) for each in items]
