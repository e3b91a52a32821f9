"""`blend`'s score of one record, as the parts that an explanation lists. No index is read here.

A record earns each query word's weight as in BM25, and more where the word is in its name or
stands near the others. On top, it earns a multiple of the whole query's weight for a title, heading
or link text that is nearly the query, and a smaller one for having every word as it was typed.

What words earn is scaled by coverage, and lists of links and logs earn less of everything.

A long page has most words somewhere, so having them all counts less when they lie apart. For a
question it then counts nothing, and the score grows with how much of it one passage has.

Three choices make mixed wikis work. IDF is taken among the records that have the word's script.
Length is compared within one kind and language. And a record is scored by the share that it earns
of what its language could earn for the query, so a stray word does not bury an answer in the other
language.
"""

from collections.abc import Collection
from itertools import pairwise, repeat
from operator import itemgetter

from ....analyzers.language import is_chinese
from ...index.record_terms import RecordTerms
from ..parameters import Parameters
from ..query.plan import QueryPlan
from ..query.statistics import Statistics
from .candidate import Candidate, ScorePart
from .matching import Matcher, Matches
from .names import NO_NAME, BestName, best_name
from .weights import WeightedForm, Weights

# Without it, a record that matches only by Han grams or a quoted phrase would score nothing.
_LEAST_COVERAGE = 0.05
# A share above this is all, but for rounding.
_WHOLE = 0.999


