"""What one app adds to Markdown. Each module has one app's rules, and says what shows that app.

A rule that rewrites a page keeps its lines, and leaves its code alone. `app` is the name that
`sources.folder_apps` gives to the page's folder, or that the page's front matter shows.
"""

from .....analyzers.patterns import lazy_regex
from . import admonitions, code_tags, dendron, hexo, logseq, notion, siyuan, yuque
from .rewriting import AppPage

# Each search starts with one literal character, which is the quickest way through a page.
_BRACE = lazy_regex(
    rf"\{{(?::|\{{\{{|\{{(?:embed|select|SELECT) |{hexo.AFTER_BRACE}|{code_tags.AFTER_BRACE})"
)
_IN_BRACKETS = lazy_regex(r"\((?:\([0-9a-f]{8}|\[\[|siyuan:)")
_LOGSEQ_LINE = lazy_regex(r":(?::(?<=id::) |LOGBOOK:)")
_LOGSEQ_BLOCK = lazy_regex(r"\+(?<=#\+)(?:BEGIN|begin)_")
_TAG = lazy_regex(r'<(?:font style="|aside>\n)')
_FENCE = lazy_regex(r"-(?<=[`~]{3}ad-)")


def rewrite_apps(text: str, app: str) -> AppPage:
    """Apply the rules of each app that a page shows. `text` starts with a line end."""
    page = AppPage(text)
    if ("`" in text or "~" in text) and _FENCE.search(text):
        admonitions.rewrite(page)
    has_marks = ("{" in text and _BRACE.search(text)) or _IN_BRACKETS.search(text)
    if has_marks:
        code_tags.rewrite(page)
    has_blocks = "+" in text and _LOGSEQ_BLOCK.search(text)
    if app == "logseq" or has_marks or has_blocks or _LOGSEQ_LINE.search(text):
        logseq.rewrite(page, app == "logseq")
    if has_marks:
        siyuan.rewrite(page)
        hexo.rewrite(page)
    if app == "dendron":
        dendron.rewrite(page)
    if "<" in text and _TAG.search(text):
        notion.rewrite(page)
        yuque.rewrite(page)
    return page
