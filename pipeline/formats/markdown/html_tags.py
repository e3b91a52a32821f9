"""HTML and components in a page: which brackets are markup, and what text the markup shows."""

import re
from collections.abc import Iterator

from ....analyzers.patterns import lazy_regex
from ....schemas import passages
from ....schemas.record import Link
from .links import is_internal, make_link

# These may stand inside a word; any other tag separates words.
_INLINE = frozenset("a b i u s em strong span mark code small font del ins wbr".split())  # noqa: SIM905
# People leave these open, so they are markup even with no closing tag.
_LEFT_OPEN = lazy_regex(r"br|BR|hr|wbr|img|p|li|[uod]l|d[dt]|t[dhr]|tbody|div|span|center|[abi]")
_ELEMENT = lazy_regex(
    r"abbr|address|article|aside|audio|big|blockquote|body|button|caption|cite|col(?:group)?|defs"
    r"|details|dfn|fig(?:ure|caption)|footer|form|g|h[1-6]|head|header|html|iframe|kbd|label|main"
    r"|math|m(?:[inos]|row|frac|sqrt|su[bp]|text)|nav|nobr|noscript|option|picture|pre|q|r[bpt]"
    r"|ruby|samp|script|section|select|semantics|strike|style|su[bp]|summary|svg|t(?:head|foot|t)"
    r"|table|template|textarea|time|title|var|video"
)
_QUOTED = r""""[^"]{0,2000}+"|'[^']{0,2000}+'"""
_TAG = lazy_regex(rf"</?([A-Za-z?][\w.:-]*+)((?:= ?(?:{_QUOTED})|[^<>])*+)>")
_HAS_ATTRIBUTE = lazy_regex(r"\s[\w:@.-]++\s*+=")
_ARGUMENT = lazy_regex(
    rf"(?<![\w<-])(?:([\w-]++)\s*+=\s*+(?:\{{(?=[\"'`]))?)?"
    rf"({_QUOTED}|`[^`]{{0,2000}}+`|\{{?[^\s\"'<>{{}}=]++)"
)
_LABEL_NAME = lazy_regex(
    r"(?:title|label|caption|text|header|heading|alt|summary|description|name|term)$", re.I
)
_SETTING_NAME = lazy_regex(r"class|style|color|icon|href|src|link|url|^to$|^on|id$|^d$", re.I)
_WORDS = lazy_regex(r"[A-Z][a-z]++$|[^/]*?(?:[^\W\d]{2} [^\W\d]|[^\x00-\x7f])")
_LINK_KINDS = {"href": "markdown", "to": "markdown", "link": "markdown", "src": "image"}
_HIDDEN = lazy_regex(r"<!--.*?(?:-->|\Z)|<(script|style)\b[^<>]*+>.*?(?:</\1>|\Z)", re.S | re.I)
_LINK_TEXT = lazy_regex(r"((?:[^<]{1,1000}+|<(?!/?(?:a|Link)\b)){0,50}+)</(?:a|Link)>")
# With its semicolon, so that `&registry` does not start with ®.
_ENTITY = lazy_regex(r"&(?:#?\w{1,30};|nbsp)", re.ASCII)
_CLOSING_TAG = lazy_regex(r"</([\w.:-]++)")
HEADING = lazy_regex(r"<h([1-6])\b[^<>]*+>((?:(?!<h[1-6]).){0,2000}?)</h\1>", re.S | re.I)
# The line end before a line that opens a block, or after one that closes a heading, table or list.
_BLOCK = lazy_regex(
    r"\n[ \t]*+<(?:(?P<header>tr\b[^<>]*+>\s*+<th\b(?!(?:(?!</?tr\b).){0,2000}?<td\b))"
    r"|(?P<row>tr\b)|(?P<item>li\b)|(?P<heading>h[1-6]\b)|p\b)"
    r"|</(?:h[1-6]|table|[ou]l)>[ \t]*+(?=\n)",
    re.S | re.I,
)
_BLOCK_KINDS = {
    "header": passages.TABLE_HEADER,
    "row": passages.ROW,
    "item": passages.ITEM,
    "heading": passages.HEADING,
    None: passages.PARAGRAPH,
}


