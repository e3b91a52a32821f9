"""How far a record is about the query: how nearly one of its names is just the query."""

from ....schemas.quick_classes import NamedTuple
from ...index.record_terms import RecordTerms
from ..parameters import Parameters
from .matching import Matches
from .weights import WeightedForm, Weights

# A name that would earn less than this is not worth working out.
_NEGLIGIBLE = 0.01


class BestName(NamedTuple):
    """From 0 to 1, how nearly a name is the query; and what kind of name it is."""

    fit: float
    kind: str


NO_NAME = BestName(0.0, "")


def best_name(
    record: RecordTerms, matches: Matches, weights: Weights, chinese: bool, parameters: Parameters
) -> BestName:
    """Find the title or heading that fits the query best.

    A name's fit is the share of the query that it has, times the share of itself that is the query.
    """
    named = dict.fromkeys(matches.in_name + matches.in_summary)
    forms = [form for form in named if form.name_text]
    query_power, name_power = parameters.query_share_power, parameters.name_share_power
    most = min(sum([form.covers[chinese] for form in forms]), 1.0)
    if most**query_power < _NEGLIGIBLE:
        return NO_NAME
    titles, headings, folders = record.names()
    context = [(f, 1) for f in forms if f.name_text in titles or f.name_text in folders]
    best = BestName(_NEGLIGIBLE, "")
    for kind, names, weight in (("title", titles, 1.0), ("heading", headings, parameters.heading)):
        for found, name_share in _names_with(forms, names):
            ceiling = weight * name_share**name_power
            if ceiling * most**query_power <= best.fit:
                continue
            share = weights.coverage(found, chinese)
            if context and share < most:
                share += parameters.context * (weights.coverage(found + context, chinese) - share)
            if (fit := ceiling * share**query_power) > best.fit:
                best = BestName(fit, kind)
    return best if best.kind else NO_NAME


def _names_with(
    forms: list[WeightedForm], names: bytes
) -> list[tuple[list[tuple[WeightedForm, float]], float]]:
    """For each line of `names` with any form in it: those forms, and the share of it they fill."""
    found: dict[int, list[tuple[WeightedForm, float]]] = {}
    filled: dict[int, int] = {}  # a bit for each byte
    names += b"\n"
    for form in forms:
        text = form.name_text
        bits, at = (1 << len(text)) - 1, names.find(text)
        while at >= 0:
            start = names.rfind(b"\n", 0, at) + 1
            found.setdefault(start, []).append((form, 1))
            filled[start] = filled.get(start, 0) | bits << (at - start)
            at = names.find(text, at + len(text))
    return [
        (found[start], bits.bit_count() / (names.find(b"\n", start) - start))
        for start, bits in filled.items()
    ]
