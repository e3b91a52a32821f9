"""What `blend` asks the engine for: a few short lists of records that are worth scoring exactly."""

from ....schemas import fields
from ....schemas.query import EVERYTHING, Combined, Node, Scored, Term, any_of
from ..parameters import Parameters
from ..query.plan import LITERAL, QueryPlan, Word
from .matching import is_translated_by_parts
from .weights import WeightedForm, Weights

# A query of more words is a sentence, which no record is expected to have whole.
_KEYWORDS = 4


def candidate_nodes(plan: QueryPlan, weights: Weights, parameters: Parameters) -> list[Node]:
    """Build a query for each list, so that one kind of match cannot crowd another out.

    The lists are: named or linked as the query; every word as typed; and one for each script.
    """
    clauses = {form: _clauses(form, parameters) for form in weights.forms}
    names: list[Node] = [Scored(Term(fields.EXACT, plan.name), 1.0)] if plan.name else []
    names += [Scored(Term(fields.ADDRESS, a), 1 - 1 / (1 + n)) for a, n in plan.linked.items()]
    nodes = [any_of(names)] if names else []
    if plan.phrases and not plan.words:
        return [*nodes, EVERYTHING]
    nodes += _every_word_as_typed(plan, clauses)
    for han in (True, False):
        forms = [form for form in weights.forms if form.form.han == han]
        if not forms:
            continue
        needed: list[Node] = []
        extra: list[Node] = []
        if han:
            if plan.chinese:  # names and numbers stay in Latin letters in Chinese text
                forms += [f for f in weights.forms if not f.form.han and f.form.origin == LITERAL]
            grams = [(gram, idf) for gram, idf in weights.grams.items() if len(gram) > 1]
            extra += [
                Scored(Term(fields.GRAMS, gram), idf * parameters.gram) for gram, idf in grams
            ]
        else:
            needed += map(_all_parts_translated, filter(is_translated_by_parts, plan.words))
        for form in forms:
            (needed if form.makes_a_hit and not plan.phrases else extra).extend(clauses[form])
        if needed or plan.phrases:
            nodes.append(Combined((EVERYTHING if plan.phrases else any_of(needed),), tuple(extra)))
    return nodes or [EVERYTHING] * bool(plan.phrases)


def _every_word_as_typed(plan: QueryPlan, clauses: dict[WeightedForm, list[Node]]) -> list[Node]:
    words = plan.whole_words
    typed: dict[Word, list[Node]] = {word: [] for word in words}
    for form, nodes in clauses.items():
        if form.literal and form.makes_a_hit:
            typed[form.word] += nodes
    has_rivals = len(words) > 1 or any(form.makes_a_hit and not form.literal for form in clauses)
    if len(words) > _KEYWORDS or not has_rivals or not all(typed.values()):
        return []
    return [Combined(tuple(map(any_of, typed.values())))]


def _all_parts_translated(word: Word) -> Node:
    parts = (any_of(form.node for form in part.forms if not form.han) for part in word.parts)
    return Scored(Combined(tuple(parts)), 0.0)


def _clauses(weighted: WeightedForm, parameters: Parameters) -> list[Node]:
    """Build the engine's rough version of what `Scorer` gives for a form."""
    form, weight = weighted.form, weighted.weight
    if len(form.terms) > 1:
        return [Scored(form.node, weight * (1 + parameters.adjacent))]
    clauses: list[Node] = [Scored(Term(fields.WORDS, form.terms[0]), weight, flat=False)]
    # Each clause costs the engine time, so only a trusted form is looked for in the names.
    if weighted.makes_a_hit and form.trust >= parameters.full_trust:
        clauses += [
            Scored(Term(fields.NAME, form.terms[0]), weight * parameters.name, flat=False),
            Scored(Term(fields.SUMMARY, form.terms[0]), weight * parameters.summary),
        ]
    if form.as_substring:
        clauses.append(Scored(form.node, weight * parameters.inside_a_word))
    return clauses
