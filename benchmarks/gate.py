"""What the gate costs a call, with 100 approval policies and with none."""

import asyncio
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

from stepwell import Agent, tool
from stepwell_protocol.config import AgentConfig
from stepwell_protocol.events import RunCreated
from stepwell_protocol.platform import Tenant
from stepwell_registry.gate import Allow, Ask, Standing, decide, meters_of
from stepwell_registry.provenance import Trail
from stepwell_registry.sources.functions import FunctionSource
from stepwell_registry.terms import Terms
from stepwell_store.meters import Meter
from tests.outside import Model, cell

POLICIES, BATCHES, BATCH, LOOP = 100, 15, 1000, 200
TASK = "Pay 20 euros to ada@example.com"
BODY = {"to": "ada@example.com", "amount": 20, "currency": "EUR", "memo": "Lunch"}
CONDITIONS = (
    "body.amount > {n}000",
    "body.currency == 'C{n}' && body.amount > 5",
    "body.to.endsWith('@rival{n}.example')",
    "body.memo in ['gift {n}', 'bonus {n}']",
)
RULES: dict[str, Any] = {
    "budget": {"ceiling": 10**6},
    "daily_budget": {"ceiling": 10**6},
    "rate_limits": [{"calls": 10**6}],
    "allow": ["pay"],
}


@tool(sensitive=["body.to"])
def pay(body: dict[str, str | int]) -> None:
    """Does nothing."""


def policies(count: int) -> list[dict[str, Any]]:
    """The worst case: all are about the one tool, and none applies, so each condition is evaluated."""
    conditions = [CONDITIONS[n % len(CONDITIONS)].format(n=n + 1) for n in range(count)]
    about = {"type": "tool_approval", "required_tools": ["pay"]}
    return [about | {"id": f"p{n}", "name": f"Policy {n}", "condition": each} for n, each in enumerate(conditions)]


def deciding(count: int) -> Callable[[], object]:
    [own] = FunctionSource("python", [pay]).tools
    terms = Terms(own, AgentConfig.model_validate(RULES | {"policies": policies(count)}), Tenant(deny=("wipe_*",)))
    (trail := Trail(lambda name: own, ())).add(RunCreated(version="", seed="", task=TASK))
    rates = terms.rates(None, "")
    meters = {name: Meter() for name in meters_of(terms, rates)}
    standing = Standing(rates=rates, meters=meters, marks=["untrusted"], vouches=trail.vouches)
    assert isinstance(decide(terms, {"body": BODY}, standing), Allow)
    assert isinstance(decide(terms, {"body": BODY | {"memo": f"gift {POLICIES}"}}, standing), Ask if count else Allow)
    return lambda: decide(terms, {"body": BODY}, standing)


def batch_milliseconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    for _ in range(BATCH):
        work()
    return (time.process_time() - began) * 1000 / BATCH


async def whole_calls() -> dict[int, list[float]]:
    samples: dict[int, list[float]] = {0: [], POLICIES: []}
    agents = {count: Agent(tools=[pay], **RULES) for count in samples}
    for each in policies(POLICIES):
        await agents[POLICIES].policies.add_tool_approval(each["name"], ["pay"], condition=each["condition"])
    for count in [*samples] * 6:
        began = time.process_time()
        run = await agents[count].invoke(TASK)
        assert (run.status, run.usage.calls) == ("done", LOOP), run
        samples[count].append((time.process_time() - began) * 1000 / LOOP)
    for agent in agents.values():
        await agent.aclose()
    return {count: taken[1:] for count, taken in samples.items()}


def main() -> None:
    work, decisions = {count: deciding(count) for count in (0, POLICIES)}, dict[int, list[float]]()
    for count in [*work] * BATCHES:
        decisions.setdefault(count, []).append(batch_milliseconds(work[count]))
    with Model() as model, tempfile.TemporaryDirectory() as home:
        model.always = cell(f"for _ in range({LOOP}):\n    pay({BODY})\nfinal_answer(0)")
        os.environ |= model.env | {"STEPWELL_HOME": home}
        calls = asyncio.run(whole_calls())
    print(f"\n{'CPU per call (ms)':44}{'Aim':8}{f'{POLICIES} policies':16}None")
    for title, aim, samples in (("The gate's decision", 0.2, decisions), ("A whole call, with its commits", "", calls)):
        print(f"{title:44}{aim:<8}{statistics.median(samples[POLICIES]):<16.3f}{statistics.median(samples[0]):.3f}")
    print(f"\nMedians of {BATCHES} batches of {BATCH} decisions, and of 5 runs of {LOOP} calls.")


if __name__ == "__main__":
    main()