def block_starts(fragment: str) -> Iterator[tuple[int, int]]:
    """Yield the kind and the line, from 0, of each row, item, heading and paragraph in HTML."""
    fragment, line, counted_to, in_row = "\n" + fragment, 0, 0, False
    for found in _BLOCK.finditer(fragment):
        kind = _BLOCK_KINDS[found.lastgroup]
        if kind in (passages.TABLE_HEADER, passages.ROW):
            in_row = True
        elif in_row and "</table" not in found[0].lower():
            continue  # a cell's paragraphs and lists belong to its row
        else:
            in_row = False
        line += fragment.count("\n", counted_to, found.start())
        counted_to = found.start()
        yield kind, line


def closed_names(markdown: str) -> frozenset[str]:
    """The names that a page has a closing tag for."""
    return frozenset(_CLOSING_TAG.findall(markdown))


def without_hidden(fragment: str) -> str:
    """The fragment without comments, scripts and styles, on the same lines."""
    return _HIDDEN.sub(lambda hidden: "\n" * hidden[0].count("\n"), fragment)


def html_text(fragment: str, closed: frozenset[str], labels: bool = True) -> str:
    """The text of a fragment, on the same lines. `closed` is the page's `closed_names`."""

    def in_place_of(tag: re.Match[str]) -> str:
        if tag[0][1] != "/" and not is_markup(tag[1], tag[2], closed):
            return tag[0]
        name, shown = tag[1], ""
        if labels and "=" in tag[2]:
            shown = " ".join(labels_in(tag[2], is_component=_is_component(name)))
        gap = "" if name.lower() in _INLINE and not shown else " "
        return (f" {shown}" if shown else "") + gap + "\n" * tag[0].count("\n")

    text = _TAG.sub(in_place_of, fragment)
    return _ENTITY.sub(_unescaped, text)


def _unescaped(entity: re.Match[str]) -> str:
    import html  # late, since few pages need its tables

    return html.unescape(entity[0]).replace("\n", " ")


def is_markup(name: str, rest: str, closed: frozenset[str]) -> bool:
    """Tell an opening tag from words in brackets: `List<Order>`, `<pod name>` or `a<b or c>d`."""
    if name[0] == "?" or _HAS_ATTRIBUTE.search(rest):
        return True
    is_closed = name in closed or rest.strip() == "/"
    words = len(rest.strip("/").split())
    if is_closed and _is_component(name):
        return True
    if words == 0 and _LEFT_OPEN.fullmatch(name):
        return True
    return (
        is_closed
        and words < 2
        and bool(name in _INLINE or _ELEMENT.fullmatch(name) or _LEFT_OPEN.fullmatch(name))
    )


def _is_component(name: str) -> bool:
    return not name.islower() or "-" in name


def _arguments(text: str) -> Iterator[tuple[str, str]]:
    """The name and value of each attribute or shortcode argument. A name may be empty."""
    for name, value in _ARGUMENT.findall(text):
        yield name, " ".join((value[1:-1] if value[0] in "\"'`" else value).split())


def labels_in(arguments: str, is_component: bool = True) -> list[str]:
    """The values that a reader sees: `alt`, and a component's labels and whatever is in words."""
    if not is_component:
        return (
            [v for name, v in _arguments(arguments) if name == "alt"] if "alt" in arguments else []
        )
    return [
        value
        for name, value in _arguments(arguments)
        if value not in ("", "true", "false")
        and value[0] != "{"  # an expression
        and not _SETTING_NAME.search(name)
        and (_LABEL_NAME.search(name) or _WORDS.match(value))
    ]


def argument_links(arguments: str, text: str, line: int) -> list[Link]:
    """The internal links that attributes or a shortcode's arguments make."""
    return [
        make_link(
            _ENTITY.sub(_unescaped, value),
            text or " ".join(labels_in(arguments)[:1]),
            line,
            _LINK_KINDS[name],
        )
        for name, value in _arguments(arguments)
        if name in _LINK_KINDS and is_internal(value)
    ]


def tag_links(fragment: str, line: int, end: int, closed: frozenset[str]) -> list[Link]:
    """The internal links of the tags in `fragment[:end]`, which starts on `line`."""
    links, counted_to = [], 0
    for tag in _TAG.finditer(fragment, 0, end):
        if "=" in tag[2]:
            line += fragment.count("\n", counted_to, tag.start())
            counted_to = tag.start()
            inner = _LINK_TEXT.match(fragment, tag.end()) if tag[1] in ("a", "Link") else None
            links += argument_links(tag[2], html_text(inner[1], closed) if inner else "", line)
    return links
