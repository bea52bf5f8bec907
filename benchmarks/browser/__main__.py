"""The browser's tools on MiniWoB++, a large table and ten threads. Run it with `make bench-browser`."""

import argparse
import asyncio
import os
import sys
import tempfile
import textwrap
import time
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.browser import costs
from benchmarks.browser.episodes import GRADED, NEAR_ENOUGH, NOT_ATTEMPTED, Episode, played, solutions
from benchmarks.browser.pages import EPISODE_SECONDS, HTML, all_tasks
from tests.console.browser import CHROMIUM

PARTS = ("miniwob", "table", "threads")
AIM = 0.95
FIRST_SEED, SEEDS = 2001, 5
"""The solutions and the engine were debugged on seeds below 2000."""

METHOD = (
    "This measures the tools, and not a model. Each solution is a script that reads its instruction from a look and "
    "uses only the web_* tools, through the sandbox, the gate and the journal. The harness seeds each page, gives it "
    f"{EPISODE_SECONDS} s, and is told its raw reward, which has no discount for time. `usual_rules` and `record` are "
    f"off. An episode is tried once, and succeeds with a reward of 1, or of {NEAR_ENOUGH} where that falls with each "
    f"pixel ({', '.join(GRADED)}). Any other partial reward is a failure."
)


def say(text: str, indent: str = "") -> None:
    print(textwrap.fill(text, 118, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False))


def report(episodes: list[Episode]) -> None:
    kinds: dict[str, dict[str, list[Episode]]] = defaultdict(lambda: defaultdict(list))
    for each in sorted(episodes, key=lambda it: (it.task, it.seed)):
        kinds[solutions()[each.task].kind][each.task].append(each)
    for kind, tasks in sorted(kinds.items()):
        won = {task: sum(each.succeeded for each in own) for task, own in tasks.items()}
        print(f"\n{kind}: {sum(won.values())} of {sum(map(len, tasks.values()))}")
        say(", ".join(f"{task} {won[task]}/{len(own)}" for task, own in tasks.items()), "  ")
    print("\nNot attempted")
    for reason, tasks_left in NOT_ATTEMPTED.items():
        say(f"{reason}: {tasks_left.replace(' ', ', ')}", "  ")
    for each in (it for it in episodes if not it.succeeded):
        print(f"Failed: {each.task}, seed {each.seed}, reward {each.reward}. {' '.join(each.error.split())[-200:]}")


async def miniwob(folder: Path, tasks: list[str], seeds: range, threads: int) -> list[str]:
    began = time.perf_counter()

    def tell(episode: Episode) -> None:
        print("." if episode.succeeded else "x", end="", file=sys.stderr, flush=True)

    episodes = await played(folder, [(task, seed) for seed in seeds for task in tasks], threads, tell)
    print(f"\n\nMiniWoB++ 1.1.0: {len(tasks)} of its {len(all_tasks())} tasks, on seeds {seeds[0]} to {seeds[-1]}.")
    say(METHOD)
    report(episodes)
    won, full = sum(each.succeeded for each in episodes), sum((each.reward or 0) > 1 - 1e-9 for each in episodes)
    statuses = sum((each.statuses for each in episodes), Counter[str]())
    print(f"\n{won} of {len(episodes)} episodes succeed: {won / len(episodes):.1%}. The aim is {AIM:.0%}.")
    print(f"{full} have a reward of exactly 1: {full / len(episodes):.1%}.")
    print(f"Their actions were {', '.join(f'{count:,} {status}' for status, count in statuses.most_common())}.")
    print(f"It took {time.perf_counter() - began:.0f} s.")
    return ["too few episodes succeed"] * (won < AIM * len(episodes))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.browser", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--tasks", nargs="+", metavar="TASK")
    parser.add_argument("--seeds", type=int, default=SEEDS, help="how many for each task")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--threads", type=int, default=3, help="how many episodes are played at once")
    given = parser.parse_args()
    parts, seeds = given.parts or PARTS, range(given.first_seed, given.first_seed + given.seeds)
    if not CHROMIUM or ("miniwob" in parts and not HTML.exists()):
        sys.exit("This needs Chromium on PATH, and the pages that `make miniwob` installs.")
    if unknown := {*parts} - {*PARTS} or {*(given.tasks or ())} - solutions().keys():
        parser.error(f"there is no part or solution {', '.join(sorted(unknown))}")
    if min(given.seeds, given.threads) < 1:
        parser.error("--seeds and --threads must be at least 1")
    os.environ.setdefault("STEPWELL_CHROMIUM_SANDBOX", "off")
    work = {"table": costs.table, "threads": costs.threads}
    work["miniwob"] = lambda folder: miniwob(folder, given.tasks or [*solutions()], seeds, given.threads)
    misses = []
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            misses += asyncio.run(work[part](Path(folder)))
    if misses:
        sys.exit("\n".join(f"MISSED: {miss}" for miss in misses))


if __name__ == "__main__":
    main()
