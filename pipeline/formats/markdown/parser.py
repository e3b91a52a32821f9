"""Markdown to plain text that has the same lines, so that a match has a line number."""

import re
from functools import cached_property
from itertools import compress
from operator import itemgetter
from typing import Any

import pyromark

from ....analyzers.patterns import lazy_regex
from ....schemas.passages import CODE, HEADING, ITEM, PARAGRAPH, ROW, TABLE_HEADER, Passages
from ....schemas.quick_classes import NamedTuple
from ....schemas.record import Link, Section
from ...files.steps import Steps, at_once
from ..urls import hosts_in, path_words, strip_data_uris, strip_urls
from . import dialects, html_tags
from .hashtags import hashtags_in
from .links import is_internal, links_in, make_link
from .passages import BlockStart, cut_passages
from .syntax import HEADING_ATTRIBUTES

# The `app` of a document's text, in which `[[1]]`, `#include` and `{{ x }}` mean nothing.
NO_DIALECT = "document"
_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
)
_PLAIN_PARSER = pyromark.Markdown(options=_OPTIONS)
_PARSER = pyromark.Markdown(options=_OPTIONS | pyromark.Options.ENABLE_WIKILINKS)
_EMPHASIS = frozenset(["Emphasis", "Strong"])
_NEEDS_MORE_AT_END = _EMPHASIS | {
    "Strikethrough",
    "Link",
    "Image",
    "TableCell",
    "TableRow",
    "HtmlBlock",
}
_BLOCK_KINDS = {
    "Paragraph": PARAGRAPH,
    "HtmlBlock": PARAGRAPH,
    "Item": ITEM,
    "TableHead": TABLE_HEADER,
    "TableRow": ROW,
}
# No decoded text has this character.
_CELL_END = "\0"
# Text that is shown otherwise than it is searched has both forms between these. See `_two_forms`.
_SEARCHED, _SHOWN, _END = "\ufdd2", "\ufdd3", "\ufdd4"
_TWO_FORMS = lazy_regex(f"{_SEARCHED}([^{_SEARCHED}{_SHOWN}\n]*+){_SHOWN}([^{_END}\n]*+){_END}")
_ITEM_NUMBER = re.compile(rb"\s*+(\d++[.)])")
_IMAGE_SIZE = lazy_regex(r"\d+(?:x\d+)?")
# `[todo]: 续费` defines a link, to the parser. With no path or URL, it was meant as text.
_NOT_A_DEFINITION = lazy_regex(r"\n {0,3}\[([^\[\]^\n]{1,200}+)\]: *+([^\s/#.<]++) *+$", re.M)
_WORD_AT_START = lazy_regex(r"\A[A-Za-z0-9]{3,}")
_WORD_AT_END = lazy_regex(r"[A-Za-z0-9]{3,}\Z")
_MAX_HEADING_CHARS = 300


class Parsed(NamedTuple):
    """What the Markdown of one page holds. It is cached, so it must not be changed."""

    body: str
    # The text outside code, which tells the language.
    prose: str
    sections: list[Section]
    hashtags: list[str]
    links: list[Link]
    # Markdown links that are not to a URL, those within the page among them.
    link_count: int
    passages: Passages
    # See `Record.display_lines`.
    display_lines: str
    # Searchable text that would clutter the body: links' hosts and titles, ruby readings.
    extra_search_text: list[str]
    block_ids: list[str]


def parse_markdown(markdown: str, app: str = "") -> Parsed:
    """Read a page whose front matter has been left blank."""
    return at_once(markdown_steps(markdown, app))


def markdown_steps(markdown: str, app: str) -> Steps[Parsed]:
    """Do as `parse_markdown` does, in steps."""
    rewriter = dialects.Rewriter(markdown, app)
    is_plain = app == NO_DIALECT
    reader = _Reader(
        dialects.without_unclosed(f"\n{markdown}")[1:] if is_plain else rewriter.rewrite()
    )
    yield
    reader.read(_PLAIN_PARSER if is_plain else _PARSER)
    yield
    with_cells = "".join(reader.pieces).replace(dialects.LITERAL_BRACKET, "<")
    text = _as_searched(with_cells.replace(_CELL_END, " "))
    body = strip_urls(text) if is_plain else dialects.strip_markers(strip_urls(text))
    lines = body.split("\n")
    display_lines = _display_lines(with_cells, lines)
    yield
    passages = cut_passages(reader.blocks, lines)
    yield
    extra_search_text = (
        hosts_in(display_lines)
        + path_words(display_lines, body)
        + hosts_in(" ".join(reader.urls))
        + reader.extra_search_text
        + rewriter.extra_search_text
    )
    if "]" in markdown and "]:" in markdown:
        extra_search_text += map(" ".join, _NOT_A_DEFINITION.findall("\n" + reader.markdown))
    prose = " ".join(reader.prose)
    hashtags = hashtags_in("".join(reader.prose)) if "#" in prose and not is_plain else []
    return Parsed(
        body=body,
        # The words of bare URLs can outnumber a Chinese page's own.
        prose=prose if prose.isascii() else strip_urls(prose),
        sections=reader.sections,
        hashtags=hashtags + reader.hashtags,
        links=reader.links + rewriter.links,
        link_count=reader.link_count,
        passages=passages,
        display_lines=display_lines,
        extra_search_text=extra_search_text,
        block_ids=rewriter.block_ids,
    )


