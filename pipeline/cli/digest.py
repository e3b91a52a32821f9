"""`digest`."""

from typing import Any

import click

from ..files.wording import language_or_locale
from .options import caller_options, json_option, open_catalog
from .output import print_json
from .views.digest import describe_digest


@click.command()
@click.option(
    "--since",
    metavar="WHEN",
    help="A date, a time, 7d or yesterday. Default: where yesterday's digest ended.",
)
@caller_options
@json_option
def digest(as_json: bool, **options: Any) -> None:
    """Tell what changed and what broke, in one short message.

    It prints nothing when there is nothing to say, and never names an excluded page.

    Example: mulu digest --since 7d
    """
    language = language_or_locale()
    report = open_catalog().digest(language=language, **options)
    if as_json:
        print_json(report)
    elif report:
        click.echo(describe_digest(report, language))
