"""Beyond a search's best hits: later ones, other orders, counts, and browsing with no query.

Counts cover the records with any word of the query, before `min_coverage` applies, or in a sorted
search those that it lists. A page and its translation count as two.
"""

from dataclasses import replace

from ...analyzers.language import is_chinese
from ...schemas import fields
from ...schemas.hits import SearchReply
from ...schemas.query import Node, OneOf, all_of, any_of
from ...schemas.replies import Listing
from ...schemas.request import Filters, Paging, SearchRequest
from ..index.engine import Search
from .query.filters import filter_warnings
from .ranking.candidate import Candidate
from .ranking.order import in_order
from .ranking.ranker import RankingInput
from .ranking.weights import WeightedForm
from .results.collapse import HitGroup, choose_shown, find_relatives, group_candidates
from .results.facets import count_facets
from .results.hits import SearchResult
from .searcher import Searcher

# After the first K, the hits come from searches for these many, each less what came before.
_DEPTHS = (10, 40, 160, 640, 2_560, 10_240, 40_960, 163_840, 1_001_000)
# A sorted search has the records with this share of the coverage of its best hit.
_REAL_MATCH = 0.85
# A translation counts there if it has this share of the trust in the word's best one.
_NEAR_BEST = 0.92


def search_page(
    searcher: Searcher, request: SearchRequest, paging: Paging, explain: bool, facets: bool
) -> SearchReply:
    """Search, and present K hits from an offset on, in any order and with any facets."""
    paging.validate()
    result = searcher.search(request)
    if paging.sort == "relevance":
        ranker = searcher.ranker(request.ranker, result.given)
        matching = all_of([ranker.considered(), result.given.allowed])
        groups = _ranked_groups(searcher, result, paging.offset + request.k)[paging.offset :]
    else:
        candidates = _real_matches(searcher, result)
        matching = OneOf(fields.ID, tuple(candidate.record.id for candidate in candidates))
        groups = _sorted_groups(searcher, result, candidates, paging)
    reply = searcher.reply(replace(result, groups=groups), explain)
    if facets:
        reply.total, reply.facets = count_facets(
            searcher.reader, matching if result.groups else any_of([])
        )
    return reply


def _ranked_groups(searcher: Searcher, first: SearchResult, wanted: int) -> list[HitGroup]:
    """Extend the first K groups to the number wanted.

    A deeper search may put its hits in another order. So each of a fixed series of depths only adds
    the hits that are new, and a hit's place does not depend on the offset that was asked for.
    """
    request, groups = first.request, list(first.groups)
    filtered, depth = searcher.filtered(request.filters), request.k
    while depth <= len(groups) < wanted:
        depth = next(deeper for deeper in _DEPTHS if deeper > depth)
        seen = {id for group in groups for id in _ids(group)}
        found = searcher.attempt(request._replace(k=depth), filtered).groups
        groups += [group for group in found if seen.isdisjoint(_ids(group))]
    return groups[:wanted]


def _ids(group: HitGroup) -> list[str]:
    return [group.shown.record.id, *group.copies, *group.translations]


def _real_matches(searcher: Searcher, result: SearchResult) -> list[Candidate]:
    """Find every record that has about as much of the query as the best hit."""
    if not result.groups:
        return []
    given, reader = result.given, searcher.reader
    best = max(result.groups[0].ranked, key=lambda candidate: candidate.coverage)
    least, forms = _REAL_MATCH * best.coverage, _likeliest_forms(given.scorer.weights.forms)
    forms.update(best.matches.counts if _coverage(best, forms, given) < least else ())
    # The ranker's own are kept, since it may have found them by their meaning.
    found = {c.record.key: c for c in result.ranking.candidates}
    considered = searcher.ranker("blend", given).considered()
    keys = reader.keys(all_of([considered, given.allowed, *_needed_words(result, least)]))
    for record in reader.record_terms([key for key in keys if key not in found]):
        if given.scorer.is_hit(candidate := given.scorer.matched(record)):
            found[record.key] = candidate
    enough = [c for c in found.values() if _coverage(c, forms, given) >= least]
    return searcher.checks(result.request, given.plan)(enough)