def _two_forms(searched: str = "", shown: str = "") -> str:
    """Mark text that is only searched, as a link's target is, or only shown, as a checkbox is."""
    return f"{_SEARCHED}{searched}{_SHOWN}{shown}{_END}"


def _as_searched(text: str) -> str:
    return _TWO_FORMS.sub(itemgetter(1), text) if _SEARCHED in text else text


def _display_lines(text: str, lines: list[str]) -> str:
    """Return the lines of `text` that are shown otherwise than searched. Put them in `lines`."""
    has_two_forms = _SEARCHED in text
    if "://" not in text and _CELL_END not in text and not has_two_forms:
        return ""
    written = text.split("\n")
    shown = [line if "://" in line or _CELL_END in line else "" for line in written]
    for index, line in enumerate(written) if has_two_forms else ():
        if _SEARCHED in line:
            shown[index] = _TWO_FORMS.sub(itemgetter(2), line)
    for index in compress(range(len(shown)), shown):
        if _CELL_END in shown[index]:
            cells = shown[index].rstrip().removesuffix(_CELL_END).split(_CELL_END)
            row = " | ".join(map(str.strip, cells))
            shown[index] = row if row.strip("| ") else ""
        lines[index] = shown[index]
    return dialects.strip_markers(strip_data_uris("\n".join(shown).rstrip("\n")))


