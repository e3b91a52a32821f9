"""What every engine stores about a published index as a whole."""

from collections import Counter
from collections.abc import Iterable

from ...schemas.quick_classes import NamedTuple
from ...schemas.settings import IndexAnalysis


class GroupTotals(NamedTuple):
    """Totals over the live records of one source, kind and language."""

    source: str
    kind: str
    lang: str
    records: int
    words: int
    capped: int
    with_han: int


def count_records(groups: Iterable[GroupTotals]) -> dict[str, Counter[str]]:
    """Count the records with each value of `source`, `kind` and `lang`."""
    counts: dict[str, Counter[str]] = {key: Counter() for key in ("source", "kind", "lang")}
    for group in groups:
        for key, counter in counts.items():
            counter[getattr(group, key)] += group.records
    return counts


def gone_key(source: str) -> str:
    """Return the key in `unconfirmed` of a source's kept files that a sync saw to be gone."""
    return f"{source}:gone"


class IndexSummary(NamedTuple):
    """One published state of the index, in brief."""

    run: int
    # The settings that its terms were made with.
    analysis: IndexAnalysis
    groups: list[GroupTotals]
    # For each source, the files whose records a sync kept without confirming them. See `gone_key`.
    unconfirmed: dict[str, list[str]]
    size_bytes: int
    # Whether replaced records take so much room that the index should be written afresh.
    needs_compaction: bool
    # For an index that several machines share: a name that no other state of any index has.
    shared_as: str | None = None

    @property
    def identity(self) -> int | str:
        """What a local cache names this state by. Each engine numbers its runs from 1."""
        return self.shared_as or self.run
