"""The tags that hold code in Hugo, Jekyll and Hexo: `highlight`, `codeblock`, `code` and `tab`."""

import re

from .....analyzers.patterns import lazy_regex
from .rewriting import AppPage, outside_code

AFTER_BRACE = r"\{< *+(?:highlight|tab(?= [^\n>]*lang=))|%-? *+(?:highlight|code(?:block)?)"
_OPENER = rf"\{{(?:{AFTER_BRACE})\b"
_HAS_OPENER = lazy_regex(_OPENER)
_BLOCK = outside_code(
    rf"\n(?P<margin>[ \t>]{{0,40}}+)(?P<opener>{_OPENER})(?P<arguments>[^\n{{}}]*+)\}}++ *+(?=\n)"
    rf"(?P<code>(?:(?!{_OPENER}).)*?)\n[ \t>]{{0,40}}+"
    r"\{(?:\{< *+/(?:highlight|tab) *+>\}|%-? *+end(?:highlight|code(?:block)?) *+-?%)\}(?= *+$)"
)
_LANGUAGE = lazy_regex(r'lang[=:]"?([\w+#-]++)|^ *+"?([\w+#-]++)"?(?![=:.])')
_TITLE = lazy_regex(r'\b(?:header|name|title)=("[^"`]*+")')


def rewrite(page: AppPage) -> None:
    """Make a fenced block of each."""
    if _HAS_OPENER.search(page.text):
        page.replace(_BLOCK, _fenced)


def _fenced(block: re.Match[str]) -> str:
    arguments, code = block["arguments"], block["code"]
    # Docsy's tabs hold Markdown if they say so, and `lang` then only names the tab.
    if block["opener"].endswith("tab") and ("```" in code or "text=true" in block.string):
        return block[0]
    fence = block["margin"] + ("~~~~" if "```" in code else "```")
    language = "".join((_LANGUAGE.findall(arguments) or ["text"])[-1])
    title = "".join(f" title={title}" for title in _TITLE.findall(arguments)[:1])
    return f"\n{fence}{language}{title}{code}\n{fence}"