class _Reader:
    """Turns the parser's events into pieces of text, and notes what they belong to."""

    def __init__(self, markdown: str) -> None:
        self.markdown = markdown
        self.source = markdown.encode() + b"\n"  # the parser's offsets count bytes
        self.pieces: list[str] = []
        self.prose: list[str] = []
        self.sections: list[Section] = []
        self.links: list[Link] = []
        self.link_count = 0
        self.blocks: list[BlockStart] = []
        self.hashtags: list[str] = []
        self.extra_search_text: list[str] = []
        # Text that has URLs but is not in `pieces`.
        self.urls: list[str] = []
        self._html: list[str] = []
        # Each open link's target, kind, line and first piece. The kind is empty for a URL.
        self._open_links: list[tuple[str, str, int, int]] = []
        # Pieces that are no part of a heading's name, such as a badge's alt text.
        self._unnamed: set[int] = set()

    def read(self, parser: pyromark.Markdown = _PARSER) -> None:
        """Read all events. One loop with its state in locals: it is the hottest code of a build."""
        pieces, add, add_prose = self.pieces, self.pieces.append, self.prose.append
        count_in_source, find_in_source, html = self.source.count, self.source.find, self._html
        blocks = self.blocks
        line_end = heading_at = cell_end = depth = 0
        block: int | None = None
        source_line = line = heading_line = 1
        in_code = in_comment = False
        event: Any
        for event, span in parser.events_with_range(self.markdown):
            if event.__class__ is str:  # a line break or a rule
                if event != "SoftBreak":
                    add(" ")
                add_prose("\n")
                continue
            if "End" in event:
                value = event["End"]
                if value.__class__ is dict:
                    if "Heading" in value:
                        self._end_heading(heading_at, heading_line, value["Heading"], span)
                        if depth:  # the text that follows in a tight list has no block of its own
                            blocks.append((PARAGRAPH, line + 1, depth))
                    elif "List" in value:
                        depth -= 1
                elif value not in _NEEDS_MORE_AT_END:
                    pass
                elif value in _EMPHASIS:
                    continue
                elif value == "Link" or value == "Image":
                    self._end_link(span, value == "Image")
                    continue
                elif value == "Strikethrough":
                    add(_two_forms(shown="~~"))
                    continue
                elif value == "TableCell":
                    cell_end = span["end"]
                    add(_CELL_END)
                    add_prose("\n")
                    continue
                elif value == "TableRow":
                    self._add_extra_cells(cell_end, span["end"], line)
                else:
                    in_comment = self._end_html_block(line, in_comment, depth)
                in_code = False
                add(" ")
                add_prose("\n")
                continue
            if "Start" in event:
                value = event["Start"]
                if value.__class__ is str:
                    if value in _EMPHASIS:
                        continue
                    if value != "Strikethrough":
                        add(" ")
                        if (block := _BLOCK_KINDS.get(value)) is None:
                            continue
                elif "List" in value:
                    depth += 1
                    add(" ")
                    add_prose("\n")
                    continue
            start = span["start"]
            if start > line_end:
                source_line += count_in_source(b"\n", line_end, start)
                line_end = find_in_source(b"\n", start)
                if source_line > line:
                    (html.append if html else add)("\n" * (source_line - line))
                    line = source_line
            if block is not None:
                if block != PARAGRAPH or not depth or blocks[-1] != (ITEM, source_line, depth):
                    blocks.append((block, source_line, depth))
                if block == ITEM and (number := _ITEM_NUMBER.match(self.source, start)):
                    add(_two_forms(shown=f"{number[1].decode()} "))
                block = None
            elif in_comment and (value := _inline_text(event)):
                _, closed, after = value.partition("-->")
                in_comment = not closed
                add(after.replace("\n", " "))
            elif "Text" in event:
                value = event["Text"]
                if in_code:
                    line += value.count("\n")
                    add(value.replace("\n", " \n"))
                else:
                    add(value if "\n" not in value else value.replace("\n", " "))
                    add_prose(value)
            elif "Code" in event:
                add(event["Code"])
            elif "Start" in event:
                value = event["Start"]
                if "Heading" in value:
                    heading_at, heading_line = len(pieces), line
                    if depth:
                        add_prose("\n")
                    blocks.append((HEADING, source_line, depth))
                elif "Link" in value or "Image" in value:
                    self._start_link(value, line, in_comment)
                elif value == "Strikethrough":
                    add(_two_forms(shown="~~"))
                elif in_code := "CodeBlock" in value:
                    self._start_code(value["CodeBlock"], source_line, span, depth)
                else:
                    add(" ")
                    add_prose("\n")
            elif "Html" in event:
                line += event["Html"].count("\n")
                html.append(event["Html"])
            elif "InlineHtml" in event:
                self._add_tag(event["InlineHtml"], line, start)
            elif "TaskListMarker" in event:
                add(_two_forms(shown="[x] " if event["TaskListMarker"] else "[ ] "))
        add("\n" * (self.markdown.count("\n") + 1 - line))

    def _start_link(self, start: dict[str, Any], line: int, is_hidden: bool) -> None:
        is_image = "Image" in start
        link = start["Image" if is_image else "Link"]
        target, syntax, kind = link["dest_url"], link["link_type"], ""
        if "://" in target:
            self.urls.append(target)
        else:
            self.link_count += 1
            if syntax != "Email" and is_internal(target):
                kind = "image" if is_image else "markdown"
        if syntax.__class__ is dict:
            target = target.replace("\n", " ").rstrip("\\")
            kind = (
                "" if target[:1] == "#" or "://" in target else "embed" if is_image else "wikilink"
            )
            if self.prose and self.prose[-1][-2:].lstrip() == "#":
                self.hashtags.append(target)  # Logseq's `#[[two words]]`
            self.prose.append("[")  # so that `[[#heading]]` is no hashtag
            if syntax["WikiLink"]["has_pothole"]:  # `[[target|label]]`
                self._unnamed.add(len(self.pieces))
                self.pieces.append(_two_forms(searched=f"{target} "))
        elif link["title"]:
            self.extra_search_text.append(strip_urls(link["title"]))
        self._open_links.append((target, "" if is_hidden else kind, line, len(self.pieces)))

    def _end_link(self, span: Any, is_image: bool) -> None:
        target, kind, line, first_piece = self._open_links.pop()
        start, end, source = span["start"], span["end"], self.source
        if source[start - 1 : start].isalnum() or source[end : end + 1].isalnum():
            # `[Pod](pod.md)s` is one word and `Get[T](x)` is two, so both readings are kept.
            before = _WORD_AT_END.findall(source[max(start - 40, 0) : start].decode("latin-1"))
            after = _WORD_AT_START.findall(source[end : end + 40].decode("latin-1"))
            self.extra_search_text += [
                *before,
                strip_urls(_as_searched("".join(self.pieces[first_piece:]))),
                *after,
            ]
        if is_image and kind != "embed":
            self._unnamed.update(range(first_piece, len(self.pieces)))
        if kind == "embed" and _IMAGE_SIZE.fullmatch(self.pieces[-1]):  # `![[a.png|300]]`
            self.pieces[-1] = _two_forms(self.pieces[-1], target)
        if kind:
            text = _as_searched("".join(self.pieces[first_piece:]))
            self.links.append(make_link(target, text, line, kind))

    def _start_code(self, block: Any, line: int, span: Any, depth: int) -> None:
        self.blocks.append((CODE, line, depth))
        if depth:  # the text that follows in a tight list has no block of its own
            after = line + self.source.count(b"\n", span["start"], span["end"] - 1) + 1
            self.blocks.append((PARAGRAPH, after, depth))
        # After the fence comes a language, and perhaps a title or text that was meant as code.
        if block != "Indented" and not (block["Fenced"].isascii() and " " not in block["Fenced"]):
            self.extra_search_text += html_tags.labels_in(block["Fenced"])

    def _add_extra_cells(self, start: int, end: int, line: int) -> None:
        """Add what a row has after its last column, which the parser drops."""
        if end - start > 2 and (rest := self.source[start:end].decode().strip("| \t\n")):
            cells = _Reader("x " + rest.replace("\n", " "))  # so that no cell starts a block
            cells.read()
            self.pieces.append("".join(cells.pieces).strip()[1:].replace("|", " "))
            self.urls += cells.urls
            self.links += [link._replace(line=line) for link in cells.links]

    def _end_heading(self, first_piece: int, line: int, level: str, span: Any) -> None:
        pieces = self.pieces
        name = text = "".join(pieces[first_piece:])
        if self._unnamed:
            named = [
                p
                for at, p in enumerate(pieces[first_piece:], first_piece)
                if at not in self._unnamed
            ]
            name = "".join(named).strip() or text
            self._unnamed.clear()
        if "{" in text:
            name, text = (HEADING_ATTRIBUTES.sub("", part) for part in (name, text))
            pieces[first_piece:] = [text]
        elif self.links and self.links[-1][2:] == (line, "wikilink"):
            written = self.source[span["start"] : span["end"]].decode()
            if anchor := dialects.heading_anchor(written):
                self.extra_search_text.append(self.links.pop().target)
                name, text = (part.removesuffix(anchor) for part in (name, text))
                pieces[first_piece:] = [text]
        self._add_section(name, line, level)

    def _add_section(self, heading: str, line: int, level: str) -> None:
        name = " ".join(strip_urls(_as_searched(heading)).split())[:_MAX_HEADING_CHARS]
        if name:
            name = name.replace(dialects.LITERAL_BRACKET, "<")
            self.sections.append(Section(name, line, int(level[-1])))

    def _add_tag(self, tag: str, line: int, start: int) -> None:
        """Add a tag or a comment that stands within a paragraph."""
        if tag.startswith("<!--"):
            self.pieces.append(" " * tag.count("\n"))
            return
        text = html_tags.html_text(tag, self._closed).replace("\n", " ")
        if "=" in tag:
            self.urls.append(tag)
            onward = self.source[start : start + len(tag) * 3 + 1000].decode(errors="ignore")
            self.links += html_tags.tag_links(onward, line, len(tag), self._closed)
            if text.strip():  # a picture's alt text or a badge's label
                self._unnamed.add(len(self.pieces))
        self.pieces.append(text)
        if text:  # such as `<br>`, which ends a `#tag`
            self.prose.append(" ")

    def _end_html_block(self, last_line: int, in_comment: bool, depth: int) -> bool:
        """Add a block of HTML, and return whether a comment is open after it."""
        fragment = "".join(self._html)
        self._html.clear()
        line, counted_to = last_line - fragment.count("\n"), 0
        if in_comment:
            fragment = "<!--" + fragment
        # A comment that opens in the middle of a block can run on past blank lines.
        still_open = fragment.rfind("<!--") > fragment.rfind("-->")
        fragment = html_tags.without_hidden(fragment)
        if fragment.startswith("<pre"):
            self.blocks.append((CODE, line, depth))
        else:
            self.blocks += [(kind, line + n, depth) for kind, n in html_tags.block_starts(fragment)]
            if "<code" not in fragment and "```" not in fragment:
                self.links += links_in(fragment, line)
        if depth and fragment.endswith("\n"):
            self.blocks.append((PARAGRAPH, last_line, depth))
        if "=" in fragment:
            self.urls.append(fragment)
            self.links += html_tags.tag_links(fragment, line, len(fragment), self._closed)
        for heading in html_tags.HEADING.finditer(fragment):
            line += fragment.count("\n", counted_to, heading.start())
            counted_to = heading.start()
            name = html_tags.html_text(heading[2], self._closed, labels=False)
            self._add_section(name, line, heading[1])
        text = html_tags.html_text(fragment, self._closed)
        self.pieces.append(text)
        self.prose.append(text)
        return still_open

    @cached_property
    def _closed(self) -> frozenset[str]:
        return html_tags.closed_names(self.markdown)


def _inline_text(event: dict[str, Any]) -> Any:
    return event.get("Text") or event.get("Code") or event.get("InlineHtml")
