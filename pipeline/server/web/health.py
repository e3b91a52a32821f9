"""The Health page: the state of the index, what each run did and cost, and the broken links."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response

from ....schemas.changes import CHANGE_KINDS, Change, changes_of, count_by_kind
from ....schemas.errors import IndexUnavailableError, NotFoundError
from ....schemas.runs import Run
from ..public_errors import public_message
from ..requests import catalog_of, revision_of
from .templating import page

_LISTED_RUNS = 10
_CHARTED_RUNS = 60
_CHANGES_ON_A_PAGE = 500
# So that a few runs are not drawn as a few huge blocks.
_LEAST_SLOTS = 20
_SHORTEST_S = 0.01

router = APIRouter()


class Chart(NamedTuple):
    """The time of each run, on a logarithmic scale. Lengths are percentages of the drawing."""

    slot: float
    # Each run with its bar's height, and each grid line's seconds with its height.
    bars: list[tuple[Run, float]]
    grid: list[tuple[float, float]]


class RunReport(NamedTuple):
    """A run, and what it changed."""

    run: Run
    # The number of records for each kind of change that it has.
    counts: dict[str, int]
    # Each change, and whether its record is still there.
    changes: list[tuple[Change, bool]]


@router.get("/status")
def health_page(request: Request) -> Response:
    """Give the page. `/health` is the check for programs."""
    catalog, revision, status, links, fault = catalog_of(request), "", None, None, None
    try:
        revision = revision_of(request)
        status, links = catalog.status(), catalog.links()
    except IndexUnavailableError as error:  # the runs may tell why
        fault = public_message(error)
    runs = catalog.runs().runs
    eventful = (r for r in _reports(runs) if r.counts or r.run.recovery or r.run.outcome != "ok")
    return page(
        request,
        "health.html",
        503 if fault else 200,
        revision=revision,
        status=status,
        links=links,
        fault=fault,
        # A link to a hidden page counts as broken, so the table would gather those pages' names.
        # Leaving only them out would tell a hidden page from a missing one.
        shows_broken=links and not catalog.is_restricted(),
        last=runs[-1] if runs else None,
        reports=list(islice(eventful, _LISTED_RUNS)),
        chart=_chart(runs[-_CHARTED_RUNS:]),
    )


@router.get("/run")
def run_page(request: Request, number: int, offset: Annotated[int, Query(ge=0)] = 0) -> Response:
    """Give all that the ledger has of one run, with its records from an offset on."""
    for report in _reports(catalog_of(request).runs().runs):
        if report.run.has_number(number):
            return page(request, "run.html", report=report, offset=offset, size=_CHANGES_ON_A_PAGE)
    raise NotFoundError(f"There is no run {number}.")


def _reports(runs: list[Run]) -> Iterator[RunReport]:
    """Report on each run, the latest first."""
    is_there: dict[str, bool] = {}
    for run in reversed(runs):
        # A watcher's entry has the records in the order in which they were saved.
        changes = changes_of(run)[:: -1 if run.syncs > 1 else 1]
        changes.sort(key=lambda change: CHANGE_KINDS.index(change.kind))
        # What a later run did to a record outweighs what this one did.
        left, taken = {c.old: False for c in changes}, {c.new: True for c in changes if c.new}
        is_there = left | taken | is_there
        listed = [(change, bool(change.new) and is_there[change.new]) for change in changes]
        counts = count_by_kind(run)
        yield RunReport(run, {kind: counts[kind] for kind in CHANGE_KINDS if counts[kind]}, listed)


def _chart(runs: list[Run]) -> Chart:
    def decades(seconds: float) -> float:
        return math.log10(max(seconds / _SHORTEST_S, 1.2))

    top = math.ceil(max((decades(run.cost.wall_s) for run in runs), default=1))
    return Chart(
        slot=100 / max(len(runs), _LEAST_SLOTS),
        bars=[(run, 100 * decades(run.cost.wall_s) / top) for run in runs],
        grid=[(_SHORTEST_S * 10**step, 100 * step / top) for step in range(top + 1)],
    )
