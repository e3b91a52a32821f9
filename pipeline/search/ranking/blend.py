"""The default ranker. The engine finds candidates, whose stored terms are scored exactly."""

from collections import Counter

from ....schemas.query import Node, all_of, any_of, none_of
from ...index.engine import COPIES_PER_RECORD, Search
from ...index.record_terms import DocKey, RecordTerms
from .candidate import Candidate, best_first, put_demoted_below, put_names_first
from .ranker import Ranking, RankingInput
from .retrieval import candidate_nodes
from .scoring import best_forms

# In a query of several sentences, this many of the best tools take the words that they answer.
_ANSWERING_HITS = 5
# A small K looks as deep as the usual one, so that it gives the same first hits.
_LEAST_DEPTH = 20


class Blend:
    """Ranks by `Scorer`, then puts exact names first and stale files below current ones."""

    def __init__(self, given: RankingInput) -> None:
        self._given = given
        self._nodes = candidate_nodes(given.plan, given.scorer.weights, given.parameters)
        self._seen: set[DocKey] = set()
        # Records that must get the same score, and the candidate of the first if it is a hit.
        self._copies: dict[object, tuple[Candidate | None, list[RecordTerms]]] = {}
        self._refined: set[Candidate] = set()

    def considered(self) -> Node:
        """Match the records that any of the lists can hold."""
        return any_of(self._nodes)

    def rank(self, depth: int) -> Ranking:
        """Score the best of each list, and put them in order."""
        candidates, exhausted = self.scored(depth)
        return Ranking(self.ordered(candidates), exhausted, "blend")

    def scored(self, depth: int) -> tuple[list[Candidate], bool]:
        """Retrieve and score. Return new candidates, and whether there are no more to find."""
        given, demotion = self._given, self._given.demotion
        parameters = given.parameters
        is_question = given.plan.is_question
        limit = max(depth, parameters.depth_of_a_question if is_question else parameters.depth)
        if len(self._nodes) > 2:  # lists for each script and for the typed words share the work
            limit = limit // 2 if is_question else limit * 3 // 5
        exhausted = self._retrieve(limit, given.allowed)
        candidates = self._candidates(depth)
        stale = [(c.record.source, c.record.path) for c in candidates if c.demoted]
        if not exhausted and len(stale) * 2 > limit:  # they may have crowded the current pages out
            self._retrieve(limit, all_of([given.allowed, none_of([demotion.node(stale)])]))
            candidates = self._candidates(depth + len(stale))
        return candidates, exhausted

    def ordered(self, candidates: list[Candidate]) -> list[Candidate]:
        """Apply the rules that depend on the whole list, and sort it."""
        plan, parameters = self._given.plan, self._given.parameters
        if plan.has_several_sentences:
            _give_each_request_a_tool(candidates, parameters.answered)
        put_names_first(candidates, plan.text)
        put_demoted_below(candidates, parameters.demoted_below)
        return best_first(candidates)

    def _retrieve(self, limit: int, within: Node) -> bool:
        """Score the top of each list. Return whether that was all of every list."""
        searches = [Search(node, limit, within, distinct=True) for node in self._nodes]
        lists = self._given.reader.search(searches) if searches else []
        records = {record.key: record for found in lists for record in found}
        copies = Counter(record.digest for record in records.values())
        scorer, firsts = self._given.scorer, {}
        for key in sorted(records.keys() - self._seen, key=lambda key: records[key].id):
            record = records[key]
            same = scorer.copy_key(record) if copies[record.digest] > 1 else key
            if same not in self._copies:
                self._copies[same], firsts[same] = (None, []), record
            self._copies[same][1].append(record)
        for same, first in zip(firsts, scorer.roughly_scored(firsts.values()), strict=True):
            self._copies[same] = first, self._copies[same][1]
        self._seen.update(records)
        return all(
            len(found) < limit * COPIES_PER_RECORD and len({r.digest for r in found}) < limit
            for found in lists
        )

    def _candidates(self, depth: int) -> list[Candidate]:
        """Refine the most promising scores, and make a candidate of each record that is a hit."""
        scorer, is_demoted = self._given.scorer, self._given.demotion.applies
        hits = [(first, records) for first, records in self._copies.values() if first]
        waiting = [first for first, _ in hits if first not in self._refined]
        due = int(max(depth, _LEAST_DEPTH) * self._given.parameters.refined) - len(self._refined)
        for first in sorted(waiting, key=scorer.promise, reverse=True)[: max(due, 0)]:
            scorer.refine(first)
            self._refined.add(first)
        return [
            first.copy(record, is_demoted(record.source, record.path))
            for first, records in hits
            for record in records
        ]

    def score(self, record: RecordTerms) -> Candidate | None:
        """Score one more record in full, or return None if it is no hit."""
        if candidate := self._given.scorer.roughly_scored([record])[0]:
            self._given.scorer.refine(candidate)
            candidate.demoted = self._given.demotion.applies(record.source, record.path)
        return candidate


def _give_each_request_a_tool(candidates: list[Candidate], answered: float) -> None:
    """Lower the agents and tools whose words a better one has already answered.

    In "do this. Then that", many tools for the first request must not hide the one for the second.
    """
    waiting = {
        candidate: {f.word_index: f.weight for f in best_forms(list(candidate.matches.counts))}
        for candidate in best_first(candidates)
        if candidate.record.kind != "page"
    }
    taken: set[int] = set()

    def loss(candidate: Candidate) -> float:
        weights = waiting[candidate]
        share = sum([weights[word] for word in sorted(taken & weights.keys())])
        return candidate.score * (1 - answered) * share / (sum(weights.values()) or 1)

    for turn in range(len(waiting)):
        chosen = next(iter(waiting))
        if turn < _ANSWERING_HITS:
            chosen = max(waiting, key=lambda candidate: round(candidate.score - loss(candidate), 9))
        if lost := loss(chosen):
            chosen.add((-lost, "answered", "words that a better hit has", None))
        words = waiting.pop(chosen)
        taken.update(words if turn < _ANSWERING_HITS else ())
