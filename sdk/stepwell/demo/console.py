"""The demo's agent in the console, for as long as its apps are there."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from stepwell.embedded import Embedded
from stepwell_protocol.config import AgentConfig
from stepwell_protocol.permits import DEFAULT_MODEL
from stepwell_protocol.platform import Platform, Tenant
from stepwell_protocol.runs import OPERATOR, Version
from stepwell_protocol.sources import OpenApiConfig
from stepwell_store import agents
from stepwell_store.transaction import Tx

NOTE = "From the demo"


@asynccontextmanager
async def published(stack: Embedded, version: Version) -> AsyncIterator[None]:
    """Its drafts may name the same apps and model. An agent of that name which is not the demo's is left alone."""
    config, tenant = version.config, version.tenant
    team = [config, *(each for each in config.agents.values() if isinstance(each, AgentConfig))]
    hosts = [urlsplit(app.openapi).netloc for it in team for app in it.tools.values() if isinstance(app, OpenApiConfig)]
    hosts += [site for app in config.browsers.values() for site in app.browser.sites]
    permits = {"hosts": hosts, "models": {DEFAULT_MODEL: config.model}, "workspace": config.workspace is not None}
    stack.access.platform.assume(Platform(tenants={tenant: Tenant.model_validate(permits)}))

    def publish(tx: Tx) -> bool:
        agent = agents.get(tx, tenant, config.name)
        if (live := agent and agents.release(tx, agent, agent.live)) and live.note != NOTE:
            return False
        document = config.model_dump(mode="json", exclude_defaults=True, exclude={"model", "models"})
        agents.publish(tx, version, document, OPERATOR, NOTE)
        return True

    is_ours = await stack.database.transact(publish)
    try:
        yield
    finally:
        if is_ours:
            await stack.database.transact(
                lambda tx: agents.roll_back(tx, agents.get(tx, tenant, config.name), None, OPERATOR)
            )
