"""The outline of a page, and the ids by which links reach its headings."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it.token import Token
from markupsafe import Markup

from ...formats.markdown.html_tags import HEADING
from ...formats.markdown.syntax import HEADING_ATTRIBUTES

_NOT_IN_A_NAME = re.compile(r"(?!(?<=\d)\.\d)[^\w+#=<>]|_")
_HTML_ID = re.compile(r"""<h\d[^<>]*\sid=["']([^"']++)""", re.I)


class Heading(NamedTuple):
    """One entry of a page's outline."""

    text: str
    anchor: str
    level: int


class _FoundHeading(NamedTuple):
    text: str
    given_id: str
    level: int
    # The index of its token and, in a block of HTML, the offset of its text.
    at: int
    offset: int = 0


def anchor_name(heading: str) -> str:
    """Return a heading's letters and digits, and the signs that tell C from C++ or 1.10 from 11.0.

    Ids and links both pass through it, so they meet however a generator joins the words.
    """
    return _NOT_IN_A_NAME.sub("", heading.casefold())


def name_headings(tokens: list[Token], title: str) -> list[Heading]:
    """Give each heading its ids, and return the outline. A heading that repeats `title` goes."""
    found, outline = list(_headings(tokens)), []
    for heading, (own, *others) in reversed(list(zip(found, _ids(found), strict=True))):
        token = tokens[heading.at]
        if token.type == "html_block":
            ids = others if heading.given_id else [own, *others]
            html = token.content
            token.content = html[: heading.offset] + _targets(ids) + html[heading.offset :]
        elif (
            heading is found[0]
            and (heading.at == 0 or heading.level == 1)
            and _letters(heading.text) == _letters(title)
        ):
            del tokens[heading.at : heading.at + 3]
            continue
        else:
            token.attrSet("id", own)
            text = tokens[heading.at + 1]
            targets = Token("html_inline", "", 0, content=_targets(others))
            text.children = [targets, *(text.children or ())]
        if heading.text:
            outline.append(Heading(heading.text, own, heading.level))
    return outline[::-1]


def _ids(headings: list[_FoundHeading]) -> list[list[str]]:
    """List each heading's ids: the one that it states, its text, and its slug as GitHub numbers it.

    Of two headings that could have one id, the one for which it comes earlier in that list has it.
    """
    slugs, seen = [], Counter[str]()
    for slug in (_letters(heading.text) for heading in headings):
        slugs.append(f"{slug}{seen[slug] or ''}")
        seen[slug] += 1
    stated = [anchor_name(heading.given_id) for heading in headings]
    ids: list[list[str]] = [[] for _ in headings]
    taken = {""}
    for names in (stated, [anchor_name(heading.text) for heading in headings], slugs):
        for own, name in zip(ids, names, strict=True):
            if name not in taken:
                taken.add(name)
                own.append(name)
    return [own or [f"heading{number}"] for number, own in enumerate(ids)]


def _headings(tokens: list[Token]) -> Iterator[_FoundHeading]:
    """Find the headings, in Markdown and in HTML, and take `{#id}` off the end of each."""
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            parts = tokens[at + 1].children or []
            stated = HEADING_ATTRIBUTES.search(parts[-1].content) if parts else None
            if stated and parts[-1].type == "text":
                parts[-1].content = parts[-1].content[: stated.start()].rstrip(" ")
            texts = (p.content for p in parts if p.type in ("text", "code_inline", "math_inline"))
            given_id = stated["id"] or "" if stated else ""
            yield _FoundHeading("".join(texts).strip(), given_id, int(token.tag[1]), at)
        elif token.type == "html_block" and "<!--" not in token.content:
            for tag in HEADING.finditer(token.content):
                given_id = "".join(_HTML_ID.findall(tag[0])[:1])
                yield _FoundHeading(
                    Markup(tag[2]).striptags(), given_id, int(tag[1]), at, tag.start(2)
                )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _targets(ids: list[str]) -> str:
    return "".join(Markup('<a id="{}"></a>').format(id) for id in ids)
