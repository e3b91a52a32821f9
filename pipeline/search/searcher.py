"""A search from top to bottom: permit, plan, rank, correct, fuse, collapse, present."""

from functools import cached_property
from typing import TYPE_CHECKING

from ...schemas import fields
from ...schemas.errors import ConfigError, DeniedError, UsageError
from ...schemas.hits import RequestWarning, SearchReply
from ...schemas.limits import MAX_QUERY_CHARS
from ...schemas.query import Node, Term, all_of, none_of
from ...schemas.record import Record, normalize_id
from ...schemas.request import Filters, SearchRequest
from ...schemas.settings import Settings
from ..access.policy import Access, access_for
from ..config.analysis import analysis_change
from ..files.decoding import without_surrogates
from ..files.steps import step_by_step
from ..index.engine import Search
from ..index.engines import open_reader
from ..index.record_terms import RecordTerms
from .open_index import OpenIndex
from .parameters import Parameters
from .query.demotion import Demotion
from .query.expand import Expander, count_forms
from .query.filters import filter_node, filter_warnings, unwanted_words
from .query.glossaries import learned_pairs, load_glossary
from .query.parse import parse_query, without_quotes
from .query.phrases import phrase_node
from .query.plan import COMPOUND, QueryPlan
from .query.statistics import Statistics
from .ranking.blend import Blend
from .ranking.ranker import Ranker, RankingInput
from .ranking.scoring import Scorer
from .results.attempt import Attempt
from .results.collapse import HitGroup, choose_shown, find_copies_and_translations
from .results.fusion import best_groups
from .results.hits import Found, SearchResult, add_files
from .results.snippets import SnippetFinder
from .results.weak import is_weak

if TYPE_CHECKING:
    from ...schemas.replies import Authorization, LearnedGlossary
    from .ranking.similarity import VectorTable

NO_SUCH_RECORD = "There is no such record. Search for it to get its id."
# The rankers that use other forms of a word, and correct its spelling.
_EXPANDING = ("blend", "hybrid")
_FITTED = Parameters()


