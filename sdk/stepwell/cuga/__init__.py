"""CUGA's SDK on Stepwell: `from stepwell.cuga import CugaAgent, CugaSupervisor`."""

from importlib import import_module as _import
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stepwell.cuga.agents import CugaAgent, CugaSupervisor
    from stepwell.cuga.messages import ActionResponse, ActionType, InvokeResult

__all__ = ["ActionResponse", "ActionType", "CugaAgent", "CugaSupervisor", "InvokeResult"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Reading one of CUGA's files loads none of this."""
        if name not in __all__:
            raise AttributeError(f"module 'stepwell.cuga' has no attribute {name!r}")
        return getattr(_import(f"{__name__}.{'agents' if name.startswith('Cuga') else 'messages'}"), name)
