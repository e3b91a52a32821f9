"""The tags as their records write them. The index has them folded, in one script and case."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from ....analyzers.signals import structured_signal
from ....schemas import fields
from ....schemas.query import Term
from ...formats.properties import with_ancestors
from ...index.engine import Search, each_record
from .statistics import Statistics

# By signal. They last as long as the counts for one index and one caller's view do.
_NAMES: WeakKeyDictionary[Statistics, dict[str, str]] = WeakKeyDictionary()


def tags_as_written(statistics: Statistics, tags: Iterable[str]) -> dict[str, str]:
    """Return each tag as one visible record writes it. A tag that none has stays as it is."""
    names, reader = _NAMES.setdefault(statistics, {}), statistics.reader
    signals = {tag: structured_signal("tag", tag) for tag in tags}
    if new := [signal for signal in dict.fromkeys(signals.values()) if signal not in names]:
        found = reader.search(
            [Search(Term(fields.STRUCTURED, signal), 1, statistics.visible) for signal in new]
        )
        wanted: dict[str, set[str]] = {}
        for signal, first in zip(new, found, strict=True):
            for terms in first:
                wanted.setdefault(terms.id, set()).add(signal)
        keys = list({terms.key for first in found for terms in first})
        for record in each_record(reader, keys):
            written = (name for tag in record.tags for name in with_ancestors(tag))
            own = {structured_signal("tag", name): name for name in written}
            names |= {signal: own[signal] for signal in wanted[record.id] & own.keys()}
    return {tag: names.get(signal, tag) for tag, signal in signals.items()}
