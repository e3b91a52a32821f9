"""What `lint` answers."""

from dataclasses import dataclass, field


@dataclass
class Finding:
    """One thing that is wrong with one page or file."""

    rule: str
    # `error` or `warning`.
    severity: str
    id: str
    # From 1. A finding about a whole page is on line 1.
    line: int
    message: str
    remedy: str
    # The file's path in its source.
    path: str
    # What it is about, such as a link's target, a tag or a key. It may be empty.
    target: str

    @property
    def key(self) -> tuple[str, str, str]:
        """What stays the same when its line moves, or its message is in another language."""
        return self.rule, self.id, self.target


@dataclass
class LintReport:
    """The findings, worst first."""

    findings: list[Finding]
    # The number of findings of each rule that has any.
    counts: dict[str, int]
    # How many pages were checked, and how many findings the baseline left out.
    pages: int
    in_baseline: int = 0
    # What could not be checked, and why.
    warnings: list[str] = field(default_factory=list)

    @property
    def errors(self) -> int:
        """The number of findings that are errors."""
        return sum(finding.severity == "error" for finding in self.findings)
