"""Random programs, crashes and decisions, in runs that share a budget. The test keeps its own account of each."""

import asyncio
import random
import sys
from collections import Counter

import pytest

from stepwell import Agent, StepwellError, tool
from tests.outside import cell

POINTS = ("cell.started", "intent.before", "intent.committed", "call.sent", "result.committed", "cell.ended")
RUNS, QUICK, ALL = "ABC", 12, 300


class Crash(Exception):
    pass


class Fuse:
    """Ends a run's hold at a point, with nothing after that point done. `test_crashes` does it with SIGKILL."""

    def __init__(self):
        self.left, self.blown = Counter(), 0

    def __call__(self, event, args):
        if event == "stepwell.point" and self.left[args[0]]:
            self.left[args[0]] -= 1
            if not self.left[args[0]]:
                self.blown += 1
                raise Crash


@pytest.fixture(scope="module")
def fuse():
    sys.addaudithook(made := Fuse())
    yield made
    made.left.clear()


class World:
    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.ceiling, self.daily = chance.randint(4, 14), chance.randint(8, 30)
        self.made, self.granted, self.retried, self.seen = Counter(), Counter(), Counter(), Counter()
        self.left_out = set()
        self.programs = {run: [self.program(run, part) for part in range(2)] for run in RUNS}

    def agent(self):
        def refund(ref: str) -> None:
            self.made["refund", ref] += 1

        def pay(ref: str) -> None:
            self.made["pay", ref] += 1

        def wipe(ref: str) -> None:
            self.made["wipe", ref] += 1

        def look(ref: str) -> str:
            """Now and then it gives something else, so that a call turns out unlike its preview."""
            return ref[0] + self.chance.choice("1112")

        tools = [tool(refund, risk="financial"), pay, wipe, tool(look, risk="read")]
        return Agent(tools=tools, deny=["wipe"], budget={"ceiling": self.ceiling}, daily_budget={"ceiling": self.daily})

    def program(self, run, part):
        def call(place):
            refund = f"refund('{run}{self.chance.choice('123')}')"
            calls = [refund, f"refund(look('{run}'))", f"pay('{run}{part}{place}')", f"wipe('{run}')"]
            return self.chance.choices(calls, (8, 3, 5, 0.5))[0]

        lines = ["import asyncio"]
        for line in range(self.chance.randint(1, 4)):
            one, other = call(f"{line}a"), call(f"{line}b")
            forms = [one, f"await asyncio.gather({one}, {other})", f"try: {one}\nexcept BaseException: {other}"]
            lines.append(self.chance.choice([*forms, f"for _ in range(2): refund('{run}1')"]))
        return cell("\n".join([f"# Part {part}", *lines]))

    def reply(self, messages):
        programs, turn = self.programs[messages[1]["content"]], len(messages) // 2 - 1
        return programs[turn] if turn < len(programs) else "Done."

    async def decide(self, agent, approval):
        """Two people at once, who may not agree."""
        outcomes = await asyncio.gather(*(self.one_decides(agent, approval) for _ in range(self.chance.randint(1, 2))))
        assert sum(outcomes) <= 1

    async def one_decides(self, agent, approval):
        chance, call = self.chance, (approval.tool, approval.args["ref"])
        listed = approval.preview.calls if approval.preview else ()
        ways = ["approve", "edit", "deny", *["some"] * 4 * bool(listed)]
        way = chance.choice(["happened", "retry"] if approval.kind == "in_doubt" else ways)
        skip = [each.number for each in listed if chance.random() < 0.3]
        pending = {each.id for each in await agent.approvals()}
        try:
            match way:
                case "happened" | "retry":
                    await agent.resolve(approval.id, way)
                    self.granted[call] += way == "retry"
                    self.retried[call] += way == "retry"
                case "deny":
                    await agent.deny(approval.id)
                case "approve" | "edit":
                    ref = call[1] + "-edited" * (way == "edit")
                    await agent.approve(approval.id, args={"ref": ref} if way == "edit" else None)
                    self.granted[call[0], ref] += 1
                case "some":
                    await agent.approve(approval.id, skip=skip)
                    for each in (each for each in listed if each.approval_id in (None, *pending)):
                        if each.number in skip:
                            self.left_out.add((each.tool, each.args["ref"]))
                        else:
                            self.granted[each.tool, each.args["ref"]] += 1
        except StepwellError as error:
            assert error.code == "conflict"
            self.seen["lost"] += 1
            return False
        self.seen[way] += 1
        return True

    def check(self):
        for (name, ref), count in self.made.items():
            assert name != "wipe"
            unasked = name == "pay" and not ref.endswith("edited") and (name, ref) not in self.left_out
            assert count <= self.granted[name, ref] + unasked, (name, ref)
        charged = self.made - self.retried
        assert charged.total() <= self.daily
        for run in RUNS:
            assert sum(count for (_, ref), count in charged.items() if ref[0] == run) <= self.ceiling


async def play(world, model, fuse):
    model.always, chance = world.reply, world.chance
    async with world.agent() as agent:
        runs = await asyncio.gather(*map(agent.invoke, RUNS))
    for _ in range(100):
        if not (going := [run for run in runs if run.status != "done"]):
            return runs
        assert all(run.status == "waiting" or "Crash" in run.error for run in going), going
        async with world.agent() as agent:
            for approval in await agent.approvals():
                if chance.random() < 0.7:
                    await world.decide(agent, approval)
            if chance.random() < 0.5:
                fuse.left[chance.choice(POINTS)] = chance.randint(1, 3)
            runs = await asyncio.gather(*(agent.resume(run.run_id) for run in going))
        fuse.left.clear()
        world.check()
    raise AssertionError("The runs never ended.")


@pytest.mark.parametrize("seeds", [range(QUICK), pytest.param(range(QUICK, ALL), marks=pytest.mark.slow)], ids=len)
async def test_no_order_runs_a_denied_call_overspends_or_uses_an_approval_twice(
    model, fuse, tmp_path, monkeypatch, seeds
):
    seen = Counter()
    for seed in seeds:
        print("seed", seed)
        monkeypatch.setenv("STEPWELL_HOME", str(tmp_path / str(seed)))
        await play(world := World(seed), model, fuse)
        world.check()
        async with world.agent() as agent:
            assert (await agent.verify_audit()).breaks == []
        seen += world.seen + Counter(made=world.made.total())
    told = " ".join(messages[-1]["content"] for messages in model.prompts)
    assert fuse.blown and {"approve", "edit", "deny", "some", "lost", "made"} <= seen.keys()
    assert all(words in told for words in ("deny list", "today's budget", "its budget", "left out"))
