"""Agent Cards to records.

A file may hold one card, an array, JSON Lines, or any of these under `agentCard`, `agents`, `cards`
or `result`. `protocolVersion` is not trusted. A card with no `skills` needs an endpoint and either
`capabilities` or `protocolVersion`. The endpoint is the first of `supportedInterfaces`, `url` and
`additionalInterfaces`.
"""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from ...analyzers.language import detect_language
from ...analyzers.signals import structured_signal
from ...schemas.card import AgentCard, with_skills_listed
from ...schemas.errors import InputError
from ...schemas.passages import PARAGRAPH, SKILL, line_passages
from ...schemas.record import AgentDetail, Record, Section, Skill, digest_of, record_id
from ...schemas.validation import describe
from ..files.json_files import canonical
from ..formats.urls import strip_urls
from .entries import lines_with_urls, one_line, read_entries

_WRAPPERS = ("agentCard", "agent_card", "agents", "cards", "result")
_ENDPOINT_KEYS = ("url", "supportedInterfaces", "supported_interfaces")


def read_cards(
    source: str, path: str, values: list[Any], warn: Callable[[str], None]
) -> list[Record]:
    """A record for each card in a file's JSON values. Raises InputError if none is valid."""
    cards = [card for value in values for card in _unwrap(value)]
    return read_entries(cards, "card", lambda card: _record(source, path, card), warn)


def _unwrap(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [card for item in value for card in _unwrap(item)]
    if isinstance(value, dict) and "skills" not in value:
        for key in _WRAPPERS:
            if isinstance(value.get(key), dict | list):
                return _unwrap(value[key])
    return [value]


def _validate(raw: Any) -> AgentCard:
    if not isinstance(raw, dict):
        raise InputError("it is not an Agent Card: a card is an object with `name` and `skills`")
    raw, capabilities = with_skills_listed(raw), raw.get("capabilities")
    missing = [] if "name" in raw else ["`name`"]
    # Real cards lack `skills` or an endpoint, but other conventions lack A2A's other marks too.
    marked = isinstance(capabilities, dict) or "protocolVersion" in raw
    if "skills" not in raw and not (marked and any(key in raw for key in _ENDPOINT_KEYS)):
        missing.append("`skills`")
    if missing:
        is_tool_list = "tools" in raw or "inputSchema" in raw
        way_out = "move it to a `tools` source" if is_tool_list else "correct or `exclude` it"
        raise InputError(f"it is not an Agent Card: it has no {' or '.join(missing)}; {way_out}")
    try:
        return AgentCard.model_validate(raw)
    except ValidationError as error:
        raise InputError(f"it is not a valid Agent Card: {describe(error)}") from None


def _record(source: str, path: str, raw: Any) -> Record:
    card = _validate(raw)
    tags = [tag for skill in card.skills for tag in skill.tags]
    skills: list[Skill] = [
        {
            "id": skill.id or skill.name,
            "name": one_line(skill.name or skill.id),
            "description": one_line(skill.description),
            "tags": skill.tags,
        }
        for skill in card.skills
    ]
    # One line a skill, so that the line of a match names the skill.
    lines = [one_line(" · ".join([skill.description, *skill.examples])) for skill in card.skills]
    sections = [Section(skill["name"], line, 1) for line, skill in enumerate(skills, 1)]
    names = [section.name for section in sections]
    values = {
        "tag": tags,
        "skill": [name for skill in card.skills for name in (skill.id, skill.name)],
        "in": card.input_modes + [mode for skill in card.skills for mode in skill.input_modes],
        "out": card.output_modes + [mode for skill in card.skills for mode in skill.output_modes],
        "cap": [name for name, supported in card.capabilities.items() if supported is True],
    }
    signals = [structured_signal(key, v) for key, found in values.items() for v in found if v]
    text, interface = canonical(raw), card.preferred
    # Signing a card again is no change to it.
    signed = {key: value for key, value in raw.items() if not (key == "signatures" and value)}
    summary = strip_urls(" \n".join([card.description, *names, *tags]))
    provider = one_line(card.organization)
    body = strip_urls(" \n".join([*lines, provider]))
    return Record(
        id=record_id(source, path, card.name),
        kind="agent",
        source=source,
        path=path,
        title=card.name,
        aliases=[],
        summary=summary,
        body=body,
        text=text,
        lang=detect_language(f"{card.name} {summary} {body}"),
        sections=sections,
        signals=list(dict.fromkeys(signals)),
        detail=AgentDetail(
            description=card.description,
            endpoint=interface.url or None,
            binding=interface.binding or None,
            tenant=interface.tenant or None,
            skills=skills,
        ),
        digest=digest_of("agent", canonical(signed)),
        passages=line_passages([SKILL] * len(skills) + [PARAGRAPH] * bool(provider)),
        display_lines=lines_with_urls([*lines, provider]),
    )
