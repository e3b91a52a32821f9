"""TeX formulas as MathML, which the browser draws by itself."""

import re
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from math_core import LatexError, LatexToMathML
from mdit_py_plugins.dollarmath import dollarmath_plugin

_MAX_FORMULA_CHARS = 5_000
# A macro that calls itself can overflow the converter's stack, which would end the server.
_DEFINITION = re.compile(r"\\(?:[egx]?def|(?:future)?let|[a-z]*command)(?![A-Za-z])")
# Common commands and environments that the converter knows only by other names.
_MACROS = {"mbox": r"\text{#1}", "mathbbm": r"\mathbb{#1}"}
_MACROS["substack"] = r"\begin{subarray}{c}#1\end{subarray}"
_MACROS |= dict.fromkeys(("small", "large", "Large"), "")
_OTHER_NAME = re.compile(r"(\\(?:begin|end)\{)(?:split|eqnarray\*?)\}")

_IN_BRACKETS = re.compile(r"\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]", re.S)
# In Markdown, `\(` is also a plain bracket. A formula has a command, or else signs and no word.
_LOOKS_LIKE_TEX = re.compile(r"\\[A-Za-z]{2}|\A(?!.*[^\W\d_]{3}).*(?<!\\)[_^=]", re.S)


def maths_plugin(parser: MarkdownIt) -> None:
    r"""Make a parser read `$x$`, `$$x$$`, `\(x\)` and `\[x\]`."""
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_space=False,  # so that `$5 and $6` is text
        allow_digits=False,
        allow_blank_lines=False,
        double_inline=True,
    )
    parser.inline.ruler.before("escape", "math_in_brackets", _in_brackets)
    for kind in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(kind, _formula)


def formula_block(tex: str, attributes: str, env: dict[str, Any]) -> str:
    """Return a formula that stands on lines of its own."""
    return f'<div class="math"{attributes}>{_mathml(tex, True, env) or _as_code(tex)}</div>\n'


def _formula(_: Any, tokens: Sequence[Token], at: int, __: Any, env: dict[str, Any]) -> str:
    token = tokens[at]
    if token.block:
        lines = token.meta.get("lines")
        return formula_block(token.content, f' data-line="{lines[0]}"' if lines else "", env)
    html = _mathml(token.content, token.type != "math_inline", env) or _as_code(token.content)
    return f'<span class="math">{html}</span>'


def _in_brackets(state: StateInline, silent: bool) -> bool:
    match = _IN_BRACKETS.match(state.src, state.pos, state.posMax)
    tex = match[1] or match[2] if match else ""
    if not match or not _LOOKS_LIKE_TEX.search(tex) or not _mathml(tex, bool(match[2]), {}):
        return False
    if not silent:
        state.push("math_inline_double" if match[2] else "math_inline", "math", 0).content = tex
    state.pos = match.end()
    return True


def _mathml(tex: str, is_block: bool, env: dict[str, Any]) -> str | None:
    """Convert a formula, or return None if it cannot be read. `env` is the page's own."""
    if len(tex) > _MAX_FORMULA_CHARS or _DEFINITION.search(tex):
        return None
    if "tex" not in env:  # it numbers the page's equations
        env["tex"] = LatexToMathML(macros=_MACROS, allow_unreliable_rendering=True)
    converter: LatexToMathML = env["tex"]
    tex = _OTHER_NAME.sub(r"\1aligned}", tex)
    # Editors take rows, columns and `\tag` in any block. TeX wants an environment around them.
    environments = ["", "gather*", "align*"] if is_block else [""]
    if is_block and "\\\\" in re.sub(r"\\begin.*\\end|\\substack.*", "", tex, flags=re.S):
        del environments[0]
    for name in environments:
        whole = f"\\begin{{{name}}}{tex}\n\\end{{{name}}}" if name else tex
        with suppress(LatexError):
            mathml = converter.convert_with_global_state(whole, displaystyle=is_block)
            # The page may have no inline style, so prose.css goes by what `data-style` says.
            mathml = re.sub(r' style="color:(#\w{6});"', r' mathcolor="\1"', mathml)
            return mathml.replace(' style="', ' data-style="')
    return None


def _as_code(tex: str) -> str:
    return f"<code>{escape(tex.strip())}</code>"
