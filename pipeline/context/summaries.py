"""What a page, an agent or a tool says of itself in a context, at any size."""

import json
import re
import sys
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ...schemas.parameters import Parameter, parameters_of
from ...schemas.record import AgentDetail, PageDetail, Record, ToolDetail
from ..search.results.snippets import Place, SnippetFinder

# The sizes below 1: only the id and name, or also what it takes to choose and call the record.
BARE, ESSENTIAL = -1, 0
_NAME_CHARS = 80
_SENTENCE_CHARS = 300
_SIGNATURE_CHARS = 400
_SECTIONS = 3
_SKILLS = 3
_CHOICES = 12
_PASSAGE_CHARS = 60
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[A-Z])[.!?](?=\s|$)|[。！？]|\n\s*\n"
)
_TYPES = {"string": "str", "integer": "int", "boolean": "bool", "array": "list"}

# From a size, which is about the characters of free text allowed, to the fields to show.
# One of them is `cut`: whether a larger size would show more.
Summary = Callable[[int], dict[str, Any]]


def summarize(record: Record, finder: SnippetFinder) -> Summary:
    """Return the function that describes a hit at any size."""
    detail = record.detail
    if isinstance(detail, PageDetail):
        return _page(record, finder.places()[:_SECTIONS], finder)
    if isinstance(detail, AgentDetail):
        fields = _agent(record, detail, finder.skills()[:_SKILLS])
    else:
        fields = _tool(record, detail)
    whole = fields(sys.maxsize)
    return lambda size: (shown := fields(size)) | {"cut": shown != whole}


def _clip(text: str, size: int) -> str:
    return text if len(text) <= size else text[:size].rstrip() + "…"


def _shortener(description: str) -> Callable[[int], str]:
    """Return a function that cuts a description to a size, but keeps its first sentence."""
    end = _SENTENCE_END.search(description.strip())
    first = " ".join(description.strip()[: end.end() if end else None].split())
    whole = " ".join(description.split())

    def shortened(size: int) -> str:
        if size > len(first) + 10 or size >= len(whole):
            return _clip(whole, size)
        return _clip(first, max(size, _SENTENCE_CHARS))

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
            return {"tool": _clip(record.title, _NAME_CHARS)}
        fitting = (signature for signature in signatures if len(signature) <= size)
        signature = next(fitting, _clip(essential, max(size, _SIGNATURE_CHARS)))
        return {"tool": f"{_clip(record.title, 128)}({signature})", "about": about(size)}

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
        shown: dict[str, Any] = {"agent": _clip(record.title, _NAME_CHARS)}
        if size == BARE:
            return shown
        shown["about"] = about(size)
        shown["endpoint"] = _clip(detail.endpoint or "", max(size, _SENTENCE_CHARS))
        named = {"binding": detail.binding, "tenant": detail.tenant}
        shown |= {key: _clip(value, _NAME_CHARS) for key, value in named.items() if value}
        shown["skills"] = [
            {"skill": _clip(skill["id"], _NAME_CHARS), "name": _clip(skill["name"], _NAME_CHARS)}
            | ({"about": _clip(skill["description"], size)} if size >= _PASSAGE_CHARS else {})
            for skill in (skills if size else skills[:1])
        ]
        return shown

    return summary


def _page(record: Record, places: list[Place], finder: SnippetFinder) -> Summary:
    lines = finder.text.lines
    if not places and record.body.strip():
        places = [finder.opening()]
    ends = [section.line - 1 for section in record.sections] + [len(lines)]
    passages = []
    for section, line in places:
        bounds = section.line if section else 1, ends[bisect_left(ends, line)]
        name = section.name if section and section.name != record.title else ""
        passages.append(_Passage(_clip(name, _NAME_CHARS), lines, line, bounds, finder.focus))
    title = _clip(record.title, _NAME_CHARS)
    about = _shortener("" if places else record.detail.description)

    def summary(size: int) -> dict[str, Any]:
        if size == BARE:
            return {"page": title, "cut": True}
        sections, room = [], max(size, _PASSAGE_CHARS)
        cut = about(size) != about(sys.maxsize)
        for passage in passages:
            if room < _PASSAGE_CHARS:
                cut = True
                break
            shown, is_cut = passage.within(room)
            sections.append(shown)
            room -= len(shown["text"])
            cut |= is_cut
        return {"page": title, "sections": sections, "about": about(size), "cut": cut}

    return summary


class _Passage:
    """The text of one section, around the line that matched best."""

    def __init__(
        self,
        name: str,
        lines: list[str],
        best: int,
        bounds: tuple[int, int],
        focus: Callable[[str], int],
    ) -> None:
        self._heading = {"section": name} if name else {}
        self._lines, self._best, self._bounds, self._focus = lines, best, bounds, focus

    @cached_property
    def _column(self) -> int:
        return self._focus(self._lines[self._best - 1])

    def within(self, room: int) -> tuple[dict[str, str], bool]:
        """Return the fields that show about `room` characters, and whether any were left out."""
        best = self._lines[self._best - 1]
        if len(best.strip()) > room:
            start = max(0, min(self._column - room // 4, len(best) - room))
            taken, cut = {self._best: "…" * bool(start) + _clip(best[start:].strip(), room)}, True
        else:
            taken, cut = self._whole_lines(room)
        numbers = sorted(taken)
        text = "\n".join([taken[number] for number in numbers])
        return {**self._heading, "lines": f"{numbers[0]}:{numbers[-1]}", "text": text}, cut

    def _whole_lines(self, room: int) -> tuple[dict[int, str], bool]:
        """Take the best line, then those after it, then those before it, while they fit."""
        lines, best, (first, last) = self._lines, self._best, self._bounds
        taken, cut = {best: " ".join(lines[best - 1].split())}, False
        room -= len(taken[best])
        for numbers in (range(best + 1, last + 1), range(best - 1, first - 1, -1)):
            for number in numbers:
                text = " ".join(lines[number - 1].split())
                if len(text) > room:
                    if number > best and room > _PASSAGE_CHARS // 2:
                        taken[number], room = _clip(text, room), 0
                    cut = True
                    break
                if text:
                    taken[number] = text
                    room -= len(text)
        return taken, cut
