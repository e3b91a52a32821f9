"""A page as Markdown and HTML alone, for a person to read.

Front matter, imports and comments go. Every dialect's admonitions, tabs and cards become one kind
of callout: a block quote that starts with `<div class="callout-title" data-kind="note">`.
Code is as the file has it, and a block of maths becomes a `math` fence.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from urllib.parse import quote

from ....schemas.record import PageDetail, Record
from ....schemas.replies import Displayed
from .apps import dendron
from .dialects import EDITOR_FIELD, LITERAL_BRACKET, SHORTCODE, Rewriter, indented_code_bounds
from .front_matter import Keys, split_front_matter
from .html_tags import labels_in
from .parser import NO_DIALECT
from .syntax import CODE
from .verbatim import STAND_IN, Block, lift_blocks, margin_below

# Stands for a line end that the file does not have. Unicode keeps it unused.
_BREAK = "\ufdd1"
_BLANK_LINE = _BREAK * 2
_END_OF_CALLOUT = f"{_BLANK_LINE}</blockquote>{_BLANK_LINE}"
# The shortcodes and components that hold a callout, and its kind unless they state one.
_CALLOUTS = {
    **{name: name for name in ("note", "tip", "info", "warning", "caution", "danger")},
    **dict.fromkeys(("alert", "admonition", "aside", "callout", "hint", "notice"), "note"),
    **dict.fromkeys(("tab", "tabitem", "codetab", "card", "accordion", "details", "step"), "tab"),
}
_STATED_KIND = re.compile(r"""(?:^|\b(?:type|color)=)["']?([a-z]++)(?![=\w])""")
_IMAGE_SOURCE = re.compile(r'\bsrc="([^"\n]++)"')
_PARAMETER = re.compile(r'\{\{[<%] *+param ++"?([\w.-]++)"? *+[>%]\}\}')
_MARKS = re.compile(
    CODE
    + r"|^(?P<margin> *+):::++ *+(?P<kind>(?:[A-Za-z-]++\d?)?)(?P<title>[^\n]*+)"
    + r"|^(?P<quote>[ \t]*+>[ \t>]*+)\[!(?P<quote_kind>[\w-]{2,20})\][+-]?(?P<quote_title>[^\n]*+)"
    + r"|(?P<hidden>^\[(?:TOC|toc)\]$|"
    + EDITOR_FIELD.pattern
    + f")|(?P<bracket>{LITERAL_BRACKET})",
    re.M | re.S,
)
_MARGIN = re.compile(r"[ \t>]*+")
_LIFTED = re.compile(rf"{STAND_IN}(\d++)")


def displayed_record(record: Record) -> Displayed:
    """Rewrite a record's text. That of a document is plain Markdown already."""
    if isinstance(record.detail, PageDetail) and record.detail.app == NO_DIALECT:
        lines = list(range(1, record.text.count("\n") + 2))
        return Displayed(record.text, lines, record.page_starts)
    return displayed(record.text)


def displayed(text: str) -> Displayed:
    """Rewrite the text of a page's file."""
    text = text.replace(_BREAK, "").replace(STAND_IN, "")
    keys, markdown = split_front_matter(text, lambda _: None)
    rewriter = _DisplayRewriter(markdown, "dendron" if dendron.wrote(keys) else "")
    prose, blocks = lift_blocks(rewriter.markdown[1:].split("\n"))
    markdown = "".join(f"\n{line}" for _, line in prose)
    rewriter.markdown = _PARAMETER.sub(lambda match: _parameter(keys, match[1]), markdown)
    lines = []
    for (number, _), line in zip(prose, _with_marks_rewritten(rewriter.rewrite()), strict=False):
        first, *added = line.split(_BREAK)
        margin = _MARGIN.findall(first)[0] if added else ""
        lines += [(number, first), *((number, margin + part.lstrip()) for part in added)]
    lines = list(_with_blocks(lines, blocks))
    return Displayed("\n".join(line for _, line in lines), [number for number, _ in lines])


def _with_marks_rewritten(markdown: str) -> list[str]:
    """Return the lines, with `_MARKS` rewritten in all but indented code."""
    rewritten = _MARKS.sub(_rewritten_mark, "\n" + markdown)[1:].split("\n")
    code = indented_code_bounds(markdown)
    return [
        old.replace(LITERAL_BRACKET, "<") if bisect_right(code, at) % 2 else new
        for at, (old, new) in enumerate(zip(markdown.split("\n"), rewritten, strict=True))
    ]


