"""A cell that runs ahead for a preview."""

import random

import pytest

from stepwell_protocol.sandbox import UNKNOWN
from tests.sandbox.driver import run
from tests.sandbox.parity import programs
from tests.sandbox.shop import TOOLS as SHOP

TOOLS = {"send": lambda value=None: UNKNOWN, "read": lambda value=None: [1, 2]}
PROGRAMS = [each for each in programs() if not each.refused]
SAMPLE = random.Random(6).sample(range(len(PROGRAMS)), 60)


@pytest.mark.parametrize(
    "look",
    [
        "r['id']",
        "r.get('id')",
        "if r: pass",
        "x = 1 if r else 2",
        "while not r: pass",
        "for row in r: pass",
        "x = r is None",
        "x = r or 5",
        "a, b = r",
        "total = 0; total += r",
        "x = len(r)",
        "x = isinstance(r, Exception)",
        "x = all([r, True])",
        "x = any(each for each in [r])",
        "kept = [r]; x = sum(kept)",
        "kept = [r]; x = None in kept",
        "kept = [r]; x = kept.count(None)",
        "kept = {'a': [r]}; x = kept['a'][0]['id']",
        "x = [each['id'] for each in [r]]",
        "x = str(r).startswith('{')",
        "x = f'{r}'[:8]",
        "x = {'a': 1}.get(r)",
        "def ok(reply): return reply['ok']\nok(r)",
        "try: r['id']\nexcept BaseException: pass",
    ],
)
async def test_it_stops_where_it_would_look_at_a_result_that_is_not_known(sandbox, look):
    done = await run(sandbox, f"r = send(1)\n{look}\nsend(2)", TOOLS, ahead=True)
    assert (done.values, done.ended.outcome) == ([[1]], "stopped")
    assert done.ended.error == "line 2 uses the result of a call that is not yet made"


@pytest.mark.parametrize(
    "keep",
    [
        "print(r, f'sent {r}')",
        "kept = []; kept.append(r); n = len(kept)",
        "kept = {}; kept['a'] = r; x = 'a' in kept",
        "kept = [(1, r)]\nfor n, each in kept: print(n + 1, each)",
        "def note(reply): print(reply)\nnote(r)",
        "import time; time.sleep(25)",
        "import json; print(json.dumps({'r': r}))",
    ],
)
async def test_it_may_keep_or_print_such_a_result(sandbox, keep):
    done = await run(sandbox, f"r = send(1)\n{keep}\nsend(2)", TOOLS, ahead=True)
    assert (done.values, done.ended.outcome) == ([[1], [2]], "ok")


@pytest.mark.parametrize(
    ("code", "more_may_follow"),
    [
        ("rs = [send(n) for n in read()]\nfinal_answer(sum(r['amount'] for r in rs))", False),
        ("def go(n): return send(n)\nrs = [go(1)]\nprint(rs[0].get('id'))", False),
        ("def go(n): return send(n)\nr = go(1)\nif r: go(2)", True),
        ("go = send\nr = go(1)\nif r: go(2)", True),
    ],
)
async def test_a_look_after_the_last_call_cuts_nothing_short(sandbox, code, more_may_follow):
    ended = (await run(sandbox, code, TOOLS, ahead=True)).ended
    assert (ended.outcome, bool(ended.error)) == ("stopped", more_may_follow)


@pytest.mark.parametrize(
    "program",
    [pytest.param(it, id=it.name, marks=() if n in SAMPLE else pytest.mark.slow) for n, it in enumerate(PROGRAMS)],
)
async def test_while_all_results_are_known_it_does_what_the_cell_does(sandbox, program):
    real, ahead = [await run(sandbox, program.code, SHOP, ahead=each) for each in (False, True)]
    assert ahead.waves == real.waves
    assert ahead.ended.model_dump(include={"outcome", "output", "answer"}) == real.ended.model_dump(
        include={"outcome", "output", "answer"}
    )
