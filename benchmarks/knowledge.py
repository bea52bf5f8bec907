"""Documents: recall on a public labelled set and a search's speed, each beside a baseline; and how ingestion scales.

Tune on `--half even` only; the odd-numbered tasks are for the report.
"""

import argparse
import asyncio
import json
import os
import random
import re
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.baseline import Baseline
from stepwell import Agent
from stepwell_knowledge.embedding import TOKENS
from stepwell_knowledge.searching import CANDIDATES
from stepwell_knowledge.shelves import LARGEST_MERGED
from stepwell_protocol.knowledge import Reader
from stepwell_protocol.runs import DEFAULT_TENANT
from stepwell_search import model
from stepwell_search.embedder import Embedder
from stepwell_search.postings import packed
from stepwell_search.vectors import Vectors, top
from stepwell_store import documents
from stepwell_store.documents import Chunk
from tests.knowledge.documents import pdf

DATA = Path(__file__).parent.parent.parent / "shared" / "data" / "retrieval" / "banking"
LIMIT = 10
SHELVES = (("agent speed", "", 80_000), ("agent speed", "user", 19_000), ("thread own", "", 1000))
CLOSED = (("agent speed", "approver", 10_000), ("thread other", "", 10_000))
PER_DOCUMENT = 50
PAGES = 100


def corpus(data: Path) -> dict[str, str]:
    """Each document as Markdown, by its id."""
    lines = (data / "documents.jsonl").read_text(encoding="utf-8").splitlines()
    return {each["id"]: f"# {each['title']}\n\n{each['content']}" for each in map(json.loads, lines)}


async def report_recall(data: Path, work: Path, embedder: Embedder, half: str) -> None:
    texts, folder = corpus(data), work / "banking"
    tasks = [
        each for each in json.loads((data / "tasks.json").read_bytes()) if int(each["id"][-1]) % 2 == (half == "odd")
    ]
    # The ids spell out what a document is about, so the files are only numbered.
    folder.mkdir()
    names = {f"{at}.md": name for at, name in enumerate(texts)}
    for filename, name in names.items():
        (folder / filename).write_text(texts[name], encoding="utf-8")
    embed = partial(embedder.embed, tokens=TOKENS)
    baseline = Baseline([*texts], [*texts.values()], embed([*texts.values()]), embed)
    async with Agent(name="banking") as agent:
        start = time.perf_counter()
        chunks = sum(each.document.chunks for each in await agent.knowledge.ingest(folder))
        print(f"{len(texts)} documents became {chunks:,} chunks in {time.perf_counter() - start:.0f} s.\n")

        async def ours(query: str, limit: int) -> list[str]:
            return [names[hit.filename] for hit in await agent.knowledge.search(query, limit=limit)]

        ways = {"BM25": baseline.bm25, "Dense": baseline.dense, "Mix": baseline.mix, "Stepwell": ours}
        print(f"| {len(tasks)} {half} tasks | Recall@{LIMIT} |\n|---|---|")
        for name, way in ways.items():
            found = [{*await way(each["user_scenario"]["instructions"], LIMIT)} for each in tasks]
            due = [{*each["required_documents"]} for each in tasks]
            shares = [len(gold & its) / len(gold) for gold, its in zip(due, found, strict=True)]
            print(f"| {name} | {statistics.fmean(shares):.3f} |", flush=True)


def sentences(data: Path) -> list[str]:
    found = re.findall(r"[A-Z][^.\n|]{30,200}\.", "\n".join(corpus(data).values()))
    return sorted({each for each in found if each.isascii()})


