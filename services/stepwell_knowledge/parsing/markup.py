"""HTML, and Markdown by way of it.

Docling's HTML backend takes time by the square of a page's length, 15 s for 3,200 lines, and the base install lacks it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from html import escape
from html.parser import HTMLParser

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_core import StateCore

from stepwell_knowledge.parsing import grids
from stepwell_knowledge.parsing.blocks import Block, Heading, Paragraph, Parsed, Table
from stepwell_knowledge.parsing.marks import Mark, marked


def _set(tags: str) -> frozenset[str]:
    return frozenset(tags.split())


_HEADINGS, _LISTS, _CELLS = _set("h1 h2 h3 h4 h5 h6"), _set("ul ol"), _set("td th")
_VOID = _set("area base br col embed hr img input link meta source track wbr")
_UNSEEN = _set("script style template noscript svg iframe select nav title xml")
_BLOCKS = _set("address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure")
_BLOCKS |= _set("footer form header hr legend li main p pre section summary table tr") | _HEADINGS | _LISTS | _CELLS
_INLINE = _set("a abbr b code del em font i ins kbd mark picture s small span strong sub sup tbody tfoot thead u")
_MARKS: dict[str, Mark] = {"sup": "raised", "sub": "lowered", "s": "struck", "del": "struck", "strike": "struck"}
_STYLES: dict[str, Mark] = {"line-through": "struck", "vertical-align:super": "raised", "vertical-align:sub": "lowered"}
_KNOWN = _BLOCKS | _INLINE | _VOID | _UNSEEN | set(_MARKS)
_TAG = re.compile(r"<(/?)([A-Za-z][^\s<>/]*)[^<>]*>")
# A start tag ends an open element of the first set, unless one of the second lies between.
_ENDS = dict.fromkeys(_BLOCKS, (_set("p"), _CELLS)) | dict.fromkeys(_CELLS, (_CELLS, _set("table")))
_ENDS |= {"li": (_set("li"), _LISTS | _CELLS), "tr": (_set("tr"), _set("table"))}
_ENDS |= dict.fromkeys(("dt", "dd"), (_set("dt dd"), _set("dl"))) | {"tbody": (_set("thead"), _set("table"))}
_DEEPEST = 150
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n([\w\"'-]+ *[:=].*?)\n(\1|\.\.\.)[ \t]*(\n|$)", re.DOTALL)


@dataclass
class _Node:
    tag: str
    attributes: dict[str, str | None] = field(default_factory=dict)
    children: "list[_Node | str]" = field(default_factory=list)
    closed: bool = False
    """By its own end tag."""

    @property
    def mark(self) -> Mark:
        style = (self.attributes.get("style") or "").replace(" ", "").lower()
        return _MARKS.get(self.tag) or next((mark for sign, mark in _STYLES.items() if sign in style), "")

    def find(self, tags: frozenset[str]) -> "Iterator[_Node]":
        """The outermost of those."""
        for child in self.children:
            if isinstance(child, _Node):
                yield from [child] if child.tag in tags else child.find(tags)

    def number(self, attribute: str) -> int:
        given = self.attributes.get(attribute) or ""
        return int(given) if re.fullmatch(r"[1-9][0-9]{0,5}", given) else 1

    def raw(self) -> str:
        return "".join(
            each if isinstance(each, str) else "\n" * (each.tag == "br") + each.raw() for each in self.children
        )


class _Tree(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.open = [_Node("")]
        # Word writes `<![if …]>`, and Python raises on some marked sections.
        self.feed(re.sub(r"<!\[(?!CDATA|endif\]--)[^<>]*>", "", _defused(text)))
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _ENDS:
            self._end(*_ENDS[tag])
        self.open[-1].children.append(node := _Node(tag, dict(attrs)))
        if tag not in _VOID and (len(self.open) < _DEEPEST or tag in ("script", "style")):
            self.open.append(node)

    def handle_endtag(self, tag: str) -> None:
        if ended := self._end(_HEADINGS if tag in _HEADINGS else _set(tag), _set("table")):
            ended.closed = True

    def handle_data(self, data: str) -> None:
        self.open[-1].children.append(data)

    def _end(self, tags: frozenset[str], barriers: frozenset[str]) -> _Node | None:
        for depth in range(len(self.open) - 1, 0, -1):
            if (node := self.open[depth]).tag in tags:
                del self.open[depth:]
                return node
            if node.tag in barriers:
                break
        return None


def _defused(text: str) -> str:
    """A comment or a hidden element that nothing ends becomes text, or it would swallow the rest of the file."""
    ends = {each[1].lower(): each.start() for each in re.finditer(r"</(\w+)", text)} | {"!--": text.rfind("-->")}
    starts = re.compile(rf"<(!--|(?:{'|'.join(_UNSEEN)}|textarea)(?=[\s>])(?![^<>]*/>))", re.IGNORECASE)
    return starts.sub(lambda each: each[0] if ends.get(each[1].lower(), -1) > each.start() else escape(each[0]), text)


def charset(content: bytes) -> str | None:
    found = re.search(rb"<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*[\"']?([\w-]+)", content[: 1 << 14], re.I)
    return found[1].decode() if found else None


def html(text: str) -> Parsed:
    root = _Tree(text).open[0]
    title = next((each.raw() for each in root.find(_set("title svg")) if each.tag == "title"), "")
    return Parsed(blocks=_blocks(root, links=False), title=title)


def markdown(text: str) -> Parsed:
    title, blocks = "", list[Block]()
    if front := _FRONT_MATTER.match(text):
        with suppress(yaml.YAMLError, AttributeError):
            title = given if isinstance(given := yaml.load(front[2], yaml.BaseLoader).get("title"), str) else ""
        blocks, text = [Paragraph(text=front[2])], text[front.end() :]
    # `<account id>` is a placeholder, which a browser would hide.
    page = _TAG.sub(lambda each: each[0] if each[2].lower() in _KNOWN else escape(each[0]), _renderer().render(text))
    body = _blocks(_Tree(page).open[0], links=True)
    tops = [each for each in body if isinstance(each, Heading) and each.level == 1]
    return Parsed(blocks=blocks + body, title=title or (tops[0].text if len(tops) == 1 and body[0] is tops[0] else ""))


@cache
def _renderer() -> MarkdownIt:
    renderer = MarkdownIt("js-default", {"html": True}).disable("strikethrough")
    renderer.block.ruler.at("html_block", _closed_block, {"alt": ["paragraph", "reference", "blockquote"]})
    renderer.core.ruler.push("mentions", _mentions)
    return renderer


def _closed_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line that starts with `<script>` or `<!--` is prose unless that is closed, so what follows stays Markdown."""
    at = state.bMarks[start] + state.tShift[start]
    if state.src.startswith("<!--", at) and state.src.find("-->", at) < 0:
        return False
    if (tag := _TAG.match(state.src, at)) and not tag[1] and tag[2].lower() in _UNSEEN - {"svg"} | {"pre", "textarea"}:
        following = re.compile(rf"<(/?){tag[2]}[\s>]", re.IGNORECASE).search(state.src, tag.end())
        if not (following and following[1]):
            return False
    return html_block(state, start, end, silent)


