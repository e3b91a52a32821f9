"""One record's text, whole or in part."""

import json
import re
from collections.abc import Iterable, Iterator

from ...analyzers.folding import name_key
from ...schemas.errors import NotFoundError, UsageError
from ...schemas.record import AgentDetail, PageDetail, Record, ToolDetail
from ...schemas.replies import Shown
from ...schemas.sections import parents_of, section_labels
from .budget import check_budget, largest_fitting
from .tokens import MAX_CHARS_PER_TOKEN, Tokenizer

Lines = str | tuple[int, int] | None
_RANGE = re.compile(r"(?=.)([0-9]{0,9})(:|(?<=[0-9])[-–]|)([0-9]{0,9})")
_LAST_LINES = re.compile(r"-([1-9][0-9]{0,8}):")
_NUMBERED = re.compile(r"(.+)~([1-9][0-9]{0,8})")
_LISTED_SECTIONS = 20


def read_record(
    record: Record,
    stale: bool,
    section: str | None,
    lines: Lines,
    page: int | None,
    budget: int | None,
    tokenizer: Tokenizer,
) -> Shown:
    """Return a record's text, or one section, page or range of lines of it, cut to any budget."""
    if section is not None and lines is not None:
        raise UsageError("Give a section or lines, not both.")
    if page is not None and (section is not None or lines is not None):
        raise UsageError("Give a page without a section or lines.")
    index, choices = (None, []) if section is None else _find_section(record, section)
    all_lines = _text_of(record, index).removesuffix("\n").split("\n")
    first, last = 1, len(all_lines)
    if index is not None and record.kind == "page":
        first, last = record.lines_of(record.sections[index])
    elif lines is not None:
        first, last = _parse_range(lines, len(all_lines))
    elif page is not None:
        first, last = _lines_of_page(record, page, len(all_lines))
    whole = text = "\n".join(all_lines[first - 1 : last])
    if budget is not None:
        check_budget(budget)
        most = min(len(whole), budget * MAX_CHARS_PER_TOKEN)
        text = whole[: largest_fitting(0, most, lambda n: tokenizer.count(whole[:n]), budget)]
    detail = record.detail
    agent = detail if isinstance(detail, AgentDetail) else None
    return Shown(
        id=record.id,
        kind=record.kind,
        source=record.source,
        path=record.path,
        title=record.title,
        lang=record.lang,
        digest=record.digest,
        stale=stale,
        text=text,
        lines=(first, first + text.count("\n")),
        total_lines=len(all_lines),
        truncated=text != whole,
        sections=[section.name for section in record.sections],
        signals=record.signals,
        updated=detail.written_date if isinstance(detail, PageDetail) else None,
        endpoint=agent.endpoint if agent else None,
        binding=agent.binding if agent else None,
        tenant=agent.tenant if agent else None,
        skills=[dict(skill) for skill in agent.skills] if agent else None,
        input_schema=detail.input_schema if isinstance(detail, ToolDetail) else None,
        section_choices=choices,
        properties=record.properties,
        tags=record.tags,
        date=record.updated,
        page=record.page_at(first),
        total_pages=len(record.page_starts) or None,
        section_levels=[section.level for section in record.sections],
    )


def _lines_of_page(record: Record, page: int, total: int) -> tuple[int, int]:
    """Return the first and last line of a PDF page or a slide, without the blank line after it."""
    if not (starts := record.page_starts):
        raise UsageError(f"{record.id} has no pages or slides. Give a section or lines.")
    if not 1 <= page <= len(starts):
        raise UsageError(f"{record.id} has no page {page}. Choose one from 1 to {len(starts)}.")
    return starts[page - 1], starts[page] - 2 if page < len(starts) else total


def _text_of(record: Record, skill: int | None) -> str:
    if record.kind == "page":
        return record.text
    value = json.loads(record.text)
    if skill is not None:
        value = record.skills[skill]
    # The name and description first, since a budget cuts from the end.
    leading = {key: value[key] for key in ("name", "title", "description") if key in value}
    return json.dumps(leading | value, ensure_ascii=False, indent=1)


def _find_section(record: Record, wanted: str) -> tuple[int, list[str]]:
    """Return the index of the first section of this name and, if there are more, their labels."""
    labels = section_labels(record.sections)
    matching = next(filter(None, _matches(record, labels, wanted)), None) if wanted else None
    if matching:
        return matching[0], [labels[index] for index in matching] if len(matching) > 1 else []
    listed = "; ".join(labels[:_LISTED_SECTIONS])
    if len(labels) > _LISTED_SECTIONS:
        listed += f"; and {len(labels) - _LISTED_SECTIONS} more"
    if len({section.name for section in record.sections}) < len(labels):
        listed += ". Name a repeated heading as `Parent > Heading` or, by number, as `Heading~2`"
    raise NotFoundError(f"{record.id} has no section `{wanted}`. It has {listed or 'none'}.")


def _matches(record: Record, labels: list[str], wanted: str) -> Iterator[list[int]]:
    """Yield the indexes of the sections that each reading of a name gives, strictest first."""

    def places_of(value: str, values: Iterable[str]) -> list[int]:
        return [index for index, other in enumerate(values) if other == value]

    names = [section.name for section in record.sections]
    yield places_of(wanted, names)
    yield places_of(wanted, labels)
    yield places_of(wanted, (skill["id"] for skill in record.skills))
    keys = list(map(name_key, names))
    if numbered := _NUMBERED.fullmatch(wanted):
        alike = places_of(numbered[1], names) or places_of(name_key(numbered[1]), keys)
        yield alike[int(numbered[2]) - 1 :][:1]
    *above, heading = map(name_key, re.split("[>›]", wanted))
    if above:
        parents = list(parents_of(record.sections))
        yield [n for n in places_of(heading, keys) if {*above} <= {*map(name_key, parents[n])}]
    yield places_of(name_key(wanted), keys)
    if wanted.startswith("#") and (bare := wanted.lstrip("# ")):  # as the page writes it
        yield from _matches(record, labels, bare)


def _parse_range(lines: str | tuple[int, int], total: int) -> tuple[int, int]:
    text = lines if isinstance(lines, str) else f"{lines[0]}:{lines[1]}"
    if match := _LAST_LINES.fullmatch(text.strip()):
        return max(total - int(match[1]) + 1, 1), total
    if match := _RANGE.fullmatch(text.strip()):
        first = int(match[1] or 1)
        last = int(match[3] or max(total, first)) if match[2] else first
        if first > total:
            raise UsageError(f"The record has {total} lines. Choose a range within 1:{total}.")
        if 1 <= first <= last:
            return first, last
    raise UsageError(
        f"`{text}` is not a range of lines. Write A:B, from 1, such as 10:40, "
        "or `-30:` for the last 30."
    )
