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
from ..index.record_terms import DocKey
from .query.filters import filter_warnings
from .ranking.candidate import Candidate
from .ranking.order import in_order
from .ranking.ranker import RankingInput
from .ranking.weights import WeightedForm
from .results.attempt import Attempt
from .results.collapse import HitGroup, choose_shown, find_copies_and_translations, group_candidates
from .results.facets import count_facets
from .searcher import Searcher

# A sorted search has the records with this share of the coverage of its best hit.
_REAL_MATCH = 0.85
# A translation counts there if it has this share of the trust in the word's best one.
_NEAR_BEST = 0.92


def search_page(
    searcher: Searcher, request: SearchRequest, paging: Paging, explain: bool, facets: bool
) -> SearchReply:
    """Search, and present K hits from an offset on, in any order and with any facets."""
    request.validate()
    paging.validate()
    if paging.sort == "relevance":
        result = searcher.search(request, paging.offset, facets and searcher.access.restricted)
        groups = result.groups
        matching = any_of(all_of([a.ranker.considered(), a.given.allowed]) for a in result.attempts)
    else:
        result = searcher.search(request._replace(k=1), beyond_hits=True)
        found = {
            candidate.record.key: (candidate, number)
            for number, attempt in reversed(list(enumerate(result.attempts)))
            for candidate in _real_matches(searcher, attempt)
        }
        matching = OneOf(fields.ID, tuple(candidate.record.id for candidate, _ in found.values()))
        groups = _sorted_groups(searcher, request, result.attempts, found, paging)
    reply = searcher.reply(replace(result, groups=groups), explain)
    if facets:
        has_hits = any(attempt.groups for attempt in result.attempts)
        reply.total, reply.facets = count_facets(
            searcher.reader, matching if has_hits else any_of([])
        )
    return reply


def _real_matches(searcher: Searcher, attempt: Attempt) -> list[Candidate]:
    """Find every record that has about as much of the query as the best hit."""
    if not attempt.groups:
        return []
    given, reader = attempt.given, searcher.reader
    best = max(attempt.groups[0].ranked, key=lambda candidate: candidate.coverage)
    least, forms = _REAL_MATCH * best.coverage, _likeliest_forms(given.scorer.weights.forms)
    forms.update(best.matches.counts if _coverage(best, forms, given) < least else ())
    # The ranker's own are kept, since it may have found them by their meaning.
    found = {c.record.key: c for group in attempt.groups for c in group.ranked}
    considered = searcher.ranker("blend", given).considered()
    keys = reader.keys(all_of([considered, given.allowed, *_needed_words(given, least)]))
    for record in reader.record_terms([key for key in keys if key not in found]):
        if given.scorer.is_hit(candidate := given.scorer.matched(record)):
            found[record.key] = candidate
    enough = [c for c in found.values() if _coverage(c, forms, given) >= least]
    return attempt.qualifying(enough)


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


def _needed_words(given: RankingInput, least: float) -> list[Node]:
    """Match each word without which no record reaches a coverage, to spare reading the others."""
    needed = []
    for word in given.plan.whole_words:
        forms = [f for f in given.scorer.weights.forms if word in (f.word, f.word.part_of)]
        share = min(max((f.covers[chinese] for f in forms), default=0) for chinese in (0, 1))
        if 1 - share < least:
            needed.append(any_of(weighted.form.node for weighted in forms))
    return needed


def _sorted_groups(
    searcher: Searcher,
    request: SearchRequest,
    attempts: list[Attempt],
    found: dict[DocKey, tuple[Candidate, int]],
    paging: Paging,
) -> list[HitGroup]:
    """Group the candidates, and return K groups in the order of the records that they show.

    `found` has each candidate with the number of the wording that found it.
    """
    given = attempts[0].given
    keys = in_order(searcher.reader, list(found), paging.sort, searcher.index.title_keys)
    places = {key: place for place, key in enumerate(keys)}
    # A group shows its current page, not one from a folder of old versions.
    demoted = given.demotion.applies
    candidates = [
        c.copy(c.record, demoted(c.record.source, c.record.path)) for c, _ in found.values()
    ]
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
        versions = find_copies_and_translations(
            searcher.reader, members, searcher.filtered(request.filters)
        )
        for group, others in zip(groups, versions, strict=True):
            choose_shown(group, others, "und", 0, lambda _: None)
    for group in groups:
        group.shown.parts, group.wording = [], found[group.shown.record.key][1]
        scorer = attempts[group.wording].given.scorer
        scorer.score(group.shown)
        scorer.refine(group.shown)
    return groups


def list_records(searcher: Searcher, k: int, filters: Filters, paging: Paging) -> Listing:
    """List K of the records that pass the filters. `relevance` is the newest first."""
    SearchRequest(("",), k, filters).validate()
    paging.validate()
    reader, filtered = searcher.reader, searcher.filtered(filters)
    if paging.sort == "title":
        keys = in_order(reader, reader.keys(filtered), "title", searcher.index.title_keys)
        records = reader.record_terms(keys[paging.offset : paging.offset + k])
    else:
        (records,) = reader.search([Search(filtered, k, sort=fields.UPDATED, offset=paging.offset)])
    result = searcher.listed(records)
    # Each record is listed by itself, so its translations need not pass the filters.
    versions = find_copies_and_translations(
        reader, [[record] for record in records], searcher.visible
    )
    for group, found in zip(result.groups, versions, strict=True):
        choose_shown(group, found, "und", 0, lambda _: None)
    hits = searcher.reply(result, False).hits
    total, facets = count_facets(reader, filtered)
    return Listing(hits, total, facets, filter_warnings(filters, searcher.statistics, total > 0))
