"""What files of cards and files of tools have in common."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from ...schemas.errors import InputError
from ...schemas.record import Record
from ..formats.urls import strip_data_uris

_NAMED_FAULTS = 5


def read_entries(
    entries: list[Any], noun: str, read: Callable[[Any], Record], warn: Callable[[str], None]
) -> list[Record]:
    """Read each entry. A bad one costs only itself, but a file of nothing else is invalid."""
    records: list[Record] = []
    faults: list[tuple[int, InputError]] = []
    seen: Counter[str] = Counter()
    for number, entry in enumerate(entries, 1):
        try:
            record = read(entry)
        except InputError as error:
            faults.append((number, error))
            continue
        seen[record.id] += 1
        if (repeat := seen[record.id]) > 1:
            record.id += f"~{repeat}"
            if repeat <= _NAMED_FAULTS:
                warn(
                    f"the name `{record.title}` is repeated, so an id ends in ~{repeat}; rename one"
                )
        records.append(record)
    if faults and not records:
        raise faults[0][1]
    for number, fault in faults[:_NAMED_FAULTS]:
        warn(f"{noun} {number} was skipped: {fault}")
    if len(faults) > _NAMED_FAULTS:
        warn(f"{len(faults) - _NAMED_FAULTS} more {noun}s were skipped")
    return records


def lines_with_urls(lines: list[str]) -> str:
    """Return `Record.display_lines` for a body that is these lines without their URLs."""
    return "\n".join([strip_data_uris(line) if "://" in line else "" for line in lines]).rstrip()


def one_line(text: str) -> str:
    """The text with one space for each run of white space."""
    return " ".join(text.split())
