"""What `sync --watch` prints while it runs."""

import sys
import time
from contextlib import ExitStack, suppress
from typing import Any

import click

from ...schemas.runs import Run
from ..catalog import Catalog
from .output import in_locale, plain, print_json, progress_bar, say, warn
from .views.runs import describe_run, print_problems, term

_NAMED = 3


def keep_watching(catalog: Catalog, as_json: bool, quiet: bool, wait: float, **options: Any) -> int:
    """Watch until Ctrl-C or SIGTERM, with a line for each run. It waits for any other writer."""
    is_first = True

    def on_run(run: Run) -> None:
        nonlocal is_first
        bar.close()
        print_problems(run.problems if is_first and not quiet else run.new_problems)
        if as_json:
            print_json(run)
            sys.stdout.flush()
        elif not quiet:
            click.echo(describe_run(run) if is_first else _one_line(run))
        if is_first and not quiet:
            en = "Watching for changes. Press Ctrl-C to stop."
            click.echo(say(en, "正在监视文件的改动。按 Ctrl-C 停止。"), err=True)
        is_first = False

    with suppress(KeyboardInterrupt), ExitStack() as bar:
        progress = bar.enter_context(progress_bar(not quiet))
        catalog.watch(
            None,
            on_run=on_run,
            on_error=lambda e: warn(in_locale(str(e))),
            progress=progress,
            **options,
        )
    return 0


def _one_line(run: Run) -> str:
    """Say when a run ended, and name what it changed or, if that is much, count it."""
    is_usual = (run.kind, run.outcome) == ("sync", "ok")
    parts = [] if is_usual else [f"{term(run.kind)} {term(run.outcome)}"]
    for change in ("added", "updated", "removed"):
        if count := getattr(run, change):
            names = ", ".join(getattr(run.changes, change)) if count <= _NAMED else f"{count:,}"
            parts.append(f"{term(change)} {names}")
    return plain(
        f"{time.strftime('%H:%M:%S')}  {'; '.join(parts) or say('up to date', '已是最新')}"
    )
