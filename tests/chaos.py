"""Drives runs that write and wait through a cluster, while each of its parts is killed. Run it with `make chaos`."""

import argparse
import json
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from stepwell_store.leases import LEASE_SECONDS
from tests.outside import Bank, Model, cell
from tests.servers import USUAL, Cluster, eventually, lacking

FAULTS = (*USUAL, "redis", "postgres", "freeze")
WRITES = 8
IN_FLIGHT_SECONDS = 3
"""A write counts as in flight at a kill if its intent is no older than this. The bank takes under 0.3 s."""
PROGRAM = """
import asyncio, random, time

def ref(step):
    refs.append(f"NAME {step} {random.randrange(10**9)} {time.time()}")
    return {"ref": refs[-1]}

refs = []
for n in range(2):
    bank_pay(body=ref(f"a{n}"))
    await asyncio.gather(bank_pay(body=ref(f"b{n}")), bank_pay(body=ref(f"c{n}")))
bank_refund(body=ref("refund"))
"""


class SlowBank(Bank):
    def answer(self, exchange, body):
        time.sleep(random.uniform(0, 0.1))
        super().answer(exchange, body)
        time.sleep(random.uniform(0, 0.2))


def reply(messages):
    time.sleep(random.uniform(0, 0.3))
    if len(messages) == 2:
        return cell(PROGRAM.replace("NAME", messages[1]["content"]))
    return cell('bank_pay(body=ref("last"))\nfinal_answer(refs)')


@dataclass
class Report:
    faults: list[tuple[str, float, int]] = field(default_factory=list)
    """What was hit, when, and how many runs were unfinished then."""
    statuses: Counter[str] = field(default_factory=Counter)
    writes: int = 0
    doubts: int = 0
    problems: list[str] = field(default_factory=list)


