"""The Health page: the last runs and their cost, the problems, and the broken links."""

import math
from itertools import islice
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from ....schemas.changes import CHANGE_KINDS, Change, changes_of, count_by_kind
from ....schemas.runs import Run
from ..requests import catalog_of, revision_of
from .templating import page

_LISTED_RUNS = 10
_CHARTED_RUNS = 60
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


@router.get("/status")
def health_page(request: Request) -> Response:
    """Give the page. `/health` is the check for programs."""
    catalog, revision = catalog_of(request), revision_of(request)
    runs = catalog.runs().runs
    return page(
        request,
        "health.html",
        revision=revision,
        status=catalog.status(),
        links=catalog.links(),
        # A link to a hidden page counts as broken, so the table would gather those pages' names.
        # Leaving only them out would tell a hidden page from a missing one.
        shows_broken=not catalog.is_restricted(),
        changed=list(islice(filter(None, map(_changed, reversed(runs))), _LISTED_RUNS)),
        chart=_chart(runs[-_CHARTED_RUNS:]),
    )


def _changed(run: Run) -> tuple[Run, list[tuple[str, int, list[Change]]]] | None:
    """Return a run with the count and the records of each kind of change, if it has any."""
    counts = count_by_kind(run)
    # A watcher's entry has the records in the order of their first saves.
    changes = changes_of(run)[:: -1 if run.syncs > 1 else 1]
    kinds = [(k, counts[k], [c for c in changes if c.kind == k]) for k in CHANGE_KINDS if counts[k]]
    return (run, kinds) if kinds else None


def _chart(runs: list[Run]) -> Chart:
    def decades(seconds: float) -> float:
        return math.log10(max(seconds / _SHORTEST_S, 1.2))

    top = math.ceil(max((decades(run.cost.wall_s) for run in runs), default=1))
    return Chart(
        slot=100 / max(len(runs), _LEAST_SLOTS),
        bars=[(run, 100 * decades(run.cost.wall_s) / top) for run in runs],
        grid=[(_SHORTEST_S * 10**step, 100 * step / top) for step in range(top + 1)],
    )