def _mentions(state: StateCore) -> None:
    """A tag in a sentence is only spoken of if the paragraph never closes it, or if it would hide the words in it."""
    for block in state.tokens:
        inline = (each for each in block.children or [] if each.type == "html_inline")
        tags = [(each, tag[1], tag[2].lower()) for each in inline if (tag := _TAG.match(each.content))]
        closed = {name for _, slash, name in tags if slash} | _VOID | {"li"}
        for token, _, name in tags:
            if name in _UNSEEN - {"svg"} or not (name in closed or token.content.endswith("/>")):
                token.type = "text"


def _blocks(parent: _Node, *, links: bool) -> list[Block]:
    """With `links`, addresses follow the paragraph, where they break no sentence."""
    blocks: list[Block] = []
    run: list[tuple[str, Mark]] = []
    addresses: list[str] = []

    def flush() -> None:
        text = re.sub(r" *\n *", "\n", re.sub(" +", " ", "".join(marked(run)))).strip()
        if text := " ".join([text, *(f"<{each}>" for each in addresses if each not in text)] if text else []):
            blocks.append(Paragraph(text=text))
        run.clear()
        addresses.clear()

    def visit(node: _Node | str, mark: Mark) -> None:
        if isinstance(node, str):
            run.append((re.sub(r"\s+", " ", node), mark))
        elif node.tag in ("br", "img"):
            run.append(("\n" if node.tag == "br" else f" {node.attributes.get('alt') or ''} ", ""))
        elif node.tag in _BLOCKS:
            flush()
            blocks.extend(_struck(each) if mark == "struck" else each for each in _element(node, links))
        elif node.tag not in _UNSEEN or not node.closed:
            if links and (address := node.attributes.get("href") or "").startswith(("http:", "https:")):
                addresses.append(address)
            for child in node.children:
                visit(child, node.mark or mark)

    for child in parent.children:
        visit(child, parent.mark)
    flush()
    return blocks


