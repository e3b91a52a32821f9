"""`list` and `links`."""

from typing import Any

import click

from .options import (
    caller_options,
    filter_options,
    format_options,
    json_option,
    list_length_option,
    open_catalog,
    order_options,
    record_name,
    take_layout,
    with_defaults,
)
from .output import print_json, warn_each
from .views.browsing import print_links, print_listing, print_wiki_links
from .views.hits import add_hints, file_links, print_for_programs


@click.command("list")
@click.option("-k", default=20, metavar="N", show_default=True, help="At most this many.")
@filter_options
@order_options("updated")
@format_options
@caller_options
@json_option
@with_defaults()
def list_records(**options: Any) -> None:
    """Browse with no query, and count by tag, source, kind and language.

    Example: mulu list --since 7d --kind page
    """
    layout, catalog = take_layout(options), open_catalog()
    listing = catalog.list(**options)
    add_hints(listing, catalog, options)
    warn_each(listing.warnings)
    if layout == "json":
        print_json(listing)
    elif layout == "text":
        print_listing(listing, file_links(catalog, options), options["offset"])
    else:
        print_for_programs(listing.hits, layout, catalog, options)


@click.command()
@click.argument("name", nargs=-1)
@list_length_option(30)
@caller_options
@json_option
@with_defaults()
def links(name: tuple[str, ...], k: int, as_json: bool, **options: Any) -> None:
    """Show a page's links, backlinks and related pages.

    NAME is as for `show`. With no NAME, list the wiki's broken links, and its orphans: the pages
    that no other links to.

    Example: mulu links ops/backup.md
    """
    catalog = open_catalog()
    if as_json:
        print_json(catalog.links(record_name(name) if name else None, **options))
    elif name:
        print_links(catalog.links(record_name(name), **options), file_links(catalog, options), k)
    else:
        print_wiki_links(catalog.links(**options), file_links(catalog, options), k)
