"""`searches`."""

from dataclasses import asdict

import click

from ...schemas.errors import UsageError
from ...schemas.searches import Gap, SearchLog
from ...schemas.settings import CONFIG_NAME
from .options import json_option, list_length_option, open_catalog
from .output import and_more, plain, print_json, styled, warn, warn_each

_HEADINGS = {"no_match": "Found nothing", "weak": "Weak", "denied": "Denied"}
_LANGUAGES = {"zh": "Chinese", "en": "English", "und": "Other"}
_QUERY_CHARS = 120


@click.command()
@click.option("--since", metavar="WHEN", help="Only searches since a date, a time or an age: 7d.")
@list_length_option(15)
@click.option(
    "--as-queries", is_flag=True, help="Print a query file for `mulu eval`, labelled by reads."
)
@click.option("--clear", is_flag=True, help="Delete the whole log.")
@json_option
def searches(since: str | None, k: int, as_queries: bool, clear: bool, as_json: bool) -> None:
    """Show the searches that found nothing, were weak or were denied.

    It needs `log_searches = true` on the first line of mulu.toml.

    Example: mulu searches --as-queries > queries.jsonl
    """
    catalog = open_catalog()
    if clear:
        if since or as_queries:
            raise UsageError("--clear deletes the whole log. Give it alone.")
        catalog.clear_searches()
        if as_json:
            print_json({"cleared": True})
        else:
            click.echo("The search log is deleted.", err=True)
    elif as_queries:
        queries = [asdict(query) for query in catalog.searches_as_queries(since=since)]
        for value in [queries] if as_json else queries:
            print_json(value)
        if not queries:
            warn("No logged search was followed by a read of one of its hits.", label="note")
    else:
        log = catalog.searches(since=since)
        warn_each(log.warnings)
        if as_json:
            print_json(log)
        else:
            _print_log(log, k)


def _print_log(log: SearchLog, k: int) -> None:
    if not log.enabled:
        how = f"Put `log_searches = true` on the first line of {CONFIG_NAME}"
        warn(f"Searches are not being logged. {how} to start.", label="note")
    tokens = sum(search.tokens for search in log.searches)
    read = sum(bool(search.read) for search in log.searches)
    click.echo(f"Searches: {len(log.searches):,}. Led to a read: {read:,}. Tokens: {tokens:,}.")
    for lang, counts in log.counts.items():
        outcomes = ", ".join(f"{counts.get(o, 0):,} {h.lower()}" for o, h in _HEADINGS.items())
        name = styled(_LANGUAGES.get(lang, lang), bold=True)
        click.echo(f"\n{name}: {sum(counts.values()):,} in all, {outcomes}")
        for outcome, heading in _HEADINGS.items():
            if gaps := [gap for gap in log.gaps if (gap.lang, gap.outcome) == (lang, outcome)]:
                click.echo("\n".join([f"  {heading}:", *map(_line, gaps[:k])]))
                if more := and_more(len(gaps) - k):
                    click.echo(f"   {more}")


def _line(gap: Gap) -> str:
    query = gap.query[:_QUERY_CHARS] + "…" * (len(gap.query) > _QUERY_CHARS)
    remarks = ", ".join([*gap.callers[:3], *["with a filter"] * gap.filtered])
    return plain(f"  {gap.count:>4}× {query}" + (f"  ({remarks})" if remarks else ""))
