"""The fields that an engine indexes for each record. Their names are stored, so they are frozen.

Every kind of record shares these fields, because an engine's BM25 crushes a field that most
documents lack.
"""

from typing import Literal

from .quick_classes import NamedTuple

# Joins the parts of a compound key.
SEPARATOR = "\x1f"


class EngineField(NamedTuple):
    """One field, and how much an engine must keep of its terms."""

    name: str
    # words: space-separated terms. keys: whole values. label, number: columns, for totals.
    holds: Literal["words", "keys", "label", "number"] = "keys"
    frequencies: bool = False
    positions: bool = False


# The terms of the name, the summary and the body; of the name alone; and of the summary alone.
WORDS = EngineField("words", "words", frequencies=True, positions=True)
NAME = EngineField("name", "words", frequencies=True)
SUMMARY = EngineField("summary", "words")
# Han bigrams in order, and Han characters.
GRAMS = EngineField("grams", "words", positions=True)
# The capped signals, and the structured ones such as `tag:backup`.
SIGNALS = EngineField("signals", "words")
STRUCTURED = EngineField("structured")
# The `name_key` of each name that a record answers to; and again, those with Han in them.
EXACT = EngineField("exact")
HAN_NAME = EngineField("han_name")

ID = EngineField("id")
SOURCE = EngineField("source")
KIND = EngineField("kind")
LANG = EngineField("lang")
PATH = EngineField("path")
# Each folder above the path, with a slash at its end.
FOLDER = EngineField("folder")
# A hash of the source and the file, which is the unit of replacement.
FILE = EngineField("file")
# What a page shares with its copies, and what it shares with its translations.
COLLAPSE = EngineField("collapse")
# A front-matter key, and one of its values in folded form.
PROPERTY = EngineField("property")

# See `formats.addresses`: the addresses by which links reach a page, and those that it links to.
ADDRESS = EngineField("address")
LINKS_TO = EngineField("links_to")
# The `name_key` of a link's text, and an address that the link may mean.
LINK_TEXT = EngineField("link_text")

# A term's key, a translation that the page teaches, and "twin" if that took its original too.
LEARNED = EngineField("learned")
ORIGINAL_ID = EngineField("twin_id")
ORIGINAL_PATH = EngineField("twin_path")

# For a file that is reached through a symlink: the path and the id that it has where it really is.
TARGET_PATH = EngineField("target_path")
TARGET_ID = EngineField("target_id")
# An agent's or a tool's id, and its digest.
VERSION = EngineField("version")

# Each URL in the record, and the id of each paper that one names. See `index.documents.url_keys`.
URL = EngineField("url")

# The source, kind and language, with spaces between.
GROUP = EngineField("group", "label")
# 60 bits of the id's hash, which break ties, and of the digest.
ID_KEY = EngineField("id_key", "number")
DIGEST_KEY = EngineField("digest_key", "number")
# The number of terms; 1 if the signal cap cut any; 1 if there is Han text.
LENGTH = EngineField("length", "number")
CAPPED = EngineField("capped", "number")
HAS_HAN = EngineField("has_han", "number")
# Seconds since 1970, or 0 for a record with no date.
UPDATED = EngineField("updated", "number")

FIELDS = tuple(value for value in list(vars().values()) if isinstance(value, EngineField))
