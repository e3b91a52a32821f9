"""What one record has of a query, for a reader who opens it from a search."""

from dataclasses import replace

from ...schemas import fields
from ...schemas.query import Term
from ...schemas.replies import Matched
from ...schemas.request import SearchRequest
from ..index.engine import Search
from .results.collapse import HitGroup
from .searcher import Searcher

_MARKED_LINES = 20_000


def matched_words(searcher: Searcher, id: str, query: str) -> Matched:
    """Find what a record has of a query, which is corrected and translated as for any search."""
    result = searcher.search(SearchRequest((query,), 1, collapse=False))
    (records,) = searcher.reader.search([Search(Term(fields.ID, id), 1, searcher.visible)])
    groups = [HitGroup(result.attempts[0].given.scorer.matched(terms)) for terms in records]
    (found,) = searcher.found(replace(result, groups=groups))
    record = found.record
    lines = [record.title, *record.aliases, *record.summary.split("\n")]
    lines += record.body.split("\n")[:_MARKED_LINES]
    spans = found.snippets.highlighter.spans
    words = {line[start:end] for line in set(lines) for start, end, _ in spans(line)}
    if not words:
        return Matched([], None, None)
    excerpt = found.snippets.excerpt()
    return Matched(sorted(words, key=lambda w: (-len(w), w)), excerpt.section, excerpt.line)
