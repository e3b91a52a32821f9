"""The errors of calls that were permitted, in the same words for tools and agents."""

import math
from typing import TYPE_CHECKING

from ...schemas.errors import CallError, InputError

if TYPE_CHECKING:
    from ..remote.http import StatusError

FAILED = "The call failed, and may have had its effect"
UNAUTHORIZED = "The call was not authorized"


def timed_out(seconds: float) -> str:
    """Return the summary of a call that got no answer in time."""
    return f"The call timed out after {seconds:g} s, and may have had its effect"


def call_error(
    summary: str,
    error: InputError,
    http: "StatusError | None" = None,
    kind: type[CallError] = CallError,
) -> CallError:
    """Return the error of a failed request. Any caller sees its summary, which has no secret."""
    if http and http.status == 429:
        wait = f"{math.ceil(http.wait_s)} s" if 0 < http.wait_s < math.inf else "a minute or so"
        summary = f"Wait {wait}, then call again. The server refused the call for its rate limit"
    elif http:
        summary += f" (HTTP {http.status})"
    return kind(summary, error)
