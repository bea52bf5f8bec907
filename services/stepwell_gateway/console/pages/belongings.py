"""An agent's documents, routines and memory."""

from fastapi import Response

from stepwell_gateway.console.doors import filled
from stepwell_gateway.console.visits import Visitor, new_router, or_fault
from stepwell_protocol.api import AgentCard
from stepwell_protocol.knowledge import Document, Found, Ingestion
from stepwell_protocol.memory import Memory
from stepwell_protocol.routines import Routine, Schedule

SHOWN = 100

router = new_router()


@router.get("/knowledge")
async def knowledge(visit: Visitor, agent: str = "", q: str = "") -> Response:
    agents, chosen = await visit.agents(agent, drafts=True)
    if chosen is None:
        return visit.show("no_agent.html", section="knowledge")
    api, draft = visit.api, not chosen.live
    documents = await api.every(Document, "/knowledge", 100_000, agent=chosen.name, draft=draft)
    jobs = await api.every(Ingestion, "/knowledge/ingestions", agent=chosen.name, draft=draft)
    asked = {"agent": chosen.name, "draft": draft, "query": q}
    found, fault = await or_fault(api.post(Found, "/knowledge/search", asked)) if q.strip() else (None, "")
    latest = {each.path: each for each in reversed(jobs)}.values()
    return visit.show(
        "knowledge.html",
        agents=agents,
        agent=chosen,
        q=q,
        documents=[each for each in documents if _fits(q, each.path, each.title)],
        total=len(documents),
        busy=sorted((each for each in latest if not each.is_over), key=lambda each: each.status != "running"),
        failed=[each for each in latest if each.status == "failed"][::-1],
        found=found,
        fault=fault,
        most=SHOWN,
    )


@router.get("/routines")
async def routines(visit: Visitor, agent: str = "", q: str = "") -> Response:
    agents, chosen = await visit.agents(agent)
    if chosen is None:
        return visit.show("no_agent.html", section="routines")
    live = await visit.api.every(Routine, "/routines", agent=chosen.name)
    fitting = [each for each in live if _fits(q, each.name, each.description, *each.tasks)]
    schedules = await visit.api.every(Schedule, "/schedules", agent=chosen.name)
    return visit.show(
        "routines.html", agents=agents, agent=chosen, q=q, routines=fitting, schedules=schedules, most=SHOWN
    )


@router.get("/memory")
async def memory(visit: Visitor, agent: str = "", q: str = "", user: str = "") -> Response:
    agents, chosen = await visit.agents(agent)
    if chosen is None:
        return visit.show("no_agent.html", section="memory")
    card = await visit.api.get(AgentCard, filled("/agents/{}", chosen.name))
    notes = await visit.api.every(Memory, "/memory", agent=chosen.name, user=user.strip())
    fitting = [each for each in notes if _fits(q, each.text, each.kind)]
    return visit.show("memory.html", agents=agents, agent=chosen, q=q, user=user, card=card, notes=fitting, most=SHOWN)


def _fits(words: str, *texts: str) -> bool:
    whole = " ".join(texts).casefold()
    return all(each in whole for each in words.casefold().split())
