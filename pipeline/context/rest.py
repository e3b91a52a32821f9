"""Keeping what a budget cuts from a call's result, so that its caller can read on.

The parts that were left out are stored once. A result's `rest` names them and a place in them, so
the same `rest` always gives the same part, and reading on never calls again.
"""

import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ...schemas.calls import CallResult
from ...schemas.errors import NotFoundError
from ..files.expiring import ExpiringFiles
from .results import Measure, Place, fit_result, next_part

_KEPT_S = 3600
_BYTES_FOR_A_CALLER = 128 * 2**20
_REST = re.compile(r"([0-9a-f]{8})-([0-9]{1,9})-([0-9]{1,9})")


class CutResults:
    """The cut results of one caller."""

    def __init__(self, state: Path, caller: str | None) -> None:
        self._files = ExpiringFiles(state, "result", caller)

    def cut(self, result: CallResult, measure: Measure) -> CallResult:
        """Return as much of a result as fits, and keep the rest."""
        key = os.urandom(4).hex()
        shown, left_out = fit_result(result, measure, _naming(key)(Place(0, 0)))
        if not left_out:
            return replace(shown, rest=None)
        kept = CallResult(result.id, result.digest, left_out, None, result.is_error)
        try:
            self._files.write((result.id, key), json.dumps(vars(kept)).encode(), _KEPT_S)
            self._files.trim(_BYTES_FOR_A_CALLER)
        except OSError:  # the call has had its effect, so its result comes first
            return replace(shown, rest=None)
        return shown

    def read_on(self, id: str, rest: str, measure: Measure | None) -> CallResult:
        """Return the part of a result of the record `id` that `rest` names.

        Raises NotFoundError if this caller has no such result, and UsageError if nothing fits.
        """
        match = _REST.fullmatch(rest.strip())
        if not (match and (content := self._files.read((id, match[1])))):
            raise NotFoundError(
                "There is no such `rest`. Only its own caller can read on in a result, for an "
                "hour, with the `id` that was called and the `rest` just as it was given."
            )
        kept, start = CallResult(**json.loads(content)), Place(int(match[2]), int(match[3]))
        return next_part(kept, start, measure, _naming(match[1]))


def _naming(key: str) -> Callable[[Place], str]:
    return lambda place: f"{key}-{place.block}-{place.char}"