def _struck(block: Block) -> Block:
    return block if isinstance(block, Table) else block.model_copy(update={"text": marked([(block.text, "struck")])[0]})


def _element(node: _Node, links: bool) -> list[Block]:
    if node.tag in _HEADINGS:
        # One that was never closed holds the rest of the page.
        inner = _blocks(node, links=False)
        text = grids.flat(inner[:1]).rstrip("¶")
        return [Heading(text=text, level=int(node.tag[1])), *inner[1:]] if text else inner[1:]
    if node.tag == "pre":
        return [Paragraph(text=node.raw())]
    # A table that holds headings or tables only lays out the page, unless they sit in a table of data.
    if node.tag == "table" and (any(node.find(_set("table th"))) or not any(node.find(_HEADINGS))):
        inner_tables = [each.tag for each in node.find(_set("table th"))]
        if "th" in inner_tables or not inner_tables:
            return _table(node, links)
    if node.tag not in _LISTS or any(node.find(_HEADINGS | {"table"})):
        return _blocks(node, links=links)
    items, number = [], node.number("start")
    for child in node.children:
        marker = "  "
        if isinstance(child, _Node) and child.tag == "li":
            marker, number = f"{number}. " if node.tag == "ol" else "- ", number + 1
        if text := grids.flat(_blocks(_Node("", {}, [child]), links=links)):
            items.append(marker + text.replace("\n", "\n  "))
    return [Paragraph(text="\n".join(items))]


def _table(node: _Node, links: bool) -> list[Block]:
    rows = [cells for row in node.find(_set("tr")) if (cells := list(row.find(_CELLS)))]
    if len(rows) < 2 and sum(map(len, rows)) < 2:
        return _blocks(node, links=links)
    placed = []
    busy: dict[int, int] = {}
    for at, row in enumerate(rows):
        column = 0
        for cell in row:
            while busy.get(column, 0) > at:
                column += 1
            height, width = min(cell.number("rowspan"), len(rows) - at), min(cell.number("colspan"), 100)
            placed.append((at, column, height, grids.flat(_blocks(cell, links=links))))
            busy |= dict.fromkeys(range(column, column := column + width), at + height)
    header_rows = next((at for at, row in enumerate(rows) if any(each.tag == "td" for each in row)), 1)
    captions = [each for each in node.find(_set("caption tr")) if each.tag == "caption"]
    table = Table(rows=(grid := grids.spanned(placed)), header_rows=max(grids.header_rows(grid), header_rows))
    return [*(block for each in captions for block in _blocks(each, links=links)), table]
