"""`agent.knowledge`."""

import asyncio
import os
import sqlite3
from contextlib import closing

import pytest

from stepwell import Agent
from stepwell_protocol.errors import BadConfig, BadInput, NotFound, Unavailable, Unreadable
from tests.knowledge.documents import pdf
from tests.platform.sites import Site


async def found(agent, query, **where):
    return [hit.filename for hit in await agent.knowledge.search(query, **where)]


def sql(tmp_path, statement):
    with closing(sqlite3.connect(tmp_path / "home" / "stepwell.db", timeout=30)) as database, database:
        return database.execute(statement).fetchall()


async def test_an_unchanged_file_is_skipped_a_changed_one_replaced_and_a_broken_one_changes_nothing(
    agents, meanings, tmp_path
):
    knowledge, file = agents().knowledge, tmp_path / "rules.pdf"
    file.write_bytes(pdf(["Welcome aboard.", "Everybody gets a laptop."]))
    [first], seen = await knowledge.ingest("rules.pdf"), len(meanings.texts)
    [again] = await knowledge.ingest(file)
    assert (first.status, again.status, again.document, len(meanings.texts)) == (
        "done",
        "skipped",
        first.document,
        seen,
    )
    assert [(hit.filename, hit.page) for hit in await knowledge.search("computer")] == [("rules.pdf", 2)]

    file.write_bytes(pdf(["Everybody gets a car."]))
    [second] = await knowledge.ingest(file)
    file.write_bytes(file.read_bytes()[:40])
    with pytest.raises(Unreadable, match=r"^rules\.pdf"):
        await knowledge.ingest(file)
    assert await knowledge.list_documents() == [second.document] and second.document.id == first.document.id
    assert [hit.text for hit in await knowledge.search("everybody gets")] == ["Everybody gets a car."]
    assert [each.status for each in await knowledge.ingestions()] == ["failed", "done", "skipped", "done"]
    assert sql(tmp_path, "SELECT count(*), count(content) FROM ingestions") == [(4, 0)]


