"""An answer's sources. Each is a passage that the journal shows to have been retrieved, whatever the model claims."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pydantic import ValidationError
from pydantic_core import from_json

from stepwell_protocol.base import Json, leaves
from stepwell_protocol.events import CallFinished
from stepwell_protocol.knowledge import READ, SEARCH, Passage
from stepwell_protocol.teams import call_id
from stepwell_search.text import terms
from stepwell_store import documents, journal, runs
from stepwell_store.transaction import Tx

MOST_SOURCES = 20
DRAWN = 0.5
"""The share of a sentence's words that a passage must have, to count as a source that is not cited."""

# Neither a link nor a list of strings.
_BRACKETS = re.compile(r"\[(?!\s*[\"'])([^\[\]\n]{1,400})\](?!\()")
_FILE = re.compile(r"(?i)\S\.(pdf|docx|xls[xm]|pptx|html?|md|markdown|csv|tsv|txt|png|jpe?g|tiff?|bmp|webp)\b")
_PAGES = re.compile(
    r"(?i)^\W*(?:(?:pages|slides|pp)\W*(\d[\d\s,&\u2013-]*(?:and \d+)?)|[^\W\d]*\W*(\d+(?:[\u2013-]\d+)?))"
)
_RANGE = re.compile(r"(\d{1,9})(?:\s*[\u2013-]\s*(\d{1,9}))?")
_SENTENCE = re.compile(r"(?<=[.?!])\s+|[\n\u3002]")


def passages_in(result: Json) -> list[Passage]:
    """None where a tool of the agent's own has the same name, and returns something else."""
    with suppress(ValidationError, TypeError):
        return [Passage.model_validate(each) for each in result]
    return []


def retrieved(tx: Tx, run_ids: Iterable[str]) -> list[Passage]:
    """By these runs, and as the sources of the runs that they have started. None of a deleted document."""
    found: list[Passage] = []
    for run_id in reversed([*run_ids]):
        for (cell, call), end in sorted(journal.outcomes(tx, run_id).items()):
            if end.tool in (SEARCH, READ):
                events = journal.read_call(tx, run_id, cell, call)
                found += [it for each in events if isinstance(each, CallFinished) for it in passages_in(each.result)]
            elif end.wrote is not None and (child := runs.find(tx, call_id(run_id, cell, call))):
                found += passages_in(from_json(child.sources or "[]"))
    deleted = {name for name in {each.document_id for each in found} if documents.get(tx, name) is None}
    return [each for each in dict.fromkeys(found) if each.document_id not in deleted]


def unfounded(answer: Json, passages: Sequence[Passage]) -> list[str]:
    """The citations of a file, or of a place in it, from which nothing was retrieved."""
    return [f"[{each}]" for each in _citations(_text(answer)) if _FILE.search(each) and not _meant(each, passages)]


def sources(answer: Json, passages: Sequence[Passage]) -> list[Passage]:
    """For each citation the passage that fits it best; or, with none, for each sentence."""
    text = _text(answer)
    sentences = [words for each in _SENTENCE.split(_BRACKETS.sub("", text))[:500] if (words := {*terms(each)})]
    held = {each: {*terms(each.text)} for each in passages}
    drawn = [max(passages, key=lambda each: len(words & held[each]), default=None) for words in sentences]
    drawn = [
        it for it, words in zip(drawn, sentences, strict=True) if it and len(words & held[it]) > DRAWN * len(words)
    ]
    said, cited = set[str]().union(*sentences), list[Passage]()
    for meant in (group for each in _citations(text) for group in _meant(each, passages)):
        cited += [each for each in meant if each in drawn] or [max(meant, key=lambda each: len(said & held[each]))]
    return [*dict.fromkeys(cited or filter(None, drawn))][:MOST_SOURCES]


def _text(answer: Json) -> str:
    return "\n".join(value for _, value in leaves(answer))


def _citations(text: str) -> list[str]:
    """One pair of brackets may hold several."""
    found: list[str] = []
    for inside in _BRACKETS.findall(text):
        parts = [each.strip() for each in inside.split(";")]
        found += parts if all(map(_FILE.search, parts)) else [inside]
    return [*dict.fromkeys(found)]


def _meant(citation: str, passages: Sequence[Passage]) -> list[list[Passage]]:
    """For each page that it names, or else for itself, the passages that it may mean."""
    if exact := [each for each in passages if each.citation.casefold() == f"[{citation}]".casefold()]:
        return [exact]
    for name in sorted({it for each in passages for it in (each.name, each.filename)}, key=len, reverse=True):
        if found := re.search(rf"(?i)(?<![\w.-]){re.escape(name)}(?![\w-])", citation):
            its = [each for each in passages if name in (each.name, each.filename)]
            return _at(citation[found.end() :].strip(" ,:#()"), its)
    return []


def _at(place: str, its: list[Passage]) -> list[list[Passage]]:
    if not place or not any(each.page or each.section for each in its):
        return [its]
    if any(each.page for each in its) and (pages := _PAGES.search(place)):
        spans = [(int(first), int(last or first)) for first, last in _RANGE.findall(pages[1] or pages[2])]
        found = [sorted({it.page for it in its if first <= (it.page or 0) <= last}, key=str) for first, last in spans]
        return [[it for it in its if it.page == page] for each in found for page in each] if all(found) else []
    said = re.sub(r"^(section|sheet)\W+|[\"']", "", place.casefold())
    named = [it for it in its if it.section and (said in it.section.casefold() or it.section.casefold() in said)]
    return [named] if named else []