async def report_speed(data: Path, embedder: Embedder) -> None:
    """The chunks are made of the set's sentences, and their vectors of those sentences'. Queries are embedded."""
    chance, pool = random.Random(1), sentences(data)[:3000]
    meanings, visible = embedder.embed(pool), list[tuple[str, np.ndarray]]()
    async with Agent(name="speed") as agent:
        stack = await agent._stack()
        for shelf in (*SHELVES, *CLOSED):
            holder, roles, count = shelf
            for at in range(count // PER_DOCUMENT):
                picks = [chance.sample(range(len(pool)), 10) for _ in range(PER_DOCUMENT)]
                texts = [f"{' '.join(pool[n] for n in each)} Reference {chance.getrandbits(32)}." for each in picks]
                vectors = meanings[picks].sum(axis=1)
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
                parts = [
                    (Chunk(it, 1, None, ""), packed(it), row.tobytes()) for it, row in zip(texts, vectors, strict=True)
                ]
                about = dict.fromkeys(("id", "path", "filename", "title", "sha256"), f"{holder} {roles} {at}")
                about |= {"tenant_id": DEFAULT_TENANT, "holder": holder, "roles": roles, "embedder": embedder.model}
                about |= {"size": 0, "notices": "[]", "added_at": 0, "given_at": 0}
                await stack.database.transact(partial(documents.put, about=about, parts=parts))
                visible += zip(texts, vectors, strict=True) if shelf in SHELVES else ()
        reader, start = (
            Reader(tenant=DEFAULT_TENANT, keeper="speed", thread_id="own", roles=("user",)),
            time.perf_counter(),
        )
        await stack.knowledge.search(reader, "first", LIMIT)
        print(f"\nThe first search, which loads {len(visible):,} chunks, took {time.perf_counter() - start:.1f} s.\n")
        texts = [text for text, _ in visible]
        baseline = Baseline(texts, texts, np.stack([row for _, row in visible]), embedder.embed)
        ways = {"Mix, with no filter": baseline.mix, "Stepwell": partial(stack.knowledge.search, reader)}
        taken: dict[str, list[float]] = {name: [] for name in ways}
        # In turn, so that whatever else the machine does falls on both alike.
        for query in chance.sample(pool, 200):
            for name, way in ways.items():
                start = time.perf_counter()
                await way(query, LIMIT)
                taken[name].append(1000 * (time.perf_counter() - start))
    rows, queries = np.stack([row for _, row in visible[:LARGEST_MERGED]]), embedder.embed(chance.sample(pool, 200))
    index = Vectors(rows)
    kept = [np.isin(top(rows @ each, LIMIT), index.nearest(each[None], CANDIDATES)[0]).mean() for each in queries]
    print(f"Of the {LIMIT} nearest among {len(rows):,}, the shortlist by signs holds {statistics.fmean(kept):.1%}.\n")
    print(f"| A search over {len(visible):,} chunks | Median, ms | 95th percentile, ms |\n|---|---|---|")
    for name, times in taken.items():
        print(f"| {name} | {statistics.median(times):.1f} | {statistics.quantiles(times, n=20)[-1]:.1f} |")


async def report_scaling(data: Path) -> None:
    chance, pool, taken = random.Random(2), [each[:90] for each in sentences(data)], dict[int, float]()
    async with Agent(name="scaling") as agent:
        # The first starts the reader and loads the model.
        for pages in (1, PAGES, 10 * PAGES):
            content = pdf(["\n".join(chance.sample(pool, 30)) for _ in range(pages)])
            start = time.perf_counter()
            await agent.knowledge.ingest(content, name=f"{pages}.pdf")
            taken[pages] = time.perf_counter() - start
    print("\n| Pages of a PDF | Seconds to ingest | Times the first |\n|---|---|---|")
    for pages in (PAGES, 10 * PAGES):
        print(f"| {pages:,} | {taken[pages]:.1f} | {taken[pages] / taken[PAGES]:.1f} |")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder that holds documents.jsonl and tasks.json")
    parser.add_argument("--half", choices=("odd", "even"), default="odd")
    parser.add_argument("--only", choices=("recall", "speed", "scaling"))
    args = parser.parse_args()
    if not (args.data / "tasks.json").is_file():
        sys.exit(
            f"There is no {args.data / 'tasks.json'}. docs/knowledge.md names the data; pass its folder as --data."
        )
    if not (embedder := model.embedder(os.environ)):
        sys.exit("The benchmark needs the embedding model.")
    with tempfile.TemporaryDirectory() as work:
        os.environ["STEPWELL_HOME"] = work
        if args.only in (None, "recall"):
            await report_recall(args.data, Path(work), embedder, args.half)
        if args.only in (None, "speed"):
            await report_speed(args.data, embedder)
        if args.only in (None, "scaling"):
            await report_scaling(args.data)


if __name__ == "__main__":
    asyncio.run(main())
