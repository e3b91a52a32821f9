"""What a search asks of an engine. `store` has the interface for writing.

The methods take lists, because over a network each call is a round trip. A usual search makes five
calls at most: `terms`, `count`, `search` twice, and `records`. The last needs no trip of its own if
the second search named the records, which leaves one for `open_reader`.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

from ...schemas.fields import EngineField
from ...schemas.query import EVERYTHING, Node, Prefix
from ...schemas.quick_classes import NamedTuple
from ...schemas.record import Record
from .record_terms import DocKey, RecordTerms
from .summary import GroupTotals, IndexSummary

# A search for distinct records gives at most this many for each one that was asked for.
COPIES_PER_RECORD = 8
# A score ties with another from this share of it. Scores are 32-bit sums, whose last digits depend
# on the order of the terms.
TIED = 1 - 1e-5
_RECORDS_AT_A_TIME = 200


class Search(NamedTuple):
    """One ranked list. Ties are in the order of `ID_KEY`, never in that of indexing."""

    node: Node
    limit: int
    # Applies before the limit, and changes no score.
    within: Node = EVERYTHING
    # Whether identical records count as one toward the limit.
    distinct: bool = False
    # Whether all that tie with the last record are given too.
    whole_tie: bool = False
    # A number field to order by in place of the score, the largest value first.
    sort: EngineField | None = None
    # How many of the first records to leave out. The limit counts those after them.
    offset: int = 0


class Prefetch(NamedTuple):
    """The records that are about to be read: these, and perhaps a few that a node matches."""

    keys: Sequence[DocKey]
    node: Node | None = None


class IndexReader(Protocol):
    """One published state of the index. It never changes, and threads may share it.

    Deleted records count for nothing. Any method may raise IndexDamagedError.
    """

    summary: IndexSummary

    def terms(self, prefixes: Sequence[tuple[Prefix, Node]]) -> list[dict[str, int]]:
        """List the terms with each prefix, and how many of the node's records have each."""

    def count(self, nodes: Sequence[Node], within: Node = EVERYTHING) -> list[int]:
        """Count the records that each node matches."""

    def search(
        self, searches: Sequence[Search], prefetch: Prefetch | None = None
    ) -> list[list[RecordTerms]]:
        """Return the ranking data of the best records of each search, best first.

        `prefetch` may spare `records` its round trip.
        """

    def keys(self, node: Node = EVERYTHING) -> list[DocKey]:
        """Return the key of every match, in the order that is quickest to read."""

    def numbers(self, field: EngineField, keys: Sequence[DocKey]) -> list[int]:
        """Return each record's value in a number field."""

    def record_terms(self, keys: Sequence[DocKey]) -> list[RecordTerms]:
        """Return each record's ranking data."""

    def records(self, keys: Sequence[DocKey]) -> list[Record]:
        """Return each record, whole."""

    def totals(self, within: Node = EVERYTHING) -> list[GroupTotals]:
        """Sum up the matching records, by source, kind and language."""


def all_records(reader: IndexReader, node: Node = EVERYTHING) -> Iterator[Record]:
    """Read every matching record."""
    return each_record(reader, reader.keys(node))


def each_record(reader: IndexReader, keys: Sequence[DocKey]) -> Iterator[Record]:
    """Read any number of records, a few at a time."""
    for start in range(0, len(keys), _RECORDS_AT_A_TIME):
        yield from reader.records(keys[start : start + _RECORDS_AT_A_TIME])