class Scorer:
    """Matches and scores records for one query."""

    def __init__(self, plan: QueryPlan, statistics: Statistics, parameters: Parameters) -> None:
        self._plan, self._parameters = plan, parameters
        self._average_length = statistics.average_length
        self.weights = Weights(plan, statistics, parameters)
        self._matcher = Matcher(plan, self.weights.forms, parameters)
        self._whole_words = set(plan.whole_words)
        self._is_one_run = plan.runs == [plan.name]
        self._firsts = {form.codes[0] for form in self.weights.forms}
        self._far_fetched = {form for form in self.weights.forms if form.form.is_far_fetched}

    def matched(self, record: RecordTerms) -> Candidate:
        """Make a candidate with its matches and its coverage, but no score."""
        return self._candidate(record, self._matcher.match(record))

    def roughly_scored(self, records: Collection[RecordTerms]) -> list[Candidate | None]:
        """Score records by their words and their names, with None for each that is no hit.

        Each step is taken for all of them before the next, for the reason in `files.steps`.
        """
        candidates = list(map(self._candidate, records, list(map(self._matcher.match, records))))
        hits = [candidate if self.is_hit(candidate) else None for candidate in candidates]
        for step in (self._score_words, self._score_names):
            for hit in filter(None, hits):
                step(hit)
        return hits

    def score(self, candidate: Candidate) -> None:
        """Score one matched candidate by its words and its names."""
        self._score_words(candidate)
        self._score_names(candidate)

    def _candidate(self, record: RecordTerms, matches: Matches) -> Candidate:
        plan = self._plan
        named = bool(plan.name) and plan.name in record.exact.split("\n")
        coverage = 1.0
        if not named and (plan.words or not plan.phrases):
            coverage = self.weights.coverage(matches.counts.items(), is_chinese(record.lang))
        candidate = Candidate(record, matches, coverage, named, sure_coverage=coverage)
        if not named and not self._far_fetched.isdisjoint(matches.counts):
            sure = [row for row in matches.counts.items() if row[0] not in self._far_fetched]
            candidate.sure_coverage = self.weights.coverage(sure, is_chinese(record.lang))
        return candidate

    def is_hit(self, candidate: Candidate) -> bool:
        """Tell whether a record has enough of the query to be shown at all."""
        if candidate.named or self._plan.phrases or self._matcher.makes_a_hit(candidate.matches):
            return True
        return self._by_links(candidate.record) is not NO_NAME

    def copy_key(self, record: RecordTerms) -> tuple[object, ...]:
        """Return a value that records share if they must get the same score: identical pages do,
        unless the query or a link tells their paths apart."""
        path_words = tuple(filter(record.head_codes().__contains__, self._firsts))
        han_path = "" if record.path.isascii() else record.path
        return (
            record.digest,
            record.length,
            record.exact,
            han_path,
            self._by_links(record),
            path_words,
        )

    def _score_words(self, candidate: Candidate) -> None:
        record, matches, parameters = candidate.record, candidate.matches, self._parameters
        scale, saturation = self._scale(candidate)
        best: dict[int, tuple[float, str, WeightedForm, None]] = {}
        for form, count in matches.counts.items():
            share = form.weight * scale * (parameters.k1 + 1) * count / (count + saturation)
            if form.word_index not in best or share > best[form.word_index][0]:
                best[form.word_index] = share, "words", form, None
        parts: list[ScorePart] = list(best.values())
        if in_name := best_forms(matches.in_name):
            filled = min(sum([len(f.form.terms) for f in in_name]) / (record.name_end or 1), 1)
            name = scale * (parameters.name + parameters.whole_name * filled)
            parts += [(f.weight * name, "name", f, None) for f in in_name]
        for form in best_forms(matches.in_summary):
            parts.append((form.weight * scale * parameters.summary, "summary", form, None))
        candidate.add(*parts)
        candidate.match_score = candidate.score
        if len(best) >= len(self._whole_words):
            candidate.literal = self._whole_words <= {f.word for f in matches.counts if f.literal}

    def _score_names(self, candidate: Candidate) -> None:
        record, matches, parameters = candidate.record, candidate.matches, self._parameters
        fit = best_name(record, matches, self.weights, is_chinese(record.lang), parameters)
        if candidate.named:
            fit = max(fit, BestName(parameters.heading, "title"))
        if (fit := max(fit, self._by_links(record))).fit:
            # A name that is only part of a question gives its setting, not its subject.
            share = fit.fit * min(fit.fit / parameters.heading, 1) ** self._plan.is_question
            candidate.add((self._unit(record) * parameters.about * share, "about", fit.kind, None))

    def promise(self, candidate: Candidate) -> float:
        """Return the score so far, with what `refine` may add for having every word."""
        return candidate.score + candidate.literal * self.weights.total * self._parameters.literal

    def refine(self, candidate: Candidate) -> None:
        """Add what is slow to work out: Han grams, and how close together the words stand."""
        matches, parameters, plan = candidate.matches, self._parameters, self._plan
        scale, _ = self._scale(candidate)
        forms = (form for _, field, form, _ in candidate.parts if field == "words")
        strength = {f.word_index: f.weight * scale for f in forms if isinstance(f, WeightedForm)}
        parts, together, in_passage = self._proximity(matches, strength)
        in_runs = self._is_one_run and plan.runs[0] in matches.han
        candidate.in_a_row = in_runs or together.issuperset(pairwise(range(len(self._whole_words))))
        if han := matches.han:
            grams, weight = self.weights.grams.items(), scale * parameters.gram
            parts += [(idf * weight, "grams", gram, idf) for gram, idf in grams if gram in han]
        before = candidate.score
        candidate.add(*parts)
        candidate.match_score += candidate.score - before
        if plan.is_question:
            gain = parameters.one_passage ** (in_passage * candidate.word_coverage) - 1
            candidate.add((candidate.score * gain, "question", "its words in one passage", None))
        if candidate.literal and (share := self._literal_share(candidate, in_passage)):
            amount = self._unit(candidate.record) * parameters.literal * share
            candidate.add((amount, "literal", "every word of the query", None))

    def _literal_share(self, candidate: Candidate, in_passage: float) -> float:
        """Return how much it says of a record that it has every word as typed."""
        if candidate.in_a_row:
            return 1.0
        # The words of a term such as "load balancing" are not that term when they lie far apart.
        if self._plan.is_one_term:
            return 0.0
        if in_passage > _WHOLE:
            return 1.0
        return (
            0.0 if self._plan.is_question else 1 / max(self._relative_length(candidate.record), 1)
        )

    def match_score(self, candidate: Candidate) -> float:
        """Return what a candidate's words earn, even if another ranker gave it its score."""
        if not candidate.match_score:
            candidate = self.matched(candidate.record)
            self._score_words(candidate)
            self.refine(candidate)
        return candidate.match_score

    def _unit(self, record: RecordTerms) -> float:
        """Return the weight of the whole query, which is less for a list of links."""
        return self.weights.total * (self._parameters.navigation if record.navigation else 1.0)

    def _scale(self, candidate: Candidate) -> tuple[float, float]:
        """Return the factor on what a record's words earn, and BM25's term for its length."""
        record, parameters = candidate.record, self._parameters
        chinese = is_chinese(record.lang)
        scale = (candidate.word_coverage + _LEAST_COVERAGE) ** parameters.coverage_power
        scale *= self.weights.scale[chinese] * (parameters.navigation if record.navigation else 1)
        if record.kind == "page" and record.length < 2 * parameters.brief_terms:
            scale *= 1 + parameters.brief * min(2 - record.length / parameters.brief_terms, 1)
        length = self._relative_length(record)
        return scale, parameters.k1 * (1 - parameters.b + parameters.b * length)

    def _relative_length(self, record: RecordTerms) -> float:
        return record.length / self._average_length[record.kind, is_chinese(record.lang)]

    def _by_links(self, record: RecordTerms) -> BestName:
        """Fit a page by its share of the links whose text is the query."""
        if linked := self._plan.linked:
            links = sum(linked.get(address, 0) for address in record.addresses.split("\n"))
            if links:
                share = min(links / max(linked.values()), 1.0) ** 0.5
                return BestName(self._parameters.link_text * share, "link text")
        return NO_NAME

    def _proximity(
        self, matches: Matches, strength: dict[int, float]
    ) -> tuple[list[ScorePart], set[tuple[int, int]], float]:
        """Score the passage with the most words, and the pairs that stand together.

        Also return those pairs, and the share of the matched words' strength that the passage has.
        """
        if len(strength) < 2:
            return [], set(), 1.0
        parameters, words = self._parameters, self._plan.words
        # An answer need not repeat what the title says.
        titled = {form.word_index for form in matches.in_name if self._plan.is_question}
        adds = strength | dict.fromkeys(titled, 0.0)
        found: list[tuple[int, int]] = []
        for form, positions in matches.positions.items():
            found += zip(positions, repeat(form.word_index))
        found.sort(key=itemgetter(0))  # and then by word, as the forms are in that order
        adjacent, nearby = set(), set()
        reach, width = parameters.nearby_words, parameters.passage_words
        # The last position of each word in the passage that ends at the current one.
        passage: dict[int, int] = {}
        most, previous_at, previous = max(adds.values()), -width, -1
        for at, word in found:
            gap = at - previous_at
            if gap >= width:
                passage = {word: at}
            elif word == previous:
                passage[word] = at
            else:
                if gap == 1 == word - previous:
                    adjacent.add((previous, word))
                elif 0 < gap <= reach:
                    nearby.add((previous, word) if previous < word else (word, previous))
                is_new = passage.get(word, -width) <= at - width
                passage[word] = at
                if is_new:
                    total = 0.0
                    for other, last in passage.items():
                        if last > at - width:
                            total += adds[other]
                    most = total if total > most else most
            previous_at, previous = at, word
        parts: list[ScorePart] = [
            (
                weight * min(strength[a], strength[b]),
                field,
                f"{words[a].text} {words[b].text}",
                None,
            )
            for field, weight, pairs in (
                ("adjacent", parameters.adjacent, adjacent),
                ("nearby", parameters.nearby, nearby - adjacent),
            )
            for a, b in sorted(pairs)
        ]
        most += sum([strength[word] for word in sorted(titled)])
        parts.append((most * parameters.passage, "passage", "best passage", None))
        return parts, adjacent | nearby, most / (sum(strength.values()) or 1)


def best_forms(forms: list[WeightedForm]) -> list[WeightedForm]:
    """Keep the heaviest form of each word."""
    if len(forms) < 2:
        return forms
    best: dict[int, WeightedForm] = {}
    for form in forms:
        if form.word_index not in best or form.weight > best[form.word_index].weight:
            best[form.word_index] = form
    return list(best.values())
