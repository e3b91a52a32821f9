"""Telling when stored terms are out of date, without loading the analyzers."""

import zlib
from functools import cache
from pathlib import Path

import Stemmer

from .lexicon.word_lists import STOP_WORDS, opencc_path

# Raise this when the same text would give other terms, signals or records; sync then rebuilds.
ANALYZER_VERSION = 5


@cache
def analyzer_fingerprint() -> str:
    """Identify all that decides a text's terms: our code, the stemmer and OpenCC's table."""
    tables = Path(opencc_path("TSCharacters")).read_bytes() + " ".join(sorted(STOP_WORDS)).encode()
    return f"{ANALYZER_VERSION} {Stemmer.version()} {zlib.crc32(tables):08x}"
