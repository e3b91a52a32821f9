"""`lint`."""

import gc
import os
from pathlib import Path
from typing import Any

import click

from ..files.wording import language_or_locale
from .options import caller_options, json_option, open_catalog, with_defaults
from .output import print_json, warn_each
from .views.findings import print_findings

_HAS_ERRORS = 7


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--rule", multiple=True, metavar="NAME", help="Run only this rule. Repeat for more.")
@click.option(
    "--baseline",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Leave out the findings in this file, saved from `lint --json`.",
)
@caller_options
@json_option
@with_defaults()
def lint(paths: tuple[str, ...], baseline: Path | None, as_json: bool, **options: Any) -> int:
    """Find broken links, lost sources and stale translations.

    It checks the files as they are now, and needs no sync. With PATHs, it reports only on those
    files and folders. It exits 7 if a finding is an error.

    Example: mulu lint --rule broken-link docs/
    """
    gc.disable()  # every page is kept to the end, so a collection would free nothing
    catalog, language = open_catalog(), language_or_locale()
    report = catalog.lint(
        [os.path.abspath(path) for path in paths],
        baseline=baseline and baseline.absolute(),
        language=language,
        **options,
    )
    warn_each(report.warnings)
    if as_json:  # `asdict` would take longer than some of the rules
        print_json(vars(report) | {"findings": list(map(vars, report.findings))})
    else:
        print_findings(report, catalog.folder, language)
    return _HAS_ERRORS if report.errors else 0
