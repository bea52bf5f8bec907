"""What a `workspace_python` call costs beyond its code, beside starting an unconfined Python for the same code."""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time

from stepwell import Agent

CALLS, AIM = 60, 30
CODE = "import time\nt = time.perf_counter()\nopen('n.txt', 'w').write(str(t))\nprint(time.perf_counter() - t)"
ROUTINE = f"""
def measure():
    import time
    taken = []
    for _ in range({CALLS + 1}):
        began = time.time()
        own = float(workspace_python({CODE!r})["stdout"])
        taken.append(time.time() - began - own)
    return taken[1:]
"""


async def calls(**workspace: object) -> list[float]:
    """As a cell sees them: with the gate, the journal and storing the file."""
    async with Agent(workspace=workspace or True, skills=False) as agent:
        await agent.add_routine(ROUTINE)
        run = await agent.run_routine("measure")
    assert run.status == "done", run.error
    return run.answer


def unconfined() -> list[float]:
    taken = []
    for _ in range(CALLS):
        began = time.perf_counter()
        own = float(subprocess.check_output([sys.executable, "-IS", "-c", CODE]))
        taken.append(time.perf_counter() - began - own)
    return taken


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["STEPWELL_HOME"] = f"{folder}/home"
        rows = {
            "native, warm": asyncio.run(calls()),
            "native, a box for each call": asyncio.run(calls(lifetime="call")),
        }
        if image := os.environ.get("BASE_IMAGE"):
            rows["container, warm"] = asyncio.run(calls(backend="container", image=image))
        rows["A new Python, unconfined"] = unconfined()
    print(f"\n{f'Beyond the code (ms); the aim is {AIM}, warm':44}{'Median':10}95th percentile")
    for title, taken in rows.items():
        print(f"{title:44}{1000 * statistics.median(taken):<10.1f}{1000 * statistics.quantiles(taken, n=20)[-1]:.1f}")


if __name__ == "__main__":
    main()
