"""From retrieval rows to figures. Nothing here knows the index."""

from collections.abc import Sequence
from typing import Any

import ir_measures

from ..statistics import mean, paired_difference, rate, timing
from .runner import Row


def measures(ks: Sequence[int]) -> list[str]:
    """Name the measures that are reported for these values of K."""
    return ["nDCG@10", "MRR@10", *(f"R@{k}" for k in sorted({1, 10, *ks}))]


def score(rows: Sequence[Row], ks: Sequence[int]) -> None:
    """Fill in one ranker's `metrics`. An answerable query with no results scores 0."""
    names = {ir_measures.parse_measure(name): name for name in measures(ks)}
    judged = {row.query_id: row for row in rows if row.relevant}
    for row in judged.values():
        row.metrics = dict.fromkeys(names.values(), 0.0)
    # Scored by rank, since the evaluator would put equal scores in an order of its own.
    run = {
        id: {label: float(-rank) for rank, label in enumerate(row.ranked)}
        for id, row in judged.items()
        if row.ranked
    }
    if run:
        for found in ir_measures.iter_calc(names, {id: judged[id].relevant for id in run}, run):
            judged[found.query_id].metrics[names[found.measure]] = float(found.value)


def summarize(rows: Sequence[Row], ks: Sequence[int], records: int) -> dict[str, Any]:
    """Sum up one ranker's scored rows. `records` is the size of the catalog."""
    asked = [row for row in rows if not row.denied]
    scored = mean(row.records_scored for row in asked)
    return {
        **_quality(rows, ks),
        "by_lang": _slices(rows, "lang", ks),
        "by_kind": _slices(rows, "kind", ks) if any(row.kind for row in rows) else {},
        "denied": rate(row.denied for row in rows),
        "empty": rate(not row.ranked for row in asked),
        "right_abstentions": rate(row.abstained for row in asked if not row.is_answerable),
        "wrong_abstentions": rate(row.abstained for row in asked if row.is_answerable),
        "weak_unanswerable": rate(r.weak for r in asked if r.ranked and not r.is_answerable),
        "snippet_holds_answer": rate(row.snippet_holds_answer for row in asked),
        "after_budget": [
            {
                "k": packings[0].k,
                "budget": packings[0].budget,
                "recall": mean(packed.recall for packed in packings),
                "holds_answer": rate(packed.holds_answer for packed in packings),
                "included": mean(len(packed.included) for packed in packings),
                "shortened": mean(packed.shortened for packed in packings),
                "tokens": mean(packed.tokens for packed in packings),
            }
            for packings in zip(*(row.packed for row in asked), strict=True)
        ],
        "records_scored": scored,
        "never_scored": 1 - scored / records if scored is not None and records else None,
        "latency": timing(row.retrieval_s for row in asked),
    }


def _quality(rows: Sequence[Row], ks: Sequence[int]) -> dict[str, Any]:
    judged = [row for row in rows if row.relevant]
    means = {name: mean(row.metrics[name] for row in judged) for name in measures(ks)}
    return {**means, "judged": len(judged)}


def _slices(rows: Sequence[Row], by: str, ks: Sequence[int]) -> dict[str, Any]:
    slices: dict[str, list[Row]] = {}
    for row in rows:
        if row.relevant:
            slices.setdefault(getattr(row, by) or "(none)", []).append(row)
    return {name: _quality(slices[name], ks) for name in sorted(slices)}


def lost_queries(runs: dict[str, list[Row]]) -> list[dict[str, Any]]:
    """List the queries that some ranker lost, the first ranker's worst losses first.

    A ranker loses a query if its nDCG@10 is 0, or is below that of another ranker.
    """
    lost = []
    for rows in zip(*runs.values(), strict=True):
        if not (first := rows[0]).relevant:
            continue
        scores = {row.ranker: row.metrics["nDCG@10"] for row in rows}
        best = max(scores.values())
        if losers := [name for name, value in scores.items() if not value or value < best]:
            ranks = {
                row.ranker: [n for n, label in enumerate(row.ranked, 1) if label in row.relevant]
                for row in rows
            }
            query = {"query_id": first.query_id, "query": first.query}
            query_lost = query | {"expected": [*first.relevant], "lost_by": losers, "ranks": ranks}
            lost.append(((first.ranker not in losers, scores[first.ranker] - best), query_lost))
    return [query for _, query in sorted(lost, key=lambda pair: pair[0])]


def compare(runs: dict[str, list[Row]], k: int) -> list[dict[str, Any]]:
    """Compare the first ranker with each of the others, on the same queries."""
    first, *others = runs

    def values(ranker: str, measure: str) -> list[float]:
        return [row.metrics[measure] for row in runs[ranker] if row.relevant]

    return [
        {"ranker": first, "against": other, "measure": measure}
        | paired_difference(values(first, measure), values(other, measure))
        for other in others
        for measure in ("nDCG@10", f"R@{k}")
        if values(first, measure)
    ]
