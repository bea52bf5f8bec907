"""`stepwell knowledge`, as real processes."""

import json
import os
import pty
from pathlib import Path

import pytest

from tests.outside import cell
from tests.platform.conftest import ok
from tests.servers import Single, eventually

DATA = Path(__file__).parents[3] / "shared" / "data"

pytestmark = pytest.mark.usefixtures("needs_extra")


@pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared")
async def test_each_sample_is_found_by_its_phrase_with_its_page_slide_or_sheet(project, embeddings):
    [file] = DATA.parent.rglob("expected.json")
    samples = {name[10:]: due for name, due in json.loads(file.read_bytes()).items() if name.startswith("documents/")}
    added = project.json("knowledge", "add", str(DATA / "documents"), "--password", "password")
    assert sorted(each["document"]["filename"] for each in added) == sorted(samples) and len(samples) == 8
    async with project.agent() as agent:
        for name, due in samples.items():
            hit, *_ = await agent.knowledge.search(due["phrase"])
            assert (hit.filename, hit.page) == (name, due.get("page") or due.get("slide")) and due["phrase"] in hit.text
            assert hit.section == due.get("sheet", hit.section)


def test_a_utf8_file_that_is_ascii_for_its_first_100_kb_and_what_the_commands_show(project, model):
    rows = "".join(f"{n},Town number {n}\n" for n in range(10, 6000))
    assert len(rows) > 100_000
    (project.folder / "towns.csv").write_text(f"id,town\n{rows}9,Tromsø\n", "utf-8")
    (project.folder / "empty.md").touch()
    added = project.cli("knowledge", "add", "empty.md", "towns.csv", code=2)
    assert "Error: empty.md" in added.stderr and "1 added, 0 unchanged, 1 failed" in added.stderr
    assert added.stdout.startswith("Added towns.csv (") and "empty" not in added.stdout
    searched = project.cli("knowledge", "search", "Tromsø", "--json")
    [hit] = json.loads(searched.stdout)
    assert hit.keys() >= {"filename", "page", "section", "text", "score"} and "by keywords alone" in searched.stderr
    assert hit["text"].startswith("id | town\n") and hit["text"].endswith("9 | Tromsø")
    model.says(cell("hits = knowledge_search('Tromsø')"), "It is 9 [towns.csv].")
    assert "Sources: [towns.csv]" in project.cli("run", "Which id has Tromsø?").stderr
    assert "knowledge_search" in project.cli("tools", "list").stdout


def test_a_terminal_is_shown_a_bar(project, meanings):
    (project.folder / "a.md").write_text("Hello")
    meanings.faults, (ours, theirs), shown = [None, "hold"], pty.openpty(), b""
    process = project.start("knowledge", "add", "a.md", stdin=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    while b"a.md: embedding 0/1" not in shown:
        shown += os.read(ours, 1000)
    meanings.let_go.set()
    assert process.communicate(timeout=60)[0] == "Added a.md (1 chunk)\n" and b"50%" in shown
    os.close(ours), os.close(theirs)


@pytest.mark.parametrize("point", ["document.parsed", "document.written", "document.committed"])
async def test_a_crash_leaves_the_old_or_the_new_and_the_next_ingestion_takes_it_up(project, point):
    (file := project.folder / "a.md").write_text("Edition one.")
    async with project.agent() as agent:
        await agent.knowledge.ingest(file)
        file.write_text("Edition two.")
        project.crash(point, 1, "knowledge", "add", "a.md")
        [hit] = await agent.knowledge.search("edition")
        assert hit.text == ("Edition two." if point == "document.committed" else "Edition one.")
        await agent.knowledge.ingest(b"Other.", name="b.md")
        assert [hit.text for hit in await agent.knowledge.search("edition")] == ["Edition two."]
        assert all(each.is_over for each in await agent.knowledge.ingestions())


async def test_a_file_that_keeps_ending_its_process_is_given_up(project):
    (project.folder / "a.md").write_text("Poison.")
    project.crash("document.parsed", 1, "knowledge", "add", "a.md")
    project.sql("UPDATE ingestions SET crashes = 2")
    async with project.agent() as agent:
        await agent.knowledge.ingest(b"Other.", name="b.md")
        assert (
            "a.md: the process that was reading it has ended 3 times" in (await agent.knowledge.ingestions())[1].error
        )


def test_the_cli_and_a_server_use_one_home_at_once(project, model):
    for name in ("cli", "crashed"):
        (project.folder / f"{name}.md").write_text(f"A note, {name}.")
    with Single(project.folder, model.env) as server, server.http() as http:

        def served():
            hits = ok(http.post("/v1/knowledge/search", json={"agent": "default", "query": "note"}))["items"]
            return sorted(each["filename"] for each in hits)

        ok(http.put("/v1/knowledge/documents/rest.md?agent=default&wait=true", content="A note."))
        assert served() == ["rest.md"]
        project.cli("knowledge", "add", "cli.md")
        project.crash("document.parsed", 1, "knowledge", "add", "crashed.md")
        eventually(lambda: served() == ["cli.md", "crashed.md", "rest.md"])
        project.cli("knowledge", "delete", "rest.md")
        assert served() == ["cli.md", "crashed.md"]


def test_the_demo_answers_from_its_handbook(project, model):
    for query, answer in (("holiday", "27 days [staff-handbook.md, Holidays]"), ("Lisbon", "130 [travel-rates.csv]")):
        model.says(cell(f"hits = knowledge_search({query!r})"), answer)
    shown = project.cli("demo", "knowledge").stdout
    assert "2 of 2 right" in shown and "Sources: [staff-handbook.md, Holidays]" in shown
