"""The registry service."""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from stepwell_chassis.platform import PlatformFile
from stepwell_chassis.points import reached
from stepwell_chassis.secrets import Secrets
from stepwell_chassis.settings import environment
from stepwell_chassis.tasks import in_thread, to_the_end
from stepwell_protocol.backtests import MOST_RUNS, Backtest
from stepwell_protocol.base import Json, storable
from stepwell_protocol.errors import BadInput, Outage
from stepwell_protocol.matches import Match, Situation
from stepwell_protocol.registry import (
    AppHealth,
    Briefing,
    CallRequest,
    CallResult,
    Change,
    Proposal,
    ToolDetail,
    ToolInfo,
    Unmade,
)
from stepwell_protocol.runs import Version
from stepwell_protocol.sources import acts_as_caller
from stepwell_protocol.tools import Raised, Returned, Signature, Tool
from stepwell_registry import callers
from stepwell_registry.catalog import Catalog
from stepwell_registry.catalogs import Catalogs
from stepwell_registry.details import describe
from stepwell_registry.dispatch import InDoubt, dispatch
from stepwell_registry.link import Link
from stepwell_registry.observed import observed
from stepwell_registry.overrides import overridden
from stepwell_registry.proposals import propose
from stepwell_registry.rulings import Ruling, Send
from stepwell_registry.selection import is_selected
from stepwell_registry.sources import CallFailed, CallInDoubt
from stepwell_registry.sources.functions import FunctionTool
from stepwell_registry.standings import Trails
from stepwell_registry.stubs import brief
from stepwell_registry.terms import barred
from stepwell_store import caller_tokens, sources
from stepwell_store.database import Database, Mode
from stepwell_store.transaction import Tx

if TYPE_CHECKING:
    from stepwell_registry.sources.mcp.logins import Account

T = TypeVar("T")

OUTAGE_SECONDS = 120
SHOW_ALL_UP_TO = 30
BEST_MATCHES = 10
CHECK_SECONDS = 10
BACKTESTS_AT_ONCE = 2


