"""The earlier formats, and their records as today's."""

from typing import Any

from ....schemas.record import Link, Record, Section
from ..store import OlderFormat
from . import format1, format2


def to_record(values: dict[str, Any]) -> Record:
    """Make a `Record` of the values that format 2 stored."""
    sections = [Section(*row) for row in values["sections"]]
    links = [Link(*row) for row in values["links"]]
    return Record(**values | {"sections": sections, "links": links})


def _unpack_format_1(packed: bytes) -> Record:
    return to_record(format1.record_values(packed))


def _unpack_format_2(packed: bytes) -> Record:
    return to_record(format2.record_values(packed))


OLDER_FORMATS = {1: OlderFormat(1, _unpack_format_1), 2: OlderFormat(2, _unpack_format_2)}
