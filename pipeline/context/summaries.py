"""What an agent or a tool says of itself in a context, at any size."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any

from ...schemas.parameters import Parameter, parameters_of
from ...schemas.record import AgentDetail, Record, ToolDetail
from ..search.results.snippets import SnippetFinder

# The sizes below 1: only the id and name, or also what it takes to choose and call the record.
BARE, ESSENTIAL = -1, 0
NAME_CHARS = 80
_SENTENCE_CHARS = 300
_SIGNATURE_CHARS = 400
_SKILLS = 3
_CHOICES = 12
_SKILL_CHARS = 60
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[A-Z])[.!?](?=\s|$)|[。！？]|\n\s*\n"
)
_TYPES = {"string": "str", "integer": "int", "boolean": "bool", "array": "list"}

# From a size, which is about the characters of free text allowed, to the fields to show.
# One of them is `cut`: whether a larger size would show more.
Summary = Callable[[int], dict[str, Any]]


def summarize(record: Record, finder: SnippetFinder) -> Summary:
    """Return the function that describes an agent or a tool at any size."""
    if isinstance(detail := record.detail, AgentDetail):
        fields = _agent(record, detail, finder.skills()[:_SKILLS])
    else:
        assert isinstance(detail, ToolDetail)
        fields = _tool(record, detail)
    whole = fields(sys.maxsize)
    return lambda size: (shown := fields(size)) | {"cut": shown != whole}


def clip(text: str, size: int) -> str:
    """Cut a text to a number of characters, and mark the cut."""
    return text if len(text) <= size else text[:size].rstrip() + "…"


def _shortener(description: str) -> Callable[[int], str]:
    """Return a function that cuts a description to a size, but keeps its first sentence."""
    end = _SENTENCE_END.search(description.strip())
    first = " ".join(description.strip()[: end.end() if end else None].split())
    whole = " ".join(description.split())

    def shortened(size: int) -> str:
        if size > len(first) + 10 or size >= len(whole):
            return clip(whole, size)
        return clip(first, max(size, _SENTENCE_CHARS))

    return shortened


def _tool(record: Record, detail: ToolDetail) -> Summary:
    about = _shortener(detail.description)
    parameters = sorted(parameters_of(detail.input_schema), key=lambda p: not p.required)
    required = [parameter.name for parameter in parameters if parameter.required]
    essential = ", ".join(required + ["…"] * (len(required) < len(parameters)))
    # The fullest first.
    signatures = [
        ", ".join(_parameter(parameter, with_choices) for parameter in parameters)
        for with_choices in (True, False)
    ]

    def summary(size: int) -> dict[str, Any]:
        if size == BARE:
            return {"tool": clip(record.title, NAME_CHARS)}
        fitting = (signature for signature in signatures if len(signature) <= size)
        signature = next(fitting, clip(essential, max(size, _SIGNATURE_CHARS)))
        return {"tool": f"{clip(record.title, 128)}({signature})", "about": about(size)}

    return summary


def _parameter(parameter: Parameter, with_choices: bool) -> str:
    """Write a parameter as `city: str`, `days?: int` or `unit?: 'C'|'F'`."""
    kinds = [_TYPES.get(kind, kind) for kind in parameter.type.split("|") if kind]
    if with_choices and (choices := parameter.choices):
        # In single quotes, since each double one would cost an escape.
        kinds = [f"'{c}'" if isinstance(c, str) else json.dumps(c) for c in choices[:_CHOICES]]
        kinds += ["…"] * (len(choices) > _CHOICES)
    name = parameter.name + "?" * (not parameter.required)
    return f"{name}: {'|'.join(kinds)}" if kinds else name


def _agent(record: Record, detail: AgentDetail, matching: list[int]) -> Summary:
    about, every_skill = _shortener(detail.description), detail.skills
    skills = [every_skill[index] for index in matching] or every_skill[:_SKILLS]

    def summary(size: int) -> dict[str, Any]:
        shown: dict[str, Any] = {"agent": clip(record.title, NAME_CHARS)}
        if size == BARE:
            return shown
        shown["about"] = about(size)
        shown["endpoint"] = clip(detail.endpoint or "", max(size, _SENTENCE_CHARS))
        named = {"binding": detail.binding, "tenant": detail.tenant}
        shown |= {key: clip(value, NAME_CHARS) for key, value in named.items() if value}
        shown["skills"] = [
            {"skill": clip(skill["id"], NAME_CHARS), "name": clip(skill["name"], NAME_CHARS)}
            | ({"about": clip(skill["description"], size)} if size >= _SKILL_CHARS else {})
            for skill in (skills if size else skills[:1])
        ]
        return shown

    return summary
