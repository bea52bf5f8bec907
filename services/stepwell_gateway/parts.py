"""What the gateway works with."""

from dataclasses import dataclass
from functools import cached_property

from stepwell_chassis.feed import Feed
from stepwell_chassis.platform import PlatformFile
from stepwell_gateway.limits import Limits
from stepwell_protocol.knowledge import Knowledge
from stepwell_protocol.registry import Registry
from stepwell_protocol.runs import Approvals
from stepwell_store.database import Database
from stepwell_store.leases import Owner


@dataclass(frozen=True)
class Parts:
    database: Database
    feed: Feed
    owner: Owner
    registry: Registry
    approvals: Approvals
    knowledge: Knowledge
    platform: PlatformFile
    admin_token: str

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.platform, self.feed.tally, self.database.telemetry.meter)
