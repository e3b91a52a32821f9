"""The records that are most like one: by its distinctive words, its links and its tags.

They are never its copies or translations, and in a wiki with a folder for each version they are of
its own version.
"""

import math
import re
from collections import Counter

from ....analyzers.compact import STOP_TERMS
from ....analyzers.folding import is_han
from ....schemas import fields
from ....schemas.query import Combined, Node, OneOf, Scored, Term, all_of, any_of, none_of
from ....schemas.record import Record, copy_key
from ...files.languages import without_language
from ...formats.addresses import link_addresses
from ...index.engine import Search
from ...index.record_terms import DocKey
from ..query.statistics import Statistics
from ..searcher import Searcher

_RELATED = 8
_READ_CHARS = 4_000
# The commonest words of the record are counted in the index, and the most distinctive searched for.
_COUNTED_WORDS = 80
_SEARCHED_WORDS = 16
_COUNTED_LINKS = 20
_TITLE_REPEATS = 3
# The start of a path, up to a folder such as `v1.13`, `version-2` or `current`.
_VERSION_FOLDER = re.compile(r"(?:.*?/)??(?:v\d[\d.x]*|version-[^/]+|current|latest|next)/")


def related_pages(searcher: Searcher, record: Record) -> list[DocKey]:
    """Find records of the same kind, best first. Its copies and translations are left out."""
    statistics = searcher.statistics
    clauses = _word_clauses(searcher, record) + _shared_clauses(statistics, record)
    if not clauses:
        return []
    own = f"{record.source}:{without_language(record.path)}", copy_key(record.source, record.digest)
    within = [searcher.visible, Term(fields.KIND, record.kind)]
    within.append(none_of([Term(fields.ID, record.id), OneOf(fields.COLLAPSE, own)]))
    if version := _VERSION_FOLDER.match(record.path):
        within.append(Term(fields.FOLDER, version[0]))
    # Being in the record's own language, or in its source, is worth as much as its best word.
    best = max(clause.weight for clause in clauses)
    alike = Term(fields.LANG, record.lang), Term(fields.SOURCE, record.source)
    node = Combined((any_of(clauses),), tuple(Scored(term, best) for term in alike))
    (found,) = searcher.reader.search([Search(node, _RELATED * 4, all_of(within), distinct=True)])
    seen, keys = {record.digest}, []
    for other in found:
        marks = {other.digest, other.translation_key or other.id}
        if seen.isdisjoint(marks) and not other.navigation:
            keys.append(other.key)
        seen |= marks
    return keys[:_RELATED]


def _word_clauses(searcher: Searcher, record: Record) -> list[Scored]:
    """Weigh the words that the record has often and few others have, by TF-IDF."""
    statistics = searcher.statistics
    text = "\n".join([*[record.title] * _TITLE_REPEATS, record.body[:_READ_CHARS]])
    words = searcher.index.analyzer.terms(text).in_order.split()
    counts = Counter(w for w in words if w[1:] and w not in STOP_TERMS and not w[0].isdigit())
    terms = {Term(fields.WORDS, word): count for word, count in counts.most_common(_COUNTED_WORDS)}
    # A word that only the record and its copies have would find nothing.
    alone = 1 + len(searcher.copies_and_translations(record.id) or ())
    # The engine weighs a frequency by the mean length of all records, hidden ones too.
    flat = searcher.access.restricted
    clauses = [
        Scored(term, (1 + math.log(terms[term])) * statistics.idf(is_han(term.text), n), flat)
        for term, n in zip(terms, statistics.count(terms), strict=True)
        if n > 1 and (n > alone or statistics.records < _COUNTED_WORDS)
    ]
    return sorted(clauses, key=lambda clause: -clause.weight)[:_SEARCHED_WORDS]


def _shared_clauses(statistics: Statistics, record: Record) -> list[Scored]:
    """Weigh the record's tags and the names that it links to, each by how few records share it."""
    addresses = (a for link in record.links for a in link_addresses(record.path, link))
    names = list(dict.fromkeys(address.rpartition("/")[2] for address in addresses))
    terms: list[Node] = [Term(fields.LINKS_TO, name) for name in names[:_COUNTED_LINKS]]
    terms += [Term(fields.STRUCTURED, s) for s in record.signals if s.startswith("tag:")]
    counts = zip(terms, statistics.count(terms), strict=True)
    return [Scored(term, 2 * statistics.idf(False, n)) for term, n in counts if n > 1]
