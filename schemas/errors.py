"""Every error that mulu raises on purpose. A message names the thing, the cause and the way out."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .replies import PageRef


class MuluError(Exception):
    """The base class. `code` is the JSON error code and `exit_code` the command's."""

    code = "failed"
    exit_code = 1


class UsageError(MuluError):
    """An argument or an option is not valid."""

    code = "usage"
    exit_code = 2


class FaultListError(UsageError):
    """Several things are wrong at once. Each of `lines` is printed on its own."""

    def __init__(self, lines: Sequence[str]) -> None:
        super().__init__("\n".join(lines))
        self.lines = lines


class ConfigError(MuluError):
    """mulu.toml, or a file that it names, is missing or invalid."""

    code = "config"
    exit_code = 2


class PolicyError(ConfigError):
    """The policy cannot be read, so everything is denied."""

    code = "policy"


class WriteError(MuluError):
    """The state folder cannot be written, most often because the disk is full."""

    code = "write_failed"


class BusyError(MuluError):
    """Another writer holds the lock."""

    code = "busy"
    exit_code = 4


class IndexUnavailableError(MuluError):
    """The index is missing, damaged, or in a format that this release cannot read."""

    code = "index_unavailable"
    exit_code = 5


class IndexMissingError(IndexUnavailableError):
    """No sync has made an index yet."""

    code = "index_missing"


class IndexOutdatedError(IndexUnavailableError):
    """The index is in an earlier format. `Catalog` meets this error by migrating the index."""

    def __init__(self) -> None:
        super().__init__("The index is in an earlier format. Run `mulu sync` to migrate it.")


class IndexDamagedError(IndexUnavailableError):
    """A `part` of the index has a `fault`. A sync repairs it."""

    code = "index_damaged"

    def __init__(self, part: str, fault: str) -> None:
        super().__init__(f"The index is damaged: {part} {fault}. Run `mulu sync` to repair it.")
        self.part = part
        self.fault = fault


class DeniedError(MuluError):
    """The caller may not do this."""

    code = "denied"
    exit_code = 6


class NoPolicyError(DeniedError):
    """A call with no policy. The message has several lines, to copy into one."""

    def __init__(self) -> None:
        super().__init__(
            'Denied: no policy grants `invoke`. Put `policy = "policy.toml"` at the top of '
            "mulu.toml, give `--caller me`, and write in policy.toml:\n\n"
            '[caller.me]\n[[rule]]\neffect = "allow"\nactions = ["discover", "invoke"]'
        )


class NotFoundError(MuluError):
    """There is no such record or section. A hidden record looks the same."""

    code = "not_found"


class AmbiguousError(NotFoundError):
    """A name fits several records. `choices` has the id and the title of each."""

    code = "ambiguous"

    def __init__(self, message: str, choices: "Sequence[PageRef]" = ()) -> None:
        super().__init__(message)
        self.choices = list(choices)


class CallError(MuluError):
    """A tool's server failed. `summary` leaves out the cause, which may quote the server's log."""

    code = "call_failed"

    def __init__(self, summary: str, cause: Exception) -> None:
        remedy = f". {cause.remedy}" if isinstance(cause, InputError) and cause.remedy else ""
        super().__init__(f"{summary}: {cause}{remedy}.")
        self.summary = summary + remedy


class CallTimeoutError(CallError):
    """A tool's server did not answer in time."""

    code = "timeout"


class LoginError(MuluError):
    """A login to a server could not be made or forgotten."""

    code = "login_failed"


class InputError(MuluError):
    """A file or listing cannot be used. The message is the cause; the caller adds the name.

    The caller also adds the way out, unless the cause has one of its own in `remedy`. Any caller
    of a tool may be shown that, so it never quotes a server or a secret.
    """

    code = "input"

    def __init__(self, *cause: object, remedy: str = "") -> None:
        super().__init__(*cause)
        self.remedy = remedy
