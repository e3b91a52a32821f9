"""Yuque, whose export colours the text inside inline code with `font` tags."""

from .....analyzers.patterns import lazy_regex
from .rewriting import AppPage, outside_code

_FONT = r'<font style="(?:background-)?color:[^"<>\n]*+(?<=;)">'
_CODE = outside_code(rf"`(?!`)[^`\n]{{0,500}}?{_FONT}[^`\n]{{0,2000}}+`")
_TAGS = lazy_regex(rf"[*_~]{{0,4}}{_FONT}(.*?)</font>[*_~]{{0,4}}")


def rewrite(page: AppPage) -> None:
    """Remove those tags, and the marks of emphasis around them."""
    page.replace(_CODE, lambda code: _TAGS.sub(r"\1", code[0]))
