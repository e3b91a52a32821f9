"""Markdown to HTML. The result is as untrusted as the page, until `sanitize` has cleaned it."""

import re
import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from typing import Any
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from ....schemas.replies import Displayed, Shown
from ...formats.markdown.front_matter import split_front_matter
from ...formats.markdown.syntax import BLOCK_ID, HIGHLIGHT, IMAGE_FILE, WIKILINK
from .anchors import Heading, name_headings
from .code import code_plugin, with_line_numbers
from .maths import maths_plugin
from .sanitize import TAGS, WIKILINK_SCHEME

# What is past one of these is shown as plain text, so that no page keeps the server busy.
_MAX_PAGE_CHARS = 1_000_000
_MAX_TAGS = 10_000
_MAX_CPU_S = 3
_HIGHLIGHT, _BLOCK_ID = re.compile(HIGHLIGHT), re.compile(BLOCK_ID, re.M)
# Obsidian's `![[a.png|200]]` and `![alt|200x100](a.png)`.
_IMAGE_WIDTH = re.compile(r"(?:^|\|)(\d{2,4})(?:x\d+)?$")
_FIRST_TAG = re.compile(r"<[A-Za-z][\w-]*+(?=[\s/>]|$)")
_TAG_WITHOUT_ATTRIBUTES = re.compile(r"<([A-Za-z][\w-]*+)[^<>=/]*+>")
_CJK = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef“”‘’]")
# What follows a URL's scheme: in ASCII alone, and with letters of any script after its host.
_ASCII_URL, _URL_WITH_WORDS = (
    re.compile(rf"://[A-Za-z0-9.:@_-]++(?:[/?#](?:{char}|\({char}*+\))*+)?")
    for char in (r"[!#-&*-;=?-Z_a-z~]", r"[!#-&*-;=?-Z~\w·]")
)


def render_markdown(page: Displayed, title: str) -> tuple[str, list[Heading]]:
    """Return a page's HTML and its headings. A first heading that repeats `title` is left out.

    What starts a line of the page's file has that line's number in `data-line`.
    """
    if len(page.markdown) <= _MAX_PAGE_CHARS and page.markdown.count("<") <= _MAX_TAGS:
        with suppress(TimeoutError):
            return _rendered(page, title)
    return f"<pre>{with_line_numbers(escape(page.markdown), page.source_lines)}</pre>", []


def render_properties(record: Shown) -> dict[str, str]:
    """Return each property's values as HTML, in which only links are markup.

    A record keeps only what a wikilink shows, so the link is taken from the front matter.
    """
    body = split_front_matter(record.text, lambda _: None)[1].lstrip("\n")
    written = WIKILINK.finditer(record.text.removesuffix(body))
    links = {link[3] or link[2]: link[0].lstrip("!") for link in written}
    return {
        key: ", ".join(_LINK_PARSER.renderInline(links.get(value, value)) for value in values)
        for key, values in record.properties.items()
    }


def _rendered(page: Displayed, title: str) -> tuple[str, list[Heading]]:
    env = {
        "closed": set(re.findall(r"</([\w-]++)", page.markdown)),
        "deadline": time.thread_time() + _MAX_CPU_S,
    }
    tokens = _PARSER.parse(page.markdown, env)
    for token in tokens:
        if token.map:
            _number_lines(token, page.source_lines[token.map[0] : token.map[1]])
        if style := token.attrs.pop("style", None):  # a cell's; the page may have no inline style
            token.attrSet("align", str(style).removeprefix("text-align:"))
    headings = name_headings(tokens, title)
    tokens = _with_page_starts(tokens, page.page_starts) if page.page_starts else tokens
    return _PARSER.renderer.render(tokens, _PARSER.options, env), headings


def _number_lines(token: Token, numbers: list[int]) -> None:
    """Give a block the number of its first line, and a paragraph those of its further lines."""
    if token.type != "inline":
        token.meta["lines"] = numbers
        if numbers and token.nesting == 1:
            token.attrSet("data-line", numbers[0])
        return
    line = 0
    for child in token.children or ():
        line += child.type.endswith("break") + child.content.count("\n")
        if child.type.endswith("break") and line < len(numbers):
            child.meta["lines"] = [numbers[line]]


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
        state.push("html_inline", "", 0).content = _image_tag(address, label, target)
    else:
        state.push("link_open", "a", 1).attrSet("href", address)
        state.push("text", "", 0).content = label or re.sub(
            r"#(?=[\w^])", " › ", target.lstrip("#")
        )
        state.push("link_close", "a", -1)
    return True


