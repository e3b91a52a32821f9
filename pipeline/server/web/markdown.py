"""Markdown to HTML. The result is as untrusted as the page, until `sanitize` has cleaned it."""

import re
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from typing import Any, NamedTuple
from urllib.parse import quote

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from ....schemas.replies import Displayed
from ...formats.markdown.syntax import HEADING_ATTRIBUTES, IMAGE_FILE, WIKILINK
from .sanitize import TAGS, WIKILINK_SCHEME, anchor_name

# What is past one of these is shown as plain text, so that no page keeps the server busy.
_MAX_PAGE_CHARS = 1_000_000
_MAX_TAGS = 10_000
_MAX_CPU_S = 3
_MAX_CODE_CHARS = 50_000
_MAX_FORMULA_CHARS = 5_000
_TAG_WITHOUT_ATTRIBUTES = re.compile(r"<([A-Za-z][\w-]*+)[^<>=/]*+>")
_CJK = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef“”‘’]")
# What follows a URL's scheme: in ASCII alone, and with letters of any script after its host.
_ASCII_URL, _URL_WITH_WORDS = (
    re.compile(rf"://[A-Za-z0-9.:@_-]++(?:[/?#](?:{char}|\({char}*+\))*+)?")
    for char in (r"[!#-&*-;=?-Z_a-z~]", r"[!#-&*-;=?-Z~\w·]")
)
# The converter knows these environments only by their other names.
_ALIGNED = re.compile(r"(\\(?:begin|end)\{)(?:aligned|gathered)\}")
_CODE_STYLE = HtmlFormatter(nowrap=True, classprefix="hl-")


class Heading(NamedTuple):
    """One entry of a page's outline. `line` is its line in the page's file."""

    text: str
    anchor: str
    level: int
    line: int


def render_markdown(page: Displayed, title: str) -> tuple[str, list[Heading]]:
    """Return a page's HTML and its headings. A first heading that repeats `title` is left out."""
    if len(page.markdown) <= _MAX_PAGE_CHARS and page.markdown.count("<") <= _MAX_TAGS:
        with suppress(TimeoutError):
            return _rendered(page, title)
    return f"<pre>{escape(page.markdown.strip())}</pre>", []


def _rendered(page: Displayed, title: str) -> tuple[str, list[Heading]]:
    env = {
        "closed": set(re.findall(r"</([\w-]++)", page.markdown)),
        "deadline": time.thread_time() + _MAX_CPU_S,
    }
    tokens = _PARSER.parse(page.markdown, env)
    headings: list[Heading] = []
    seen, repeated_title = Counter[str](), slice(0)
    for at, token in enumerate(tokens):
        if token.type == "heading_open" and token.map:
            text, given_id = _heading_text(tokens[at + 1].children or [])
            may_be_title = not seen and (at == 0 or token.tag == "h1")
            if may_be_title and anchor_name(text) == anchor_name(title):
                repeated_title = slice(at, at + 3)
            name = anchor_name(given_id or text)
            anchor = f"{name}{seen[name] or ''}"
            if text and repeated_title.start != at:
                line = page.source_lines[min(token.map[0], len(page.source_lines) - 1)]
                headings.append(Heading(text, anchor, int(token.tag[1]), line))
            seen[name] += 1
            token.attrSet("id", anchor)
        elif style := token.attrs.pop("style", None):  # a cell's; the page may have no inline style
            token.attrSet("align", str(style).removeprefix("text-align:"))
    del tokens[repeated_title]
    tokens = _with_page_starts(tokens, page.page_starts) if page.page_starts else tokens
    return _PARSER.renderer.render(tokens, _PARSER.options, env), headings


def _with_page_starts(tokens: list[Token], starts: list[int]) -> list[Token]:
    """Put an empty `<div>` before the first block of each PDF page or slide."""
    marked, last = [], 0
    for token in tokens:
        if (
            token.map
            and not token.level
            and (page := bisect_right(starts, token.map[0] + 1)) > last
        ):
            marked.append(Token("html_block", "", 0, content=f'<div id="page-{page}"></div>\n'))
            last = page
        marked.append(token)
    return marked


def _heading_text(children: list[Token]) -> tuple[str, str | None]:
    """Take `{#id}` off the end of a heading. Return its text, and that id."""
    attributes = HEADING_ATTRIBUTES.search(children[-1].content) if children else None
    if attributes and children[-1].type == "text":
        children[-1].content = children[-1].content[: attributes.start()].rstrip(" ")
    parts = (c.content for c in children if c.type in ("text", "code_inline", "math_inline"))
    return "".join(parts).strip(), (attributes["id"] or None) if attributes else None


def _check_deadline(state: StateInline | StateBlock, *_: Any) -> bool:
    """Stand first among the parser's rules, and match nothing. Raises TimeoutError when late."""
    if time.thread_time() > state.env["deadline"]:
        raise TimeoutError
    return False


