"""Scripted solutions to MiniWoB++, each run as a cell through the sandbox, the gate and the journal."""

import ast
import asyncio
import json
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.browser.pages import Pages, all_tasks
from stepwell import config
from stepwell.embedded import Embedded
from stepwell_protocol.events import CallFinished, Event
from stepwell_protocol.runs import Run, Version

SOLUTIONS = Path(__file__).with_name("solutions")
REWARD_SECONDS = 3
GRADED = ("bisect-angle", "circle-center", "draw-line", "find-midpoint", "right-angle")
"""Their rewards fall with each pixel or degree, and a pointer moves by whole pixels."""
NEAR_ENOUGH = 0.9
NOT_ATTEMPTED = {
    "They need a reaction within a fraction of a second": (
        "button-delay chase-circle hover-shape moving-items simon-says stock-market"
    ),
    "They need sight of a picture": "count-sides number-checkboxes",
    "They need an understanding of language": (
        "click-checkboxes-soft email-inbox-forward-nl email-inbox-forward-nl-turk email-inbox-nl-turk"
    ),
    "It needs a curved drag, which the tools lack": "draw-circle",
    "It is a game that cannot always be won": "tic-tac-toe",
    "No solution has been written": "daily-calendar drag-cube",
}


@dataclass(frozen=True)
class Solution:
    kind: str
    function: str
    source: str


@dataclass(frozen=True)
class Episode:
    task: str
    seed: int
    reward: float | None
    error: str
    statuses: Counter[str]
    """Of its actions."""

    @property
    def succeeded(self) -> bool:
        return self.reward is not None and self.reward >= (NEAR_ENOUGH if self.task in GRADED else 1 - 1e-9)


@cache
def solutions() -> dict[str, Solution]:
    """A function solves the task of its own name, and those that its docstring names."""
    found, tasks, common = {}, {*all_tasks()}, (SOLUTIONS / "common.py").read_text()
    for file in sorted(SOLUTIONS.glob("*.py")):
        tree, source = ast.parse(text := file.read_text()), re.sub(r"(?m)^from benchmarks.*", "", text)
        for function in (each for each in tree.body if isinstance(each, ast.FunctionDef)):
            named = [function.name.replace("_", "-"), *(ast.get_docstring(function) or "").split()]
            solution = Solution(ast.get_docstring(tree) or "", function.name, f"{common}\n{source}")
            found |= {task: solution for task in named if task in tasks and named[0] in tasks}
    return found


@dataclass(frozen=True)
class Stack:
    """Embedded Stepwell, with one agent that has only a browser."""

    embedded: Embedded
    version: Version

    async def run(self, program: str, thread: str, watcher: Callable = lambda event: None) -> Run:
        run_id = await self.embedded.submit(self.version, thread, None, task="Run this", program=program)
        return await self.embedded.advance(run_id, watcher)


@asynccontextmanager
async def stack(folder: Path, host: str, **browser: object) -> AsyncIterator[Stack]:
    """Buttons such as Delete and Buy would ask a person, so the usual rules are off."""
    web = {"browser": {"allow": [host], "usual_rules": False, "record": False} | browser}
    settings = {"name": "bench", "tools": {"web": web}, "skills": False, "budget": {"ceiling": 1000}}
    (file := folder / "stepwell.yaml").write_text(json.dumps(settings | {"limits": {"call_seconds": 60}}))
    embedded = Embedded(folder / "home", env={**os.environ, "STEPWELL_EMBEDDINGS": "off"})
    try:
        yield Stack(embedded, config.changed(config.Files(file).version(), model=None))
    finally:
        await embedded.aclose()


async def play(pages: Pages, stack: Stack, task: str, seed: int, thread: str) -> Episode:
    (url, reward), solution, statuses = pages.episode(task, seed), solutions()[task], Counter[str]()

    def watch(event: Event) -> None:
        if isinstance(event, CallFinished) and isinstance(event.result, dict):
            statuses[event.result["status"]] += 1

    run = await stack.run(f"{solution.source}\nbegin({url!r})\n{solution.function}()\nfinal_answer(0)", thread, watch)
    if run.status == "waiting":
        await stack.embedded.cancel(run.run_id)
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(reward)), REWARD_SECONDS)
    error = run.error or " ".join(each.reason for each in run.approvals)
    return Episode(task, seed, reward.result() if reward.done() else None, error, statuses)


async def played(
    folder: Path, wanted: Iterable[tuple[str, int]], threads: int = 2, tell: Callable[[Episode], None] = lambda it: None
) -> list[Episode]:
    """No episode is tried twice."""
    left, found = iter(wanted), list[Episode]()

    async def work(thread: str) -> None:
        for task, seed in left:
            found.append(episode := await play(pages, running, task, seed, thread))
            tell(episode)

    with Pages() as pages:
        async with stack(folder, pages.host) as running:
            await asyncio.gather(*(work(f"player-{n}") for n in range(threads)))
    return found
