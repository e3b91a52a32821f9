"""One state of the index, with all that lookups remember about it."""

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from ...analyzers.analyzer import Analyzer
from ...schemas.query import Node
from ...schemas.settings import Settings
from ..access.visibility import Visibility
from ..index.engine import IndexReader
from ..index.record_terms import DocKey
from .query.demotion import Demotion
from .query.statistics import Statistics
from .results.staleness import Staleness

if TYPE_CHECKING:
    from ...analyzers.chinese import Cut
    from .links.pages import IndexedPages, Nested
    from .ranking.similarity import VectorTable

_CACHED_CALLERS = 32


@lru_cache(maxsize=2)
def _analyzer(segmenter: str, user_words: tuple[tuple[str, int], ...]) -> Analyzer:
    """Return an analyzer that outlasts syncs. Its caches refer to it, so old ones would pile up."""

    def load_cut() -> "Cut":
        from ...analyzers.query_segmenter import load_query_cut

        return load_query_cut(segmenter, dict(user_words))

    return Analyzer(load_cut)


class OpenIndex:
    """Owns a reader's caches. Nothing in it refers back to it, so dropping it frees them."""

    def __init__(self, reader: IndexReader) -> None:
        self.reader = reader
        # With the settings that the index was built with, so that queries and records agree.
        analysis = reader.summary.analysis
        self.analyzer = _analyzer(analysis.segmenter, tuple(analysis.user_words.items()))
        self.staleness = Staleness(reader.summary)
        self.visibility = Visibility(reader)
        self.vectors: VectorTable | None = None
        self._statistics: dict[Node, Statistics] = {}
        self._pages: dict[tuple[Node, Nested, str], IndexedPages] = {}
        # The place of each title in the alphabet, for the records that have been sorted.
        self.title_keys: dict[DocKey, tuple[str, ...]] = {}

    def statistics(self, visible: Node) -> Statistics:
        """Return the counts over the records that a filter lets through."""
        if (statistics := self._statistics.get(visible)) is None:
            if len(self._statistics) >= _CACHED_CALLERS:
                self._statistics = {}
            statistics = self._statistics[visible] = Statistics(self.reader, visible)
        return statistics

    def pages(self, visible: Node, settings: Settings) -> "IndexedPages":
        """Return the pages that a filter lets through, as links find them."""
        from ..sources.nesting import nestings
        from .links.pages import IndexedPages

        nested = tuple((n.outer.name, n.inner.name, n.folder) for n in nestings(settings))
        demoted = repr([(name, source.demote) for name, source in settings.sources.items()])
        if (pages := self._pages.get(key := (visible, nested, demoted))) is None:
            if len(self._pages) >= _CACHED_CALLERS:
                self._pages = {}
            demotion = Demotion(settings.sources, self.statistics(visible))
            pages = self._pages[key] = IndexedPages(self.reader, visible, nested, demotion)
        return pages

    @cached_property
    def stored_signals(self) -> dict[DocKey, frozenset[str]]:
        """Read the signals of every record, for `signals-scan`."""
        keys = self.reader.keys()
        batches = (self.reader.record_terms(keys[at : at + 500]) for at in range(0, len(keys), 500))
        return {record.key: record.signals() for batch in batches for record in batch}
