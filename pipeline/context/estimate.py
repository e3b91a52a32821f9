"""A token count that is a few percent above that of `o200k_base`, and needs no tokenizer.

A tokenizer takes a second to load. This cuts text into pieces as that one does, and each piece into
the longest tokens of its vocabulary, of which only the hashes are kept.
`tests/benchmarks/token_estimate.py` measures the error, and writes the hashes.
"""

import os
import re
from array import array
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from zlib import crc32

from ...data import FOLDER

VOCABULARY = os.path.join(FOLDER, "token_hashes.bin")
_PIECE = re.compile(
    r"(?:[^\w\r\n]|_)?(?:[A-Z]*+[^\W\d_A-Z]+|[A-Z]+)"  # a word, and the mark or space before it
    r"|\d{1,3}| ?(?:[^\s\w]|_)+[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
)
# A reply is counted in parts, then whole, and in several drafts. So a text is first cut, at places
# that a token seldom spans, into words and clauses whose counts are kept. These replacements put a
# NUL at each such place, in a tenth of a pattern's time. Spaces in a row stay together.
_CUTS = (
    ("\0", "\1"),
    *((start, "\0" + start) for start in (" ", "，")),
    *[(" \0 ", "  ")] * 2,
    *((end, end + "\0") for end in ("。", "\n", "\\n", '":"')),
)
# A tokenizer does not always find the longest tokens, so a piece of several counts for more:
# most of all in ASCII, which has the most ways to be split.
_PERCENT_WHOLE, _PERCENT_SPLIT, _PERCENT_SPLIT_ASCII = 101, 109, 114
_BUCKET_SHIFT = 23


def estimate_tokens(text: str) -> int:
    """Return the estimated number of tokens in a text."""
    return -(-sum(map(_LINE_PERCENTS.__getitem__, text.splitlines(True))) // 100)


def _line_percent(line: str) -> int:
    for place, marked in _CUTS:
        line = line.replace(place, marked)
    return sum(map(_PART_PERCENTS.__getitem__, line.split("\0")))


def _part_percent(part: str) -> int:
    return sum(map(_PIECE_PERCENTS.__getitem__, _PIECE.findall(part)))


class _Memo(dict[str, int]):
    """A function's results for short texts. A plain lookup takes half the time of `lru_cache`."""

    def __init__(self, function: Callable[[str], int], most: int, longest: int) -> None:
        self._function, self._most, self._longest = function, most, longest

    def __missing__(self, text: str) -> int:
        if len(self) >= self._most:
            self.clear()
        result = self._function(text)
        if len(text) <= self._longest:
            self[text] = result
        return result


def _piece_percent(piece: str) -> int:
    """Count the tokens of a piece, in hundredths so that a sum does not depend on its order."""
    is_token = _IS_TOKEN
    if _is_token(piece):
        return _PERCENT_WHOLE
    tokens, start, length = 0, 0, len(piece)
    while start < length:
        end = start + 1
        while end < length and is_token[piece[start : end + 1]]:
            end += 1
        is_known = end - start > 1 or is_token[piece[start]]
        tokens += 1 if is_known else _rare_character_tokens(piece[start])
        start = end
    return tokens * (_PERCENT_SPLIT_ASCII if piece.isascii() else _PERCENT_SPLIT)


def _rare_character_tokens(character: str) -> int:
    """Count one token for the character's first bytes that are one, and one for each other byte."""
    encoded = character.encode(errors="replace")
    known = next((n for n in range(len(encoded), 1, -1) if _in_vocabulary(encoded[:n])), 1)
    return 1 + len(encoded) - known


def _is_token(text: str) -> bool:
    return _in_vocabulary(text.encode("utf-8", "replace"))


def _in_vocabulary(token: bytes) -> bool:
    (hashes, starts), wanted = _vocabulary(), crc32(token)
    bucket = wanted >> _BUCKET_SHIFT
    return hashes[bisect_right(hashes, wanted, starts[bucket], starts[bucket + 1]) - 1] == wanted


@cache
def _vocabulary() -> tuple["array[int]", list[int]]:
    """Read the sorted CRC-32 of every token, and find where each bucket of them starts."""
    with open(VOCABULARY, "rb") as file:
        hashes = array("I", file.read())
    return hashes, [bisect_right(hashes, n - 1) for n in range(0, 2**32 + 1, 1 << _BUCKET_SHIFT)]


_PART_PERCENTS = _Memo(_part_percent, most=50_000, longest=200)
_PIECE_PERCENTS = _Memo(_piece_percent, most=50_000, longest=40)
_IS_TOKEN = _Memo(_is_token, most=100_000, longest=40)
_LINE_PERCENTS = _Memo(_line_percent, most=200, longest=20_000)