def _image(renderer: Any, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    image = tokens[at]
    label = renderer.renderInlineAsText(image.children, *rest)
    return _image_tag(str(image.attrs["src"]), label, title=str(image.attrs.get("title", "")))


def _image_tag(address: str, label: str, name: str = "", title: str = "") -> str:
    """Write an image whose label may end in its width. With no other label, `name` is its text."""
    size = _IMAGE_WIDTH.search(label) if name or "|" in label else None
    alt = (label[: size.start()] if size else label) or name
    optional = {"width": size[1] if size else "", "title": title}
    more = "".join(f' {key}="{escape(value)}"' for key, value in optional.items() if value)
    return f'<img src="{escape(address)}" alt="{escape(alt)}"{more}>'


def _highlight(state: StateInline, silent: bool) -> bool:
    """Parse `==text==`."""
    if silent or not (match := _HIGHLIGHT.match(state.src, state.pos, state.posMax)):
        return False
    state.push("highlight_open", "span", 1).attrSet("class", "highlight")
    end, (state.pos, state.posMax) = state.posMax, match.span("highlight")
    state.md.inline.tokenize(state)
    state.pos, state.posMax = match.end(), end
    state.push("highlight_close", "span", -1)
    return True


def _block_id(state: StateInline, silent: bool) -> bool:
    """Parse the ` ^id` at the end of a block. Runs at the `^`."""
    if silent or not (match := _BLOCK_ID.match(state.src, state.pos - 1, state.posMax)):
        return False
    state.pending, state.pos = state.pending.rstrip(" "), match.end()
    state.push("html_inline", "", 0).content = f'<span id="{match["block_id"]}"></span>'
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


def _line_break(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """Join wrapped lines, with no space in Chinese. A line that starts in bold is a new line."""
    start = "".join(f'<span data-line="{n}"></span>' for n in tokens[at].meta.get("lines", ()))
    following = next((t for t in tokens[at + 1 : at + 3] if t.type != "text" or t.content), None)
    if tokens[at].type == "hardbreak" or (following and following.type == "strong_open"):
        return f"<br>\n{start}"
    ends = tokens[at - 1].content[-1:] + (following.content[:1] if following else "")
    return start if len(_CJK.findall(ends)) == 2 else f"\n{start}"


def _html(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    """Pass HTML on with its lines' numbers, but keep words such as `List<Order>` as text."""

    def kept(tag: re.Match[str]) -> str:
        return tag[0] if tag[1].lower() in TAGS or tag[1] in env["closed"] else escape(tag[0])

    lines = _TAG_WITHOUT_ATTRIBUTES.sub(kept, tokens[at].content).split("\n")
    for index, number in enumerate(tokens[at].meta.get("lines", [])[: len(lines)]):
        lines[index] = _FIRST_TAG.sub(rf'\g<0> data-line="{number}"', lines[index], count=1)
    return "\n".join(lines)


def _build_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"tasklists": True, "maxNesting": 100})
    parser.enable(["table", "strikethrough"]).use(gfm_autolink_plugin).use(footnote_plugin)
    parser.use(code_plugin).use(maths_plugin)
    parser.block.ruler.before("table", "deadline", _check_deadline)
    parser.inline.ruler.before("text", "deadline", _check_deadline)
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.inline.ruler.before("gfm_autolink_protocol", "url_in_chinese", _url_in_chinese)
    parser.inline.ruler.push("highlight", _highlight)
    parser.inline.ruler.push("block_id", _block_id)
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.add_render_rule("softbreak", _line_break)
    parser.add_render_rule("hardbreak", _line_break)
    parser.add_render_rule("image", _image)
    parser.add_render_rule("html_inline", _html)
    parser.add_render_rule("html_block", _html)
    return parser


_PARSER = _build_parser()
_LINK_PARSER = MarkdownIt("zero").enable("link").use(gfm_autolink_plugin)
_LINK_PARSER.inline.ruler.before("link", "wikilink", _wikilink)