def _likeliest_forms(forms: list[WeightedForm]) -> set[WeightedForm]:
    """Keep each word as typed and its best synonyms and translations, but not its far meanings."""
    best: dict[tuple[int, bool], float] = {}
    for each in forms:
        if not each.literal:
            side = each.word_index, each.form.han
            best[side] = max(best.get(side, 0), each.form.trust)
    return {
        f for f in forms if f.literal or f.form.trust >= _NEAR_BEST * best[f.word_index, f.form.han]
    }


def _coverage(candidate: Candidate, forms: set[WeightedForm], given: RankingInput) -> float:
    """Work a candidate's coverage out again, from some of the forms alone."""
    if candidate.named or not given.plan.words:
        return candidate.coverage
    counts = [(form, n) for form, n in candidate.matches.counts.items() if form in forms]
    by_words = given.scorer.weights.coverage(counts, is_chinese(candidate.record.lang))
    return max(by_words, candidate.meaning_coverage)


def _needed_words(result: SearchResult, least: float) -> list[Node]:
    """Match each word without which no record reaches a coverage, to spare reading the others."""
    needed = []
    for word in result.given.plan.whole_words:
        forms = [f for f in result.given.scorer.weights.forms if word in (f.word, f.word.part_of)]
        share = min(max((f.covers[chinese] for f in forms), default=0) for chinese in (0, 1))
        if 1 - share < least:
            needed.append(any_of(weighted.form.node for weighted in forms))
    return needed


def _sorted_groups(
    searcher: Searcher, result: SearchResult, candidates: list[Candidate], paging: Paging
) -> list[HitGroup]:
    """Group the candidates, and return K groups in the order of the records that they show."""
    request, given = result.request, result.given
    keys = [candidate.record.key for candidate in candidates]
    keys = in_order(searcher.reader, keys, paging.sort, searcher.index.title_keys)
    places = {key: place for place, key in enumerate(keys)}
    # A group shows its current page, not one from a folder of old versions.
    demoted = given.demotion.applies
    candidates = [c.copy(c.record, demoted(c.record.source, c.record.path)) for c in candidates]
    candidates.sort(key=lambda candidate: (candidate.demoted, places[candidate.record.key]))
    for candidate in candidates:
        candidate.parts, candidate.score = [], 0.0
    groups = [HitGroup(candidate, [candidate]) for candidate in candidates]
    if request.collapse:
        groups = group_candidates(candidates)
        for group in groups:
            choose_shown(group, [], given.plan.lang, 0, lambda _: None)
    groups.sort(key=lambda group: places[group.shown.record.key])
    groups = groups[paging.offset : paging.offset + request.k]
    if request.collapse:
        members = [[candidate.record for candidate in group.ranked] for group in groups]
        relatives = find_relatives(searcher.reader, members, searcher.filtered(request.filters))
        for group, found in zip(groups, relatives, strict=True):
            choose_shown(group, found, "und", 0, lambda _: None)
    for group in groups:
        group.shown.parts = []
        given.scorer.score(group.shown)
        given.scorer.refine(group.shown)
    return groups


def list_records(searcher: Searcher, k: int, filters: Filters, paging: Paging) -> Listing:
    """List K of the records that pass the filters. `relevance` is the newest first."""
    request = SearchRequest("", k, filters, ranker="bm25", collapse=False)
    request.validate()
    paging.validate()
    reader, filtered = searcher.reader, searcher.filtered(filters)
    if paging.sort == "title":
        keys = in_order(reader, reader.keys(filtered), "title", searcher.index.title_keys)
        records = reader.record_terms(keys[paging.offset : paging.offset + k])
    else:
        (records,) = reader.search([Search(filtered, k, sort=fields.UPDATED, offset=paging.offset)])
    empty = searcher.attempt(request, filtered)
    groups = [HitGroup(empty.given.scorer.matched(record)) for record in records]
    # Each record is listed by itself, so its translations need not pass the filters.
    relatives = find_relatives(reader, [[record] for record in records], searcher.visible)
    for group, found in zip(groups, relatives, strict=True):
        choose_shown(group, found, "und", 0, lambda _: None)
    hits = searcher.reply(replace(empty, groups=groups), False).hits
    total, facets = count_facets(reader, filtered)
    return Listing(hits, total, facets, filter_warnings(filters, searcher.statistics, total > 0))
