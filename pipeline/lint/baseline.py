"""Reading a saved report, whose findings are then left out."""

from pathlib import Path

from ...schemas.errors import InputError, UsageError
from ..files.decoding import decode
from ..files.json_files import parse_values

_WAY_OUT = "Save one with `mulu lint --json > FILE`, without --baseline."


def read_baseline(file: Path) -> set[tuple[str, str, str]]:
    """Return the `Finding.key` of each finding in a file. Raises UsageError."""
    try:
        if not (text := decode(file.read_bytes())).strip():
            raise UsageError(f"{file} is empty. {_WAY_OUT}")
        reports = parse_values(text)
        return {(f["rule"], f["id"], f["target"]) for each in reports for f in each["findings"]}
    except OSError as error:
        raise UsageError(f"{file} cannot be read ({error.strerror}). {_WAY_OUT}") from None
    except InputError as error:
        raise UsageError(f"{file}: {error}. {_WAY_OUT}") from None
    except (LookupError, TypeError):
        raise UsageError(f"{file} is not a report of `mulu lint`. {_WAY_OUT}") from None
