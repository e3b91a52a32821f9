"""The ledger for a person at a terminal: a table of the runs, or all of one."""

import click

from ....schemas.changes import CHANGE_KINDS, count_by_kind
from ....schemas.runs import Cost, Run
from ....schemas.status import History
from ..output import in_bytes, plain, print_table, warn_each
from .runs import describe_cost, local_time

_LAST_RUNS = 15


def print_history(history: History, every_run: bool) -> None:
    """Print a row for each of the last runs, why any failed or recovered, and the totals."""
    warn_each(history.warnings)
    if not history.runs:
        click.echo("No runs.", err=True)
        return
    shown = history.runs if every_run else history.runs[-_LAST_RUNS:]
    header = ["run", "started", "by", "kind", "outcome", *CHANGE_KINDS, "problems", "time"]
    print_table(header, list(map(_row, shown)), left=5)
    notes = [f"run {run.id}: {plain(note)}" for run in shown if (note := _trouble(run))]
    click.echo("\n".join(["", *notes]))
    if len(history.runs) > 1:
        for kind, total in history.totals.items():
            click.echo(f"{kind}: {_describe_total(total)}")
    if earlier := len(history.runs) - len(shown):
        click.echo(f"The table leaves out {earlier:,} earlier entries; --since reaches them.")
    click.echo("`mulu runs N` shows all of run N.")


def print_run(history: History) -> None:
    """Print all that the ledger has of one run, ending with a line for each record."""
    warn_each(history.warnings)
    (run,) = history.runs
    cost, counts = run.cost, count_by_kind(run)
    rows = {
        "Run": f"{run.id}, {_kind(run)} {run.outcome}",
        "Started": f"{local_time(run.started)}, by a {run.started_by}",
        "Cause": run.cause if run.cause not in ("requested", "watch") else "",
        "Paths": _describe_paths(run.paths or []),
        "Commits": ", ".join(f"{source} {commit[:12]}" for source, commit in run.commits.items()),
        "Error": run.error or "",
        "Damage": "; ".join(run.recovery.damage) if run.recovery else "",
        "Recovery": run.recovery.summary if run.recovery else "",
        "Records": f"{run.records:,} in all"
        + "".join(f", {counts[kind]:,} {kind}" for kind in CHANGE_KINDS if counts[kind]),
        "Cost": f"{describe_cost(cost)}, {in_bytes(cost.bytes_read)} read",
        "Stages": ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in cost.stages.items()),
        "Index": in_bytes(cost.index_bytes) + ", compacted" * run.compacted
        if cost.index_bytes
        else "",
        "Requests": f"{cost.requests:,}, {cost.failed_requests:,} failed" if cost.requests else "",
        "Vectors": _describe_billing(cost),
    }
    lines = [f"{label:<9}{value}" for label, value in rows.items() if value]
    new = set(run.new_problems)
    for problem in run.problems:
        where = f"{problem.source}:{problem.path}" if problem.source else problem.path
        lines.append(f"problem  {where}{' (new)' * (problem in new)}: {problem.message}")
    for each in history.changes or ():
        origin = f"{each.moved_from} -> " if each.moved_from else ""
        lines.append(f"{each.change:<9}{origin}{each.id}")
    click.echo("\n".join(map(plain, lines)))


def _row(run: Run) -> list[object]:
    counts = count_by_kind(run)
    problems = f"{len(run.problems):,}" if run.problems else ""
    return [
        *(run.id, local_time(run.started), run.started_by, _kind(run), run.outcome),
        *(f"{counts[kind]:,}" if counts[kind] else "" for kind in CHANGE_KINDS),
        problems + (f" ({len(run.new_problems):,} new)" if run.new_problems else ""),
        f"{run.cost.wall_s:.1f} s",
    ]


def _kind(run: Run) -> str:
    return run.kind if run.syncs == 1 else f"{run.syncs:,} syncs"


def _trouble(run: Run) -> str | None:
    if run.error or not run.recovery:
        return run.error
    # Earlier releases wrote no summary.
    summary = run.recovery.summary or f"Analyzed {run.cost.files_analyzed:,} files."
    return f"{run.cause}. {summary}"


def _describe_paths(paths: list[str]) -> str:
    return ", ".join(paths) if len(paths) <= 3 else f"{len(paths):,} files or folders"


def _describe_total(total: dict[str, float]) -> str:
    billed = Cost(
        embedding_tokens=int(total["embedding_tokens"]),
        embedding_tokens_estimated=int(total["embedding_tokens_estimated"]),
        price=total["price"],
    )
    parts = [
        f"{total['runs']:,} in all",
        f"{total['failed']:,} failed" if total["failed"] else "",
        f"{total['wall_s']:.1f} s, {total['cpu_s']:.1f} s CPU",
        _describe_billing(billed),
    ]
    return ", ".join(filter(None, parts))


def _describe_billing(cost: Cost) -> str:
    """Return what vectors cost, which is empty where none were made."""
    estimated = cost.embedding_tokens_estimated
    parts = [
        f"{cost.embedding_tokens:,} tokens billed" if cost.embedding_tokens else "",
        f"about {estimated:,} tokens that the endpoint did not count" if estimated else "",
        f"a price of {cost.price:g}" if cost.price else "",
    ]
    return ", ".join(filter(None, parts))
