"""Each way of changing a home's database, and what verifying says to it."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stepwell import Agent, tool
from stepwell_gateway import audit
from stepwell_protocol.audit import Scope, Verification
from stepwell_store import changes
from tests.outside import Model, cell


def refund(order: int) -> str:
    return f"Order {order} is refunded."


def sql(home, script):
    with closing(sqlite3.connect(home / "stepwell.db")) as database:
        database.executescript(script)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two runs, each with an approved call, and a stop."""

    async def work():
        async with Agent(tools=[tool(refund, risk="financial")]) as agent:
            ids = []
            for _ in range(2):
                run = await agent.invoke("Refund")
                await agent.approve(run.approvals[0].id)
                ids.append((await agent.resume(run.run_id)).run_id)
            await agent.set_stop("tool", "other")
            return ids

    home = tmp_path_factory.mktemp("verifying")
    with Model() as model, pytest.MonkeyPatch.context() as patch:
        model.always = cell("final_answer(refund(7))")
        for name, value in (model.env | {"STEPWELL_HOME": str(home), "STEPWELL_EMBEDDINGS": "off"}).items():
            patch.setenv(name, value)
        return home, asyncio.run(work())


@pytest.fixture
def home(made, tmp_path):
    return Path(shutil.copytree(made[0], tmp_path / "home"))


async def verified(**options):
    async with Agent() as agent:
        return await agent.verify_audit(all_tenants=True, **options)


CUT = """DELETE FROM events WHERE run_id = RUN AND seq > 5;
UPDATE runs SET seq = 5, head = (SELECT hash FROM events WHERE run_id = RUN AND seq = 5) WHERE id = RUN;"""
GONE = "DELETE FROM events WHERE run_id = RUN; DELETE FROM blobs WHERE run_id = RUN; DELETE FROM runs WHERE id = RUN;"
MOVE = "UPDATE events SET seq = {1} WHERE run_id = RUN AND seq = {0};".format
COPY = """INSERT INTO events SELECT run_id, {1}, at, kind, cell, call, data, blob_digest, hash FROM events
WHERE run_id = RUN AND seq = {0};"""


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("DELETE FROM events WHERE run_id = RUN AND seq = 4", "RUN, event 4: it has been removed"),
        ("DELETE FROM events WHERE run_id = RUN AND seq = 1", "RUN, event 1: it has been removed"),
        ("DELETE FROM events WHERE run_id = RUN", "RUN, event 1: the journal's end has been cut off"),
        (MOVE(3, 99) + MOVE(4, 3) + MOVE(99, 4), "RUN, event 3: it has been changed, moved or inserted"),
        (COPY.format(8, 12), "RUN, event 12: it has been changed, moved or inserted"),
        (COPY.format(8, 0), "RUN, event 1: an event has been inserted"),
        ("UPDATE events SET data = 'no JSON' WHERE run_id = RUN AND seq = 8", "RUN, event 8: it has been changed"),
        ("UPDATE events SET at = 'never' WHERE run_id = RUN AND seq = 8", "RUN, event 8: it has been changed"),
        ("UPDATE events SET cell = 'None' WHERE run_id = RUN AND seq = 1", "RUN, event 1: it has been changed"),
        ("UPDATE blobs SET body = '{}' WHERE run_id = RUN AND seq = 8", "RUN, event 8: its payload has been changed"),
        ("DELETE FROM blobs WHERE run_id = RUN AND seq = 8", "RUN, event 8: its payload has been removed"),
        ("DELETE FROM blobs WHERE run_id = RUN; UPDATE runs SET erased_at = 1 WHERE id = RUN", "no erasure is on"),
        ("UPDATE runs SET erased_at = 1 WHERE id = RUN", "RUN: the run was marked as erased"),
        (CUT, "RUN, event 6: the journal's end has been cut off"),
        (CUT + "UPDATE runs SET seal = NULL WHERE id = RUN", "RUN, event 6: the journal's end has been cut off"),
        ("UPDATE runs SET user_id = 'eve' WHERE id = RUN", "user or seal changed"),
        ("UPDATE runs SET task = 'Look' WHERE id = RUN", "RUN, event 1: the run's row has another task"),
        ("UPDATE runs SET answer = '1' WHERE id = RUN", "RUN, event 11: the run's row has another answer"),
        (GONE, "RUN, entry 4: the run has been removed"),
        (GONE + "DELETE FROM changes WHERE run_id = RUN", "entry 4: it has been removed"),
        ("UPDATE versions SET body = replace(body, 'financial', 'read')", "of default has been changed"),
        ("DELETE FROM versions", "RUN, event 1: the run's version has been replaced or removed"),
        ("UPDATE changes SET data = replace(data, 'by', 'to') WHERE seq = 5", "RUN, entry 5: it has been changed"),
        ("UPDATE changes SET body = NULL", "RUN, entry 5: its payload has been removed"),
        ("DELETE FROM changes WHERE seq = 6; DELETE FROM stops", "entry 6: the chain's end has been cut off"),
        ("DELETE FROM changes; DELETE FROM stops; UPDATE tenants SET seal = NULL", "RUN, event 7: it has a decision"),
    ],
)
async def test_verify_names_the_place(home, made, script, said):
    run_id = made[1][1]
    sql(home, script.replace("RUN", f"'{run_id}'"))
    found = await verified()
    assert not found.ok
    assert said.replace("RUN", run_id) in "\n".join(map(str, found.breaks))
    async with Agent() as agent:
        [entry async for entry in agent.audit()]


