"""What the page shows of an agent or a tool."""

import json
from collections.abc import Sequence
from inspect import cleandoc
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup

from ....schemas.card import AgentCard, Skill, with_skills_listed
from ....schemas.parameters import Field, fields_of
from ....schemas.replies import Shown
from ....schemas.tool import Tool
from .code import code_plugin, highlighted

_HINTS = ("destructive", "readOnly", "idempotent", "openWorld")


class Definition(NamedTuple):
    """An agent with its skills, or a tool with its parameters and what it claims of itself."""

    description: Markup
    json: Markup
    skills: Sequence[Skill] = ()
    # Each with its description.
    fields: Sequence[tuple[Field, Markup]] = ()
    hints: Sequence[str] = ()


def definition_of(record: Shown) -> Definition:
    """Read an agent's or a tool's JSON for showing."""
    raw, html = json.loads(record.text), Markup(highlighted(record.text, "json"))
    if record.kind == "agent":
        card = AgentCard.model_validate(with_skills_listed(raw))
        return Definition(_described(card.description), html, card.skills)
    tool = Tool.from_entry(raw)
    fields = fields_of(record.input_schema or {})
    return Definition(
        _described(tool.description),
        html,
        fields=[(field, _described(field.parameter.description)) for field in fields],
        hints=[hint for hint in _HINTS if tool.annotations.get(f"{hint}Hint") is True],
    )


def _described(text: str) -> Markup:
    """Return a description as safe HTML, with its line ends and indentation.

    It may be Markdown or a docstring, so only code, bold and headings are read as markup.
    """
    text = cleandoc("\n".join(text.splitlines()))
    return Markup(_PARSER.render(text, {"lines": text.split("\n")}))


def _bold(state: StateInline, silent: bool) -> bool:
    """Parse `**bold**`, but leave `__init__` and `a*b*c`."""
    return state.src.startswith("**", state.pos) and emphasis.tokenize(state, silent)


def _indented_paragraph(_: Any, tokens: Sequence[Token], at: int, __: Any, env: Any) -> str:
    first: str = env["lines"][(tokens[at].map or [0])[0]]
    return "<p>" + first[: len(first) - len(first.lstrip())]


_PARSER = MarkdownIt("zero").enable(["fence", "heading", "backticks", "emphasis"]).use(code_plugin)
_PARSER.inline.ruler.at("emphasis", _bold)
_PARSER.add_render_rule("paragraph_open", _indented_paragraph)
