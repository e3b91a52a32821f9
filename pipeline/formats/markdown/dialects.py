"""What editors and site generators add to Markdown, rewritten as Markdown on the same lines."""

import re
from bisect import bisect_right
from functools import cached_property
from typing import Any

import pyromark

from ....analyzers.folding import without_colour
from ....analyzers.patterns import lazy_regex
from ..urls import hosts_in
from .apps import rewrite_apps
from .html_tags import argument_links, closed_names, is_markup, labels_in
from .syntax import CODE

# Stands for a `<` that the parser must not take for the start of HTML. Unicode keeps it unused.
LITERAL_BRACKET = "\ufdd0"
# Left open, each of these would take the rest of the page with it.
_HTML_BLOCKS = {"<!--": "-->", "<?": "?>", "<![CDATA[": "]]>"} | {
    f"<{name}": f"</{name}>" for name in ("script", "style", "pre", "textarea")
}
_HTML_BLOCK_START = lazy_regex("|".join(map(re.escape, _HTML_BLOCKS)))

# The patterns below see the page after a line end. Each alternative starts with one literal
# character, outside its group, which lets the search skip all other text many times faster.
# MkDocs indents what is in an admonition or a tab, and Logseq what is under a heading.
_HAS_INDENTED = lazy_regex(r"\n(?:!!!|\?\?\?|===\+? \"|\t- )")
_INDENTED = lazy_regex(
    CODE
    + r"|\n(?:(?:!!!|\?\?\?\+?|===\+?(?= \")) ?(?:[a-z-]++(?: inline(?: end)?)? *+)?"
    + r"(?P<title>[^\n]*+)|(?P<heading>#{1,6} [^\n]*+)(?=\n\t- ))"
    + r"(?P<inner>(?:\n++(?: {4}|\t)[^\n]*+)++)",
    re.S,
)
# A no-break or full-width space looks like the plain one that a heading needs.
_HEADING_WITH_ODD_SPACE = lazy_regex(r"(\n#{1,6})[\xa0\u3000]")
_ONE_INDENT = lazy_regex(r"\n(?: {4}|\t)")
_MAX_INDENTS = 4

_HAS_BRACES = lazy_regex(r"\{(?:\{[<%]|%|/\*)")
_HAS_MDX = lazy_regex(r"\n(?:import |export |<[A-Z][a-z])")
_TABLE_RULE = lazy_regex(r"\| ?:?-")
# A JSX expression, up to four braces deep.
_BRACES = r"\{(?:[^{}]{1,2000}+|" * 3 + r"\{[^{}]{0,2000}+\}" + r"){0,50}+\}" * 3
_DEEP_INDENT = lazy_regex(r"\n(?: {4}|\t)[ \t]*+")
_DIALECT = lazy_regex(
    CODE
    + r"|\{(?P<shortcode>\{[<%](?:[^{}]|\{(?!\{)|\}(?!\})){0,3000}?[>%]\}\}|%[^{}]{0,500}?%\})"
    + r"|<(?P<ruby>ruby\b(?:(?!<ruby).){0,2000}?</ruby>)"
    + r"|<(?P<component>/?(?!Link\b)(?P<name>[A-Z][a-z][\w.]*+)"
    + rf"""(?P<props>(?:\s(?:[^<>{{"]++|"[^"]{{0,2000}}+"|{_BRACES}){{0,200}}+|/)?)>)"""
    + r"|\n(?P<indent>(?: {4}|\t)[ \t]*+)"
    + r"|\[(?P<wikilink>\[[^\[\]|\n]{1,500}+(?<!\\)\|[^\[\]\n]{0,500}+\]\])"
    + r"|\{(?P<mdx_comment>/\*(?:(?!\{/\*).){0,20000}?\*/\})"
    # Obsidian's. `50%%` starts none, and its end must not look like a start: `%%time ... %%bash`.
    + r"|%(?:(?<![!-~]%)|(?<=[.!?]%))%"
    + r"(?P<comment>(?:[^%\n]|%(?!%)){0,20000}+(?!(?<=\s)%%\w)%%"
    + r"|(?:[^%\n]|%(?!%)|\n(?!\n)){0,20000}+(?<=\S)%%|(?:[^%]|%(?!%)){0,20000}+%% *+$)"
    + r"|\n(?P<statement>import (?:[\w*, ]{0,200}(?:\{[^{}]{0,1000}\})? ?from )?"
    + r"""['"][^'"\n]*+['"];? *+$"""
    # Wrapped prose can begin a line with `export default` too, so the rest must look like code.
    + r"|export (?:const \w++ ?=|(?:default )?function[ \w]{0,80}\(|default (?:[({]|\w++;?$))"
    + r"(?:[^\n]|\n(?!\n)){0,5000}+)",
    re.M | re.S,
)
SHORTCODE = lazy_regex(r"\{\{?[<%]-?\s*+([^\s\"%>]*+)(.*?)[>%]\}\}?$", re.S)
_REFERENCES = ("ref", "relref", "link", "post_url")
_BEFORE_TARGET = ("](", "](<", "]: ", "]: <", 'href="')
_READING = lazy_regex(r"<r([tp])\b[^<>]*+>([^<]*+)(?:</r\1>)?|</?r(?:uby|b|tc)\b[^<>]*+>")


