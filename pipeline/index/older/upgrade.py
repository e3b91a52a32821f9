"""The earlier formats, and their records as today's."""

from typing import Any

from ....schemas.passages import PARAGRAPH, PARAMETER, SKILL, Passages, line_passages
from ....schemas.record import AgentDetail, Detail, Link, PageDetail, Record, Section, ToolDetail
from ..store import OlderFormat
from . import format1, format2


def to_record(values: dict[str, Any]) -> Record:
    """Make a `Record` of the values that format 2 stored, with passages from its stored text."""
    converted: dict[str, Any] = {
        "sections": [Section(*row) for row in values["sections"]],
        "links": [Link(*row) for row in values["links"]],
        "detail": _detail(values["kind"], values["detail"]),
        "target": values["detail"].get("target", ""),
    }
    record = Record(**values | converted)
    record.passages, record.display_lines = _passages(record)
    return record


def _detail(kind: str, stored: dict[str, Any]) -> Detail:
    description = stored.get("description", "")
    if kind == "tool":
        return ToolDetail(description, stored["input_schema"])
    if kind == "agent":
        endpoint, binding, tenant = map(stored.get, ("endpoint", "binding", "tenant"))
        return AgentDetail(description, endpoint, binding, tenant, stored["skills"])
    return PageDetail(
        description=description,
        tags=stored.get("tags", []),
        written_date=stored.get("updated"),
        navigation=stored.get("navigation", False),
        page_starts=[],
        file_properties={},
        learned=stored.get("learned", []),
        original_page=stored.get("twin", ""),
    )


def _passages(record: Record) -> tuple[Passages, str]:
    """Return the passages and the display lines. A skill's or a parameter's URLs need a reparse."""
    if record.kind == "page":
        # Imported here, since a lookup in an index of today's format needs no parser.
        from ...formats.markdown.front_matter import split_front_matter
        from ...formats.markdown.parser import parse_markdown

        parsed = parse_markdown(split_front_matter(record.text, lambda _: None)[1])
        return parsed.passages, parsed.display_lines
    lines = record.body.split("\n") if record.body else []
    if record.kind == "tool":
        return line_passages([PARAMETER] * len(lines)), ""
    has_provider = bool(lines and lines[-1])
    return line_passages([SKILL] * len(record.skills) + [PARAGRAPH] * has_provider), ""


def _unpack_format_1(packed: bytes) -> Record:
    return to_record(format1.record_values(packed))


def _unpack_format_2(packed: bytes) -> Record:
    return to_record(format2.record_values(packed))


OLDER_FORMATS = {1: OlderFormat(1, _unpack_format_1), 2: OlderFormat(2, _unpack_format_2)}