def _wikilink(state: StateInline, silent: bool) -> bool:
    """Parse `[[target|label]]`. `![[target]]` is an image, or else a link like any other."""
    match = WIKILINK.match(state.src, state.pos, state.posMax)
    if not match or state.src.startswith("(", match.end(), state.posMax):  # `[[1]](url)`
        return False
    state.pos = match.end()
    if silent:
        return True
    target, label = match[2].rstrip("\\").strip(), (match[3] or "").strip()
    address = f"{WIKILINK_SCHEME}:{quote(target)}"
    if match[1] and IMAGE_FILE.search(target):
        size = re.fullmatch(r"(\d+)(?:x\d+)?", label)
        width, alt = (f' width="{size[1]}"', target) if size else ("", label or target)
        state.push(
            "html_inline", "", 0
        ).content = f'<img src="{address}" alt="{escape(alt)}"{width}>'
    else:
        state.push("link_open", "a", 1).attrSet("href", address)
        state.push("text", "", 0).content = label or target.strip("#").replace("#", " › ")
        state.push("link_close", "a", -1)
    return True


def _url_in_chinese(state: StateInline, silent: bool) -> bool:
    """Link a bare URL that touches Chinese, where GFM expects spaces. Runs at the URL's colon.

    One that follows a word with no space ends at the next word too. Any other may have words in it.
    """
    scheme = re.search(r"https?\Z", state.pending[-5:]) if state.src[state.pos] == ":" else None
    if silent or state.linkLevel or not scheme:
        return False
    before = state.pending[-len(scheme[0]) - 1 : -len(scheme[0])]
    pattern = _ASCII_URL if before.isalpha() else _URL_WITH_WORDS
    rest = pattern.match(state.src, state.pos, state.posMax)
    if not rest or not _CJK.search(before + state.src[state.pos : rest.end() + 1]):
        return False
    tail = rest[0].rstrip(".,:;!?*_~")
    state.pending, state.pos = state.pending.removesuffix(scheme[0]), state.pos + len(tail)
    state.push("link_open", "a", 1).attrSet("href", state.md.normalizeLink(scheme[0] + tail))
    state.push("text", "", 0).content = scheme[0] + tail
    state.push("link_close", "a", -1)
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Parse emphasis, also where CommonMark wants a space that Chinese lacks: `**注意：**正文`."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start], state.src[state.pos : state.pos + 1]
    if state.src[start] == "*" and _CJK.search(before + after):
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


def _soft_break(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """Join wrapped lines, with no space in Chinese. A line that starts in bold is a new line."""
    following = next((t for t in tokens[at + 1 : at + 3] if t.type != "text" or t.content), None)
    if following and following.type == "strong_open":
        return "<br>\n"
    ends = tokens[at - 1].content[-1:] + (following.content[:1] if following else "")
    return "" if len(_CJK.findall(ends)) == 2 else "\n"


def _html(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    """Pass HTML on, but keep words in brackets, such as `List<Order>`, as text."""

    def kept(tag: re.Match[str]) -> str:
        return tag[0] if tag[1].lower() in TAGS or tag[1] in env["closed"] else escape(tag[0])

    return _TAG_WITHOUT_ATTRIBUTES.sub(kept, tokens[at].content)


def highlighted(code: str, language: str, _: str = "") -> str:
    """Return code as HTML, coloured if the language is known."""
    try:
        lexer = get_lexer_by_name(re.split(r"[{:,]", language)[0])
    except ClassNotFound:
        return escape(code)
    return highlight(code, lexer, _CODE_STYLE) if len(code) <= _MAX_CODE_CHARS else escape(code)


def _mathml(formula: str, options: dict[str, Any]) -> str:
    """Return a TeX formula as MathML, or as code if it cannot be read."""
    if len(formula) <= _MAX_FORMULA_CHARS:
        # It raises errors of many kinds, with no common base.
        with suppress(Exception):
            known = _ALIGNED.sub(r"\1split}", formula)
            return convert(known, display="block" if options["display_mode"] else "inline")
    return f"<code>{escape(formula)}</code>"


def _build_parser() -> MarkdownIt:
    parser = MarkdownIt(
        "commonmark", {"highlight": highlighted, "tasklists": True, "maxNesting": 100}
    )
    parser.enable(["table", "strikethrough"]).use(gfm_autolink_plugin).use(footnote_plugin)
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,  # so that `$5 and $6` is text
        allow_digits=False,
        allow_blank_lines=False,
        double_inline=True,
        renderer=_mathml,
    )
    parser.block.ruler.before("table", "deadline", _check_deadline)
    parser.inline.ruler.before("text", "deadline", _check_deadline)
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.inline.ruler.before("gfm_autolink_protocol", "url_in_chinese", _url_in_chinese)
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.add_render_rule("softbreak", _soft_break)
    parser.add_render_rule("html_inline", _html)
    parser.add_render_rule("html_block", _html)
    return parser


_PARSER = _build_parser()
