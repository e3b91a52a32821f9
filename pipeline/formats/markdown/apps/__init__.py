"""What one app adds to Markdown. Each module has one app's rules, and says what shows that app.

A rule that rewrites a page keeps its lines, and leaves its code alone. `app` is the name that
`sources.folder_apps` gives to the page's folder, or that the page's front matter shows.
"""

import re

from . import admonitions, dendron, hexo, logseq, siyuan, yuque
from .rewriting import AppPage

# Each search starts with a rare character, and so passes quickly over the pages of other apps.
_BRACE = re.compile(r"\{(?::|\{\{|%-? *+post_|\{embed )")
_LOGSEQ = re.compile(r":(?::(?<=id::) |LOGBOOK:)|#\+(?:BEGIN|begin)_")
_IN_BRACKETS = re.compile(r"\((?:\([0-9a-f]{8}|\[\[|siyuan:)")
_FENCE = re.compile(r"-(?<=[`~]{3}ad-)")


def rewrite_apps(text: str, app: str) -> AppPage:
    """Apply the rules of each app that a page shows. `text` starts with a line end."""
    page = AppPage(text)
    if "ad-" in text and _FENCE.search(text):
        admonitions.rewrite(page)
    has_marks = _BRACE.search(text) or _IN_BRACKETS.search(text)
    has_lines = "id:: " in text or ":LOGBOOK:" in text or "#+" in text
    if app == "logseq" or has_marks or (has_lines and _LOGSEQ.search(text)):
        logseq.rewrite(page, app == "logseq")
    if has_marks:
        siyuan.rewrite(page)
        hexo.rewrite(page)
    if app == "dendron":
        dendron.rewrite(page)
    if "<" in text and '<font style="' in text:
        yuque.rewrite(page)
    return page
