"""Finding a query's forms in one record's terms."""

from ....schemas.quick_classes import NamedTuple
from ...index.record_terms import RecordTerms
from ..parameters import Parameters
from ..query.plan import QueryPlan, Word
from .weights import WeightedForm


class Matches(NamedTuple):
    """What one record has of a query."""

    # How often each form occurs. An occurrence inside a longer Han word counts for less than one.
    counts: dict[WeightedForm, float]
    in_name: list[WeightedForm]
    in_summary: list[WeightedForm]
    # The terms at which each form starts as a word of its own, if it ever does.
    positions: dict[WeightedForm, list[int]]
    # The record's Han text, if the query has any use for that.
    han: str


class Matcher:
    """Matches one query against any number of records."""

    def __init__(self, plan: QueryPlan, forms: list[WeightedForm], parameters: Parameters) -> None:
        self._inside_a_word = parameters.inside_a_word
        self._compounds = list(filter(is_translated_by_parts, plan.words))
        # Each with one of its characters, whose absence is much quicker to find than its own.
        self._forms = [(form.codes[0], form) for form in forms]
        self._latin_forms = [row for row in self._forms if not row[1].form.han]
        self._substrings = [
            (text[0], text[-1], text, form)
            for form in forms
            if form.form.as_substring and (text := form.form.terms[0])
        ]
        self._with_holders = [form for form in forms if form.form.holders]
        self._whole_forms = {form for form in forms if form.makes_a_hit}
        self._needs_han = bool(plan.runs) or len(self._latin_forms) < len(forms)

    def match(self, record: RecordTerms) -> Matches:
        """Find every form in a record."""
        codes, han = record.codes(), record.han() if self._needs_han else ""
        counts: dict[WeightedForm, float] = {}
        matches = Matches(counts, [], [], {}, han)
        name_end, summary_end = 2 * record.name_end, 2 * record.summary_end
        for first, form in self._forms if han else self._latin_forms:
            if first in codes and (found := _positions(codes, form.codes)):
                matches.positions[form], counts[form] = found, len(found)
                if found[0] < record.summary_end:
                    if form.codes in codes[:name_end]:
                        matches.in_name.append(form)
                    if form.codes in codes[name_end:summary_end]:
                        matches.in_summary.append(form)
        for form in self._with_holders:
            if record.key in form.form.holders:
                counts[form] = 1
        if han:
            self._match_inside_words(matches)
        return matches

    def _match_inside_words(self, matches: Matches) -> None:
        """Add the Han forms that lie inside longer words, or across a cut."""
        counts, in_name, in_summary, _, han = matches
        name_end = han.find("\f")
        summary_end = han.find("\f", name_end + 1)
        for first, last, text, form in self._substrings:
            if first not in han or last not in han:
                continue
            if (anywhere := han.count(text)) > (as_word := counts.get(form, 0)):
                counts[form] = as_word + self._inside_a_word * (anywhere - as_word)
                if text[1:] or form.literal:
                    if form not in in_name and han.find(text, 0, name_end) >= 0:
                        in_name.append(form)
                    if form not in in_summary and han.find(text, name_end, summary_end) >= 0:
                        in_summary.append(form)

    def makes_a_hit(self, matches: Matches) -> bool:
        """Tell whether a whole word of the query matched, or every part of one in translation."""
        if not self._whole_forms.isdisjoint(matches.counts):
            return True
        translated = {form.word.key for form in matches.counts if not form.form.han}
        return any(all(part.key in translated for part in word.parts) for word in self._compounds)


def _positions(codes: str, wanted: str) -> list[int]:
    """List the terms at which some coded terms start."""
    # One character is found many times faster than two, and only then are they compared.
    found, first, size = [], wanted[0], len(wanted)
    at = codes.find(first)
    while at >= 0:
        if codes[at : at + size] == wanted:
            found.append(at >> 1)
            at += size - 1
        at = codes.find(first, at + 1)
    return found


def is_translated_by_parts(word: Word) -> bool:
    """Tell whether a Han word is made of dictionary words, whose translations together mean it."""
    return word.han and len(word.parts) > 1 and all(len(part.key) > 1 for part in word.parts)
