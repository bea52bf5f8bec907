"""The cell of a supervisor whose agents work in turn. No model writes it."""

from itertools import pairwise

from stepwell_planner import prompts
from stepwell_protocol.base import digest
from stepwell_protocol.events import RunCreated
from stepwell_protocol.runs import Version
from stepwell_protocol.teams import tool_for
from stepwell_store import meters
from stepwell_store.transaction import Tx

_SEQUENCE = """\
given["previous"] = answer
before = "The agent " + {name!r} + " has had this task before you. Its answer, which is the variable `previous`: "
answer = {tool}(before + str(answer)[:4000] + "\\n\\nDo your part of the task.\\n\\n" + task, given)"""
_FIRST_FREE = """\
for agent in [{tools}]:
    try:
        final_answer(agent(task, given))
    except ConnectionError as error:
        unreachable = error
raise unreachable"""


def program(version: Version, created: RunCreated, earlier: list[str], turn: int) -> str:
    """`earlier` are the thread's tasks and answers. An agent that was never reached passes its turn on."""
    names = [*version.config.agents]
    task = prompts.paragraphs(prompts.listed("Earlier in this conversation:", earlier[-3:]), created.task)
    given = ", ".join(f"{name!r}: {name}" for name in created.variables)
    lines = [f"given = {{{given}}}", f"task = {task!r}"]
    if version.config.routing == "round_robin":
        order = names[turn % len(names) :] + names[: turn % len(names)]
        return "\n".join([*lines, _FIRST_FREE.format(tools=", ".join(map(tool_for, order)))])
    lines.append(f"answer = {tool_for(names[0])}(task, given)")
    lines += [_SEQUENCE.format(name=before, tool=tool_for(name)) for before, name in pairwise(names)]
    return "\n".join([*lines, "final_answer(answer)"])


def next_turn(tx: Tx, version: Version) -> int:
    """Counted for the agent, over all of its threads and replicas."""
    locked = meters.lock(tx, version.tenant, [digest(["turn", version.config.name, *version.config.agents])])
    [meter] = locked.values()
    turn = int(meter.used(tx.now))
    meter.amounts = [[tx.now + meters.LASTING, turn + 1]]
    meters.save(tx, version.tenant, locked)
    return turn