async def test_each_bad_file_of_a_folder_fails_alone_with_its_name_and_the_cause(agents, tmp_path, monkeypatch):
    monkeypatch.setenv("STEPWELL_DOCUMENT_MEGABYTES", "1")
    files = {"a/report.md": "Apples", "b/report.md": "Pears", "blank.txt": " \n", "big.txt": "x " * 2**20}
    files |= {
        "broken.docx": "PK\3\4",
        "tool.exe": "MZ",
        ".git/notes.md": "Hidden",
        "~$lock.docx": "x",
        "a/e\x1b.md": "x",
    }
    for name, text in files.items():
        (file := tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    os.mkfifo(tmp_path / "docs" / "pipe.txt")
    (tmp_path / "none").mkdir()
    agent = agents()
    ended = {each.path: each.error for each in await agent.knowledge.ingest(["docs", "none", "gone.pdf"])}
    assert [path for path, error in ended.items() if not error] == ["docs/a/report.md", "docs/b/report.md"]
    causes = {"docs/big.txt": "over 1 MB", "docs/blank.txt": "no text", "docs/broken.docx": "corrupt"}
    causes |= {
        "docs/pipe.txt": "no ordinary file",
        "docs/a/e\x1b.md": "Rename",
        "none": "no document",
        "gone.pdf": "No such",
    }
    assert {path: error.startswith(path) and causes[path] in error for path, error in ended.items() if error} == (
        dict.fromkeys(causes, True)
    ), ended
    with pytest.raises(BadInput, match=r"2 documents are named report\.md"):
        await agent.knowledge.delete("report.md")
    await agent.knowledge.delete(tmp_path / "docs" / "a" / "report.md")
    assert [hit.text for hit in await agent.knowledge.search("apples pears")] == ["Pears"]


async def test_a_thread_and_an_agent_see_only_their_own(agents):
    one, other = agents(name="one"), agents(name="other")
    await one.knowledge.ingest(b"The plan is shared.", name="shared.txt")
    for thread in ("t1", "t2"):
        await one.knowledge.ingest(f"The plan of {thread}.".encode(), name=f"{thread}.txt", thread_id=thread)
    assert await found(one, "plan") == await found(one, "plan", scope="agent", thread_id="t1") == ["shared.txt"]
    assert sorted(await found(one, "plan", thread_id="t1")) == ["shared.txt", "t1.txt"]
    assert await found(one, "plan", scope="session", thread_id="t2") == ["t2.txt"]
    assert await found(other, "plan") == await found(one, "plan", scope="session", thread_id="t3") == []
    listed = await one.knowledge.list_documents(thread_id="t2")
    assert [(each.path, each.scope, each.thread_id) for each in listed] == [
        ("shared.txt", "agent", None),
        ("t2.txt", "session", "t2"),
    ]
    with pytest.raises(NotFound):
        await one.knowledge.delete(listed[1].id, thread_id="t1")
    await one.knowledge.delete(listed[1])
    assert await found(one, "plan", thread_id="t2") == ["shared.txt"]


async def test_a_folder_s_documents_stay_its_own_when_it_gets_a_config(agents, tmp_path):
    await agents().knowledge.ingest(b"A plan.", name="a.txt")
    for name, due in (("stepwell.yaml", ["a.txt"]), ("other.yaml", [])):
        (tmp_path / name).write_text("instructions: Be brief.")
        async with Agent.from_file(name) as agent:
            assert await found(agent, "plan") == due


async def test_nothing_of_a_deleted_document_is_left_in_the_home_or_in_another_process_s_index(
    agents, meanings, tmp_path
):
    adder, searcher = agents(), agents()
    await adder.knowledge.ingest(b"Zebrawood laptop " * 500, name="secret.txt", password="Zebrawood")
    await adder.knowledge.ingest(b"A notebook.", name="kept.txt")
    assert "secret.txt" in await found(searcher, "laptop")
    await adder.knowledge.delete("secret.txt")
    assert await found(searcher, "zebrawood laptop") == ["kept.txt"]
    files = [each for each in (tmp_path / "home").rglob("*") if each.is_file()]
    assert len(files) > 1 and not [each.name for each in files if b"Zebrawood" in each.read_bytes()]
    await adder.knowledge.delete("kept.txt")
    tables = ("documents", "chunks", "shelves", "ingestions", "unindexed")
    assert [sql(tmp_path, f"SELECT * FROM {table}") for table in tables] == [[]] * len(tables)


async def test_a_search_finds_the_old_or_the_new_while_a_file_is_replaced_and_the_later_one_wins(agents, meanings):
    slow, quick = agents(), agents()
    await slow.knowledge.ingest(b"Edition one.", name="a.txt")
    await found(quick, "edition")
    meanings.faults = ["hold"]
    replacing = asyncio.create_task(slow.knowledge.ingest(b"Edition two.", name="a.txt", roles=["approver"]))
    await asyncio.to_thread(meanings.holding.get)
    assert [hit.text for hit in await quick.knowledge.search("edition")] == ["Edition one."]
    await quick.knowledge.ingest(b"Edition three.", name="a.txt")
    meanings.let_go.set()
    [overtaken] = await replacing
    assert (overtaken.status, overtaken.document.roles) == ("skipped", ("approver",))
    assert [hit.text for hit in await slow.knowledge.search("edition")] == ["Edition three."]


async def test_a_deletion_or_a_cancelling_calls_an_ingestion_off(agents, meanings, tmp_path):
    knowledge = agents().knowledge
    await knowledge.ingest(b"One.", name="a.txt")
    meanings.faults = ["hold", "hold"]
    replacing = asyncio.create_task(knowledge.ingest(b"Two.", name="a.txt"))
    await asyncio.to_thread(meanings.holding.get)
    await knowledge.delete("a.txt")
    with pytest.raises(Unreadable, match="it was deleted"):
        await replacing
    adding = asyncio.create_task(knowledge.ingest(b"Three.", name="b.txt"))
    await asyncio.to_thread(meanings.holding.get)
    adding.cancel()
    await asyncio.wait([adding])
    assert await knowledge.list_documents() == sql(tmp_path, "SELECT * FROM ingestions") == []
    meanings.faults = ["hold"]
    adding = asyncio.create_task(knowledge.ingest(b"Four.", name="c.txt"))
    await asyncio.to_thread(meanings.holding.get)
    await knowledge.cancel((await knowledge.ingestions())[0].id)
    with pytest.raises(Unreadable, match="it was cancelled"):
        await adding
    assert sql(tmp_path, "SELECT content FROM ingestions") == [(None,)] and await knowledge.list_documents() == []


async def test_with_no_model_keywords_find_it_and_say_so_and_reindex_embeds_it(agents, meanings, caplog, monkeypatch):
    monkeypatch.setenv("STEPWELL_EMBEDDINGS_KEY", "sk-embedding")
    agent, meanings.faults = agents(), [401] * 3
    await agent.knowledge.ingest(b"Everybody gets a laptop.", name="kit.txt")
    assert await found(agent, "laptops") == ["kit.txt"]
    assert "keywords alone. The embeddings endpoint answers 401" in caplog.text and "sk-" not in caplog.text
    with pytest.raises(Unavailable, match="answers 401"):
        await agent.knowledge.reindex()
    meanings.faults = [503]
    assert await found(agent, "computer") == [] and "Only keywords find 1 document that" in caplog.text
    await agent.knowledge.reindex()
    assert await found(agent, "computer") == ["kit.txt"] and meanings.keys == {"Bearer sk-embedding"}


async def test_another_model_under_the_same_name_is_noticed_at_once_and_no_vectors_are_mixed(agents, meanings, caplog):
    agent = agents()
    await agent.knowledge.ingest(b"Everybody gets a laptop.", name="old.txt")
    meanings.seed = 2
    assert await found(agent, "computer") == [] and "has just changed" in caplog.text
    await agent.knowledge.ingest(b"Return your notebook.", name="new.txt")
    assert await found(agent, "computer") == ["new.txt"] and await found(agent, "everybody") == ["old.txt"]
    meanings.seed = 1
    assert await found(agents(), "computer") == ["old.txt"]


async def test_the_real_model_finds_a_passage_that_shares_no_word(agents, embeddings, caplog):
    from stepwell.demo.jobs import HANDBOOK

    await (agent := agents()).knowledge.ingest(HANDBOOK)
    [hit] = await agent.knowledge.search("somebody took my computer", limit=1)
    assert (hit.filename, hit.section, caplog.text) == ("staff-handbook.md", "Equipment", "")


async def test_a_url_is_followed_and_is_known_without_its_credentials(agents):
    knowledge = agents().knowledge
    with Site() as site:
        site.redirects, site.replies = {"/a%20b.txt?sig=Hunter2": "/text"}, {"/text": "Parking is free."}
        [job] = await knowledge.ingest(f"http://ann:Hunter2@{site.host}/a%20b.txt?sig=Hunter2")
        site.redirects["/loop"] = "/loop"
        with pytest.raises(Unreadable, match="/loop: its server redirects"):
            await knowledge.ingest(f"{site.url}/loop")
    assert (job.document.path, job.document.filename) == (f"{site.url}/a%20b.txt", "a b.txt")
    assert [hit.text for hit in await knowledge.search("parking")] == ["Parking is free."]


async def test_urls_that_differ_only_in_their_queries_are_other_documents(agents):
    queries = ["spaceKey=HR&title=Pay", "spaceKey=IT&title=Pay", "id=1&token=Hunter2", "id=2&token=Hunter2"]
    with Site() as site:
        await (knowledge := agents().knowledge).ingest([f"{site.url}/page?{each}" for each in queries])
    assert len(listed := await knowledge.list_documents()) == 4 and "Hunter2" not in str(listed)


async def test_what_a_program_gets_wrong_is_named(agents, monkeypatch):
    knowledge = agents().knowledge
    for wrong, said in [
        (knowledge.ingest(b"x"), "need a `name`"),
        (knowledge.ingest(7), "path, a URL"),
        (knowledge.ingest(b"x", name="a.txt", scope="session"), "needs a thread"),
        (knowledge.ingest(b"x", name="a.txt", scope="all"), "`agent` or `session`"),
        (knowledge.ingest(b"x", name="a.txt", roles=["hr"]), "hr is no role"),
        (knowledge.ingest(b"x", name="a.txt", roles=["user"], thread_id="t"), "takes no `roles`"),
        (knowledge.ingest("http://"), "URL is not valid"),
        (knowledge.search(" "), "Say what to look for"),
        (knowledge.search("a", limit=0), "from 1 to 100"),
        (knowledge.delete(None), "its id, its path"),
    ]:
        with pytest.raises(BadInput, match=said):
            await wrong
    monkeypatch.setenv("STEPWELL_EMBEDDINGS_MODEL", "alone")
    with pytest.raises(BadConfig, match="go together"):
        await agents().knowledge.search("a")
