"""Untrusted Markdown and code as HTML. No tag of its author's survives, and nothing is loaded from elsewhere."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from stepwell_protocol.errors import BadInput
from stepwell_protocol.files import inside
from stepwell_protocol.wording import visible

FileUrl: TypeAlias = Callable[[str, bool], str | None]
"""From a path, and whether it is wanted as an image, to its address. None if the thread has no such file."""

LONGEST, MOST_CELLS = 60_000, 15_000
"""Of what is parsed. More is shown as it is written."""
LONGEST_CODE = 10_000

_OUTSIDE = re.compile(r"(?i)https?://|mailto:")
_INLINE_IMAGE = re.compile(r"(?i)data:image/(png|jpeg|gif|webp);base64,[a-z0-9+/=]+")
_NAME_A_FILE = re.compile(r"(?i)^(sandbox:|file:/*|attachment:/*)?(/?(mnt/data|workspace)/)?")


def markdown(text: str, file_url: FileUrl = lambda path, as_image: None) -> Markup:
    if len(text) > LONGEST or _cells(text) > MOST_CELLS:
        return Markup('<p class="verbatim">{}</p>').format(text)
    return Markup(_parser().render(text, {"file_url": file_url, "links": []}))


def python(code: str) -> Markup:
    """With what is invisible spelled out."""
    code = visible(code).strip("\n")
    if len(code) > LONGEST_CODE:
        return escape(code)
    return Markup(highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)).rstrip("\n"))


def _cells(text: str) -> int:
    """At most. A short row is padded to its table's width, so a few characters can stand for many cells."""
    cells = width = 0
    for line in re.split(r"\r\n?|\n", text):
        is_rule = "-" in line and not line.strip("|-:> \t")
        width = max(width, line.count("|") + 1) if is_rule else width * bool(line.strip(" \t"))
        cells += width
    return cells


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    # A definition is hidden, and each use of it repeats all of its address.
    parser.disable("reference")
    for rule in (_link_open, _link_close, _image, _fence, _table_open, _table_close):
        parser.add_render_rule(rule.__name__[1:], rule)
    for names, each in ((("th_open", "td_open"), _cell), (("heading_open", "heading_close"), _heading)):
        for name in names:
            parser.add_render_rule(name, each)
    parser.add_render_rule("code_block", _fence)
    return parser


def _own_file(target: str, env: Any, *, as_image: bool) -> str | None:
    try:
        return env["file_url"](inside(_NAME_A_FILE.sub("", unquote(target))), as_image)  # type: ignore[no-any-return]
    except BadInput:
        return None


def _outside(target: str) -> Markup:
    return Markup('<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer nofollow">').format(target)


def _link_open(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    target = str(tokens[at].attrs["href"])
    if _OUTSIDE.match(target):
        opening = _outside(target)
    else:
        own = _own_file(target, env, as_image=False)
        opening = Markup('<a href="{}" download>').format(own) if own else Markup()
    env["links"].append(bool(opening))
    return str(opening)


def _link_close(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    return "</a>" if env["links"].pop() else ""


def _image(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    target, words = str(tokens[at].attrs["src"]), tokens[at].content or "An image"
    if source := target if _INLINE_IMAGE.fullmatch(target) else _own_file(target, env, as_image=True):
        return str(Markup('<img src="{}" alt="{}">').format(source, words))
    # Fetching it would tell its host whatever the model has put in the address.
    return str(Markup('<span class="unloaded" title="{}">{} (image not loaded)</span>').format(target[:500], words))


def _fence(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    code, is_python = tokens[at].content, tokens[at].info.strip().lower() in ("python", "py")
    return str(
        Markup('<pre tabindex="0"><code>{}</code></pre>').format(python(code) if is_python else code.rstrip("\n"))
    )


def _table_open(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    return '<div class="scroll" tabindex="0"><table>'


def _table_close(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    return "</table></div>"


def _cell(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """The policy allows no `style`."""
    side = {"text-align:right": "number", "text-align:center": "centred"}.get(str(tokens[at].attrs.get("style")))
    return f'<{tokens[at].tag} class="{side}">' if side else f"<{tokens[at].tag}>"


def _heading(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    """Below the page's own."""
    level = min(int(tokens[at].tag[1]) + 1, 6)
    return f"<h{level}>" if tokens[at].nesting > 0 else f"</h{level}>\n"
