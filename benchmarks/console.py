"""Times the console in Chromium: with few runs as the baseline, then with 100,000, and on a run of 5,000 events."""

import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.console.browser import chromium, tab
from tests.outside import Bank, Model, cell
from tests.platform.conftest import Tenant, ok
from tests.servers import Cluster, Single, lacking

RUNS, FEW, CALLS, TIMES = 100_000, 100, 2_500, 9

# Copies of a real run's row: over 90 days, 5 agents and 200 users, each with 400 characters of task and answer.
FILL = """
INSERT INTO runs (id, tenant_id, version_id, thread_id, position, created_at, agent, user_id, status, task, answer,
                  model_calls, prompt_tokens, completion_tokens, cost_usd, calls)
WITH RECURSIVE numbers(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
SELECT 'run_' || n, tenant_id, version_id, 'thr_' || n, 1, created_at - n * 77.7,
       'agent' || (n % 5), 'user' || (n % 200), CASE WHEN n % 1000 = 0 THEN 'failed' ELSE 'done' END,
       'Order ' || n || ': {task}', '"{answer}"', 2, 2400, 180, 0.004, 3
FROM numbers, runs WHERE runs.id = '{model}'
"""
WORDS = {"task": "find the invoice, and tell me what is open. " * 2, "answer": "The invoice was paid in full. " * 10}
TASK = {"agent": "bank", "input": "List the accounts", "wait": True}
LISTS = {
    "The list": "/runs",
    "… of one agent": "/runs?agent=agent3",
    "… of failed runs": "/runs?status=failed",
    "… searched, with hits": "/runs?q=invoice",
    "… searched, with none": "/runs?q=zebra",
    "Chat, with its threads": "/",
    "Usage": "/usage",
}


def timed(page, http, path):
    """Medians in milliseconds: of the server's reply, and of a navigation until the page is loaded and painted."""

    def median(act):
        took = []
        for _ in range(TIMES):
            began = time.perf_counter()
            act()
            took.append(time.perf_counter() - began)
        return statistics.median(took) * 1000

    def show():
        page.goto(path)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    return f"{median(lambda: http.get(path).raise_for_status()):7.0f} {median(show):7.0f}"


def measure(browser, server, model):
    with ExitStack() as closing:
        tenant = Tenant(server, model, closing.enter_context(Bank()), closing)
        tenant.publish(limits={"cell_seconds": 120})
        loop = "for n in range({}):\n    bank_list_accounts(page_size=20)\nfinal_answer('Seen')"
        model.says(cell(loop.format(3)), cell(loop.format(CALLS)))
        short, long = (ok(tenant.user.post("/v1/runs", json=TASK))["run_id"] for _ in range(2))
        page = tab(browser, server.url, tenant.admin.headers["Authorization"].removeprefix("Bearer "))
        server.sql(FILL.format(first=1, last=FEW, model=short, **WORDS))
        few = {name: timed(page, tenant.admin, path) for name, path in LISTS.items()}
        server.sql(FILL.format(first=FEW + 1, last=RUNS, model=short, **WORDS))
        if isinstance(server, Cluster):
            # Autovacuum would have done this, had the rows come one by one.
            server.sql("ANALYZE")
        print(f"\n{type(server).__name__ + ', in ms':26}{f'{FEW} runs':>15} {f'{RUNS:,} runs':>15}")
        print(f"{'':26}{' server browser':>15} {' server browser':>15}")
        for name, path in LISTS.items():
            print(f"{name:26}{few[name]} {timed(page, tenant.admin, path)}")
        for run_id, query in ((short, ""), (long, ""), (long, "?step=4500")):
            events = ok(tenant.admin.get(f"/v1/runs/{run_id}/progress"))["events"]
            title = f"{events:,} events{', a late step' * bool(query)}"
            print(f"{title:42}{timed(page, tenant.admin, f'/runs/{run_id}{query}')}")


def main():
    with tempfile.TemporaryDirectory() as folder, Model() as model, chromium() as browser:
        for wiring in (Single, Cluster)[: 1 if lacking() else 2]:
            with wiring(Path(folder) / wiring.__name__, model.env) as server:
                measure(browser, server, model)


if __name__ == "__main__":
    main()