async def test_going_on_does_not_hide_a_cut(home, made):
    sql(home, CUT.replace("RUN", f"'{made[1][1]}'") + "DELETE FROM changes WHERE seq = 6; DELETE FROM stops;")
    sql(
        home,
        f"UPDATE tenants SET seal = NULL; UPDATE runs SET seal = NULL, status = 'waiting' WHERE id = '{made[1][1]}'",
    )
    async with Agent() as agent:
        await agent.cancel(made[1][1])
    assert [(each.entry, each.event) for each in (await verified()).breaks] == [(6, None), (None, 7)]


async def test_a_decision_that_was_written_straight_into_the_database_is_found(model):
    model.says(cell("final_answer(refund(7))"))
    async with Agent(tools=[tool(refund, risk="financial")]) as agent:
        run = await agent.invoke("Refund")
        sql(
            Path("home"),
            """UPDATE approvals SET status = 'approved', decision = '{"verdict": "approve", "by": "ada"}'""",
        )
        await agent.resume(run.run_id)
        [found] = (await agent.verify_audit()).breaks
    assert "no person is on record" in found.problem


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ("accepted = accepted", None),
        ("accepted = 1", "no person is on record"),
        ("issued = (SELECT issued FROM foreseen WHERE number = 2), call = 2 WHERE number = 3", "not the call that"),
    ],
)
async def test_a_preview_s_decisions_that_were_changed_in_the_database_are_found(model, edit, said):
    model.says(cell("for order in (1, 2, 3):\n    refund(order)"), "Done.")
    async with Agent(tools=[tool(refund, risk="financial")]) as agent:
        run = await agent.invoke("Refund")
        await agent.approve(run.approvals[0].id, skip=[2])
        sql(
            Path("home"),
            f"UPDATE foreseen SET {edit}; DELETE FROM foreseen WHERE call = 2 AND number = 2 AND "
            "EXISTS (SELECT 1 FROM foreseen WHERE call = 2 AND number = 3)",
        )
        await agent.resume(run.run_id)
        found = (await agent.verify_audit()).breaks
    assert [said in each.problem for each in found] == [True] * bool(said)


async def test_a_head_shows_a_database_that_was_put_back(home, made):
    async with Agent() as agent:
        early = (await agent.verify_audit()).heads
        await agent.lift_stop("tool", "other")
        late = (await agent.verify_audit(heads=early)).heads
        assert (await agent.verify_audit(heads=early + late)).ok
    shutil.rmtree(home)
    shutil.copytree(made[0], home)
    assert ((await verified()).ok, (await verified(heads=late)).ok) == (True, False)


async def test_in_parts_it_finds_the_same(home):
    async with Agent() as agent:
        database = (await agent._stack()).database
        await database.transact(
            lambda tx: [changes.record(tx, name, "run.resumed", "ada") for name in ["a", "z"] * 450]
        )
        sql(home, "DELETE FROM changes WHERE tenant_id = 'z' AND seq = 201; DELETE FROM events WHERE seq = 4")
        whole = await agent.verify_audit(all_tenants=True)
        found, place, parts = Verification(), None, 0
        while place or not parts:
            part, place = await audit.verify(database, "default", Scope(all_tenants=True), place, seconds=0)
            found, parts = found.followed_by(part), parts + 1
    assert (found, len(whole.breaks), len(whole.heads)) == (whole, 3, 3)
    assert parts > 10


def test_a_missing_or_wrong_key_is_said_plainly(home, project):
    (home / "journal.key").unlink()
    assert "journal.key is missing" in project.cli("audit", "verify", code=1).stdout
    assert not (home / "journal.key").exists()
    (home / "journal.key").write_text("another")
    [found] = project.json("audit", "verify", code=1)["breaks"]
    assert "not the key" in found["problem"]


def test_an_export_is_whole_or_leaves_the_file_as_it_was(home, project):
    wrote = project.json("audit", "export", "--output", "trail.jsonl", "--since", "1d")
    lines = [json.loads(line) for line in Path("trail.jsonl").read_text().splitlines()]
    assert (wrote["entries"], project.json("audit", "export")) == (len(lines), lines)
    assert project.json("audit", "list", "--limit", "3") == lines[:-4:-1]
    project.cli("audit", "export", "--output", "trail.jsonl", "--run", "run_none", code=2)
    assert [len(each.read_text().splitlines()) for each in Path().glob("trail*")] == [len(lines)]
    assert "2026-03-01" in project.cli("audit", "export", "--since", "last week", code=2).stderr


async def test_what_the_release_before_wrote_verifies_and_goes_on(model):
    """The dump has a finished run, and one that waits."""
    (home := Path("home")).mkdir()
    (home / "journal.key").write_text("the key of the dump")
    sql(home, Path(__file__).with_name("schema_0002.sql").read_text("utf-8"))
    sql(home, "UPDATE approvals SET expires_at = 1e11; UPDATE runs SET wake_at = NULL")
    async with Agent(tools=[tool(refund, risk="financial")]) as agent:
        assert ((found := await agent.verify_audit()).ok, found.runs) == (True, 2)
        [approval] = await agent.approvals()
        await agent.approve(approval.id)
        assert (await agent.resume(approval.run_id)).answer == "Order 7 is refunded."
        assert (await agent.verify_audit()).ok
        sql(home, "UPDATE events SET data = replace(data, 'financial', 'read')")
        assert [each.event for each in (await agent.verify_audit()).breaks] == [8, 8]
