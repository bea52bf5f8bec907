"""All that a model is told. The same facts give the same bytes, so that providers' prefix caches hit."""

from collections.abc import Sequence

from stepwell_protocol.events import CallSkipped, CallStarted, RunEnded
from stepwell_protocol.registry import WRONG_ARGUMENTS, Briefing
from stepwell_protocol.sandbox import Ended

_RULES = """\
You do tasks by writing Python in a ```python block. The tools are functions that already exist: call them, never \
define them. You are shown what the code prints, and variables last. Look up facts, ids and addresses with the \
tools, never guess them. Change or send nothing unless the task asks for it. Finish with final_answer(value), or \
reply with no code."""

_EXAMPLE = """\
# An example, with other tools
library_list_books(genre: str = None) -> list[{"id": int, "title": str, "pages": int}]
Task: How many poetry books have over 100 pages?
```python
books = library_list_books(genre="poetry")
final_answer(len([book for book in books if book["pages"] > 100]))
```

# Another example, with other tools
fleet_list_vans(depot: str = None) -> list[{"plate": str, "miles": int}]
garage_book_service(body: {"plate": str, "note": str})
Task: Book a service for the van with the fewest miles.
```python
vans = fleet_list_vans()
van = min(vans, key=lambda van: van["miles"])
booking = garage_book_service(body={"plate": van["plate"], "note": "First check"})
final_answer(booking)
```"""

_SEARCH = """\
find_tools(query: str) -> list[str]
  # There are more tools than you are shown. This searches them by keywords."""

_DESCRIBE = """\
describe_tool(name: str, part: str = "") -> str
  # All of a tool's parameters and fields, where you see only "...". A part is written as in "body.owner"."""

_ASK = """\
ask_user(question: str) -> str
  # Only for what neither the task nor a tool can tell you."""

_PLAN = """\
First write your plan as a short numbered list, with no code. Name each thing that you will change or send. Nothing \
runs until a person has approved it."""

_SHOWN = 20


def system(instructions: str, briefing: Briefing, guides: str) -> str:
    built_in = [*[_DESCRIBE] * briefing.abridged, *[_ASK] * briefing.asks_user]
    tools = "\n".join([*(briefing.stubs if briefing.complete else [_SEARCH]), *built_in])
    apps = "\n".join(["# The apps that your tools are named after", *briefing.apps]) if briefing.apps else ""
    return _paragraphs(
        _RULES, _EXAMPLE, f"# Your tools\n{tools or 'There are none.'}", apps, guides, instructions.strip()
    )


def task(text: str, briefing: Briefing, notes: str, *, plan_first: bool) -> str:
    down = f"These apps cannot be reached now. If the task needs one, say so: {', '.join(briefing.down)}."
    before = _paragraphs("" if briefing.complete else _tools(briefing.stubs), down if briefing.down else "", notes)
    return _paragraphs(before, f"Task: {text}" if before else text, _PLAN * plan_first)


def plan_approved(edited: str | None) -> str:
    approved = f"A person has changed the plan, and approved this one:\n{edited}" if edited else "The plan is approved."
    return _paragraphs(approved, "None of it has run yet. Carry it out now.")


def plan_refused(guidance: str) -> str:
    return _paragraphs(f"A person has refused the plan: {guidance}", "Write a new one, with no code.")


def feedback(
    ended: Ended,
    *,
    denials: Sequence[str],
    writes: Sequence[CallStarted],
    skipped: Sequence[CallSkipped],
    edits: Sequence[CallStarted],
    stubs: Sequence[str],
    described: Sequence[str],
    arrivals: Sequence[str],
    reflect: bool,
) -> str:
    """`writes` are those of a cell that did not finish. `stubs` and `described` are what the model has looked up."""
    variables = [
        f"{each.name}: {each.type}{'' if each.size is None else f' of {each.size}'} = {each.preview}"
        for each in ended.variables
    ]
    return _paragraphs(
        f"Output:\n{ended.output.rstrip()}" if ended.output.strip() else "",
        _outcome(ended, denials),
        _listed("A person changed the arguments, and this is what was sent:", [*map(_call, edits)]),
        _left_out(skipped, answered=ended.outcome == "answered"),
        _done(writes),
        _listed("Variables:", variables),
        _tools([stub for stub in stubs if stub.partition("(")[0] + "(" not in ended.output]),
        *[text for text in described[-3:] if text not in ended.output],
        _listed("These tools are new, or have changed:", arrivals),
        "Say in one sentence why that did not get you further, then try another way." if reflect else "",
    )


def repeated(writes: Sequence[CallStarted]) -> str:
    advice = "Nothing ran: you have just run this code. If the task needs its calls again, say why in a comment in it."
    return _paragraphs(advice, _done(writes))


def unfinished(ending: RunEnded, done: Sequence[CallStarted], doubted: Sequence[CallStarted]) -> str:
    return _paragraphs(
        f"That task did not finish ({ending.status}). Leave it unless asked again.",
        _done(done),
        _listed("Sent, but nobody knows whether it took effect. Check before you repeat it:", [*map(_call, doubted)]),
    )


def _outcome(ended: Ended, denials: Sequence[str]) -> str:
    match ended.outcome:
        case "ok":
            return "" if ended.output.strip() else "The code ran, and printed nothing."
        case "answered":
            return f"You answered: {_short(repr(ended.answer), 500)}"
        case "refused":
            return f"None of the code ran. {ended.error}"
        case "error":
            return f"The code failed. {ended.error}"
        case "limit":
            return f"The code was stopped, and what it did to variables is undone. {ended.error}"
        case "stopped" if all(f"was denied: {WRONG_ARGUMENTS}" in denial for denial in denials):
            return _listed("The code was stopped, and this call was not made. Correct its arguments.", denials)
        case "stopped":
            return _listed("The code was stopped. Do not repeat a denied call, or look for a way around it.", denials)


def _left_out(skipped: Sequence[CallSkipped], *, answered: bool) -> str:
    title = f"A person left out these calls ({len(skipped)}). They were not sent, and returned None. Do not make them:"
    again = "So your answer was not passed on. Make no call again, and answer anew, saying what was left out."
    return _paragraphs(_listed(title, [*map(_call, skipped)]), again * answered) if skipped else ""


def _done(writes: Sequence[CallStarted]) -> str:
    return _listed(f"Already done, and not to be repeated ({len(writes)}):", [*map(_call, writes)])


def _tools(stubs: Sequence[str]) -> str:
    return "\n".join(["Tools that may fit:", *stubs]) if stubs else ""


def _call(call: CallStarted | CallSkipped) -> str:
    return _short(f"{call.tool}({', '.join(f'{name}={value!r}' for name, value in call.args.items())})", 300)


def _listed(title: str, lines: Sequence[str]) -> str:
    if len(lines) > _SHOWN:
        lines = [*lines[: _SHOWN // 2], f"... {len(lines) - _SHOWN} more ...", *lines[-_SHOWN // 2 :]]
    return "\n".join([title, *lines]) if lines else ""


def _short(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "..."


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
