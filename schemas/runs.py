"""What `sync`, `rebuild`, `runs`, `status` and `check` report."""

import binascii
import json
import zlib
from dataclasses import asdict, field
from typing import Any, TypeVar

from .quick_classes import dataclass

_Data = TypeVar("_Data")
_LISTED_CHANGES = 200
_PACKED = ("packed", "removals")


@dataclass(frozen=True)
class Problem:
    """Something wrong with one file or source. The message gives the cause and the way out."""

    path: str
    message: str
    source: str | None = None


@dataclass
class Cost:
    """What a run used, its worker processes included."""

    wall_s: float = 0.0
    cpu_s: float = 0.0
    peak_rss_bytes: int = 0
    bytes_read: int = 0
    files_analyzed: int = 0
    # The documents whose text was not stored yet.
    files_extracted: int = 0
    index_bytes: int = 0
    stages: dict[str, float] = field(default_factory=dict)
    workers_lost: int = 0
    requests: int = 0
    failed_requests: int = 0
    # What the embedding endpoint billed, and (never added to it) an estimate where it did not say.
    embedding_tokens: int = 0
    embedding_tokens_estimated: int = 0
    price: float | None = None


@dataclass
class Recovery:
    """What a run repaired, and the work that the fault lost, that was kept and that was redone."""

    repairs_runs: list[int] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    lost: dict[str, float] = field(default_factory=dict)
    redone: dict[str, float] = field(default_factory=dict)
    kept: dict[str, float] = field(default_factory=dict)
    # The same in plain words.
    summary: str = ""


def pack(value: object) -> str:
    """Return a JSON value as compressed text."""
    compressed = zlib.compress(json.dumps(value).encode(), 1)
    return binascii.b2a_base64(compressed, newline=False).decode()


def unpack(text: str) -> Any:
    """Return the value that `pack` was given."""
    return json.loads(zlib.decompress(binascii.a2b_base64(text)))


@dataclass
class RecordChanges:
    """The ids of the first 200 records of each kind of change."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    # Every sync reads the ledger, so these two are compressed. They are no fields, so that replies
    # leave them out. The first has all the ids, if there are more.
    packed = ""
    # What became of the removed records. See `changes.py`.
    removals = ""

    @classmethod
    def of(cls, *ids: list[str]) -> "RecordChanges":
        """Make the changes from all the ids that were added, updated and removed."""
        changes = cls(*(each[:_LISTED_CHANGES] for each in ids))
        if max(map(len, ids)) > _LISTED_CHANGES:
            changes.packed = pack(ids)
        return changes

    def whole(self) -> list[list[str]]:
        """Return all the ids that were added, updated and removed, if the ledger kept them."""
        if self.packed:
            return list(unpack(self.packed))
        return [self.added, self.updated, self.removed]


@dataclass
class ToEmbed:
    """What a sync would send to the embedding endpoint. The tokens and the price are estimates."""

    texts: int = 0
    tokens: int = 0
    price: float | None = None


@dataclass
class Run:
    """One entry of the ledger. docs/nightly.md describes each key."""

    id: int
    started: str
    kind: str = "sync"
    cause: str = "requested"
    outcome: str = "running"
    full: bool = False
    compacted: bool = False
    dry_run: bool = False
    records: int = 0
    added: int = 0
    updated: int = 0
    removed: int = 0
    problems: list[Problem] = field(default_factory=list)
    new_problems: list[Problem] = field(default_factory=list)
    error: str | None = None
    recovery: Recovery | None = None
    cost: Cost = field(default_factory=Cost)
    changes: RecordChanges = field(default_factory=RecordChanges)
    # As `source:path`, if the run looked at these alone. None if it looked at everything.
    paths: list[str] | None = None
    # How many syncs this entry sums up. Only those of a watcher share an entry.
    syncs: int = 1
    # `command` for `sync` or `rebuild`, or else `watcher`, `server` or `lookup`.
    started_by: str = "command"
    # The commit that was checked out, for each source that it looked at and that is in git.
    commits: dict[str, str] = field(default_factory=dict)
    # Only for a dry run, where there is an `[embedding]` table.
    to_embed: ToEmbed | None = None
    # How many records have only moved. Each also counts as added and as removed.
    moved: int = 0
    # What the owner is told once. It is no fault, so `strict` lets it pass.
    notices: list[Problem] = field(default_factory=list)

    def has_number(self, number: int) -> bool:
        """Tell whether this is the entry of a run. A watcher's has the numbers of all its syncs."""
        return self.id - self.syncs < number <= self.id

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form that a ledger stores."""
        entry = asdict(self)
        entry["changes"] |= {key: text for key in _PACKED if (text := getattr(self.changes, key))}
        return entry

    @classmethod
    def from_dict(cls, entry: dict[str, Any]) -> "Run":
        """Make a run from its JSON form. Keys that a later release added are left out."""
        run = _from_known_keys(cls, entry)
        if run.cause == "watch" and "started_by" not in entry:  # as format 2 wrote it
            run.started_by = "watcher"
        run.changes = _from_known_keys(RecordChanges, entry.get("changes", {}))
        for key in entry.get("changes", {}).keys() & _PACKED:
            setattr(run.changes, key, entry["changes"][key])
        run.problems = [_from_known_keys(Problem, p) for p in entry.get("problems", ())]
        run.new_problems = [_from_known_keys(Problem, p) for p in entry.get("new_problems", ())]
        run.notices = [_from_known_keys(Problem, p) for p in entry.get("notices", ())]
        recovery = entry.get("recovery")
        run.recovery = _from_known_keys(Recovery, recovery) if recovery else None
        run.cost = _from_known_keys(Cost, entry.get("cost", {}))
        return run


def _from_known_keys(kind: type[_Data], values: dict[str, Any]) -> _Data:
    known = kind.__annotations__
    return kind(**{key: value for key, value in values.items() if key in known})