class RegistryService:
    def __init__(
        self,
        database: Database,
        secrets: Callable[[Version], Secrets],
        functions: Mapping[str, FunctionTool],
        platform: PlatformFile,
    ) -> None:
        self._database, self._secrets, self._platform = database, secrets, platform
        self._trails = Trails()
        self._catalogs = Catalogs(database, secrets, functions, platform)
        self._onlookers = partial(Catalogs, database, secrets, functions, platform, records=False)
        """Catalogs for one use, which store nothing."""
        self._backtests = asyncio.Semaphore(BACKTESTS_AT_ONCE)
        self._writes: set[asyncio.Task[CallResult]] = set()
        self._saved: set[tuple[str, str]] = set()

    async def pin(self, version: Version) -> Version:
        catalog = await self._catalogs.usable(version)
        specs, changed = dict[str, str](), dict[str, str]()
        for link in catalog.links:
            if (spec := link.spec) and not link.error:
                specs[link.app.name] = spec.digest
                changed |= {each.tool: each.detail for each in catalog.changes[link.app.name] if each.kind != "removed"}
                await self._save(version.tenant, spec.digest, spec.files.packed)
        pinned = overridden(version, environment(Path(version.folder)))
        pinned = pinned.but(specs=specs, changed=changed) if specs else pinned
        self._catalogs.over(pinned, list(catalog.links))
        return pinned

    async def prepare(self, version: Version) -> None:
        await self._catalogs.fresh(version)

    async def tools(self, version: Version) -> list[ToolInfo]:
        return [ToolInfo(**_fields(tool, ToolInfo)) for tool in (await self._catalogs.usable(version)).offered]

    async def search(self, version: Version, query: str, limit: int) -> list[ToolInfo]:
        catalog = await self._catalogs.usable(version)
        return [ToolInfo(**_fields(tool, ToolInfo)) for tool in await catalog.search(query, limit)]

    async def selected(self, version: Version, pattern: str) -> list[str]:
        return [tool.name for tool in (await self._catalogs.usable(version)).offered if is_selected(tool, pattern)]

    async def describe(self, version: Version, name: str, part: str = "") -> ToolDetail:
        tool = await (await self._catalogs.usable(version)).named(name)
        return ToolDetail(**_fields(tool, ToolDetail), text=describe(tool, part))

    async def check(self, version: Version) -> list[AppHealth]:
        links = (await self._catalogs.fresh(version, now=True)).links
        errors = await asyncio.gather(*map(_fault, links))
        catalog = await self._catalogs.current(version)
        catalog.check_rules()
        return [
            AppHealth(
                app=link.app.name,
                ok=error is None,
                tools=sum(tool.app == link.app.name for tool in catalog.offered),
                error=error,
                changes=tuple(catalog.changes.get(link.app.name, ())),
            )
            for link, error in zip(links, errors, strict=True)
        ]

    async def accept(self, version: Version, names: Collection[str] = (), by: str | None = None) -> list[Change]:
        catalog = await self._catalogs.fresh(version, now=True)
        changes = [(link, each) for link in catalog.links for each in catalog.changes.get(link.app.name, ())]
        wanted = set()
        for name in names:
            if down := next((link.error for link in catalog.links if link.app.name == name), None):
                raise down
            if name not in version.config.tools and all(name != each.tool for _, each in changes):
                entry = catalog.get((await catalog.named(name)).name)
                name = entry.own_name if entry else name
            wanted.add(name)
        taken = [(link, each) for link, each in changes if not names or {link.app.name, each.tool} & wanted]
        for link in {link for link, _ in taken}:
            await link.accept({each.tool for its, each in taken if its is link}, version.config.name, by)
        return [each for _, each in taken]

    async def log_in(self, version: Version, app: str, show: Callable[[str], None]) -> int:
        """Send a person to the URL that `show` is given, and wait for them. Returns how many tools they now have."""
        return await self._account(version, app).log_in(show)

    async def log_out(self, version: Version, app: str) -> bool | None:
        """Whether the issuer has revoked the tokens too, or None if there were none."""
        return await self._account(version, app).log_out()

    async def brief(self, version: Version, task: str) -> Briefing:
        catalog = await self._catalogs.current(version)
        complete = len(catalog.offered) <= SHOW_ALL_UP_TO
        shown = catalog.offered if complete else await catalog.search(task, BEST_MATCHES)
        stubs = tuple(catalog.stub(tool.name) for tool in shown)
        described = {name: app.description for name, app in version.config.tools.items() if app.description.strip()}
        return Briefing(
            stubs=stubs,
            complete=complete,
            abridged=not complete or any("..." in stub for stub in stubs),
            apps=tuple(f"{name}: {brief(text, 300)}" for name, text in described.items()),
            down=tuple(link.app.name for link in catalog.links if link.error),
            asks_user=catalog.asks_user,
        )

    async def match(self, version: Version, situation: Situation) -> list[Match]:
        from stepwell_registry.matcher import Matcher
        from stepwell_registry.meanings import Meanings

        catalog, tenant = await self._catalogs.current(version), self._platform.tenant(version.tenant)
        tools = [tool for tool in catalog.offered if not barred(tool, version.config, tenant, situation.state.roles)]
        meanings = Meanings(Path(version.folder), self._database.home / "cache" / "search")
        matcher = Matcher(situation, tools, [link.app.name for link in catalog.links if link.error], meanings)
        return await in_thread(partial(matcher.matches, version.config.policies))

    async def arrivals(self, version: Version, since: float) -> list[str]:
        catalog = await self._catalogs.current(version)
        new = {name for link in catalog.links for name, at in link.arrived.items() if at >= since}
        entries = [catalog.get(tool.name) for tool in catalog.offered] if new else []
        return [catalog.stub(each.tool.name) for each in entries if each and each.own_name in new][:BEST_MATCHES]

    async def suggest(self, version: Version, name: str) -> list[str]:
        catalog = await self._catalogs.current(version)
        return [catalog.stub(each) for each in await catalog.near(name)]

    async def signatures(self, version: Version, names: Collection[str]) -> list[Signature]:
        catalog = await self._catalogs.current(version)
        return [catalog.signature(name) for name in names if catalog.get(name)]

    async def call(self, version: Version, request: CallRequest) -> CallResult:
        catalog, name = await self._catalogs.current(version), request.call.tool
        if not catalog.get(name) and (link := catalog.down_for(name)):
            # The run stops where it stands, so that an approval is not spent on an app that is down.
            await link.tend(now=True)
            if link.error:
                raise link.error
            catalog = await self._catalogs.current(version)
        tool = entry.tool if (entry := catalog.get(name)) else None
        if request.ahead and not (tool and tool.risk == "read"):
            return Unmade()
        mode: Mode = "write" if tool and tool.risk == "read" else "sync"
        making = observed(
            partial(self._call, version, catalog, request, mode), self._database.telemetry, version, request, tool
        )
        if mode == "write":
            return await making
        # Walking away from a write between its intent and its result would leave it in doubt.
        self._writes.add(write := asyncio.create_task(making))
        write.add_done_callback(self._writes.discard)
        return await to_the_end(write)

    async def propose(self, version: Version, proposal: Proposal) -> None:
        catalog = await self._catalogs.current(version)
        terms = partial(catalog.terms, tenant=self._platform.tenant(version.tenant))
        trail = partial(self._trails.of, catalog=catalog)
        await self._database.transact(lambda tx: propose(tx, proposal, terms, trail))

    async def backtest(self, version: Version, since: datetime | None, limit: int) -> Backtest:
        from stepwell_registry.backtests import backtest

        if not isinstance(limit, int) or not 1 <= limit <= MOST_RUNS or not isinstance(since, datetime | None):
            raise BadInput(f"A backtest takes a datetime as `since`, and a `limit` from 1 to {MOST_RUNS}. Correct it.")
        draft, start = overridden(version, environment(Path(version.folder))), since.timestamp() if since else 0
        async with self._backtests, aclosing(self._onlookers()) as catalogs:
            catalog = await catalogs.usable(draft)
            return await backtest(self._database, draft, catalog, self._platform.tenant(draft.tenant), start, limit)

    async def definitions(self, version: Version) -> tuple[list[Tool], list[str]]:
        """The apps' tools under their rules, and why each app that is down is so."""
        async with aclosing(self._onlookers()) as catalogs:
            catalog = await catalogs.fresh(version)
            catalog.check_rules()
            return catalog.tools, [str(link.error) for link in catalog.links if link.error]

    async def aclose(self) -> None:
        await asyncio.gather(*self._writes, return_exceptions=True)
        await self._catalogs.aclose()

    async def _call(self, version: Version, catalog: Catalog, request: CallRequest, mode: Mode) -> CallResult:
        entry = catalog.get(name := request.call.tool)
        terms = catalog.terms(name, tenant := self._platform.tenant(version.tenant))
        deciders = terms.deciders() if terms else version.config.deciders(tenant.own_runs)
        ruling = Ruling(request, terms, deciders, partial(self._trails.of, catalog=catalog))
        apps, run_id, token = version.config.tools, request.lease.run_id, None
        acting = entry and entry.link and acts_as_caller(entry.link.app.config)

        def advance(tx: Tx) -> Send | CallResult:
            nonlocal token
            step = ruling.advance(tx)
            if isinstance(step, Send) and any(map(acts_as_caller, apps.values())):
                token = caller_tokens.get(tx, run_id)
                if entry and acting:
                    # Raising here takes the intent back, and leaves an approval unspent.
                    callers.need(token, entry.tool.app, run_id, tx.now)
            return step

        reached("intent.before", name)
        try:
            send = await self._database.transact(advance, mode)
        except Outage:
            if ruling.intent is None:
                raise
            send = await self._patiently(advance, mode)
        if not isinstance(send, Send):
            return send
        assert entry is not None
        reached("intent.committed", name)
        if acting:
            assert token and isinstance(entry.source, callers.Delegating)
            entry = replace(entry, source=entry.source.acting_for(token))
        key = f"{run_id}-{request.cell}-{request.call.number}"
        outcome = await dispatch(entry, send, key=key, seconds=version.config.limits.call_seconds)
        reached("call.sent", name)
        (secrets := catalog.secrets).remember(token or "")
        outcome = _redacted(outcome, secrets)
        if isinstance(outcome, InDoubt):
            return await self._patiently(partial(ruling.doubt, args=send.args, cause=outcome.cause))
        result = await self._patiently(partial(ruling.finish, outcome=outcome))
        reached("result.committed", name)
        return result

    def _account(self, version: Version, app: str) -> "Account":
        from stepwell_registry.sources.mcp.logins import Account

        return Account.of(version, app, self._secrets(version), self._database.home)

    async def _patiently(self, work: Callable[[Tx], T], mode: Mode = "write") -> T:
        """Only this process knows what became of the call, so it sits out an outage before it leaves a doubt."""
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                return await self._database.transact(work, mode)
            except Outage:
                if time.monotonic() > deadline or not self._database.comes_back:
                    raise
            await asyncio.sleep(0.25)

    async def _save(self, tenant: str, digest: str, pack: Callable[[], bytes]) -> None:
        if (tenant, digest) not in self._saved:
            if not await self._database.read(lambda tx: sources.has_spec(tx, tenant, digest)):
                files = await in_thread(pack)
                await self._database.transact(lambda tx: sources.save_spec(tx, tenant, digest, files))
            self._saved.add((tenant, digest))


async def _fault(link: Link) -> str | None:
    if link.error or link.source is None:
        return str(link.error)
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            await link.source.check(CHECK_SECONDS * 0.9)
    except (CallFailed, CallInDoubt, TimeoutError) as error:
        return str(link.app.secrets.redact(str(error) or f"It gave no answer within {CHECK_SECONDS} s."))
    link.app.breaker.record(down=False)
    return None


def _redacted(outcome: Returned | Raised | InDoubt, secrets: Secrets) -> Returned | Raised | InDoubt:
    if isinstance(outcome, Returned):
        return Returned(value=secrets.redact(outcome.value))
    if isinstance(outcome, Raised):
        return Raised(message=storable(secrets.redact(outcome.message))[:2000], type=outcome.type)
    return InDoubt(storable(secrets.redact(outcome.cause))[:2000])


def _fields(tool: Tool, message: type[ToolInfo]) -> dict[str, Json]:
    return {name: getattr(tool, name) for name in message.model_fields if name != "text"}
