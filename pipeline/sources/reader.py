"""The bytes of one file or listing to its records."""

from ...schemas.record import Record
from ..files.decoding import decode
from ..files.steps import Steps, at_once
from ..formats.page import page_steps
from ..formats.table import format_of


def read_records(
    source: str, kind: str, path: str, content: bytes, encoding: str | None = None, app: str = ""
) -> tuple[list[Record], list[str]]:
    """The records and any warnings. Raises InputError when nothing in the file can be used."""
    return at_once(record_steps(source, kind, path, content, encoding, app))


def record_steps(
    source: str, kind: str, path: str, content: bytes, encoding: str | None, app: str
) -> Steps[tuple[list[Record], list[str]]]:
    """Do as `read_records` does, in steps."""
    warnings: list[str] = []
    if kind == "wiki":
        extracted = format_of(path).extract(content, encoding, warnings.append)
        yield
        return [(yield from page_steps(source, path, extracted, warnings.append, app))], warnings
    text = decode(content, encoding, warnings.append)
    # Imported here so that editing one page does not pay for pydantic.
    from ..files.json_files import parse_catalog
    from .cards import read_cards
    from .tools import read_tools

    read = read_cards if kind == "cards" else read_tools
    return read(source, path, parse_catalog(text, path, warnings.append), warnings.append), warnings
