"""A query as it is judged: what its caller may find, and which records count as an answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ....schemas.errors import DeniedError, MuluError, UsageError
from ....schemas.request import SearchRequest
from ...search.results.hits import SearchResult
from ..datasets.dataset import Dataset, Query

_CHARGED = (
    "requests",
    "failed_requests",
    "embedding_tokens",
    "embedding_tokens_estimated",
    "price",
)


@dataclass
class Case:
    """A query, and the answers that its caller may see."""

    query: Query
    # The caller is refused outright, or may see none of the answers. That is no ranker's miss.
    denied: bool = False
    relevant: dict[str, int] = field(default_factory=dict)
    # From a copy or a translation of an answer to that answer.
    same_as: dict[str, str] = field(default_factory=dict)

    def credit(self, labels: Iterable[str]) -> list[str]:
        """Replace each copy or translation of an answer by that answer, and drop repeats."""
        return list(dict.fromkeys(self.same_as.get(label, label) for label in labels))

    def is_among(self, labels: Iterable[str]) -> bool:
        """Whether some label is an answer, or a copy or a translation of one."""
        return not self.relevant.keys().isdisjoint(self.credit(labels))


def judge(dataset: Dataset, query: Query) -> Case:
    """Work out which records count as answers to a query, for its caller."""
    if not dataset.names:  # a public set, which has no policy
        return Case(query, relevant=query.relevant)
    try:
        searcher = dataset.searcher(query)
    except DeniedError:
        return Case(query, denied=True)
    case = Case(query)
    for id, grade in query.relevant.items():
        versions = searcher.copies_and_translations(id)
        if versions is not None and id not in case.same_as:
            case.relevant[id] = grade
            case.same_as |= dict.fromkeys(versions, id)
    case.denied = bool(query.relevant) and not case.relevant
    return case


def search(dataset: Dataset, query: Query, ranker: str, k: int) -> SearchResult:
    """Search for a query. Raises MuluError if the ranker had to do without some vectors."""
    request = SearchRequest((query.text,), k, ranker=ranker, collapse=dataset.collapse)
    try:
        found = dataset.searcher(query).search(request)
    except UsageError as error:
        raise UsageError(f"Query `{query.id}`, ranker {ranker}: {error}") from None
    warnings = found.warnings
    if found.ranker_used != ranker or not found.attempts[0].ranking.complete:
        raise MuluError(
            f"{ranker} cannot be measured, since query `{query.id}` was not answered from "
            f"every vector: {' '.join(warnings)}"
        )
    for warning in warnings:
        if not any(known.endswith(warning) for known in dataset.warnings):
            dataset.warnings.append(f"First met at query `{query.id}`: {warning}")
    return found


def embedding_costs(found: SearchResult) -> list[dict[str, Any]]:
    """Return what it cost to embed the query, if anything. Searches are not in the ledger."""
    cost = found.attempts[0].ranking.cost
    return [{name: getattr(cost, name) for name in _CHARGED}] if cost and cost.requests else []


def labels_of(dataset: Dataset, found: SearchResult) -> list[str]:
    """Return the labels of a result's hits, best first."""
    return [dataset.labels[group.shown.record.id] for group in found.groups]
