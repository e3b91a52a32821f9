"""A run that has ended, and the status, for a person at a terminal."""

import re
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

import click

from ....schemas.runs import Cost, Problem, Run
from ..output import and_more, in_bytes, plain, warn

if TYPE_CHECKING:
    from ....schemas.status import Status

_EXAMPLES = 3
_NAMED_CHANGES = 10
# What differs between problems of one kind: names, causes in brackets, and numbers.
_PARTICULARS = re.compile(r"`[^`]*`|\(.*\)|\d+")


def print_problems(problems: list[Problem]) -> None:
    """Warn of each problem. Many of one kind are summed up, with a count and three examples."""
    by_kind: dict[str, list[Problem]] = {}
    for problem in problems:
        by_kind.setdefault(_PARTICULARS.sub("", problem.message), []).append(problem)
    for alike in by_kind.values():
        for problem in alike[:_EXAMPLES]:
            source = f"{problem.source}:" if problem.source else ""
            warn(f"{source}{problem.path}: {problem.message}")
        if len(alike) > _EXAMPLES:
            more = len(alike) - _EXAMPLES
            warn(f"and {more:,} more like these, {len(alike):,} in all; --json lists them")


def describe_cost(cost: Cost) -> str:
    """Return a run's time, memory and work in one line."""
    return (
        f"{cost.wall_s:.2f} s, {cost.cpu_s:.2f} s CPU, "
        # Not `in_bytes`: every sync prints this line, and would load rich for it.
        f"{cost.peak_rss_bytes / 1e6:,.1f} MB of memory, {cost.files_analyzed:,} files analyzed"
        + (f", {cost.files_extracted:,} extracted" if cost.files_extracted else "")
    )


def describe_run(run: Run) -> str:
    """Return what `sync` prints at its end."""
    what = f"{run.kind} (dry run)" if run.dry_run else run.kind
    counts = f"{run.added:,} added, {run.updated:,} updated, {run.removed:,} removed"
    if run.moved:
        counts += f"; of those added and removed, {run.moved:,} moved"
    lines = [f"{what} {run.outcome}: {run.records:,} records ({counts})", describe_cost(run.cost)]
    if run.dry_run:
        lines += _describe_changes(run)
    if due := run.to_embed:
        price = "" if due.price is None else f", at a price of about {due.price:g}"
        lines.append(f"It would embed {due.texts:,} texts, about {due.tokens:,} tokens{price}.")
    if run.compacted:
        lines.append("The index was compacted.")
    if run.cause not in ("requested", "watch") and run.kind != "build":
        lines.append(f"Cause: {plain(run.cause)}")
    if run.recovery and run.recovery.summary:
        lines.append(run.recovery.summary)
    return "\n".join(lines)


def local_time(started: str) -> str:
    """Return a run's start in the local zone, to the minute."""
    return datetime.fromisoformat(started).astimezone().strftime("%Y-%m-%d %H:%M")


def _age(seconds: float) -> str:
    for unit, scale in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * scale:
            return f"{seconds / scale:.0f} {unit} ago"
    return f"{seconds:.0f} seconds ago"


def print_status(status: "Status") -> None:
    """Print a line for each fact, and then the problems."""

    def counts(by: dict[str, int]) -> str:
        listed = ", ".join(f"{name} {count:,}" for name, count in by.items())
        return listed if len(by) > 1 else ""

    pending, last, build = status.pending, status.last_run, status.last_full_build
    files = {"new": pending.added, "changed": pending.updated, "deleted": pending.removed}
    due = [f"{count:,} {change}" for change, count in files.items() if count]
    due += [f"a rebuild, as {pending.rebuild}"] if pending.rebuild else []
    rows = {
        "Records": f"{status.records:,} ({in_bytes(status.index_bytes)})",
        "By source": counts(status.by_source),
        "By kind": counts(status.by_kind),
        "By language": counts(status.by_lang),
        "Pending files": f"{', '.join(due)}. Run `mulu sync`." if due else "none",
        "Last run": f"{local_time(last.started)}, {last.kind} {last.outcome}" if last else "none",
        "Last good run": "none" if status.last_good_age_s is None else _age(status.last_good_age_s),
        "Last full build": f"{local_time(build.started)}, {describe_cost(build.cost)}"
        if build
        else "",
    }
    if embedded := status.embedded:
        rows["Embedded"] = (
            f"{embedded.records:,} records; {embedded.pending:,} pending, "
            f"{embedded.withheld:,} not to be sent"
        )
    for label, value in rows.items():
        if value:
            click.echo(f"{label:<17}{value}")
    print_problems(status.problems)


def _describe_changes(run: Run) -> list[str]:
    """Return a line for each kind of change, with the first ids."""
    lines = []
    for change, ids in asdict(run.changes).items():
        if named := ids[:_NAMED_CHANGES]:
            more = getattr(run, change) - len(named)
            lines.append(f"{change} {plain(', '.join(named))}" + and_more(more))
    return lines
