"""Blocks of code as HTML: coloured, with each line's number, and otherwise as they were written."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

import pygments
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from .maths import formula_block

_MAX_COLOURED_CHARS = 50_000
_MAX_NUMBERED_LINES = 5_000
_STYLE = HtmlFormatter(nowrap=True, classprefix="hl-")
# After the language: Docusaurus's and MkDocs's `title="a.py"`, or VitePress's `[npm]`.
_TITLE = re.compile(r'\btitle="([^"]++)"|\s\[([^\]]++)\]$')


def code_plugin(parser: MarkdownIt) -> None:
    """Make a parser render code with this module."""
    parser.add_render_rule("fence", _code_block)
    parser.add_render_rule("code_block", _code_block)


def highlighted(code: str, language: str) -> str:
    """Return code as HTML, coloured if the language is known. No element spans a line end."""
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return escape(code)
    tokens = list(lexer.get_tokens(code)) if len(code) <= _MAX_COLOURED_CHARS else []
    # Some lexers drop or rewrite what they do not expect.
    is_whole = "".join(text for _, text in tokens).rstrip("\n") == code.rstrip("\n")
    return str(pygments.format(tokens, _STYLE)) if tokens and is_whole else escape(code)


def with_line_numbers(html: str, numbers: Sequence[int]) -> str:
    """Start each line with an empty element that has its number, or in a long text every few."""
    lines = html.split("\n")
    for at in range(0, min(len(lines), len(numbers)), len(lines) // _MAX_NUMBERED_LINES + 1):
        if lines[at]:
            lines[at] = f'<span data-line="{numbers[at]}"></span>{lines[at]}'
    return "\n".join(lines)


def _code_block(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    block = tokens[at]
    info, numbers = block.info.strip(), block.meta.get("lines", [])
    start = f' data-line="{numbers[0]}"' if numbers else ""
    if (language := re.split(r"[\s{:,]", info)[0]) == "math":
        return formula_block(block.content, start, env)
    code = with_line_numbers(highlighted(block.content, language), numbers[bool(block.markup) :])
    titles = ("".join(title) for title in _TITLE.findall(info)[:1])
    heading = "".join(f'<div class="code-title">{escape(title)}</div>' for title in titles)
    return f'{heading}<pre{start} tabindex="0"><code>{code}</code></pre>\n'
