"""A screen as lines for a model, within a budget of tokens."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepwell_protocol.wording import short, tokens
from stepwell_screens.elements import Element, Refusal, Screen, loosely
from stepwell_screens.targets import Refs

PIECE = 240
"""Characters. A longer text goes on in further lines, so that a page can end within it."""
AROUND = 12
"""How many elements within a match are shown with it."""
_REF_TOKENS, _FOOT_TOKENS = 7, 45
_PLAIN = ("text", "row", "cell")


@dataclass(frozen=True)
class Line:
    element: Element
    text: str
    indent: int = 0
    goes_on: bool = False

    def shown(self, screen: Screen, refs: Refs) -> str:
        return " " * self.indent + ("..." if self.goes_on else refs.show(screen, self.element)) + f" {self.text}"

    @property
    def cost(self) -> int:
        return tokens(self.text) + _REF_TOKENS


def said(element: Element, *, detail: bool = False) -> str:
    """Always one line, so that no text of a page can pass for another element."""
    is_plain = element.role in _PLAIN
    parts = [element.role + ":" * (is_plain and bool(element.name))]
    parts += [" ".join(element.name.split()) if is_plain else _quoted(element.name)] * bool(element.name)
    parts += [f"= {_quoted(element.value)}"] if element.value else []
    parts += [f"[{', '.join(element.states)}]"] * bool(element.states)
    parts += [f"({' '.join(element.note.split())})"] * bool(element.note)
    if detail:
        parts += [" ".join(element.detail.split())] * bool(element.detail)
        parts.append("at {:g},{:g} size {:g}x{:g}".format(*(round(each, 1) for each in element.box)))
    return " ".join(parts)


def look(
    screen: Screen,
    refs: Refs,
    budget: int,
    *,
    page: int = 1,
    search: str = "",
    within: Element | None = None,
    detail: bool = False,
) -> str:
    pool = [within, *screen.below(within)] if within else screen.elements
    shown = [each for each in pool if each is within or _is_shown(each, detail, within)]
    head = heading(screen)
    if search.strip():
        matches = _matches(screen, pool, shown, search)
        head.append(f"{len(matches):,} match {_quoted(short(search, 80))}." if matches else "Nothing matches.")
        shown = _in_context(screen, matches, shown)
    pages = _paged([*_lines(screen, shown, detail)], max(budget - tokens("\n".join(head)) - _FOOT_TOKENS, 100))
    if not 1 <= page <= len(pages):
        raise Refusal(f"There is no page {page}: this look has {len(pages)}. Ask for one of those.", "ValueError")
    lines = pages[page - 1]
    if page > 1 and (header := _header(screen, lines[0].element)) and header is not lines[0].element:
        lines = [Line(header, short(said(header), PIECE), lines[0].indent), *lines]
    more = f" For more, look with page={page + 1}, or with search." * (page < len(pages))
    foot = [f"Page {page} of {len(pages)}.{more}"] * (len(pages) > 1)
    return "\n".join([*head, *(each.shown(screen, refs) for each in lines), *foot])


def heading(screen: Screen) -> list[str]:
    return [" ".join(f"# {short(screen.title, 100)} {short(screen.url, 200)}".split()), *screen.notes]


def _is_shown(element: Element, detail: bool, within: Element | None) -> bool:
    if element.role == "option" and within and within.role in ("combobox", "listbox"):
        return True
    return not element.quiet or (detail and bool(element.detail or element.role == "cell"))


def _matches(screen: Screen, pool: Sequence[Element], shown: Sequence[Element], search: str) -> list[Element]:
    """The whole phrase as words, or else anywhere, or else each of its words."""
    visible, phrase = {each.key for each in shown}, loosely(search) or search
    texts = [
        (each, loosely(f"{each.role} {each.name} {each.value or ''}"))
        for each in pool
        if each.key in visible or each.role == "option"
    ]
    whole = re.compile(rf"(?<!\w){re.escape(phrase)}(?!\w)")
    found = [each for each, text in texts if whole.search(text)] or [each for each, text in texts if phrase in text]
    found = found or [each for each, text in texts if all(word in text for word in phrase.split())]
    keys = {each.key for each in found}
    return [it for it in found if not any(each.key in keys and each.role == "row" for each in screen.above(it))]


def _in_context(screen: Screen, matches: Sequence[Element], shown: Sequence[Element]) -> list[Element]:
    """With what holds them, their table's header, and the controls of their own row or item."""
    visible, found = {each.key for each in shown}, {each.key: each for each in matches}
    for match in matches:
        above = [*screen.above(match)]
        record = next((each for each in (match, *above) if each.role in ("row", "listitem", "article")), match)
        inner = [each for each in screen.below(record) if each.key in visible][:AROUND]
        extra = [*above, *inner, *filter(None, [_header(screen, match)])]
        found |= {each.key: each for each in extra if each.key in visible}
    return sorted(found.values(), key=screen.place)


def _header(screen: Screen, element: Element) -> Element | None:
    if table := next((each for each in screen.above(element) if each.role == "table"), None):
        at = screen.place(table) + 1
        return next((it for it in screen.elements[at : at + 9] if it.role == "row" and "header" in it.states), None)
    return None


def _lines(screen: Screen, elements: Sequence[Element], detail: bool) -> Iterator[Line]:
    indents: dict[str, int] = {}
    for element in elements:
        indent = next((indents[each.key] + 1 for each in screen.above(element) if each.key in indents), 0)
        indents[element.key], text = indent, said(element, detail=detail)
        pieces = re.findall(rf"\S.{{0,{PIECE - 1}}}(?= |$)|\S{{1,{PIECE}}}", text) if len(text) > PIECE else [text]
        yield from (Line(element, piece, min(indent, 8), at > 0) for at, piece in enumerate(pieces))


def _paged(lines: Sequence[Line], budget: int) -> list[list[Line]]:
    pages, room = [list[Line]()], budget
    for line in lines:
        if (room := room - (cost := line.cost)) < 0 and pages[-1]:
            pages.append([])
            # A later page may repeat its table's header.
            room = budget - cost - min(budget // 4, PIECE // 2)
        pages[-1].append(line)
    return pages


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\u2028", " ").replace("\u2029", " ")