class Searcher:
    """One state of the index, as one caller sees it."""

    def __init__(
        self,
        settings: Settings,
        index: OpenIndex,
        access: Access,
        parameters: Parameters,
    ) -> None:
        self.settings, self.reader, self.access = settings, index.reader, access
        self.index, self._parameters = index, parameters

    @classmethod
    def open(
        cls,
        settings: Settings,
        caller: str | None = None,
        purpose: str | None = None,
        previous: "Searcher | None" = None,
        parameters: Parameters = _FITTED,
    ) -> "Searcher":
        """Open the latest state of the index, with the caches of `previous` if it has that state.

        Permission is checked first, so that a denied caller learns nothing of the index.
        """
        access = access_for(settings, caller, purpose)
        reader = open_reader(settings, previous.reader if previous else None)
        index = previous.index if previous and previous.reader is reader else OpenIndex(reader)
        return cls(settings, index, access, parameters)

    @cached_property
    def visible(self) -> Node:
        """The filter for the records that the caller may see."""
        return self.index.visibility.visible(self.settings, self.access)

    @cached_property
    def statistics(self) -> Statistics:
        """The counts over the records that the caller may see."""
        return self.index.statistics(self.visible)

    def search(
        self, request: SearchRequest, offset: int = 0, beyond_hits: bool = False
    ) -> SearchResult:
        """Find K groups of records, from an offset on. Raises UsageError for a bad request.

        `beyond_hits` says that other matches will be shown or counted too.
        """
        request.validate()
        if beyond_hits or "visible" in vars(self):
            return self._search(request, offset)
        # To look at every folder of a large wiki takes longer than a search, so look at the hits.
        self.visible = self.index.visibility.visible(self.settings, self.access, may_lag=True)
        result = self._search(request, offset)
        files = [(group.shown.record.source, group.shown.record.path) for group in result.groups]
        if self.access.restricted:
            from ...schemas.changes import path_of

            named = (id for group in result.groups for id in group.copies + group.translations)
            files += [(id.partition(":")[0], path_of(id)) for id in named]
        if not self.index.visibility.may_have_gone(self.settings, self.access, files):
            return result
        lagging = self.visible
        del self.visible, self.statistics
        return result if self.visible == lagging else self._search(request, offset)

    def _search(self, request: SearchRequest, offset: int) -> SearchResult:
        filtered = self.filtered(request.filters)
        attempts = [
            self._best_attempt(request._replace(wordings=(query,)), filtered)
            for query in request.wordings
        ]
        weak = [is_weak([g.shown for g in a.groups], a.given) for a in attempts if a.groups]
        groups = best_groups(attempts, offset + request.k)[offset:]
        if request.collapse:
            lang, least = attempts[0].given.plan.lang, self._parameters.translation_coverage
            members = [[candidate.record for candidate in group.ranked] for group in groups]
            versions = find_copies_and_translations(self.reader, members, filtered, lang)
            for group, found in zip(groups, versions, strict=True):
                choose_shown(group, found, lang, least, attempts[group.wording].score)
        warnings = list(dict.fromkeys(w for attempt in attempts for w in attempt.warnings))
        warnings += filter_warnings(request.filters, self.statistics, bool(weak))
        return SearchResult(attempts, groups, bool(weak) and all(weak), warnings)

    def _best_attempt(self, request: SearchRequest, filtered: Node) -> Attempt:
        """Search for one wording, and again if its quotation marks or spelling are in the way."""
        attempt = self.attempt(request, filtered)
        plan = attempt.given.plan
        if not attempt.groups and plan.phrases and plan.quotes_are_optional:
            attempt = self.attempt(
                request._replace(wordings=(without_quotes(plan.text),)), filtered
            )
            attempt.warnings.append(
                RequestWarning("Nothing has that quotation, so this is for its words.")
            )
        elif request.ranker in _EXPANDING:
            attempt = self._with_corrected_spelling(attempt, filtered)
        return attempt

    def filtered(self, filters: Filters) -> Node:
        """Match the visible records that pass the filters. Raises UsageError for a bad value."""
        sources = None if self.access.restricted else self.access.sources
        nodes = [self.visible, filter_node(filters, sources)]
        for text in unwanted_words(filters):
            from .query.without import any_form_node

            forms = any_form_node(text, self.index.analyzer, self.statistics, self._parameters)
            nodes.append(none_of([forms]))
        return all_of(nodes)

    def attempt(self, request: SearchRequest, filtered: Node) -> Attempt:
        """Search for one wording of the query, as it stands."""
        plan, warnings = self._plan(request)
        given = RankingInput(
            plan=plan,
            allowed=all_of([filtered, *map(phrase_node, plan.phrases)]),
            reader=self.reader,
            analyzer=self.index.analyzer,
            statistics=self.statistics,
            parameters=self._parameters,
            scorer=Scorer(plan, self.statistics, self._parameters),
            demotion=Demotion(self.settings.sources, self.statistics),
        )
        return Attempt(request, given, self.ranker(request.ranker, given), warnings)

    def _plan(self, request: SearchRequest) -> tuple[QueryPlan, list[str]]:
        """Plan the query. Also say what is wrong with the settings that it depends on."""
        analyzer, statistics, parameters = self.index.analyzer, self.statistics, self._parameters
        plan, warnings = parse_query(without_surrogates(request.wordings[0]), analyzer), []
        try:
            if change := analysis_change(self.reader.summary.analysis, self.settings):
                warnings = [f"Since the index was built, {change}. Run `mulu sync` to rebuild it."]
        except ConfigError as error:
            warnings = [str(error)]
        if request.ranker not in _EXPANDING:
            count_forms(plan, statistics, parameters)
            return plan, warnings
        glossary, faults = load_glossary(self.settings)
        Expander(analyzer, statistics, parameters, glossary, request.translate).expand(plan)
        return plan, warnings + faults

    def ranker(self, name: str, given: RankingInput) -> Ranker:
        """Make the ranker of that name for one query. Only `blend` is imported unless asked for."""
        if name == "blend":
            return Blend(given)
        if name in ("vector", "hybrid"):
            return self._vector_ranker(name, given)
        from .ranking.baselines import Bm25, Signals, SignalsScan

        if name == "signals-scan":
            return SignalsScan(given, self.index.stored_signals)
        return Bm25(given) if name == "bm25" else Signals(given)

    def _vector_ranker(self, name: str, given: RankingInput) -> Ranker:
        need = "The rankers `vector` and `hybrid` need"
        if not (embedding := self.settings.embedding):
            raise ConfigError(
                f"{need} an `[embedding]` table in mulu.toml. "
                "Add one and run `mulu sync`, or use `blend`."
            )
        try:
            from .ranking.similarity import current_table
            from .ranking.vector import Hybrid, Vector
        except ImportError as error:
            raise UsageError(
                f"{need} {error.name}. Install mulu with its `vectors` extra."
            ) from None

        def table() -> "VectorTable":
            self.index.vectors = current_table(self.settings.state, embedding, self.index.vectors)
            return self.index.vectors

        unembedded = tuple(s.name for s in self.settings.sources.values() if not s.embed)
        return (Vector if name == "vector" else Hybrid)(given, embedding, table, unembedded)

    def _with_corrected_spelling(self, attempt: Attempt, filtered: Node) -> Attempt:
        """Search again with corrected words, if nothing matches as typed and that finds more."""
        plan, candidates = attempt.given.plan, attempt.ranking.candidates
        attempt.substitutions = _compounds_used(plan, attempt.groups)
        if any(candidate.is_exact for candidate in candidates):
            return attempt
        from .query.mistyping import EVERY_WORD, may_be_mistyped

        coverage = max((candidate.word_coverage for candidate in candidates), default=0.0)
        if not may_be_mistyped(plan, coverage):
            return attempt
        from .query.spelling import Speller, substitute

        if substitutions := Speller(plan, self.statistics).substitutions(coverage >= EVERY_WORD):
            text = substitute(plan.text, substitutions)[:MAX_QUERY_CHARS]
            retried = self.attempt(attempt.request._replace(wordings=(text,)), filtered)
            best = retried.groups[0].ranked[0] if retried.groups else None
            if best and (best.is_exact or best.word_coverage > min(coverage, EVERY_WORD)):
                retried.substitutions = substitutions
                return retried
        return attempt

    def found(self, result: SearchResult) -> list[Found]:
        """Read the record of each hit."""
        records = self.reader.records([group.shown.record.key for group in result.groups])
        found, may_call, are_stale = [], self._may_call(records), list(map(self.is_stale, records))
        rows = zip(result.groups, records, are_stale, strict=True)
        for rank, (group, record, stale) in enumerate(rows, 1):
            snippets = SnippetFinder(record, result.matches_of(group), self.index.analyzer, rank)
            found.append(Found(group, record, snippets, stale, may_call.get(record.id)))
        return found

    def _may_call(self, records: list[Record]) -> dict[str, bool]:
        """Tell which agents and tools `call` would call. With no policy, this is empty."""
        if not self.access.restricted or not (others := [r for r in records if r.kind != "page"]):
            return {}
        from ..access.endpoints import is_callable

        live = [record.id for record in others if is_callable(self.settings, record)]
        granted = dict(zip(live, self._may_invoke(live), strict=True)) if live else {}
        return {record.id: granted.get(record.id, False) for record in others}

    def _may_invoke(self, ids: list[str]) -> list[bool]:
        """Tell on which of these records the policy grants `invoke`."""
        allowed = self.index.visibility.allowed(self.settings, self.access, "invoke")
        return list(map(bool, self.reader.count(list(map(_id_node, ids)), allowed)))

    def listed(self, records: list[RecordTerms]) -> SearchResult:
        """Make some records the hits of an empty query."""
        empty = self.attempt(SearchRequest(("",), ranker="bm25"), self.visible)
        return SearchResult([empty], [HitGroup(empty.given.scorer.matched(r)) for r in records])

    def reply(self, result: SearchResult, explain: bool) -> SearchReply:
        """Present a result. Under a policy, an explanation leaves out the IDFs."""
        found = self.found(result)
        excerpts = step_by_step([each.snippets.excerpt_steps() for each in found])
        with_idf = not self.access.restricted
        hits = [each.hit(e, explain, with_idf) for each, e in zip(found, excerpts, strict=True)]
        add_files(hits, found, self.settings)
        return SearchReply(
            status="ok" if hits else "no_match",
            weak=result.weak,
            hits=hits,
            ranker=result.ranker_used,
            substitutions=result.substitutions,
            warnings=result.warnings,
            missing_words=result.missing_words,
        )

    def record(self, id: str) -> Record | None:
        """Return the record with this id. A hidden one is None, like a missing one."""
        keys = self.reader.keys(all_of([_id_node(id), self.visible]))
        return self.reader.records(keys[:1])[0] if keys else None

    def copies_and_translations(self, id: str) -> list[str] | None:
        """List the ids of a record's copies and translations, or None if it cannot be seen."""
        (found,) = self.reader.search([Search(_id_node(id), 1, self.visible)])
        (versions,) = find_copies_and_translations(self.reader, [found], self.visible)
        return [record.id for record in versions if record.id != id] if found else None

    def glossary(self) -> "LearnedGlossary":
        """List the term pairs that the caller's pages teach, less those that the owner defines."""
        from ...schemas.replies import LearnedGlossary, LearnedTerm

        pairs = learned_pairs(self.statistics, load_glossary(self.settings)[0])
        return LearnedGlossary([LearnedTerm(*pair) for pair in pairs])

    def is_stale(self, record: Record) -> bool:
        """Tell whether a record's file has changed since it was indexed."""
        return self.index.staleness.is_stale(record, self.settings)

    def invocable(self, id: str, digest: str | None) -> Record:
        """Return a record that the caller may invoke, with that digest. Raises DeniedError."""
        if not self.access.restricted:
            raise DeniedError("There is no policy to grant `invoke`. Name one in mulu.toml.")
        if (record := self.record(id)) is None:
            hint = " A pinned tool or card that has changed is hidden until `mulu approve`."
            raise DeniedError(NO_SUCH_RECORD + hint * self.settings.has_pins)
        if not self._may_invoke([id])[0]:
            raise DeniedError("The policy does not grant `invoke` on this record.")
        if digest is not None and digest != record.digest:
            raise DeniedError("The record's digest has changed. Read it again first.")
        return record

    def authorize(self, id: str, digest: str | None) -> "Authorization":
        """Allow a record that is invocable and not stale. Raises DeniedError for any other."""
        from ...schemas.replies import Authorization

        if self.is_stale(self.invocable(id, digest)):
            raise DeniedError("The record is stale. Ask again after the next `mulu sync`.")
        note = "" if digest else " No digest was given, so none was compared."
        return Authorization(True, f"The policy grants `invoke`, and the record is current.{note}")


def _id_node(id: str) -> Term:
    return Term(fields.ID, normalize_id(without_surrogates(id)))


def _compounds_used(plan: QueryPlan, groups: list[HitGroup]) -> dict[str, str]:
    """Name the compounds that the best hit has in place of words that no record has as typed."""
    typed: dict[str, list[str]] = {}
    for weighted in groups[0].shown.matches.counts if groups else ():
        if weighted.form.origin == COMPOUND:
            typed.setdefault(weighted.form.text, []).append(weighted.word.text)
    absent = {word.text for word in plan.words if not word.forms[0].frequency}
    return {" ".join(words): meant for meant, words in typed.items() if absent.intersection(words)}
