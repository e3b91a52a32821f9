"""What `runs`, `status` and `check` report."""

from dataclasses import dataclass, field

from .runs import Problem, Run


@dataclass
class RecordChange:
    """What a run did to one record: `added`, `changed`, `moved` or `removed`."""

    change: str
    id: str
    moved_from: str | None = None


@dataclass
class History:
    """The runs in the ledger, and their totals by kind."""

    runs: list[Run]
    totals: dict[str, dict[str, float]]
    warnings: list[str]
    # Every record that the run changed, if one run was asked for by its number.
    changes: list[RecordChange] | None = None


@dataclass
class Pending:
    """What a sync would find. These are files, since only analysis tells their records."""

    added: int = 0
    updated: int = 0
    removed: int = 0
    rebuild: str | None = None

    @property
    def is_empty(self) -> bool:
        """Whether a sync would find nothing to do."""
        return not (self.added or self.updated or self.removed or self.rebuild)


@dataclass
class Embedded:
    """How many records have vectors, would get them in a sync, or may not be sent."""

    records: int
    pending: int
    withheld: int


@dataclass
class Status:
    """What is indexed, what a sync would change, and how the last runs went."""

    records: int
    by_source: dict[str, int]
    by_kind: dict[str, int]
    by_lang: dict[str, int]
    capped_share: float
    index_bytes: int
    pending: Pending
    problems: list[Problem]
    last_run: Run | None
    last_good_run: Run | None
    last_good_age_s: float | None
    last_full_build: Run | None
    # None without an `[embedding]` table, and for a caller from whom anything is hidden.
    embedded: Embedded | None = None
    # As `source:path`: the gone or shrunken files whose records the guard against mass deletion
    # keeps. Empty for a caller from whom anything is hidden.
    kept_by_guard: list[str] = field(default_factory=list)
    # Their number. A restricted caller gets only this, for the files that the policy allows them.
    files_kept_by_guard: int = 0


@dataclass
class Check:
    """The result of verifying every stored byte."""

    ok: bool
    files_checked: int
    problems: list[Problem]
    remedy: str | None
    # What is no damage, but is wrong with the policy or awaits approval.
    warnings: list[Problem] = field(default_factory=list)