class Rewriter:
    """Rewrites one page. Code is left as it is."""

    def __init__(self, markdown: str, app: str = "") -> None:
        page = rewrite_apps("\n" + without_colour(markdown), app)
        self.markdown, self.links, self.block_ids = page.text, page.links, page.block_ids
        # Text that is searchable but has no place in the line, such as a ruby's reading.
        self.extra_search_text: list[str] = []
        self._line, self._counted_to = 0, 0
        self._open_components: list[str] = []

    def rewrite(self) -> str:
        """The page as Markdown and HTML alone, with `LITERAL_BRACKET` for some `<`."""
        text = without_unclosed(self.markdown)
        if "\xa0" in text or "\u3000" in text:
            text = _HEADING_WITH_ODD_SPACE.sub(r"\1 ", text)
        for _ in range(_MAX_INDENTS):
            if not _HAS_INDENTED.search(text):
                break
            text = _INDENTED.sub(self._unindented, text)
        self.markdown = text
        if (
            _HAS_BRACES.search(text)
            or _HAS_MDX.search(text)
            or ("%" in text and "%%" in text)
            or ("<" in text and "<ruby" in text)
            or ("|" in text and "[[" in text and _TABLE_RULE.search(text))
        ):
            text = _DIALECT.sub(self._rewritten, text)
        return text[1:]

    def _unindented(self, match: re.Match[str]) -> str:
        """An admonition's title, or a heading, with what is under it moved to the left."""
        if not match["inner"]:
            return match[0]
        opener = match["heading"] or match["title"].strip().strip('"')
        return "\n" + opener + _ONE_INDENT.sub("\n", match["inner"])

    def _rewritten(self, match: re.Match[str]) -> str:
        text, kind = match[0], match.lastgroup
        if kind is None:
            return text
        if kind in ("fence", "indent"):  # within a component, indenting makes no code
            margin = _DEEP_INDENT.match(text) if self._open_components else None
            return text.replace(margin[0], "\n") if margin else text
        self._line += self.markdown.count("\n", self._counted_to, match.start())
        self._counted_to = match.start()
        if kind == "component":
            return self._component_text(match)
        if kind != "statement" and self._is_indented_code(match.start()):
            return text
        if kind == "wikilink":  # a table would end the cell at the bar
            return text.replace("|", "\\|")
        if kind == "ruby":
            self.extra_search_text += [
                reading for tag, reading in _READING.findall(text) if tag == "t"
            ]
            return _READING.sub(lambda part: "\n" * part[0].count("\n"), text)
        shown = self._shortcode_text(match) if kind == "shortcode" else ""
        return shown + "\n" * text.count("\n")

    def _component_text(self, match: re.Match[str]) -> str:
        """A component's labels in place of its tag, so that what it holds is read as Markdown.

        One within a line of text is left to be read as HTML, unless another component holds it.
        """
        tag, name, props, is_open = match[0], match["name"], match["props"], self._open_components
        if tag[1] == "/":
            if is_open[-1:] != [name]:
                return tag
            is_open.pop()
        elif is_markup(name, props, self._closed) and (
            is_open or self.markdown[match.start() - 1] == "\n"
        ):
            if name in self._closed and not props.endswith("/"):
                is_open.append(name)
        else:
            return tag
        self.links += argument_links(props, "", self._line)
        self.extra_search_text += hosts_in(props)
        return " ".join([*labels_in(props), ""]).ljust(1) + "\n" * tag.count("\n")

    @cached_property
    def _closed(self) -> frozenset[str]:
        return closed_names(self.markdown)

    def _shortcode_text(self, match: re.Match[str]) -> str:
        """What a shortcode shows or, where it is a link's target, the page that it names."""
        parts = SHORTCODE.match(match[0])
        name, arguments = parts.groups() if parts else ("", "")
        if self.markdown.endswith(_BEFORE_TARGET, 0, match.start()):
            if name not in _REFERENCES:
                return "unknown:"  # only the site's generator knows where it leads
            return "%20".join(arguments.strip().removeprefix("path=").strip("\"'`").split())
        if name in _REFERENCES:
            return ""
        self.links += argument_links(arguments, "", self._line)
        self.extra_search_text += hosts_in(arguments)
        labels = labels_in(arguments)
        if name == "tab" and "=" not in arguments:
            labels = arguments.replace('"', " ").split()
        return "".join(f"{label} " for label in labels)

    def _is_indented_code(self, position: int) -> bool:
        """Whether the current line is code. The parser is asked only if it is indented enough."""
        start = self.markdown.rfind("\n", max(position - 1000, 0), position) + 1
        if self._open_components or not self.markdown.startswith(("    ", "\t"), start):
            return False
        return bisect_right(self._code_bounds, self._line) % 2 == 1

    @cached_property
    def _code_bounds(self) -> list[int]:
        return indented_code_bounds(self.markdown)


