"""The default ranker. The engine finds candidates; their stored terms are then scored exactly."""

from ...schemas import fields
from ...schemas.query import EVERYTHING, Combined, Node, Scored, Term, within
from ..index.snapshot import Address
from .evidence import is_translated_by_parts
from .lookup import Candidate, Lookup, Ranking, best_first
from .plan import LITERAL, Form
from .scoring import Item
from .tuning import TUNING

_MARGIN = 0.01


def rank_blend(lookup: Lookup, depth: int) -> Ranking:
    depth = max(depth, TUNING.depth)
    seen: dict[tuple[int, int], Candidate | None] = lookup.memo.setdefault("blend", {})
    exhausted = True
    for node in searches(lookup):
        found = lookup.snapshot.top(within(node, lookup.allowed), depth)
        exhausted &= len(found) < depth
        for _, address in found:
            if (key := (address.segment_ord, address.doc)) not in seen:
                seen[key] = scored(lookup, address)
    # Copies, since `_lift` depends on the whole list and a deeper call starts again.
    candidates = [
        Candidate(c.address, c.record, list(c.items), c.score, None, c.evidence, c.coverage)
        for c in seen.values()
        if c
    ]
    _lift_literal_matches(lookup, candidates)
    named = [c for c in candidates if lookup.is_named(c)]
    _lift(
        named,
        [c for c in candidates if not lookup.is_named(c)],
        fields.EXACT.name,
        lookup.plan.text,
    )
    return Ranking(best_first(candidates), exhausted)


def scored(lookup: Lookup, address: Address) -> Candidate | None:
    """None for a record that has no whole word of the query."""
    candidate = lookup.candidate(address)
    evidence = lookup.evidence(candidate)
    if lookup.is_named(candidate) or (lookup.plan.phrases and not lookup.plan.words):
        candidate.add(Item(1.0, fields.EXACT.name, lookup.plan.text))
    elif not lookup.plan.phrases and not lookup.matcher.makes_a_hit(evidence):
        return None
    candidate.add(*lookup.scorer.items(candidate.record, evidence, lookup.coverage(candidate)))
    return candidate


def searches(lookup: Lookup) -> list[Node]:
    """One search for each script, so that neither's matches can crowd the other's out."""
    plan = lookup.plan
    searches: list[Node] = [Term(fields.EXACT, plan.name)] if plan.name else []
    if plan.phrases and not plan.words:
        return [*searches, EVERYTHING]
    for han in (True, False):
        gate: list[Node] = []
        extra: list[Node] = []
        distinct = False
        for word, idfs in zip(plan.words, lookup.scorer.form_idf, strict=True):
            # Names and numbers stay in Latin letters in Chinese text.
            forms = [
                f
                for f in word.forms
                if f.han == han or (han and f.origin == LITERAL and plan.chinese)
            ]
            distinct |= any(form.han == han for form in forms)
            for form in forms:
                (extra if word.part_of else gate).extend(
                    _clauses(form, word.weight * form.trust * idfs[form])
                )
            if not han and is_translated_by_parts(word):
                parts = [
                    Combined(should=[f.node() for f in p.forms if not f.han]) for p in word.parts
                ]
                gate.append(Scored(Combined(must=parts), 0.0))
        if han:
            grams = lookup.scorer.grams.items()
            extra += [
                Scored(Term(fields.GRAMS, g), idf * TUNING.gram_idf)
                for g, idf in grams
                if len(g) > 1
            ]
        if distinct and gate:
            must = [EVERYTHING] if plan.phrases else [Combined(should=gate)]
            searches.append(Combined(must=must, should=extra + gate * bool(plan.phrases)))
    return searches


def _clauses(form: Form, weight: float) -> list[Node]:
    if len(form.terms) > 1:
        return [Scored(form.node(), weight)]
    term = form.terms[0]
    clauses: list[Node] = [
        Scored(Term(fields.WORDS, term), weight, flat=False),
        Scored(Term(fields.NAME, term), weight * TUNING.name, flat=False),
    ]
    if form.as_substring:
        clauses.append(Scored(form.node(), weight * TUNING.inside))
    return clauses


def _lift_literal_matches(lookup: Lookup, candidates: list[Candidate]) -> None:
    """A record with every word of the query goes before those that rest on alternatives."""
    places = [place for place, word in enumerate(lookup.plan.words) if not word.part_of]
    literal, indirect = [], []
    for candidate in candidates:
        if all(map(lookup.evidence(candidate).literal, places)):
            literal += [candidate] * (not candidate.record.navigation)
        elif sum(i.share for i in candidate.items if i.origin != LITERAL) * 3 > candidate.score:
            indirect.append(candidate)
    _lift(literal, indirect, "literal", "every word of the query")


def _lift(favoured: list[Candidate], others: list[Candidate], field: str, term: str) -> None:
    """Add to each favoured score the same amount, just enough to pass all the others."""
    if favoured and others:
        gap = max(c.score for c in others) - min(c.score for c in favoured)
        if gap > -_MARGIN:
            for candidate in favoured:
                candidate.add(Item(gap + _MARGIN, field, term))
