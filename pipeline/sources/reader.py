"""The bytes of one file or listing to its records."""

from ...schemas.record import Record
from ..files.decoding import decode
from ..formats.page import page_record
from ..formats.table import format_of


def read_records(
    source: str, kind: str, path: str, content: bytes, encoding: str | None = None, app: str = ""
) -> tuple[list[Record], list[str]]:
    """The records and any warnings. Raises InputError when nothing in the file can be used."""
    warnings: list[str] = []
    if kind == "wiki":
        extracted = format_of(path).extract(content, encoding, warnings.append)
        return [page_record(source, path, extracted, warnings.append, app)], warnings
    text = decode(content, encoding, warnings.append)
    # Imported here so that editing one page does not pay for pydantic.
    from ..files.json_files import parse_catalog
    from .cards import read_cards
    from .tools import read_tools

    read = read_cards if kind == "cards" else read_tools
    return read(source, path, parse_catalog(text, path, warnings.append), warnings.append), warnings
