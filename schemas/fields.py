"""The field table: what feeds each engine field, how it is scored, and its weight in `blend`.

Every kind of record shares these fields, because the engine's BM25 crushes a field that most
documents lack.
"""

from typing import Literal, NamedTuple


class EngineField(NamedTuple):
    name: str
    fed_by: str
    # words: space-separated terms. keys: whole values. label, number: columns, for statistics.
    holds: Literal["words", "keys", "label", "number"]
    scoring: Literal["bm25", "idf", "none"] = "none"
    weight: float = 0.0
    positions: bool = False


WORDS = EngineField("words", "name, summary and body", "words", "bm25", 1.0, positions=True)
NAME = EngineField("name", "name", "words", "bm25", 0.7)
SUMMARY = EngineField("summary", "summary", "words", "idf", 0.7)
GRAMS = EngineField("grams", "Han characters and bigrams", "words", "idf", 0.2, positions=True)
SIGNALS = EngineField("signals", "the capped signals of all parts", "words", "idf", 0.0)
STRUCTURED = EngineField("structured", "structured signals", "keys", "idf", 0.1)
EXACT = EngineField("exact", "each title, alias or tool name, whole", "keys")
ID = EngineField("id", "id", "keys")
SOURCE = EngineField("source", "source", "keys")
KIND = EngineField("kind", "kind", "keys")
LANG = EngineField("lang", "language", "keys")
PATH = EngineField("path", "path", "keys")
FILE = EngineField("file", "source and file; the unit of replacement", "keys")
KIN = EngineField("kin", "a page's digest, and its path without the language", "keys")
GROUP = EngineField("group", "source, kind and language", "label")
ID_KEY = EngineField("id_key", "a hash of the id, to break ties", "number")
DIGEST_KEY = EngineField("digest_key", "the first 60 bits of the digest", "number")
LENGTH = EngineField("length", "the number of words", "number")
CAPPED = EngineField("capped", "1 if the signal cap cut anything", "number")
HAS_HAN = EngineField("has_han", "1 if there is any Han text", "number")

FIELDS = (
    *(WORDS, NAME, SUMMARY, GRAMS, SIGNALS, STRUCTURED, EXACT),
    *(ID, SOURCE, KIND, LANG, PATH, FILE, KIN),
    *(GROUP, ID_KEY, DIGEST_KEY, LENGTH, CAPPED, HAS_HAN),
)
