"""SiYuan, and the `{: …}` attributes that it has from kramdown."""

import re

from .....analyzers.patterns import lazy_regex
from .rewriting import NOTHING, AppPage, outside_code

_ID = r"\d{14}-[0-9a-z]{7}"
_ATTRIBUTE = r"""[.#][A-Za-z_][\w:-]*+|[\w-]++=(?:"[^"\n]*+"|'[^'\n]*+')"""
_MARKS = outside_code(
    rf"\{{:(?: *+(?:{_ATTRIBUTE}))++ *+\}}|\{{: ?toc ?\}}"
    rf"""|\(\((?P<block>{_ID})(?: ++["'](?P<anchor>[^\n]{{0,500}}?)["'])?\)\)"""
    rf"|\[(?P<label>[^\[\]\n]{{0,500}}+)\]\(siyuan://blocks/(?P<linked>{_ID})[^()\s]*+\)"
    rf"|\{{\{{(?P<query>(?i:select \* from blocks)\b[^{{}}\n]*+)\}}\}}"
    rf"""|<<assets/[^<>\n]{{1,500}}?/{_ID} "(?P<annotated>[^\n]{{0,500}}?)">>"""
)
_SUPER_BLOCK = outside_code(r"^[ \t]*+(?:\{\{\{(?:row|col)|\}\}\}) *+$")
_OWN_ID = lazy_regex(rf'\bid="({_ID})"')
_EMBEDDED_ID = lazy_regex(rf"""\bid *= *["']({_ID})""")


def rewrite(page: AppPage) -> None:
    """Make links of references and embeds, and remove attributes and the marks of super blocks."""

    def in_place_of(mark: re.Match[str]) -> str:
        if block := mark["block"] or mark["linked"]:
            return page.refer_to(block, mark["anchor"] or mark["label"] or "")
        if mark["query"]:
            embedded = _EMBEDDED_ID.search(mark["query"])
            return page.refer_to(embedded[1]) if embedded else NOTHING
        if mark["annotated"] is not None:  # a place in a PDF
            return mark["annotated"]
        page.block_ids += _OWN_ID.findall(mark[0])
        text, start = mark.string, mark.start()
        before = text[max(start - 300, 0) : start].rpartition("\n")[2]
        if before.startswith("#") and text[mark.end() : mark.end() + 1] in "\n":
            return mark[0]  # the parser takes a heading's anchor from it
        return NOTHING if before.strip() == "-" and text.startswith("\n", mark.end()) else ""

    page.replace(_MARKS, in_place_of)
    if "{{{row" in page.text or "{{{col" in page.text:
        page.replace(_SUPER_BLOCK, lambda _: "")
