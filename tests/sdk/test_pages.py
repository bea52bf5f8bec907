"""Lists that come in pages, in the ways that APIs spell them."""

import sqlite3
from typing import Annotated

import pytest

from stepwell import Agent, tool
from tests.outside import cell

ROWS = [{"id": f"r{n}"} for n in range(25)]


def bare(page: int = 1, per_page: int = 10):
    return ROWS[(page - 1) * per_page :][:per_page]


def unknown_size(page: int = 0):
    return ROWS[page * 5 :][:5]


def counted(offset: int = 0, limit: int = 100):
    return {"total": 25, "tags": ["x"] * 40, "results": ROWS[offset:][: min(limit, 10)]}


def numbered(page: int = 1):
    return {"rows": ROWS[(page - 1) * 10 :][:10], "meta": {"page": page, "totalPages": 3}}


def cursor(cursor: str | None = None):
    at = int(cursor or 0)
    return {"members": ROWS[at:][:10], "response_metadata": {"next_cursor": str(at + 10) if at < 15 else ""}}


def linked(page_token: str | None = None):
    at = int(page_token or 0)
    return {"value": ROWS[at:][:10], "next": f"https://api.example/rows?pageToken={at + 10}" if at < 15 else None}


def after_the_last(starting_after: str | None = None):
    at = int(starting_after[1:]) + 1 if starting_after else 0
    return {"data": ROWS[at:][:10], "has_more": at < 15}


def ignoring(page: int = 1):
    return ROWS


def refusing_more(page: int = 1):
    if page > 5:
        raise LookupError("404 no such page")
    return ROWS[(page - 1) * 5 :][:5]


def from_zero(page: int | None = None):
    return {"content": ROWS[(page or 0) * 10 :][:10], "totalPages": 3}


def from_one(page: int | None = None):
    return {"content": ROWS[((page or 1) - 1) * 10 :][:10], "totalPages": 3}


def scim(startIndex: int | None = None):
    return {"Resources": ROWS[(startIndex or 1) - 1 :][:10], "totalResults": 25}


def beside_columns(cursor: Annotated[str, "From the last update of the candidates"] = "0"):
    at = int(cursor)
    return {"columns": ["x"] * 40, "orders": ROWS[at:][:10], "next_cursor": str(at + 10) if at < 15 else None}


ROWS_OF = "got if isinstance(got, list) else [v for v in got.values() if isinstance(v, list) and v[0] != 'x'][0]"


async def answer(model, function, *cells, **settings):
    model.says(*map(cell, cells))
    async with Agent(tools=[tool(function, name="rows", risk="read")], **settings) as agent:
        return await agent.invoke("Go")


@pytest.mark.parametrize(
    ("function", "calls"),
    [
        (bare, 3),
        (unknown_size, 6),
        (counted, 3),
        (numbered, 3),
        (cursor, 3),
        (linked, 3),
        (after_the_last, 3),
        (ignoring, 2),
        (from_zero, 3),
        (from_one, 4),
        (scim, 3),
        (beside_columns, 3),
        (refusing_more, 6),
    ],
)
async def test_a_call_that_names_no_page_gets_them_all(model, function, calls):
    run = await answer(model, function, f"got = rows()\nfinal_answer({ROWS_OF})")

    assert (run.answer, run.usage.calls) == (ROWS, calls)


async def test_gathered_calls_each_get_all_their_pages(model):
    code = (
        "import asyncio\nfinal_answer([len(each) for each in await asyncio.gather(rows(), rows(per_page=4), rows())])"
    )

    assert (await answer(model, bare, code)).answer == [25, 4, 25]


async def test_code_that_pages_by_hand_gets_no_row_twice(model):
    code = """
found = rows()["rows"]
for page in (2, 3):
    found += rows(page=page)["rows"]
final_answer(found)"""

    assert (await answer(model, numbered, code)).answer == ROWS


async def test_an_answer_from_a_page_that_the_server_cut_short_goes_back(model):
    run = await answer(model, counted, *(f"final_answer(len(rows({it})['results']))" for it in ("limit=500", "")))

    assert run.answer == 25
    assert "The next page is at offset=10" in model.last_told


async def test_a_page_that_fails_is_an_error_and_never_a_short_list(model):
    def failing(page: int = 1):
        if page == 2:
            raise RuntimeError("it broke")
        return numbered(page)

    await answer(model, failing, "final_answer(rows())", "final_answer(None)")

    assert "Page 2 failed: it broke" in model.last_told


async def test_an_endless_list_stops_and_says_so(model):
    def endless(cursor: str = ""):
        return {"items": [cursor], "next_cursor": cursor + "x"}

    run = await answer(model, endless, "print(len(rows()['items']))", "final_answer(None)")

    assert run.usage.calls == 50
    assert "gave 50 items, and has more" in model.last_told


async def test_it_can_be_switched_off(model):
    run = await answer(model, bare, "final_answer(len(rows()))", mode="custom", switches={"paginate": False})

    assert run.answer == 10


async def test_pages_are_replayed_and_not_read_again(model, tmp_path):
    def send(n: int):
        return n

    model.says(cell("found = rows()"), cell("final_answer(send(len(found + rows())))"))
    async with Agent(tools=[tool(bare, name="rows", risk="read"), tool(send, risk="external")]) as agent:
        run = await agent.invoke("Go")
        await agent.approve(run.approvals[0].id)
        with sqlite3.connect(tmp_path / "home" / "stepwell.db") as database:
            database.execute("DELETE FROM snapshots")
        database.close()
        run = await agent.resume(run.run_id)

    assert (run.answer, run.usage.calls) == (50, 7)


def summed(page: int = 1):
    return {"sum": 3 * (page == 1), "items": [1, 1, 1] * (page == 1)}


def document(page: int = 1):
    return {"text": f"Page {page}", "headings": [f"H{page}"], "total_pages": 3}


def since(start: int = 1_700_000_000, limit: int = 3):
    return [start, start + 1, start + 2]


def single(page: int = 1):
    return [[1, 2]][page - 1]


@pytest.mark.parametrize("function", [summed, document, since, single])
async def test_what_is_no_list_of_several_pages_comes_as_it_is(model, function):
    assert (await answer(model, function, "final_answer(rows())")).answer == function()


async def test_lists_beside_the_items_are_whole_too(model):
    def included(page: int = 1):
        return {"data": [page], "included": [{"id": 0}, {"id": page}], "meta": {"total_pages": 2}}

    got = (await answer(model, included, "final_answer(rows())")).answer

    assert (got["data"], got["included"]) == ([1, 2], [{"id": 0}, {"id": 1}, {"id": 2}])


async def test_an_error_in_place_of_a_page_is_raised(model):
    def limited(cursor: str = ""):
        return {"ok": False, "error": "ratelimited"} if cursor else {"members": [1], "next_cursor": "a"}

    await answer(model, limited, "final_answer(rows())", "final_answer(None)")

    assert "Page 2 failed: it gave {'ok': False, 'error': 'ratelimited'}" in model.last_told
