"""Rates that keep their denominators, and paired differences."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

_RESAMPLES = 2_000
# With fewer, even a clean sweep has a chance above 5%, though every resample would agree.
LEAST_DIFFERING = 6


def rate(outcomes: Iterable[bool | None]) -> dict[str, Any]:
    """Count the true outcomes. One of None does not apply, and stays out of the denominator."""
    counted = [outcome for outcome in outcomes if outcome is not None]
    return {"count": sum(counted), "of": len(counted), "rate": mean(counted)}


def mean(values: Iterable[float | None]) -> float | None:
    """Average the values that are not None, if there are any."""
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def timing(seconds: Iterable[float | None]) -> dict[str, Any]:
    """Return the count, median and 95th percentile of the times that are not None."""
    known = [value for value in seconds if value is not None]
    median, p95 = np.percentile(known, [50, 95]).tolist() if known else (None, None)
    return {"n": len(known), "median_s": median, "p95_s": p95}


def paired_difference(ours: Sequence[float], theirs: Sequence[float]) -> dict[str, Any]:
    """Return the mean of `ours` less `theirs`, with a seeded 95% bootstrap interval."""
    differences = np.array(ours, dtype=float) - np.array(theirs, dtype=float)
    random, n = np.random.default_rng(0), len(differences)
    means = [differences[random.integers(n, size=n)].mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    differing = int(np.count_nonzero(differences))
    shown = differing >= LEAST_DIFFERING and (low > 0 or high < 0)
    return {
        "n": n,
        "differing": differing,
        "difference": float(differences.mean()),
        "low": low,
        "high": high,
        "verdict": ("better" if low > 0 else "worse") if shown else "inconclusive",
    }
