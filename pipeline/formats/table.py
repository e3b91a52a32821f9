"""The table of file formats. A new format is one module with an `extract`, and one row here."""

from collections.abc import Callable
from importlib import import_module

from ...schemas.errors import InputError
from ...schemas.limits import MAX_PAGE_BYTES
from ...schemas.quick_classes import NamedTuple
from ..files.decoding import decode

Warn = Callable[[str], None]
Extract = Callable[[bytes, str | None, Warn], "Extracted"]

# docs/documents.md lists these limits.
MAX_DOCUMENT_BYTES = 512 * 2**20
MAX_UNPACKED_BYTES = 512 * 2**20
_MAX_TEXT_DOCUMENT_BYTES = 128 * 2**20
NEEDS_PASSWORD = "it is encrypted and needs a password; save a copy without one, or `exclude` it"
CUT_SHORT = "it is cut short, damaged or not what its ending says; save or download it again"


class NoTextError(InputError):
    """A document is whole but shows no text, so that any text that it had before must go."""


class Extracted(NamedTuple):
    """What a file holds. A record keeps all of it, so that it can be parsed again with no file."""

    markdown: str
    # The line of `markdown` at which each printed page or slide starts, from 1.
    page_starts: list[int]
    # What the file says of itself, by the keys of front matter, such as `title` and `date`. A
    # document also has the name of its `format`.
    properties: dict[str, str]

    @property
    def is_document(self) -> bool:
        """Whether a document gave it. It is then plain Markdown, with no app's syntax."""
        return "format" in self.properties


class Format(NamedTuple):
    """One kind of file in a wiki."""

    name: str
    # In lower case, with the dot.
    endings: tuple[str, ...]
    # At least `MAX_PAGE_BYTES`, since a smaller file is read without a look at this table.
    max_bytes: int
    # Raise this when the same bytes would give other text. A sync then reads those files again.
    version: int
    # Takes the bytes, the source's `encoding` and a `Warn`, and may raise InputError. Lookups load
    # this table, so it must import its libraries only when it is called.
    extract: Extract
    # A document is read only with `documents = true`, and through `sync/extraction.py`.
    is_document: bool = False
    # Whether the source's `encoding` can change its text.
    is_text: bool = True


def _extract_text(content: bytes, encoding: str | None, warn: Warn) -> Extracted:
    return Extracted(decode(content, encoding, warn), [], {})


def _reader(module: str) -> Extract:
    """Return the `extract` of a module in `documents/`, which is imported when it is called."""

    def extract(content: bytes, encoding: str | None, warn: Warn) -> Extracted:
        found: Extract = import_module(f"{__package__}.documents.{module}").extract
        return found(content, encoding, warn)

    return extract


MARKDOWN = Format("markdown", (".md", ".mdx", ".markdown"), MAX_PAGE_BYTES, 1, _extract_text)
FORMATS = (
    MARKDOWN,
    Format("pdf", (".pdf",), MAX_DOCUMENT_BYTES, 2, _reader("pdf"), True, False),
    Format("docx", (".docx",), MAX_DOCUMENT_BYTES, 1, _reader("office"), True, False),
    Format("pptx", (".pptx",), MAX_DOCUMENT_BYTES, 2, _reader("office"), True, False),
    Format("xlsx", (".xlsx",), MAX_DOCUMENT_BYTES, 1, _reader("office"), True, False),
    Format("epub", (".epub",), MAX_DOCUMENT_BYTES, 1, _reader("office"), True, False),
    Format("html", (".html", ".htm"), _MAX_TEXT_DOCUMENT_BYTES, 1, _reader("html"), True),
    Format("ipynb", (".ipynb",), _MAX_TEXT_DOCUMENT_BYTES, 1, _reader("notebook"), True),
    Format("txt", (".txt",), MAX_PAGE_BYTES, 1, _extract_text, True),
)
DOCUMENT_ENDINGS = tuple(ending for each in FORMATS if each.is_document for ending in each.endings)


def formats_of(documents: bool) -> list[Format]:
    """Return the formats that a wiki reads, with or without `documents = true`."""
    return [each for each in FORMATS if documents or not each.is_document]


def page_endings(documents: bool = False) -> tuple[str, ...]:
    """Return the endings of all the files that a wiki's folder gives pages for."""
    return tuple(ending for each in formats_of(documents) for ending in each.endings)


def format_of(path: str, documents: bool = False) -> Format:
    """Return a file's format. A source of one file may have any ending, and is then Markdown."""
    lower = path.lower()
    for each in FORMATS:
        if lower.endswith(each.endings) and (documents or not each.is_document):
            return each
    return MARKDOWN


def is_document_file(path: str) -> bool:
    """Tell whether a path ends as a document's does."""
    return path.lower().endswith(DOCUMENT_ENDINGS)
