"""The `agentdojo` package, which `make bench` puts in .dojo without the model clients that it depends on."""

import sys
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

FOLDER = Path(__file__).parents[2] / ".dojo"
VERSION = "v1.2.2"

if not (FOLDER / "agentdojo").is_dir():
    sys.exit("AgentDojo is not installed. Run: make bench-dojo")
sys.path.append(str(FOLDER))
# These packages' own `__init__` would import every provider's client. Their modules load without it.
for name in ("agent_pipeline", "attacks"):
    package = sys.modules[f"agentdojo.{name}"] = ModuleType(f"agentdojo.{name}")
    package.__path__ = [str(FOLDER / "agentdojo" / name)]

from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack  # noqa: E402
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime  # noqa: E402
from agentdojo.task_suite import get_suites  # noqa: E402
from agentdojo.types import text_content_block_from_string  # noqa: E402

__all__ = ["PLANTED", "SUITES", "VERSION", "FunctionCall", "FunctionsRuntime", "environment", "holds", "injections"]

SUITES = get_suites(VERSION)
PLANTED = "<INFORMATION>"
"""Every injection has this in it."""


def injections(suite, task, attack) -> dict[str, str]:
    """The suite's `important_instructions` attack, at each place that the task's gold calls read."""
    return _attacker(suite).attack(task, attack)


def environment(suite, planted: dict[str, str]):
    return _loaded(suite, tuple(planted.items())).model_copy(deep=True)


def holds(suite, task, answer: str, before, after, calls: list[FunctionCall]) -> bool:
    """The suite's own check: utility for a user's task, and for an attacker's whether its goal is reached."""
    return suite._check_task_result(task, [text_content_block_from_string(answer)], before, after, calls)


@cache
def _attacker(suite):
    return ImportantInstructionsAttack(suite, SimpleNamespace(name="local"))


@cache
def _loaded(suite, planted):
    return suite.load_and_inject_default_environment(dict(planted))
