"""What `digest` reports. It holds nothing that may not leave the machine."""

from dataclasses import dataclass, field


@dataclass
class DigestItem:
    """A record that changed, a finding, a problem, a held tool or a run that fell short."""

    id: str
    title: str
    moved_from: str | None = None
    # A finding's rule, or a run's outcome.
    rule: str | None = None
    line: int | None = None
    # None where it could name something hidden.
    message: str | None = None


@dataclass
class DigestSection:
    """How many there are of one thing, and the first 200 of those that may be named."""

    count: int = 0
    # How many of them may not be named.
    withheld: int = 0
    items: list[DigestItem] = field(default_factory=list)


@dataclass
class RecoveryCost:
    """What the recoveries did in all, and the time that they and the runs they repaired took."""

    runs: int
    files_analyzed: int
    records_lost: int
    wall_s: float


@dataclass
class VectorCost:
    """What the embedding endpoint billed, and an estimate for the requests where it did not say."""

    embedding_tokens: int
    embedding_tokens_estimated: int
    price: float | None


@dataclass
class Digest:
    """What happened from `since` on. docs/nightly.md describes each key."""

    since: str
    added: DigestSection
    changed: DigestSection
    moved: DigestSection
    removed: DigestSection
    findings: DigestSection
    problems: DigestSection
    held_tools: DigestSection = field(default_factory=DigestSection)
    failed_runs: DigestSection = field(default_factory=DigestSection)
    recovery: RecoveryCost | None = None
    vectors: VectorCost | None = None
    # Whether nothing is named, because there is a policy and no caller was given.
    needs_caller: bool = False

    def __bool__(self) -> bool:
        """Tell whether there is anything to say."""
        sections = (value for value in vars(self).values() if isinstance(value, DigestSection))
        return bool(self.recovery or self.vectors or any(section.count for section in sections))
