"""The index of records: its settings, its fields, and a `Document` as it is sent.

The same index holds the file table, as one document for each file, so both are published at once.
"""

from base64 import b64encode
from typing import TYPE_CHECKING, Any

from ....schemas import fields
from ....schemas.fields import FIELDS, EngineField
from ....schemas.record import digest_of
from ....schemas.settings import EngineSettings
from .client import Json

if TYPE_CHECKING:
    from ..documents import Document

# The number of the part that wrote a record, or an entry of the file table.
PART, ENTRY_PART = "part", "entry_part"
# A document's `_id` as a number: its part, above this many bits of its place in the part.
KEY, PLACE_BITS = "key", 32
# A file and a part. All documents with one such value are replaced together.
FILE_VERSION = "file_version"
# An entry's `FILE` term, and its source and translation key.
ENTRY_FILE, ENTRY_KEY = EngineField("entry_file"), EngineField("entry_key")
# Stored bytes: the packed record, its ranking data, and an entry.
RECORD, TERMS, ENTRY = "record", "terms", "entry"

# Text cannot be aggregated, so these have a copy of their distinct words to list terms from.
_LISTED = {field.name: f"{field.name}_listed" for field in (fields.WORDS, fields.SIGNALS)}
_IS_TEXT = {field.name: field.holds == "words" for field in FIELDS}
# Lucene refuses a term of over 32,766 bytes.
_LONGEST_TERM = 8_000
# BM25 without its IDF. The built-in one counts deleted and hidden records, and varies by release.
_TERM_FREQUENCY = (
    "double average = (double) field.sumTotalTermFreq / field.docCount;"
    "return query.boost * 2.2 * doc.freq / (doc.freq + 1.2 * (0.25 + 0.75 * doc.length / average));"
)


def listed_name(field: EngineField) -> str:
    """Return the name under which a field's terms can be aggregated."""
    return _LISTED.get(field.name, field.name)


def fitted(key: str) -> str:
    """Return a key as it is indexed: one that is too long ends in its hash."""
    return key if len(key) <= _LONGEST_TERM else key[:_LONGEST_TERM] + digest_of(key)


def _field(field: EngineField) -> Json:
    if field.holds == "number":
        return {"type": "long"}
    if field.holds != "words":
        return {"type": "keyword", "similarity": "boolean"}
    detail = "positions" if field.positions else "freqs" if field.frequencies else "docs"
    return {
        "type": "text",
        "analyzer": "spaces",
        "index_options": detail,
        "norms": field.frequencies,
        "similarity": "frequency" if field.frequencies else "boolean",
        "fielddata": field.name not in _LISTED,  # costs nothing until its terms are listed
    }


_PROPERTIES = {
    **{field.name: _field(field) for field in (*FIELDS, ENTRY_FILE, ENTRY_KEY)},
    **{name: {"type": "keyword", "index": False} for name in _LISTED.values()},
    **{name: {"type": "long"} for name in (PART, ENTRY_PART, KEY)},
    **{name: {"type": "binary", "store": True} for name in (RECORD, TERMS, ENTRY)},
    FILE_VERSION: {"type": "keyword"},
}
# An index with other fields must be rebuilt before it is searched.
FINGERPRINT = digest_of(repr(_PROPERTIES))[:12]


def index_definition(settings: EngineSettings) -> Json:
    """Return the settings and the mapping of a new index of records."""
    return {
        "settings": {
            "number_of_shards": settings.shards,
            "number_of_replicas": settings.replicas,
            "refresh_interval": -1,
            "max_regex_length": 100_000,
            "max_terms_count": 10_000_000,
            "similarity": {
                "frequency": {"type": "scripted", "script": {"source": _TERM_FREQUENCY}}
            },
            "analysis": {
                "tokenizer": {"spaces": {"type": "whitespace", "max_token_length": _LONGEST_TERM}},
                "analyzer": {"spaces": {"tokenizer": "spaces"}},
            },
        },
        "mappings": {"dynamic": "strict", "_source": {"enabled": False}, "properties": _PROPERTIES},
    }


def file_version(file_key: str, part: int) -> str:
    """Return the `FILE_VERSION` of what one part wrote for one file."""
    return f"{file_key[:16]}{part}"


def record_json(document: "Document", part: int) -> Json:
    """Return a record's document as OpenSearch takes it."""
    values: dict[str, Any] = dict(document.numbers)
    for name, texts in document.texts.items():
        values[name] = texts if _IS_TEXT[name] else list(map(fitted, texts))
    for name, copy in _LISTED.items():
        words = set(" ".join(values.get(name, ())).split())
        values[copy] = [word for word in words if len(word) <= _LONGEST_TERM]
    return values | {
        PART: part,
        FILE_VERSION: file_version(values[fields.FILE.name][0], part),
        RECORD: b64encode(document.record).decode(),
        TERMS: b64encode(document.analysis).decode(),
    }
