from typing import Annotated

from fastapi import APIRouter, Query

from stepwell_gateway.identity import Caller
from stepwell_gateway.routes.context import Anybody, Builder, Gateway, Here, Id, Paged
from stepwell_protocol.api import Name, Page
from stepwell_protocol.registry import AppHealth, Change, ToolDetail, ToolInfo
from stepwell_protocol.runs import Version

router = APIRouter(prefix="/v1", tags=["Tools"])


@router.get("/tools")
async def list_tools(
    gateway: Here,
    caller: Anybody,
    paging: Paged,
    agent: Name,
    q: Annotated[str, Query(max_length=10_000, description="Give only the best matches for these words.")] = "",
    draft: bool = False,
) -> Page[ToolInfo]:
    """Those that the agent may call."""
    version = await _version(gateway, caller, agent, draft)
    if q.strip():
        return Page(items=await gateway.parts.registry.search(version, q, paging.limit))
    [start] = paging.after(int) or [0]
    numbered = list(enumerate(await gateway.parts.registry.tools(version), 1))[start:]
    return paging.page(numbered, lambda each: each[1], lambda each: [each[0]])


@router.get("/tools/{name}")
async def describe_tool(
    gateway: Here, caller: Anybody, name: Id, agent: Name, part: Name | None = None, draft: bool = False
) -> ToolDetail:
    return await gateway.parts.registry.describe(await _version(gateway, caller, agent, draft), name, part or "")


@router.post("/agents/{name}/tools/check")
async def check_tools(gateway: Here, caller: Builder, name: Id) -> Page[AppHealth]:
    """Try each app of the live version, and report how its tools have changed."""
    return Page(items=await gateway.parts.registry.check(await _version(gateway, caller, name, False)))


@router.post("/agents/{name}/tools/accept")
async def accept_tools(
    gateway: Here, caller: Builder, name: Id, only: Annotated[list[Name] | None, Query()] = None
) -> Page[Change]:
    """Agree to those changes: all, or `only` those of some apps or tools."""
    version = await _version(gateway, caller, name, False)
    return Page(items=await gateway.parts.registry.accept(version, only or (), caller.user))


async def _version(gateway: Gateway, caller: Caller, agent: str, draft: bool) -> Version:
    if draft:
        caller.need("builder")
    return await gateway.agents.version(caller.tenant, agent, draft=draft)
