"""`sync`, `rebuild`, `status`, `check` and `runs`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

from ...schemas.errors import IndexUnavailableError
from ...schemas.runs import Run
from ...schemas.settings import APPROVALS_NAME
from .options import json_option, open_catalog, together
from .output import in_locale, print_json, progress_bar, say, warn
from .views.runs import describe_run, print_problems, print_status

_DONE_IN_PART = 3

_run_options = together(
    click.option("--strict", is_flag=True, help="Exit 3 if any file has a problem."),
    click.option(
        "--quiet",
        is_flag=True,
        help="Print only new problems and held tools, unless the exit code is not 0.",
    ),
    click.option(
        "--wait",
        type=click.FloatRange(min=0),
        default=0,
        metavar="S",
        help="Wait up to this many seconds for another writer to finish.",
    ),
    click.option(
        "--allow-mass-delete", is_flag=True, help="Let a source lose over half its records."
    ),
    json_option,
)


def _perform(method: Callable[..., Run], as_json: bool, quiet: bool, **options: Any) -> int:
    """Run a sync or a rebuild, print its result, and return the exit code."""
    with progress_bar(not quiet) as progress:
        run = method(progress=progress, **options)
    code = 0 if run.outcome == "ok" else _DONE_IN_PART
    silent = quiet and not code
    # A held tool is out of use until the owner acts, so it is reported every time.
    urgent = [p for p in run.problems if p in run.new_problems or p.path == APPROVALS_NAME]
    print_problems((urgent if silent else run.problems) + run.notices)
    if silent and run.recovery and run.recovery.damage:
        damage = "; ".join(run.recovery.damage)
        warn(in_locale(f"recovered from damage: {damage}. {run.recovery.summary}"))
    if as_json:
        print_json(run)
    elif not silent:
        click.echo(describe_run(run))
    return code


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path())
@click.option("--dry-run", is_flag=True, help="Report what would change or be sent.")
@click.option("--verify", is_flag=True, help="Hash every file, whatever its times say.")
@click.option("--watch", is_flag=True, help="Keep running, and sync each file as it is saved.")
@_run_options
def sync(paths: tuple[str, ...], watch: bool, **options: Any) -> int:
    """Bring the index up to date, recovering it if need be.

    With PATHs, sync only those files and folders, whether they are new, changed or deleted.

    Example: mulu sync --quiet --wait 600
    """
    if watch:
        if paths or options.pop("dry_run"):
            raise click.UsageError("--watch follows every source. Give no PATH and no --dry-run.")
        from .watching import keep_watching

        return keep_watching(open_catalog(), **options)
    return _perform(open_catalog().sync, paths=paths or None, **options)


@click.command()
@_run_options
def rebuild(**options: Any) -> int:
    """Build a new index from every file, and swap it in."""
    return _perform(open_catalog().rebuild, **options)


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what is indexed and what is pending."""
    (print_json if as_json else print_status)(open_catalog().status())


@click.command()
@json_option
def check(as_json: bool) -> int:
    """Verify every stored byte. Exits 5 on damage."""
    report = open_catalog().check()
    print_problems(report.warnings)
    damage = [f"{problem.path} {problem.message}" for problem in report.problems]
    for message in damage:
        warn(in_locale(message), label="error")
    if as_json:
        error = {"code": "index_damaged", "message": f"{'; '.join(damage)}. {report.remedy}"}
        print_json(asdict(report) | ({"error": error} if damage else {}))
    else:
        en, zh = "No damage in {n} index files or the ledger.", "{n} 个索引文件和运行记录均无损坏。"
        click.echo(in_locale(report.remedy or "") or say(en, zh, n=report.files_checked))
    return 0 if report.ok else IndexUnavailableError.exit_code


@click.command()
@click.argument("number", metavar="[N]", type=click.IntRange(min=1), required=False)
@click.option("--since", metavar="WHEN", help="Every run since a date, a time, 7d or yesterday.")
@json_option
def runs(number: int | None, since: str | None, as_json: bool) -> None:
    """List the last runs, or show all of run N.

    Example: mulu runs --since yesterday
    """
    from .views.history import print_history, print_run

    if number and since:
        raise click.UsageError("Give a run's number or --since, not both.")
    history = open_catalog().runs(number, since=since)
    if as_json:
        print_json(history)
    elif number:
        print_run(history)
    else:
        print_history(history, every_run=since is not None)