def indented_code_bounds(markdown: str) -> list[int]:
    """The first line of each block of indented code, and the line after it, counted from 0."""
    source, bounds, line, counted_to = markdown.encode(), [], 0, 0
    event: Any
    for event, span in pyromark.events_with_range(markdown):
        if event == {"Start": {"CodeBlock": "Indented"}}:
            first = line + source.count(b"\n", counted_to, span["start"])
            counted_to = span["end"] - 1
            line = first + source.count(b"\n", span["start"], counted_to)
            bounds += [first, line + 1]
    return bounds


def without_unclosed(markdown: str) -> str:
    """Make text of each comment or `<script>` that does not end before the next one starts."""
    for opener in set(_HTML_BLOCK_START.findall(markdown)):
        first, *parts = markdown.split(opener)
        closer, literal = _HTML_BLOCKS[opener], LITERAL_BRACKET + opener[1:]
        markdown = first + "".join([(opener if closer in p else literal) + p for p in parts])
    return markdown


# Only at the start of a line: `arn:aws:s3:::bucket` and the glob `[!ab]` are content.
_OPENER = lazy_regex(r"^ *+(?::::+ ?(?:[a-z]++\d?+(?!\.\w))?|\[![A-Za-z-]{2,20}\][+-]?)", re.M)
_PROVENANCE = lazy_regex(
    r"\^\[[^\[\] \n/]{1,200}+/(?:[^\[\]\s]{1,200}+|[^\[\]\n]{1,200}\.\w{2,4})\]"
)
# Logseq keeps these in the file, and never shows them.
EDITOR_FIELD = lazy_regex(r"\b(?:id:: [0-9a-f-]{36}|collapsed:: true|logseq\.[\w.-]++:: \S++)")


def strip_markers(text: str) -> str:
    """Remove the openers of admonitions and callouts, and editors' marks."""
    has_colons = "::" in text
    if (has_colons and ":::" in text) or ("!" in text and "[!" in text):
        text = _OPENER.sub(" ", text)
    if has_colons and ":: " in text:
        text = EDITOR_FIELD.sub("", text)
    return _PROVENANCE.sub("", text) if "^" in text else text


_ANCHOR = lazy_regex(r"(.*?)( ?)\[\[([A-Za-z0-9][\w.-]*+)\]\][\s#]*+$", re.ASCII)


def heading_anchor(heading: str) -> str:
    """The `id` of `# Title[[id]]`, or nothing if the heading ends in a wikilink that it shows."""
    match = _ANCHOR.match(heading.lstrip("# ")[:1000])
    if not match or not match[1]:
        return ""
    title, space, anchor = match.groups()
    if space:  # `## Next steps [[next-steps]]`, but not `## See [[next-steps]]`
        return anchor if re.findall(r"\w+", title.lower()) == anchor.lower().split("-") else ""
    # Chinese puts no space before a link, so there an id must look like one.
    return anchor if title[-1].isascii() or anchor[0].islower() else ""
