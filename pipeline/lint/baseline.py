"""Reading a saved report, whose findings are then left out."""

import json
from pathlib import Path

from ...schemas.errors import InputError, UsageError
from ..files.decoding import decode

_WAY_OUT = "Save one with `mulu lint --json > FILE`."


def read_baseline(file: Path) -> set[tuple[str, str, str]]:
    """Return the `Finding.key` of each finding in a file. Raises UsageError."""
    try:
        findings = json.loads(decode(file.read_bytes()))["findings"]
        return {(each["rule"], each["id"], each["target"]) for each in findings}
    except OSError as error:
        raise UsageError(f"{file} cannot be read ({error.strerror}). {_WAY_OUT}") from None
    except (InputError, ValueError, LookupError, TypeError, RecursionError):
        raise UsageError(f"{file} is not a report of `mulu lint`. {_WAY_OUT}") from None
