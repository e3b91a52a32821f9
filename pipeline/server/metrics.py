"""`/health` and `/metrics`, for a supervisor and for Prometheus."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import JSONResponse

from ...schemas.errors import IndexUnavailableError, MuluError
from ..access.policy import load_policy
from ..catalog import Catalog
from ..config.loading import load_settings
from .identity import BoundCatalog
from .requests import catalog_of

_BUCKETS_S = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
# A key of the ledger's totals, with its metric's name and help.
_TOTALS = {
    "runs": ("mulu_runs", "Runs in the ledger."),
    "failed": ("mulu_failed_runs", "Runs that failed or were interrupted."),
    "wall_s": ("mulu_run_seconds", "Time that runs took."),
    "cpu_s": ("mulu_run_cpu_seconds", "CPU time that runs used."),
    "bytes_read": ("mulu_run_read_bytes", "Bytes that runs read."),
    "files_analyzed": ("mulu_run_analyzed_files", "Files that runs analyzed."),
    "embedding_tokens": ("mulu_run_embedding_tokens", "Tokens that the embedding endpoint billed."),
}

router = APIRouter()


def request_times() -> Histogram:
    """Return an empty histogram of request times.

    Every request passes through the server's own process, so one histogram covers all workers.
    """
    about = "Time from a request's arrival to the end of its reply."
    labels = ("route", "status")
    return Histogram("mulu_request_seconds", about, labels, registry=None, buckets=_BUCKETS_S)


def try_a_search(catalog: Catalog) -> None:
    """Raise whatever keeps searches from being answered."""
    policy = load_policy(load_settings(catalog.folder))
    anyone = next(iter(policy.caller), None) if policy else None
    catalog.search("health", 1, ranker="bm25", log=False, caller=anyone)


def health_check(catalog: Catalog) -> Callable[[], Response]:
    """Return the route of `/health`, which needs no token and so tells nothing but its status."""

    def health() -> Response:
        """Say `ok` if a search can be answered. Otherwise the status is 503."""
        try:
            try_a_search(catalog)
        except (MuluError, OSError):
            return JSONResponse({"status": "unavailable"}, 503)
        return JSONResponse({"status": "ok"})

    return health


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """Give the last good run's age, run and recovery costs, and request times to Prometheus."""
    registry = CollectorRegistry()
    registry.register(request.app.state.request_times)
    registry.register(_IndexMetrics(catalog_of(request)))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


class _IndexMetrics(Collector):
    """The figures of `status` and `runs`, as one caller may see them."""

    def __init__(self, catalog: BoundCatalog) -> None:
        self._catalog = catalog

    def collect(self) -> Iterator[Metric]:
        totals = self._catalog.runs().totals
        for key, (name, about) in _TOTALS.items():
            counter = CounterMetricFamily(name, about, labels=["kind"])
            for kind, total in totals.items():
                if key in total:
                    counter.add_metric([kind], total[key])
            yield counter
        status = None
        with suppress(IndexUnavailableError):
            status = self._catalog.status()
        yield GaugeMetricFamily("mulu_index_up", "1 if the index can be read.", bool(status))
        if status:
            yield GaugeMetricFamily("mulu_records", "Records in the index.", status.records)
            yield GaugeMetricFamily("mulu_problems", "Standing problems.", len(status.problems))
        if status and status.last_good_age_s is not None:
            about = "Time since the last good run over every source started."
            yield GaugeMetricFamily("mulu_last_good_run_age_seconds", about, status.last_good_age_s)
