"""What ranking needs of a record, in a form that is quick to read."""

import struct
import zlib
from array import array
from codecs import utf_16_le_decode, utf_16_le_encode
from collections.abc import Hashable
from functools import lru_cache
from itertools import accumulate

from ...analyzers.analyzer import Terms
from ...schemas.quick_classes import NamedTuple

# Names one record within one `IndexReader`. Only the engine knows what is in it.
DocKey = Hashable

# Where the name and the summary end and how many terms there are; then where six parts end.
_HEADER = struct.Struct("<9I")
_CHECKSUM_BYTES = 4


class RankingFields(NamedTuple):
    """The short values of `RecordTerms`, which describes them."""

    id: str
    kind: str
    lang: str
    digest: str
    path: str
    translation_key: str
    navigation: str
    exact: str
    addresses: str


_LAST_FIELD = len(RankingFields._fields) - 1


class RecordTerms:
    """A record's terms, names and keys. The long parts are decoded only when they are asked for.

    Positions count terms through the record's name, then its summary, then its body.
    """

    __slots__ = (
        *RankingFields._fields,
        *("key", "source", "name_end", "summary_end", "length", "_stored", "_ends"),
    )
    id: str
    kind: str
    lang: str
    digest: str
    path: str
    # What a page shares with its translations. Empty for other kinds.
    translation_key: str
    # Not empty for a page that is mostly a list of links.
    navigation: str
    # The record's `EXACT` and `ADDRESS` terms, a line each.
    exact: str
    addresses: str
    name_end: int
    summary_end: int
    length: int

    def __init__(self, key: DocKey, stored: bytes | memoryview) -> None:
        """Read what `pack_terms` wrote. Raises ValueError if it is damaged."""
        stored = memoryview(stored)
        checksum = zlib.crc32(stored[:-_CHECKSUM_BYTES])
        if len(stored) < _HEADER.size or checksum != int.from_bytes(stored[-4:], "little"):
            raise ValueError("a record's stored terms fail their checksum")
        self.key, self._stored = key, stored
        self.name_end, self.summary_end, self.length, *self._ends = _HEADER.unpack_from(stored)
        (
            self.id,
            self.kind,
            self.lang,
            self.digest,
            self.path,
            self.translation_key,
            self.navigation,
            self.exact,
            self.addresses,
        ) = str(stored[_HEADER.size : self._ends[0]], "utf-8").rsplit("\0", _LAST_FIELD)
        self.source = self.id.partition(":")[0]

    def _part(self, number: int) -> memoryview:
        return self._stored[self._ends[number - 1] : self._ends[number]]

    def names(self) -> list[bytes]:
        """Return the titles, the headings and the folders: each as `name_text` lines, in UTF-8."""
        return bytes(self._part(1)).split(b"\0")

    def codes(self) -> str:
        """Return all the terms, as `term_codes`."""
        return utf_16_le_decode(self._part(2))[0]

    def head_codes(self) -> str:
        """Return the terms of the name and the summary alone."""
        start = self._ends[1]
        return utf_16_le_decode(self._stored[start : start + 4 * self.summary_end])[0]

    def han(self) -> str:
        """Return the folded Han runs and line ends. Form feeds end the name and the summary."""
        return utf_16_le_decode(self._part(3))[0]

    def line_ends(self) -> "array[int]":
        """Return the offset at which each line of the body ends in the body's codes."""
        return array("I", bytes(self._part(4)))

    def signals(self) -> frozenset[str]:
        """Return the capped signals and the structured ones."""
        return frozenset(str(self._part(5), "utf-8").split("\n"))


class CodedParts(NamedTuple):
    """A record's name, summary and body as `RecordTerms` keeps them, which describes the fields."""

    name_end: int
    summary_end: int
    length: int
    codes: str
    han: str
    line_ends: bytes


def code_parts(name: Terms, summary: Terms, body: Terms) -> CodedParts:
    """Join the coded terms and the Han text of a record's three parts."""
    name_codes = name.codes.replace("\n", "")
    head = name_codes + summary.codes.replace("\n", "")
    body_codes, line_ends = _without_lines(body.codes)
    codes, han = head + body_codes, f"{name.han}\f{summary.han}\f{body.han}"
    ends = len(name_codes) // 2, len(head) // 2, len(codes) // 2
    return CodedParts(*ends, codes, "" if han.isascii() else han, line_ends)


@lru_cache(maxsize=4)  # copies in version folders are read one after another
def _without_lines(codes: str) -> tuple[str, bytes]:
    lines = codes.split("\n")
    return "".join(lines), array("I", list(accumulate(map(len, lines)))).tobytes()


def pack_terms(
    ranking: RankingFields, names: list[str], parts: CodedParts, signals: list[str]
) -> bytes:
    """Serialize a record's ranking data. `names` are its titles, its headings and its folders."""
    packed = [
        "\0".join([ranking.id, *[value.replace("\0", "") for value in ranking[1:]]]).encode(),
        "\0".join(names).encode(),
        utf_16_le_encode(parts.codes)[0],
        utf_16_le_encode(parts.han)[0],
        parts.line_ends,
        "\n".join(signals).encode(),
    ]
    _, *ends = accumulate(map(len, packed), initial=_HEADER.size)
    stored = b"".join([_HEADER.pack(*parts[:3], *ends), *packed])
    return stored + zlib.crc32(stored).to_bytes(_CHECKSUM_BYTES, "little")