def _with_blocks(lines: list[tuple[int, str]], blocks: list[Block]) -> Iterator[tuple[int, str]]:
    """Put each block back, at the margin that its stand-in now has."""
    code, in_html = indented_code_bounds("\n".join(line for _, line in lines)), False
    for at, (number, line) in enumerate(lines):
        if not (lifted := _LIFTED.search(line)):
            text = line.lstrip(" \t>")
            in_html = bool(text) and (in_html or text[0] == "<")
            yield number, line
            continue
        block, first_margin = blocks[int(lifted[1])], line[: lifted.start()]
        margin = margin_below(first_margin)
        if bisect_right(code, at) % 2:  # indented code that shows a fence, or `$$`
            yield from enumerate(block.written, number)
            continue
        if in_html:  # which would go on to the next blank line
            in_html = False
            yield number, margin
        for index, (number, text) in enumerate(block.lines):
            yield number, (margin if index else first_margin) + text
        if after := line[lifted.end() :].strip():
            yield number, margin + after


class _DisplayRewriter(Rewriter):
    """Keeps as callouts and images what the index takes only the words of."""

    def _unindented(self, match: re.Match[str]) -> str:
        text = super()._unindented(match)
        if not match["inner"] or match["heading"]:
            return text
        kind = re.findall(r"\n\S{3}\+? ?([a-z-]*)", match[0])[0] or "tab"
        title, _, inner = text[1:].partition("\n")
        return f"\n{_callout(kind, title)}\n{inner}{_END_OF_CALLOUT}"

    def _component_text(self, match: re.Match[str]) -> str:
        depth = len(self._open_components)
        text = super()._component_text(match)
        if match["name"].lower() not in _CALLOUTS or depth == len(self._open_components):
            return text
        name = "/" * (depth > len(self._open_components)) + match["name"].lower()
        return _callout_tag(name, match["props"], text.strip()) + "\n" * text.count("\n")

    def _shortcode_text(self, match: re.Match[str]) -> str:
        text = super()._shortcode_text(match)
        parts = SHORTCODE.match(match[0])
        name, arguments = parts.groups() if parts else ("", "")
        if name.lstrip("/") in _CALLOUTS and not arguments.rstrip().endswith("/"):
            return _callout_tag(name, arguments, text.strip())
        if name in ("figure", "img", "image") and (source := _IMAGE_SOURCE.search(arguments)):
            return f"![{' '.join(labels_in(arguments)[:1])}]({quote(source[1], safe='%/:?&=')})"
        return text


def _callout_tag(name: str, arguments: str, title: str) -> str:
    """The start of a callout or, for a name such as `/alert`, its end."""
    if name.startswith("/"):
        return _END_OF_CALLOUT
    stated = _CALLOUTS[name] != "tab" and _STATED_KIND.search(arguments.strip())
    return _callout(stated[1] if stated else _CALLOUTS[name], title)


def _callout(kind: str, title: str) -> str:
    return f"{_BLANK_LINE}<blockquote>{_callout_title(kind, title)}"


def _callout_title(kind: str, title: str) -> str:
    inner = f"{_BLANK_LINE}{title}{_BLANK_LINE}" if title else ""
    return f'<div class="callout-title" data-kind="{kind.lower()}">{inner}</div>{_BLANK_LINE}'


def _rewritten_mark(match: re.Match[str]) -> str:
    if match["margin"] is not None:
        title = re.sub(r"^\[(.*)\]$|^\{.*\}$", r"\1", match["title"].strip())
        opens = match["kind"] or title
        return match["margin"] + (
            _callout(match["kind"] or "note", title) if opens else _END_OF_CALLOUT
        )
    if match["quote"]:
        return match["quote"] + _callout_title(match["quote_kind"], match["quote_title"].strip())
    if match["hidden"]:
        return ""
    return "&lt;" if match["bracket"] else match[0].replace(LITERAL_BRACKET, "<")


def _parameter(keys: Keys, name: str) -> str:
    """What Hugo's `param` shows. Only the site knows a value that the page does not give."""
    value = keys.get(name.lower()) or keys.get(f"cascade.{name.lower()}")
    return " ".join(value.split())[:200] if isinstance(value, str) else f"‹{name}›"