class Round:
    def __init__(self, cluster: Cluster, bank: Bank, count: int, faults: list[str], seed: int) -> None:
        self.cluster, self.bank, self.count, self.faults = cluster, bank, count, faults
        self.random, self.http, self.report = random.Random(seed), cluster.http(), Report()
        self.over = threading.Event()

    def play(self) -> Report:
        rules = {"base_url": self.bank.url, "risk": {"bank_refund": "financial"}}
        config = {"tools": {"bank": {"openapi": f"{self.bank.url}/openapi.json"} | rules}}
        self.send("PUT", "/v1/agents/bank/draft", json=config)
        self.send("POST", "/v1/agents/bank/publish")
        with closing(self.http), ThreadPoolExecutor(self.count + 1) as pool:
            deciding, started = pool.submit(self.decide), []
            try:
                for at, fault in enumerate(self.faults):
                    # Each fault meets a batch of runs that are in the middle of their writes.
                    before = len(self.bank.received)
                    batch = [pool.submit(self.start, n) for n in range(at, self.count, len(self.faults))]
                    started += batch
                    due = before + self.random.randint(1, 3 * len(batch))
                    eventually(lambda due=due: len(self.bank.received) >= due, 180)
                    self.hit(fault)
                ids = [each.result() for each in started]
                with suppress(AssertionError):
                    eventually(lambda: time.sleep(0.5) or not self.unfinished(), 300)
            finally:
                self.over.set()
            deciding.result()
            self.judge([self.send("GET", f"/v1/runs/{run_id}") for run_id in ids])
        return self.report

    def send(self, method: str, path: str, **options):
        """As a patient client would: again after a lost connection or a 503."""

        def attempt():
            response = self.http.request(method, path, **options)
            if response.status_code in (429, 503):
                return time.sleep(0.3)
            assert response.status_code in (200, 409), response.text
            return response.json()

        return eventually(attempt, 180)

    def start(self, number: int) -> str:
        asked = {"json": {"agent": "bank", "input": f"task{number}"}, "headers": {"Idempotency-Key": str(number)}}
        return self.send("POST", "/v1/runs", **asked)["run_id"]

    def decide(self) -> None:
        """As a person would, who looks at the bank's records before settling a doubt."""
        seen = {}
        while not self.over.wait(0.3):
            for each in self.send("GET", "/v1/approvals", params={"limit": 1000})["items"]:
                if time.monotonic() - seen.setdefault(each["id"], time.monotonic()) > 1:
                    arrived = each["args"]["body"]["ref"] in self.bank.refs
                    decision = "approve" if each["kind"] == "call" else "happened" if arrived else "retry"
                    self.send("POST", f"/v1/approvals/{each['id']}/decision", json={"decision": decision})

    def unfinished(self) -> int:
        return self.cluster.sql("SELECT count(*) FROM runs WHERE status IN ('queued', 'running', 'waiting')")[0][0]

    def hit(self, fault: str) -> None:
        cluster, busy = self.cluster, self.unfinished()
        if fault in ("planner", "freeze"):
            owners = cluster.sql("SELECT owner FROM runs WHERE owner IS NOT NULL")
            pids = Counter(int(owner.partition("-")[0]) for (owner,) in owners)
            planners = [cluster.processes[name] for name in ("planner", "planner-2")]
            process = max(planners, key=lambda each: pids[each.child.pid])
        else:
            process = {"redis": cluster.redis, "postgres": cluster.postgres}.get(fault) or cluster.processes[fault]
        self.report.faults.append((fault, time.time(), busy))
        if fault == "freeze":
            process.child.send_signal(signal.SIGSTOP)
            time.sleep(LEASE_SECONDS + 3)
            process.child.send_signal(signal.SIGCONT)
        else:
            process.kill()
            time.sleep(self.random.uniform(0.2, 2))
            process.start()
        cluster.wait_until_ready()

    def judge(self, runs: list[dict]) -> None:
        report, got = self.report, Counter(self.bank.refs)
        report.statuses, report.writes = Counter(run["status"] for run in runs), len(self.bank.refs)
        report.problems += [
            f"{run['run_id']} is {run['status']}: {run['error']}" for run in runs if run["status"] != "done"
        ]
        meant = Counter(ref for run in runs for ref in run["answer"] or ())
        report.problems += [
            f"{ref} arrived {got[ref]} times" for ref in got | meant if (got[ref], meant[ref]) != (1, 1)
        ]
        if (stored := self.cluster.sql("SELECT count(*) FROM runs")[0][0]) != self.count or len(
            meant
        ) != stored * WRITES:
            report.problems.append(f"{self.count} tasks made {stored} runs and {len(meant)} writes")
        kills = [at for fault, at, _ in report.faults if fault != "freeze"]
        for run_id, data, sent in self.cluster.sql("""
            SELECT run_id, data, (SELECT max(at) FROM events AS sent WHERE kind = 'call.started' AND seq < asked.seq
                AND (run_id, cell, call) = (asked.run_id, asked.cell, asked.call))
            FROM events AS asked WHERE kind = 'approval.requested'"""):
            if json.loads(data)["approval_kind"] == "in_doubt":
                report.doubts += 1
                if not any(-0.5 < at - sent < IN_FLIGHT_SECONDS for at in kills):
                    report.problems.append(f"{run_id} was in doubt about a write that met no kill")


def play(folder: Path, count: int, rounds: int, seed: int) -> Report:
    """Each round has every fault once, in an order of its own."""
    shuffler = random.Random(seed)
    faults = [fault for _ in range(rounds) for fault in shuffler.sample(FAULTS, len(FAULTS))]
    with Model() as model, SlowBank() as bank:
        model.always = reply
        platform = {"tenants": {"default": {"hosts": [bank.url.removeprefix("http://")]}}}
        with Cluster(folder, model.env, platform, {"planner": 2}) as cluster:
            return Round(cluster, bank, count, faults, seed).play()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("runs", 200), ("rounds", 2), ("seed", random.randrange(10**6))):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    if why := lacking():
        sys.exit(f"This {why}.")
    folder = Path(tempfile.mkdtemp(prefix="stepwell-chaos-"))
    print(f"{given.runs} runs, seed {given.seed}. The logs are in {folder}", flush=True)
    report = play(folder, given.runs, given.rounds, given.seed)
    for fault, at, busy in report.faults:
        hit = "a planner frozen past its lease" if fault == "freeze" else f"SIGKILL to {fault}"
        print(f"{at - report.faults[0][1]:5.0f} s  {hit}, with {busy} runs unfinished")
    print(f"Runs: {dict(report.statuses)}. Writes: {report.writes}. Calls in doubt: {report.doubts}.")
    sys.exit("\n".join(report.problems) or print("Every write arrived exactly once.") or 0)


if __name__ == "__main__":
    main()
