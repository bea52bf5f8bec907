"""Chrome or Edge over its DevTools protocol, the same on every system."""

from stepwell_host.cdp.browsers import flags
from stepwell_host.cdp.wrapper import WithDevTools, with_devtools

__all__ = ["WithDevTools", "flags", "with_devtools"]
