"""Running the queries through a ranker: one row for each."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ....analyzers.language import detect_language
from ...context.packing import pack
from ...context.tokens import load_tokenizer
from ..answers import context_holds, holds
from ..datasets.dataset import Dataset
from .cases import Case, embedding_costs, labels_of, search

# nDCG@10 and MRR@10 are reported whatever K is.
_LEAST_DEPTH = 10


class Setup(NamedTuple):
    """What to measure: the rankers, each K and token cap, and how tokens are counted."""

    rankers: Sequence[str]
    ks: Sequence[int]
    budgets: Sequence[int]
    tokenizer: str | None = None

    @property
    def depth(self) -> int:
        """How many hits to ask for."""
        return max(_LEAST_DEPTH, *self.ks)


@dataclass
class Packed:
    """What `mulu context` gives for one K and one token cap."""

    k: int
    budget: int
    tokens: int
    included: list[str]
    # How many of them were shortened, perhaps to a name alone.
    shortened: int
    # The share of the answers that are included.
    recall: float | None
    # Whether the text has one of the query's `answers`, if it has any.
    holds_answer: bool | None = None


@dataclass
class Row:
    """One ranker's result for one query."""

    ranker: str
    query_id: str
    query: str
    lang: str
    kind: str | None
    denied: bool
    relevant: dict[str, int]
    ranked: list[str] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    answers: tuple[str, ...] = ()
    # A run file tells none of the rest.
    packed: list[Packed] = field(default_factory=list)
    snippet_holds_answer: bool | None = None
    weak: bool | None = None
    records_scored: int | None = None
    retrieval_s: float | None = None
    embedding_costs: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_answerable(self) -> bool:
        """Whether something should be found."""
        return bool(self.relevant or self.answers)

    @property
    def abstained(self) -> bool:
        """Whether the ranker found nothing, or called what it found weak."""
        return not self.ranked or bool(self.weak)


def run_ranker(dataset: Dataset, cases: Sequence[Case], ranker: str, setup: Setup) -> list[Row]:
    """Search for each case with one ranker."""
    return [_search_row(dataset, case, ranker, setup) for case in cases]


def run_from_file(
    cases: Sequence[Case], name: str, run: dict[str, list[str]], setup: Setup
) -> list[Row]:
    """Make the same rows from another system's results."""
    rows = [_empty_row(case, name) for case in cases]
    for case, row in zip(cases, rows, strict=True):
        if not case.denied:
            row.ranked = case.credit(run.get(case.query.id, []))[: setup.depth]
    return rows


def _empty_row(case: Case, ranker: str) -> Row:
    query = case.query
    lang = detect_language(query.text)
    row = Row(ranker, query.id, query.text, lang, query.kind, case.denied, case.relevant)
    row.answers = query.answers
    return row


def _search_row(dataset: Dataset, case: Case, ranker: str, setup: Setup) -> Row:
    row = _empty_row(case, ranker)
    if case.denied:
        return row
    start = time.perf_counter()
    found = search(dataset, case.query, ranker, setup.depth)
    row.retrieval_s = time.perf_counter() - start
    row.ranked = case.credit(labels_of(dataset, found))
    row.weak, row.embedding_costs = found.weak, embedding_costs(found)
    searcher = dataset.searcher(case.query)
    (attempt,) = found.attempts
    (row.records_scored,) = searcher.reader.count(
        [attempt.ranker.considered()], attempt.given.allowed
    )
    if row.answers:
        snippets = (hit.snippets.excerpt().snippet for hit in searcher.found(found))
        row.snippet_holds_answer = holds(next(snippets, ""), row.answers)
    for k in setup.ks if setup.budgets else ():
        top = found if k == setup.depth else search(dataset, case.query, ranker, k)
        row.embedding_costs += embedding_costs(top) if top is not found else []
        for budget in setup.budgets:
            context = pack(top, searcher.found(top), budget, load_tokenizer(setup.tokenizer))
            included = case.credit(dataset.labels[id] for id in context.included)
            kept = len(case.relevant.keys() & set(included))
            recall = kept / len(case.relevant) if case.relevant else None
            held = context_holds(context.text, row.answers) if row.answers else None
            row.packed.append(
                Packed(k, budget, context.tokens, included, len(context.shortened), recall, held)
            )
    return row
